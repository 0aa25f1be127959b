"""No skill starts, or goes on, where a person would not expect it. Real nodes, one fault to a test."""

import shutil
import signal

import pytest
from cefito.action import Achieve, ExecuteSkill
from rclpy.node import Node

from cefito_core.bundle.folder import read_manifest, seal
from tests.ros.executor.rig import GOAL, Result, ToyRobot, ending, goal_images, send, set_parameters
from tests.ros.robot import ScriptedPlanner, ScriptedSkills

DARK, LIT = (False, False, False), (True, False, False)


def test_dry_run_switched_on_while_the_skill_server_is_late_holds(probe, executor):
    planner = ScriptedPlanner(probe, ["a"])
    node = executor()
    handle = send(probe)
    probe.until(lambda: planner.requests)
    probe.spin_for(0.2)
    set_parameters(node, dry_run=True)
    skills = ScriptedSkills(probe)
    ending(probe, handle, Result.DRY_RUN)
    assert skills.actions == []


def test_so_does_confirm_steps(probe, executor):
    planner, feedback = ScriptedPlanner(probe, ["a"]), []
    node = executor()
    send(probe, feedback)
    probe.until(lambda: planner.requests)
    probe.spin_for(0.2)
    set_parameters(node, confirm_steps=True)
    skills = ScriptedSkills(probe)
    probe.until(lambda: Achieve.Feedback.AWAITING_CONFIRMATION in [f.phase for f in feedback])
    assert skills.actions == []


def test_a_plan_that_waited_for_the_skill_server_is_made_again(probe, executor):
    planner = ScriptedPlanner(probe, ["old"])
    executor(max_frame_age_s=1.0)
    send(probe)
    probe.until(lambda: planner.requests)
    probe.spin_for(0.2)
    planner.answers = [["hang"]]
    probe.spin_for(1.0)
    skills = ScriptedSkills(probe)
    assert probe.until(lambda: skills.actions) == ["hang"]


def test_a_goal_right_after_a_cancel_still_waits_for_the_scene_to_settle(probe, executor, skills):
    planner = ScriptedPlanner(probe, ["hang"], [])
    executor(settle_time_s=0.5)
    handle = send(probe)
    probe.until(lambda: skills.requests)
    handle.cancel_goal_async()
    ending(probe, handle, Result.CANCELED)
    ending(probe, send(probe), Result.GOAL_REACHED)
    assert planner.times[-1] - skills.ended_at[0] >= 0.5


def test_it_also_waits_for_a_skill_that_has_not_been_accepted_yet(probe, executor, skills):
    ScriptedPlanner(probe, ["unanswered"], ["a"], [])
    node = executor()
    handle = send(probe)
    probe.until(lambda: skills.arrived)
    set_parameters(node, server_timeout_s=0.1)
    handle.cancel_goal_async()
    ending(probe, handle, Result.CANCELED)
    set_parameters(node, server_timeout_s=60.0)
    handle = send(probe)
    probe.spin_for(0.3)
    assert skills.arrived == ["unanswered"]
    skills.stuck = False
    assert ending(probe, handle, Result.GOAL_REACHED).executed_actions == ["a"]


def test_a_skill_that_someone_else_sent_is_waited_for(probe, executor, skills):
    ScriptedPlanner(probe, ["a"], [])
    other = probe.send_goal(ExecuteSkill, "execute_skill", ExecuteSkill.Goal(action="hang"))
    executor()  # as if started again after a crash
    probe.spin_for(0.3)
    handle = send(probe)
    probe.spin_for(0.3)
    assert skills.actions == ["hang"]
    other.cancel_goal_async()
    assert ending(probe, handle, Result.GOAL_REACHED).executed_actions == ["a"]


def test_two_executors_in_one_namespace_both_refuse(probe, executor, skills):
    ScriptedPlanner(probe, ["a"])
    for _ in range(2):
        executor(server_timeout_s=0.5)
    assert "Another executor" in ending(probe, send(probe), Result.OTHER_EXECUTOR).message
    assert skills.actions == []


def test_two_skill_servers_get_no_skill(probe, executor, skills, namespace):
    ScriptedPlanner(probe, ["a"])
    second = ScriptedSkills(probe.also_spin(Node("second", namespace=namespace)))
    executor(server_timeout_s=0.5)
    assert "Several servers" in ending(probe, send(probe), Result.NO_SKILL_SERVER).message
    assert skills.actions == second.actions == []


def test_a_frozen_camera_does_not_make_a_skill_run_again(probe, planner, executor):
    robot = ToyRobot(probe, DARK)
    planner()
    node = executor(settle_time_s=0.2)

    def freeze(_, after):
        robot.frozen = True
        set_parameters(node, plan_timeout_s=0.5)
        return after

    robot.mishaps = {"switch lamp on": freeze}
    result = ending(probe, send(probe, goal_images=goal_images(LIT)), Result.PLANNER_FAILED)
    assert result.executed_actions == ["switch lamp on"]


def test_nor_does_a_camera_whose_delay_exceeds_the_settling_time(probe, planner, executor):
    robot = ToyRobot(probe, DARK)
    robot.delay_s = 0.7
    planner()
    executor(settle_time_s=0.05)
    result = ending(probe, send(probe, goal_images=goal_images(LIT)), Result.GOAL_REACHED)
    assert result.executed_actions == ["switch lamp on"]


def test_the_planners_forbidden_skills_bind_the_executor(probe, planner, executor):
    robot = ToyRobot(probe, DARK)
    planner(forbidden_actions=["switch lamp on"])
    executor(max_skills=2, max_refusals=1)
    probe.outcome_of(send(probe, goal_images=goal_images(LIT)))
    assert "switch lamp on" not in robot.skills.actions


def test_a_bundle_of_fixed_length_moves_nothing(probe, planner, executor, toy_bundle, tmp_path):
    bundle = shutil.copytree(toy_bundle, tmp_path / "bundle")
    manifest = read_manifest(bundle)
    planning = manifest.planning.model_copy(update={"min_steps": 2, "max_steps": 2})
    seal(bundle, manifest.model_copy(update={"planning": planning}))
    robot = ToyRobot(probe, GOAL)
    planner(bundle=str(bundle), min_confidence=0.0)
    executor()
    assert (
        "--steps" in ending(probe, send(probe, goal_images=goal_images()), Result.UNSUITABLE_BUNDLE).message
    )
    assert robot.skills.actions == []


@pytest.mark.parametrize(("number", "skill"), [(signal.SIGINT, "hang"), (signal.SIGTERM, "stuck")])
def test_after_a_signal_the_executor_stays_until_the_robot_has_stopped(probe, start, skills, number, skill):
    ScriptedPlanner(probe, [skill])
    child = start("cefito_ros.executor.node", server_timeout_s=60)
    result = send(probe).get_result_async()
    probe.until(lambda: skills.requests)
    child.process.send_signal(number)
    if skill == "stuck":
        probe.spin_for(5.5)  # longer than other nodes are given
        assert child.process.poll() is None
        skills.stuck = False

    assert probe.result_of(result).result.outcome == Result.SHUT_DOWN
    probe.until(lambda: skills.ended_at and child.process.poll() is not None)
    assert child.process.returncode == 0
    assert "Traceback" not in child.log
