"""Runs saved as a dataset read back with the right pictures and outcomes."""

import numpy as np
import pytest

from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.execution.endings import Ending
from cefito_core.execution.journal import Journal
from cefito_core.execution.robot import Order
from tests import toy
from tests.execution.cell import START, Cell


def steps_of(folder):
    return [
        [(step.action, step.failed) for step in episode.steps] for episode in read_dataset(folder).episodes
    ]


@pytest.mark.parametrize("facts", [True, False])
@pytest.mark.parametrize("cameras", [("",), ("left", "right")])
def test_a_run_is_an_episode_with_its_failures_marked(tmp_path, facts, cameras):
    cell = Cell()
    cell.facts, cell.cameras, cell.idle = facts, cameras, {"open door": 1}
    summary = cell.pursue(journal=Journal(tmp_path))

    dataset = read_dataset(tmp_path)
    (episode,) = dataset.episodes
    assert dataset.cameras == tuple(filter(None, cameras))
    assert [step.action for step in episode.steps] == summary.started
    assert [step.action for step in episode.steps if step.failed] == ["open door"]
    pictures = dict(
        read_frames(dataset, {end for step in episode.steps for end in (step.before, step.after)})
    )
    state = START
    for step in episode.steps:
        after = state if step.failed else toy.apply(state, step.action)
        for frame, shown in ((step.before, state), (step.after, after)):
            picture = pictures[frame]["right"] if dataset.cameras else pictures[frame]
            assert np.array_equal(picture, toy.picture(shown))
        state = after


def test_runs_join_the_demonstrations(tmp_path):
    earlier = steps_of(toy.write_dataset(tmp_path, episodes=2))
    summary = Cell().pursue(journal=Journal(tmp_path))
    assert steps_of(tmp_path) == [*earlier, [(skill, False) for skill in summary.started]]


@pytest.mark.parametrize("doubt", ["hand", "server disagrees"])
def test_a_doubtful_step_is_left_out_and_splits_its_episode(tmp_path, doubt):
    cell = Cell()
    cell.begin(journal=Journal(tmp_path))
    cell.until(lambda: len(cell.motions) == 2)
    cell.hand, cell.motions[1].failure = (True, None) if doubt == "hand" else (False, "force limit")
    cell.advance(20)
    cell.hand = False
    steps = [(skill, False) for skill in cell.finish().started]
    assert steps_of(tmp_path) == [steps[:1], steps[2:]]


@pytest.mark.parametrize("fault", ["a file", "other cameras", "features"])
def test_a_folder_that_cannot_take_the_run_is_found_before_the_robot_moves(tmp_path, fault):
    write = toy.write_features if fault == "features" else toy.write_dataset
    cell, folder = Cell(), write(tmp_path, episodes=1)
    cell.cameras = ("left", "right") if fault == "other cameras" else ("",)
    summary = cell.pursue(journal=Journal(folder / "steps.csv" if fault == "a file" else folder))
    assert (summary.ending, summary.started) == (Ending.RECORDING_FAILED, [])
    assert str(folder) in summary.message


def test_a_skill_that_the_bundle_cannot_judge_is_saved_on_its_servers_word(tmp_path):
    class Novice(Cell):
        async def unmet(self, before, skill, after):
            return None

    cell = Novice(allow_exploring=True)
    cell.begin(Order(max_skills=2, explore=True), Journal(tmp_path))
    cell.until(lambda: len(cell.motions) == 2)
    cell.motions[1].failure = "force limit"
    cell.finish()
    assert steps_of(tmp_path) == [list(zip(cell.summary.started, [False, True], strict=True))]


@pytest.mark.parametrize(("first", "failed"), [("force limit", [True, False]), (None, [True, True])])
def test_exploring_believes_a_server_that_reports_its_failures_over_the_camera(tmp_path, first, failed):
    class Misreading(Cell):
        async def unmet(self, before, skill, after):
            return [skill]

    cell = Misreading(allow_exploring=True)
    cell.begin(Order(max_skills=2, explore=True), Journal(tmp_path))
    cell.until(lambda: cell.motions)
    cell.motions[0].failure = first
    cell.finish()
    assert steps_of(tmp_path) == [list(zip(cell.summary.started, failed, strict=True))]
