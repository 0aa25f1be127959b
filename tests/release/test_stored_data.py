"""A bundle, a dataset, a feature cache and a checkpoint of release 2e32e13 give what they gave there."""

import hashlib
import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from cefito_core import Planner
from cefito_core.data.episodes import frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.data.table.writing import append_steps
from cefito_core.learning.encoders.feature_cache import FeatureCache
from cefito_core.learning.encoders.image_encoder import Backbone
from cefito_core.recipe import load_settings
from tests import toy
from tests.release.stored import DATASET, FIXTURES, RESULTS


def test_the_bundle_gives_the_same_plan_between_any_two_states(toy_bundle):
    planner = Planner.load(toy_bundle, "cpu")
    plans = [planner.plan(toy.picture(a), toy.picture(b, 1)) for a in toy.STATES for b in toy.STATES]
    assert planner.bundle_id == RESULTS["bundle_id"]
    assert [[plan.status, plan.actions] for plan in plans] == [was[:2] for was in RESULTS["plans"]]
    numbers = [(plan.energy, plan.confidence) for plan in plans]
    np.testing.assert_allclose(numbers, [was[2:] for was in RESULTS["plans"]], atol=2e-3)


def steps_of(folder):
    dataset = read_dataset(folder)
    frames = read_frames(dataset, frames_of(dataset.episodes))
    pixels = {frame: hashlib.sha256(rgb.tobytes()).hexdigest()[:12] for frame, rgb in frames}
    return [
        [episode.name, episode.task, episode.split, step.action, pixels[step.before], pixels[step.after]]
        for episode in dataset.episodes
        for step in episode.steps
    ]


def test_the_dataset_holds_the_same_steps_and_pixels_also_after_it_has_grown(tmp_path):
    assert steps_of(DATASET) == RESULTS["steps"]
    grown = shutil.copytree(DATASET, tmp_path / "data")
    frames = {"before": grown / "frames/1_0.png", "after": grown / "frames/1_0.png"}
    append_steps(grown, [{"episode": "new", "action": "open door", "outcome": "failed", **frames}])
    assert steps_of(grown)[:-1] == RESULTS["steps"]


def test_the_bundle_scores_the_same_on_the_dataset(cefito, toy_bundle):
    now = json.loads(cefito("evaluate", toy_bundle, DATASET, "--steps", 2, "--device", "cpu", "--json").out)
    for key in ("windows", "success_rate", "mean_accuracy", "set_iou", "baselines", "refusals"):
        assert now[key] == pytest.approx(RESULTS["evaluate"][key]), key


def test_the_feature_cache_is_used_and_holds_what_would_be_encoded_today(tmp_path, monkeypatch):
    settings = load_settings("robot")
    picture = np.kron(toy.picture(toy.STATES[5])[4:60, 4:60], np.ones((4, 4, 1), np.uint8))
    backbone = Backbone(settings)

    def entry(folder):
        monkeypatch.setenv("CEFITO_CACHE", str(folder))
        return FeatureCache(backbone, settings, torch.device("cpu")).ensure(picture, 2)

    (stored,) = shutil.copytree(FIXTURES / "cache_v1", tmp_path / "old").rglob("*.safetensors")
    written = stored.stat().st_mtime_ns
    assert (entry(tmp_path / "old"), stored.stat().st_mtime_ns) == (stored, written)
    was, now = load_file(stored), load_file(entry(tmp_path / "new"))
    # Only the clean view: the augmented one passes through the JPEG library, whose releases differ.
    torch.testing.assert_close(now["features"][0], was["features"][0], atol=0.02, rtol=0.01)
