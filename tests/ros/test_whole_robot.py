"""The real planner and executor, each its own process, drive the toy scene. So do the examples."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from cefito.action import ExecuteSkill, ReachGoal
from PIL import Image as Picture
from sensor_msgs.msg import Image

from cefito_core import Planner
from cefito_core.data.media.pictures import read_picture
from cefito_ros.runtime.images import to_image
from tests import toy
from tests.ros.robot import ScriptedSkills

START, GOAL = (False, False, True), (True, True, True)  # the bolt must be drawn, and shut again


class ToyRobot:
    """A camera and skills. `mishaps[action](before, after)` gives the state after its next run."""

    def __init__(self, probe):
        self.state, self.mishaps, self.covered = START, {}, False
        self.skills = ScriptedSkills(probe, self._act)
        camera = probe.create_publisher(Image, "image", 1)
        probe.create_timer(0.05, lambda: camera.publish(to_image(self._picture())))

    def _picture(self):
        return toy.picture(self.state, seed=len(self.skills.requests)) * (not self.covered)

    def _act(self, action):
        after = toy.apply(self.state, action) or self.state
        mishap = self.mishaps.pop(action, None)
        self.state = mishap(self.state, after) if mishap else after


@pytest.fixture
def robot(probe, start, toy_bundle):
    start("cefito_ros.planner.node", bundle=toy_bundle, device="cpu", frame_timeout_s=60)
    start("cefito_ros.executor.node", settle_time_s=0.2, server_timeout_s=90, plan_timeout_s=90)
    return ToyRobot(probe)


@pytest.fixture
def pictures(tmp_path):
    paths = tmp_path / "start.png", tmp_path / "goal.png"
    for path, state in zip(paths, (START, GOAL), strict=True):
        Picture.fromarray(toy.picture(state, seed=99)).save(path)
    return paths


@pytest.fixture(autouse=True)
def in_examples(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2] / "examples")


def test_the_robot_reaches_its_goal_whatever_gets_in_the_way(probe, robot):
    def reach(mishaps, **fields):
        robot.state, robot.mishaps = START, mishaps
        goal = ReachGoal.Goal(goal_image=to_image(toy.picture(GOAL, seed=99)), **fields)
        result = probe.outcome_of(probe.send_goal(ReachGoal, "reach_goal", goal)).result
        assert (result.outcome == result.GOAL_REACHED) == (robot.state == GOAL), result.message
        assert not robot.mishaps
        return result.outcome, result.executed_actions

    outcome = ReachGoal.Result
    assert reach({})[0] == outcome.GOAL_REACHED
    nothing_happens = {"open door": lambda before, after: before}
    door_falls_shut = {"shut bolt": lambda before, after: (after[0], False, True)}
    for mishaps in (nothing_happens, door_falls_shut):
        ending, actions = reach(mishaps)
        assert ending == outcome.GOAL_REACHED
        assert actions.count("open door") >= 2
    assert reach({}, forbidden_actions=["fly"]) == (outcome.PLANNER_FAILED, [])
    robot.covered = True
    probe.spin_for(0.3)
    assert reach({}) == (outcome.UNFAMILIAR_SCENE, [])


def test_the_py_trees_example_reaches_the_goal(probe, robot, namespace, pictures):
    probe.send_goal(ReachGoal, "reach_goal", ReachGoal.Goal(dry_run=True))
    probe.until(lambda: probe.count_subscribers("image"))
    command = [sys.executable, "reach_goal_tree.py", pictures[1], "--ros-args", "-r", f"__ns:={namespace}"]
    with subprocess.Popen(command) as example:
        probe.until(lambda: example.poll() is not None)
    assert (example.returncode, robot.state) == (0, GOAL)


def test_the_export_example_prints_both_forms(toy_bundle, pictures):
    output = subprocess.check_output([sys.executable, "export_plan.py", toy_bundle, *pictures], text=True)
    actions = Planner.load(toy_bundle).plan(*map(read_picture, pictures)).actions
    assert re.findall(r'ID="ExecuteSkill" name="(.*)"', output) == actions != []
    assert re.findall(r"\((.*)\) \[5.000\]", output) == [action.replace(" ", "_") for action in actions]


def test_the_example_skill_server_succeeds_and_hears_a_cancel(probe, start):
    server = start("skill_server", duration_s=2.0)
    goal, feedback = ExecuteSkill.Goal(action="open door"), []
    done = probe.outcome_of(probe.send_goal(ExecuteSkill, "execute_skill", goal, feedback))
    assert done.status == GoalStatus.STATUS_SUCCEEDED
    assert probe.until(lambda: feedback[-1].progress == 1)

    handle = probe.send_goal(ExecuteSkill, "execute_skill", goal)
    handle.cancel_goal_async()
    assert probe.outcome_of(handle).status == GoalStatus.STATUS_CANCELED
    assert "Stopped." in server.log
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(60) == 0
