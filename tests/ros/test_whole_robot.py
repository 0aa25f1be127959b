"""The real planner and executor, each its own process, drive the toy scene. So do the examples."""

import re
import runpy
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from action_msgs.msg import GoalStatus
from cefito.action import Achieve, ExecuteSkill
from PIL import Image as Picture
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter

from cefito_core import Planner
from cefito_core.data.media.pictures import read_picture
from cefito_ros.executor.node import ExecutorNode
from cefito_ros.planner.node import PlannerNode
from tests import toy
from tests.ros.executor.rig import GOAL, START, ToyRobot, goal_images


@pytest.fixture
def robot(probe, start, toy_bundle):
    start("cefito_ros.planner.node", bundle=toy_bundle, device="cpu", threads=1, frame_timeout_s=60)
    start(
        "cefito_ros.executor.node",
        settle_time_s=0.0,
        server_timeout_s=90,
        plan_timeout_s=90,
        max_frame_age_s=90,
    )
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
        goal = Achieve.Goal(goal_images=goal_images(), **fields)
        result = probe.outcome_of(probe.send_goal(Achieve, "achieve", goal)).result
        assert (result.outcome == result.GOAL_REACHED) == (robot.state == GOAL), result.message
        assert not robot.mishaps
        return result.outcome, result.executed_actions

    outcome = Achieve.Result
    assert reach({})[0] == outcome.GOAL_REACHED
    nothing_happens = {"open door": lambda before, after: before}
    door_falls_shut = {"shut bolt": lambda before, after: (after[0], False, True)}
    for mishaps in (nothing_happens, door_falls_shut):
        ending, actions = reach(mishaps)
        assert ending == outcome.GOAL_REACHED
        assert actions.count("open door") >= 2
    assert reach({}, forbidden_actions=["fly"]) == (outcome.PLANNER_FAILED, [])
    robot.spoil = lambda rgb: 0 * rgb
    assert reach({}) == (outcome.UNFAMILIAR_SCENE, [])


def test_the_py_trees_example_reaches_the_goal(probe, namespace, toy_bundle, pictures):
    robot = ToyRobot(probe)
    for kind, given in (
        (PlannerNode, {"bundle": str(toy_bundle), "device": "cpu", "threads": 1, "frame_timeout_s": 60.0}),
        (ExecutorNode, {"settle_time_s": 0.0, "max_frame_age_s": 60.0, "plan_timeout_s": 60.0}),
    ):
        overrides = [Parameter(name, value=value) for name, value in given.items()]
        probe.also_spin(kind(namespace=namespace, parameter_overrides=overrides))
    command = [sys.executable, "reach_goal_tree.py", pictures[1], "--ros-args", "-r", f"__ns:={namespace}"]
    with subprocess.Popen(command) as example:
        probe.until(lambda: example.poll() is not None)
    assert (example.returncode, robot.state) == (0, GOAL)


def test_the_export_example_prints_both_forms(toy_bundle, pictures, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["export_plan.py", str(toy_bundle), *map(str, pictures)])
    runpy.run_path("export_plan.py", run_name="__main__")
    output = capsys.readouterr().out
    actions = Planner.load(toy_bundle).plan(*map(read_picture, pictures)).actions
    assert re.findall(r'ID="ExecuteSkill" name="(.*)"', output) == actions != []
    assert re.findall(r"\((.*)\) \[5.000\]", output) == [action.replace(" ", "_") for action in actions]


def test_the_example_skill_server_runs_one_skill_at_a_time_and_halts(probe, start):
    server = start("skill_server", duration_s=0.2)
    goal, feedback = ExecuteSkill.Goal(action="open door"), []

    def send():
        return probe.send_goal(ExecuteSkill, "execute_skill", goal, feedback)

    assert probe.outcome_of(send()).status == GoalStatus.STATUS_SUCCEEDED
    assert probe.until(lambda: feedback[-1].progress == 1)

    slower = SetParameters.Request(parameters=[Parameter("duration_s", value=3.0).to_parameter_msg()])
    probe.call(SetParameters, "skill_server/set_parameters", slower)
    handle = send()
    assert not send().accepted
    handle.cancel_goal_async()
    assert probe.outcome_of(handle).status == GoalStatus.STATUS_CANCELED
    halts = server.log.count("Stopped.")
    assert halts

    result = send().get_result_async()
    probe.until(lambda: server.log.count("Please") == 3)
    server.process.send_signal(signal.SIGHUP)
    assert probe.result_of(result).status == GoalStatus.STATUS_ABORTED
    assert server.process.wait(60) == 0
    assert server.log.count("Stopped.") > halts
