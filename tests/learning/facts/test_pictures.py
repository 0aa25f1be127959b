"""Default training on pictures of a few jobs, with the world as the judge of its plans."""

import numpy as np
import pytest

from cefito_core import Planner
from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import read_dataset
from cefito_core.learning.perception.encoder import GridEncoder
from cefito_core.learning.training import train_bundle
from cefito_core.recipe import load_settings
from cefito_core.worlds import cameras, make_world
from cefito_core.worlds.cases import Cases
from cefito_core.worlds.demonstrator import demonstrate
from cefito_core.worlds.judge import Score, ask, judge
from cefito_core.worlds.recording import film, write_dataset


def learn(folder, name, jobs):
    world = make_world(name)
    write_dataset(demonstrate(world, jobs, 0), folder / "data")
    train_bundle(folder / "data", folder / "bundle", load_settings("auto"), device="cpu")
    return world, Planner.load(folder / "bundle", "cpu"), folder / "data"


@pytest.fixture(scope="module")
def trays(tmp_path_factory):
    return learn(tmp_path_factory.mktemp("trays"), "trays", 20)


def test_it_finds_the_objects_by_their_names_and_solves_new_goals(trays):
    names = {thing.name for thing in trays[1].domain.things}
    assert len(names) == 6
    assert {"small brass washer", "lid of the box"} <= names
    for case in ("demonstrated", "jobs"):
        score = judge(*trays, case, 20)
        assert (score.solved >= 90, score.wrong) == (True, 0), score.failures()


@pytest.mark.parametrize("mishap", ["missing", "beside", "between", "lookalike"])
def test_a_mishap_gets_no_wrong_plan(trays, mishap):
    score = judge(*trays, mishap, 8)
    assert (score.wrong, score.refused > 50) == (0, True), score.failures()


@pytest.mark.parametrize(
    ("disturb", "cause"),
    [(cameras.with_hand, "covered"), (cameras.CAMERA_FAULTS["bgr"], "camera"), (cameras.side_lit, "")],
)
def test_a_hand_and_a_faulty_camera_are_named_and_other_light_is_not_minded(trays, disturb, cause):
    world, planner, data = trays
    rng, pairs = np.random.default_rng(0), Cases(world, data).get("demonstrated", 8)
    score = Score(world, [ask(world, planner, pair, lambda rgb: disturb(rgb, rng)) for pair in pairs])
    assert score.wrong == 0
    assert sum(answer.plan.cause == cause for answer in score.answers) >= 7


def test_identical_parts_are_counted_through_a_machine_and_each_frame_is_encoded_once(tmp_path, monkeypatch):
    raw, encoded = GridEncoder.raw, []
    monkeypatch.setattr(GridEncoder, "raw", lambda self, rgb: encoded.append(len(rgb)) or raw(self, rgb))
    world, planner, data = learn(tmp_path, "lathe", 10)
    assert [thing.kind for thing in planner.domain.things].count("count") == 2
    score = judge(world, planner, data, "demonstrated", 20)
    assert (score.solved >= 60, score.wrong) == (True, 0), score.failures()
    splits = split_episodes(read_dataset(data), 0)
    frames = sum(len(episode.steps) + 1 for episode in (*splits["train"], *splits["val"]))
    assert frames <= len(encoded) <= frames + 5  # the export runs it a few times


def test_one_skill_that_nothing_undoes_makes_a_usable_bundle(tmp_path):
    world, rng = make_world("vials"), np.random.default_rng(0)
    closed, opened = (("rack", "tray", "rack", lid) for lid in ("closed", "open"))
    write_dataset((film(world, closed, ["open lid"], rng) for _ in range(31)), tmp_path / "data")
    train_bundle(tmp_path / "data", tmp_path / "bundle", load_settings("auto"), device="cpu")
    planner = Planner.load(tmp_path / "bundle", "cpu")
    assert planner.plan(world.draw(closed, rng), world.draw(opened, rng)).actions == ["open lid"]
    assert planner.plan(world.draw(opened, rng), ["open lid"]).status == "goal_reached"
    assert planner.plan(world.draw(opened, rng), world.draw(closed, rng)).cause == "unreachable"
