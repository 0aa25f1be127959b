"""The real simulator: its skills, its recorder and the demo's frames."""

import json

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from cefito_core.data.table.reading import read_dataset
from cefito_core.worlds.ogbench.record import STATES_FILE
from cefito_core.worlds.ogbench.rules import State, apply, shortest_plan
from cefito_core.worlds.ogbench.scene import TASKS, Scene
from cefito_ros.cli.demo import record_scene
from cefito_ros.demo.rebuild import record_take
from cefito_ros.demo.stored import read_take


@pytest.fixture(scope="module")
def scene():
    return Scene()


def test_the_five_tasks_need_as_many_skills_as_ogbench_says(scene):
    lengths = []
    for task in TASKS:
        scene.start_task(task, seed=0)
        assert not scene.succeeded()
        lengths.append(len(shortest_plan(scene.state(), scene.goal_state())))
    assert lengths == [2, 6, 4, 4, 8]


def test_a_locked_drawer_stays_shut_and_an_open_one_can_be_shut_by_hand(scene):
    scene.start_from(State(True, True, False, False, "left"), seed=1)
    scene.run("open drawer")
    assert not scene.state().drawer_open
    scene.run("unlock drawer")
    scene.run("open drawer")
    assert scene.state().drawer_open
    scene.shut_drawer()
    assert scene.state() == State(False, True, False, False, "left")


def test_record_scene_writes_a_dataset_whose_steps_follow_the_rules(tmp_path):
    app = typer.Typer()
    app.command()(record_scene)
    result = CliRunner().invoke(app, [str(tmp_path / "scene"), "--episodes", "2", "--seed", "3"])
    assert result.exit_code == 0, result.output

    episodes = read_dataset(tmp_path / "scene").episodes
    states = json.loads((tmp_path / "scene" / STATES_FILE).read_text())["states"]
    assert len(episodes) == 2
    for step in (step for episode in episodes for step in episode.steps):
        before, after = (State(*states[f"frames/{frame.path.name}"]) for frame in (step.before, step.after))
        assert apply(before, step.action) == after

    again = CliRunner().invoke(app, [str(tmp_path / "scene"), "--episodes", "1"])
    assert "already exists" in str(again.exception)


def test_the_committed_frames_are_what_the_rebuild_records(tmp_path):
    record_take(tmp_path / "frames")
    fresh, committed = read_take(tmp_path / "frames"), read_take()
    assert fresh.skills == committed.skills
    # Renderers differ by a few grey levels; another start, or the goal in its place, by far more.
    assert np.abs(fresh.frames[0].astype(int) - committed.frames[0]).mean() < 1
    assert np.abs(fresh.goal.astype(int) - committed.frames[0]).mean() > 1
