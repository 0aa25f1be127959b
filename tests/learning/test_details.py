"""Pictures that differ in a way that the learned state has no reason to keep."""

import itertools

import numpy as np
import pytest

from cefito_core import Planner
from cefito_core.learning.training import train_bundle
from cefito_core.planning.sequence.places import DetailedObservation, where_they_differ
from cefito_core.recipe import load_settings
from tests.learning import tray

SMALL = ["text_encoder=random", "width=32", "heads=2", "blocks=1", "state_size=16", "learning_rate=0.005"]
SMALL += ["beam_width=8"]


@pytest.fixture(scope="module")
def planner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tray")
    settings = [*SMALL, "epochs=80", "max_steps=4", "image_size=112", "views=4", "feature_depth=0.6"]
    train_bundle(tray.write_dataset(folder / "data", 24), folder / "out", load_settings("robot", settings))
    planner = Planner.load(folder / "out", "cpu")
    assert planner.manifest.verdict.usable
    return planner


def changed(**slots):
    return [slots.get(item, item) for item in tray.FULL]


ODD = [changed(**{item: None}) for item in tray.FULL[:3]]
ODD += [changed(**{one: other, other: one}) for one, other in itertools.combinations(tray.FULL, 2)]


@pytest.mark.parametrize("slots", ODD, ids=str)
def test_a_tray_with_a_gap_or_two_items_swapped_is_no_full_tray(planner, slots):
    rng = np.random.default_rng(1)
    odd, full, empty = (planner.encode(tray.picture(x, rng)) for x in (slots, tray.FULL, tray.packed(0)))
    for start, goal in ((full, odd), (odd, full), (empty, odd)):
        assert planner.plan(start, goal).status in ("uncertain", "unfamiliar_scene")


def test_the_refusal_names_the_place(planner):
    rng = np.random.default_rng(1)
    plan = planner.plan(tray.picture(tray.FULL, rng), tray.picture(changed(red=None), rng))
    assert (plan.cause, plan.confidence) == ("unseen", 0)
    assert "at the top left" in plan.reason


def test_the_arm_the_light_and_loose_items_change_nothing(planner):
    rng = np.random.default_rng(2)
    for count in [*range(5)] * 2:
        plan = planner.plan(tray.picture(tray.packed(count), rng), tray.picture(tray.FULL, rng))
        assert (plan.actions, plan.reason) == ([f"pack {item}" for item in tray.FULL[count:]], "")


def test_a_place_that_no_skill_uses_does_not_count(planner):
    rng = np.random.default_rng(3)
    assert not where_they_differ(
        *(planner.encode(tray.picture(tray.FULL, rng, mug)) for mug in (False, True))
    )


def test_with_several_cameras_the_place_names_its_own():
    blank = np.zeros((2 * 49, 3), np.float32)
    moved = blank + 2 * (np.arange(2 * 49) == 49 + 6)[:, None]
    seen = (
        DetailedObservation(blank[0], True, details=x, usual=x, cameras=("a", "b")) for x in (blank, moved)
    )
    assert where_they_differ(*seen) == "at the top right of camera 'b'"
