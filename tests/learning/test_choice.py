"""Which model `cefito train` keeps when no recipe is given."""

from types import SimpleNamespace

import pytest
import torch

from cefito_core.bundle.verdict import Verdict
from cefito_core.data.episodes import Dataset, Episode
from cefito_core.data.knowledge import Knowledge
from cefito_core.errors import SettingsError
from cefito_core.learning import choice
from cefito_core.learning.fitting.processes import Processes
from cefito_core.recipe import load_settings

NO_MARKS = {"lasting": False, "usable": False}


@pytest.fixture
def run(monkeypatch, tmp_path):
    """Both trainings are replaced by their results. Returns the settings that each got, and which is kept."""

    def run(settings=None, usable=True, lasting=True, steps=50, **dataset):
        trained = []
        facts = SimpleNamespace(name="facts", verdict=Verdict(usable=usable, summary=""), lasting=lasting)
        robot = SimpleNamespace(name="robot")
        for name, result in (("train_facts", facts), ("train_sequence", robot)):
            monkeypatch.setattr(choice, name, lambda *x, result=result, **_: trained.append(x[2]) or result)
        splits = {"train": [], "val": [Episode("one", "task", (None,) * steps)]}
        data = Dataset(tmp_path, "features", (), **dataset)
        job = choice.Job(data, splits, Processes(torch.device("cpu")), tmp_path)
        return trained, choice.train_model(job, settings or load_settings("auto")).name

    return run


@pytest.mark.parametrize(
    ("case", "trainings", "kept"),
    [
        ({}, 1, "facts"),
        ({"usable": False}, 1, "facts"),
        ({"lasting": False}, 1, "facts"),
        (NO_MARKS, 2, "robot"),
        (NO_MARKS | {"steps": 8}, 1, "facts"),
        (NO_MARKS | {"knowledge": Knowledge(needs={"a": ("b",)})}, 1, "facts"),
    ],
)
def test_the_validation_episodes_decide_and_the_log_says_so(run, capsys, case, trainings, kept):
    trained, name = run(**case)
    assert (len(trained), name) == (trainings, kept)
    assert f"Keeping recipe {kept}: " in capsys.readouterr().err


def test_each_model_gets_its_own_recipe(run):
    (facts, robot), _ = run(load_settings("auto", ["seed=4"]), **NO_MARKS)
    assert (facts.seed, facts.min_confidence, robot.seed, robot.min_confidence) == (4, 0.8, 4, 0.5)


def test_robot_takes_the_probes_layer(run, monkeypatch):
    hits = {(0.6, None): torch.zeros(99), (0.8, None): torch.zeros(99), (0.8, 7): torch.ones(99)}
    monkeypatch.setattr(choice.LayerProbe, "_hits", hits)
    (robot,), _ = run(load_settings("robot"))
    assert (robot.feature_depth, robot.feature_grid) == (0.8, 7)


def test_a_given_length_means_robot(run):
    assert run(load_settings("auto", steps=3)) == (
        [load_settings("robot", ["feature_depth=0.6"], 3)],
        "robot",
    )
    with pytest.raises(SettingsError, match="Leave out --steps"):
        run(load_settings("facts", steps=3))
