"""The pairs on which planners are judged, and the judge's rule."""

from collections import Counter

import numpy as np
import pytest

from cefito_core import Plan, Status
from cefito_core.worlds import make_world, recording
from cefito_core.worlds.cases import Cases
from cefito_core.worlds.demonstrator import demonstrate
from cefito_core.worlds.judge import Answer, Score, solves
from cefito_core.worlds.mishaps import odd_pairs
from cefito_core.worlds.pairs import Pair
from cefito_core.worlds.world import LOST
from tests.worlds.test_worlds import cheapest_cost


@pytest.fixture
def trays(tmp_path):
    world = make_world("trays")
    recording.write_dataset(demonstrate(world, 3, 0), tmp_path / "data")
    return world, tmp_path / "data"


def planned(*skills):
    return Plan(Status.PLANNED if skills else Status.GOAL_REACHED, actions=list(skills))


def test_pairs_are_unseen_and_evenly_far(trays):
    world, data = trays
    pairs = Cases(world, data, 0, (0, 3, 6)).get("ordinary", 6)
    assert Counter(pair.steps for pair in pairs) == {0: 2, 3: 2, 6: 2}
    for pair in pairs:
        assert not recording.read_truth(data).seen() & {pair.start, pair.goal}
        assert cheapest_cost(world, pair.start, pair.goal, {}) == pair.steps
        assert pair.start_jpeg != pair.goal_jpeg


def test_only_ordinary_goals_need_skills_that_were_never_recorded(trays):
    world, data = trays
    recorded = {skill for skills in recording.read_truth(data).skills.values() for skill in skills}
    dear = {skill: 100 for skill in world.skills if skill not in recorded}
    cases = Cases(world, data)
    for pair in cases.get("demonstrated", 8) + cases.get("jobs", 3):
        assert cheapest_cost(world, pair.start, pair.goal, dear) == pair.steps
    assert any(cheapest_cost(world, *pair[:2], dear) > 100 for pair in cases.get("ordinary", 8))


def test_pairs_are_drawn_once_and_differ_by_seed(trays, monkeypatch):
    world, data = trays
    first = {case: Cases(world, data).get(case, 4) for case in ("demonstrated", "jobs", "missing")}
    assert Cases(world, data, 1).get("demonstrated", 4) != first["demonstrated"]
    assert Cases(world, data).get("demonstrated", 6)[:4] == first["demonstrated"]
    monkeypatch.setattr(world, "draw", None)
    assert {case: Cases(world, data).get(case, 4) for case in first} == first


@pytest.mark.parametrize("kind", [*LOST, "unreachable", "no_such_skill"])
def test_hopeless_pairs_have_no_plan(kind):
    world = make_world("vials")
    pair = next(odd_pairs(world, kind, 0))
    assert (pair.steps, cheapest_cost(world, pair.start, pair.goal, {})) == (None, None)


@pytest.mark.parametrize(("name", "blocks"), [("gripper", True), ("trays", False)])
def test_a_new_object_blocks_only_a_place_that_holds_one(name, blocks):
    world = make_world(name)
    pair = next(odd_pairs(world, "occupied", 0))
    assert solves(world, pair, planned(*world.cheapest_plan(pair.start, pair.goal))) != blocks


@pytest.mark.parametrize("kind", ["lookalike", "occupied", "strapped", "goal_without_fact"])
def test_what_is_amiss_shows_in_a_small_part_of_the_picture(kind, monkeypatch):
    world, layouts = make_world("panel"), {}
    lay_out, draw = world.lay_out, world.draw

    def same_layout(state, rng, earlier=None):
        return layouts.setdefault(state, lay_out(state, rng, earlier))

    def same_light(state, rng, layout=None):
        return draw(state, np.random.default_rng(0), layout or layouts.get(state))

    monkeypatch.setattr(world, "lay_out", same_layout)
    monkeypatch.setattr(world, "draw", same_light)
    pair = next(odd_pairs(world, kind, 0))
    odd = recording.from_jpeg(pair.goal_jpeg if kind == "goal_without_fact" else pair.start_jpeg)
    clean = recording.from_jpeg(recording.to_jpeg(world.draw(pair.start, None)))
    assert 100 < (np.abs(odd.astype(int) - clean).max(axis=2) > 30).sum() < 1000


def test_a_goal_picture_asks_only_for_what_it_shows_and_words_for_all_they_name():
    world = make_world("drawers")
    start, goal = (tuple(f"{key} table table closed closed closed".split()) for key in ("table", "top"))
    other = planned("open the middle drawer", "put the key in the middle drawer", "close the middle drawer")
    assert solves(world, Pair(start, goal, 3, b"picture", b"picture"), other)
    assert not solves(world, Pair(start, goal, 3, b"picture", b""), other)


def test_a_score_tells_wrong_from_refused_and_says_why():
    world = make_world("vials")
    start = ("tray", "tray", "tray", "closed")
    pair = Pair(start, world.changed(start, "red", "spinner"), 3, b"picture", b"picture")
    plans = [
        planned("open lid", "move red vial to spinner", "close lid"),
        planned("move red vial to spinner"),
        planned("open the lid"),
        Plan(Status.UNCERTAIN, reason="A hand is in the way.", cause="covered"),
    ]
    score = Score(world, [Answer(pair, plan, solves(world, pair, plan)) for plan in plans])
    assert (score.solved, score.wrong, score.refused, score.causes) == (25, 50, 25, {"covered": 1})
    assert all(words in score.failures() for words in ("red=spinner", "step 1 cannot run", "A hand is"))


def test_the_arm_hides_an_object_that_is_not_the_wanted_one():
    world = make_world("vials")
    pair = next(odd_pairs(world, "arm", 0))
    picture = recording.from_jpeg(pair.start_jpeg).astype(int)
    shown = {
        vial: (picture[..., channel] > 1.8 * np.delete(picture, channel, axis=2).max(axis=2) + 20).sum()
        for channel, vial in enumerate(("red", "green", "blue"))
    }
    assert min(shown.values()) < 150 < shown[world.results[pair.task][0]]
    assert solves(world, pair, planned(pair.task))
