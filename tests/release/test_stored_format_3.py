"""A bundle of format 3 gives what it gave when it was stored. Never regenerate it.

It was trained on 30 jobs in the vials, with the encoder of `tiny_clip.save(Path("clip"))`.
"""

import json
from pathlib import Path

import pytest

from cefito_core import Planner
from cefito_core.data.media.pictures import read_picture
from cefito_core.errors import SettingsError
from cefito_core.learning.training import train_bundle
from cefito_core.recipe import load_settings
from cefito_core.worlds import make_world
from cefito_core.worlds.demonstrator import demonstrate
from cefito_core.worlds.recording import write_dataset
from tests import tiny_clip
from tests.release.stored import FIXTURES

BUNDLE = FIXTURES / "bundle_v3_facts"
RESULTS = json.loads((FIXTURES / "results_v3.json").read_text())


def answer(bundle, start):
    frames = (read_picture(FIXTURES / "frames_v3" / name) for name in (start, "goal.jpg"))
    return Planner.load(bundle, "cpu").plan(*frames)


@pytest.mark.parametrize("was", RESULTS, ids=lambda was: was["start"])
def test_it_gives_the_same_answers(was):
    plan = answer(BUNDLE, was["start"])
    assert (plan.status, plan.actions, plan.cause) == (was["status"], was["actions"], was["cause"])
    assert plan.confidence == pytest.approx(was["confidence"], abs=0.01)


def test_training_goes_on_from_it_but_not_with_another_view(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tiny_clip.save(Path("clip"))
    write_dataset(demonstrate(make_world("vials"), 30, 0), data := Path("data"))
    train_bundle(data, Path("bundle"), load_settings("auto"), device="cpu", base=BUNDLE)
    assert sorted(answer("bundle", "start.jpg").actions) == sorted(RESULTS[0]["actions"])
    assert "earlier bundle" in Planner.load("bundle", "cpu").manifest.verdict.summary
    with pytest.raises(SettingsError, match="crop"):
        train_bundle(data, Path("never"), load_settings("auto", ["crop=0,0,1,0.5"]), base=BUNDLE)
