"""Nothing is lost at the folder that a training writes."""

import json
import resource
import shutil
import signal
from contextlib import contextmanager

import pytest
import torch

from cefito_core import CefitoError
from cefito_core.learning.destination import claim, publish
from cefito_core.learning.fitting.checkpoint import RunRecord, save_checkpoint
from cefito_core.learning.training import train_bundle
from cefito_core.recipe import load_settings
from tests import toy


def write(draft):
    (draft / "manifest.json").write_text("new")


@contextmanager
def little_room():
    """The system refuses to let any file grow past a kilobyte."""
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1024, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("recipe", ["robot", "facts"])
@pytest.mark.parametrize("manifest", [{"format_version": 1, "checksums": {"manifest.json": ""}}, [1], "text"])
def test_a_dataset_with_a_manifest_of_its_own_is_not_replaced(tmp_path, manifest, recipe):
    data = toy.write_features(tmp_path / "data", 4)
    (data / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(CefitoError, match="not a bundle"):
        train_bundle(data, data, load_settings(recipe), overwrite=True)
    assert len(list(data.iterdir())) == 6


def test_overwriting_keeps_what_the_user_put_in_the_bundle(toy_bundle, tmp_path):
    out = shutil.copytree(toy_bundle, tmp_path / "bundle")
    (out / "notes").mkdir()
    (out / "notes/manifest.json").write_text("mine")
    publish(out, write, overwrite=True)
    left = {str(path.relative_to(out)): path.read_text() for path in out.rglob("*.*")}
    assert left == {"manifest.json": "new", "notes/manifest.json": "mine"}


def test_a_folder_that_was_filled_during_training_is_left_alone(tmp_path):
    def slowly(draft):
        toy.write_features(tmp_path / "out", 2)
        write(draft)

    with pytest.raises(CefitoError, match="not a bundle"):
        publish(tmp_path / "out", slowly, overwrite=True)
    assert (tmp_path / "out/steps.csv").exists()


def test_two_trainings_cannot_share_a_folder(tmp_path):
    with claim(tmp_path / "out", resume=False, overwrite=False), pytest.raises(CefitoError, match="Another"):
        train_bundle(tmp_path / "data", tmp_path / "x/../out", load_settings(), overwrite=True)
    (tmp_path / ".draft-0123abcd-out").mkdir()
    with claim(tmp_path / "out", resume=False, overwrite=False):
        assert not list(tmp_path.glob(".draft-*"))


def test_a_full_disk_is_named_and_leaves_the_old_bundle_and_no_draft(toy_bundle, tmp_path):
    out, record = shutil.copytree(toy_bundle, tmp_path / "out"), RunRecord(settings=load_settings(), data="")
    with pytest.raises(CefitoError, match=r"disk is too full to write .*out"), little_room():
        publish(out, lambda draft: (draft / "encoder.onnx").write_bytes(bytes(5000)), overwrite=True)
    with pytest.raises(CefitoError, match=r"disk is too full to write .*state"), little_room():
        save_checkpoint(tmp_path / "state", record, {"model": {"weights": torch.zeros(5000)}})
    assert list(tmp_path.iterdir()) == [out]
    assert (out / "encoder.onnx").read_bytes() == (toy_bundle / "encoder.onnx").read_bytes()
