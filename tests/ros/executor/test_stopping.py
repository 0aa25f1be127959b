"""A skill stops, or never starts, when the world has changed since it was planned. Real nodes throughout."""

import threading
import time

import numpy as np
import pytest
from action_msgs.srv import CancelGoal
from cefito.action import Achieve, ExecuteSkill

from cefito_core import Planner
from tests import toy
from tests.planning.facts import scripted
from tests.ros.executor.rig import Result, ToyRobot, ending, send, set_parameters
from tests.ros.robot import EndlessSkills, ScriptedPlanner
from tests.ros.test_skill_server import Arm

DARK, BOLTED = (False, False, False), (False, False, True)
LAMP = "switch lamp on"


@pytest.fixture
def stall(monkeypatch):
    """Searches wait from `stall.begun` until `stall.over`."""

    class Stall:
        begun, over = threading.Event(), threading.Event()

    def stalled(self, start, goal, request):
        Stall.begun.set()
        Stall.over.wait()
        return answer(self, start, goal, request)

    answer = Planner.answer
    monkeypatch.setattr(Planner, "answer", stalled)
    yield Stall
    Stall.over.set()


@pytest.mark.parametrize("own_server", [True, False])
def test_a_skill_that_another_client_cancels_ends_the_run_and_is_not_saved(
    probe, namespace, facts_planner, executor, tmp_path, own_server
):
    arm = None if own_server else probe.also_spin(Arm(namespace=namespace, blocking=[LAMP]))
    robot = ToyRobot(
        probe, DARK, skills=(lambda node, _: EndlessSkills(node)) if own_server else lambda *_: None
    )
    facts_planner()
    executor(dataset=str(tmp_path / "runs"))
    handle = send(probe, wants=[LAMP])
    probe.until(lambda: robot.skills.requests if own_server else arm.events)
    probe.call(CancelGoal, "execute_skill/_action/cancel_goal")
    result = ending(probe, handle, Result.SKILL_INTERRUPTED)
    assert (result.executed_actions, result.failed_actions) == ([LAMP], [])
    assert not (tmp_path / "runs/steps.csv").exists()


def test_with_two_planners_no_skill_runs(probe, facts_planner, executor):
    robot = ToyRobot(probe, DARK)
    facts_planner()
    set_parameters(facts_planner(), forbidden_actions=[LAMP])
    node = executor(server_timeout_s=0.3)
    probe.until(lambda: node.count_publishers("plan_for/_action/status") == 2)
    assert "Several planners" in ending(probe, send(probe, wants=[LAMP]), Result.NO_PLANNER).message
    assert robot.skills.actions == []


def test_a_skill_that_is_forbidden_during_the_search_does_not_run(probe, facts_planner, executor, stall):
    robot, planner = ToyRobot(probe, DARK), facts_planner()
    executor(max_refusals=1)
    handle = send(probe, wants=[LAMP])
    probe.until(stall.begun.is_set)
    set_parameters(planner, forbidden_actions=[LAMP])
    stall.over.set()
    assert ending(probe, handle, Result.UNCERTAIN).cause == "unreachable"
    assert robot.skills.actions == []


def test_nor_one_that_is_forbidden_while_its_server_is_late(probe, facts_planner, executor):
    ToyRobot(probe, DARK, skills=lambda *_: None)
    planner, node = facts_planner(), executor(max_refusals=1)
    handle, link = send(probe, wants=[LAMP]), node._links.planner
    probe.until(lambda: link._info)
    set_parameters(planner, forbidden_actions=[LAMP])
    probe.until(link.rules_changed)
    skills = EndlessSkills(probe)
    ending(probe, handle, Result.UNCERTAIN)
    assert skills.actions == []


@pytest.mark.parametrize("stamped", [True, False])
def test_a_frozen_camera_that_hides_it_gives_neither_a_skill_nor_success(
    probe, facts_planner, executor, stamped
):
    robot, rng = ToyRobot(probe, DARK), np.random.default_rng(0)
    robot.spoil = lambda rgb: (rgb + rng.normal(0, 2, rgb.shape)).clip(0, 255).astype(np.uint8)
    robot.stamped = stamped
    planner, node = facts_planner(), executor()
    ending(probe, send(probe, wants=["close door"]))
    camera = planner._cameras.by_name[""]
    probe.until(lambda: camera.frames_received > 10)
    last = robot.picture()
    robot.spoil, robot.state = lambda _: last, (False, True, True)
    probe.until(lambda: camera.frames_repeated)
    set_parameters(node, plan_timeout_s=0.3)
    for want in ("close door", "open door"):
        assert ending(probe, send(probe, wants=[want]), Result.PLANNER_FAILED).executed_actions == []
    for step in ("deactivate", "cleanup", "configure", "activate"):  # as someone would who tries a remedy
        getattr(planner, f"trigger_{step}")()
    probe.until(lambda: planner._cameras.by_name[""].frames_received > 1)
    assert ending(probe, send(probe, wants=["close door"]), Result.PLANNER_FAILED).executed_actions == []


@pytest.mark.parametrize(("later", "skills"), [(BOLTED, ["draw bolt", "open door"]), (DARK, ["open door"])])
def test_after_a_stall_the_skill_fits_the_scene_as_it_is_now(
    probe, facts_planner, executor, stall, later, skills
):
    robot = ToyRobot(probe, DARK)
    facts_planner()
    executor(max_frame_age_s=1.0)
    handle = send(probe, wants=["open door"])
    probe.until(stall.begun.is_set)
    robot.state = later
    probe.spin_for(1.1)
    stall.over.set()
    assert ending(probe, handle).executed_actions == skills


@pytest.mark.parametrize("fault", ["silent camera", "stalled planner"])
def test_a_watched_skill_keeps_its_time_out(probe, facts_planner, executor, monkeypatch, fault):
    robot, go_on = ToyRobot(probe, DARK, skills=EndlessSkills), threading.Event()

    def begin_the_fault(before, _):
        if fault == "silent camera":
            robot.frozen = True
        else:
            monkeypatch.setattr(Planner, "unmet", lambda *_: go_on.wait() and None)
        return before

    robot.mishaps = {LAMP: begin_the_fault}
    facts_planner()
    executor(watch_skills=True, skill_timeout_s=0.3, plan_timeout_s=3600)
    send(probe, wants=[LAMP])
    try:
        assert probe.until(lambda: robot.skills.canceled) == [LAMP]
    finally:
        go_on.set()


class Gripping(EndlessSkills):
    async def _execute(self, handle):
        self.handle = handle
        return await super()._execute(handle)


@pytest.mark.parametrize("sign", ["it moves", "the server says so"])
def test_a_watched_skill_is_not_ended_with_the_object_in_the_gripper(probe, facts_planner, executor, sign):
    robot, shifts = ToyRobot(probe, DARK, skills=Gripping), np.random.default_rng(0)

    def swaying(rgb):
        rgb[4:9, 4:25] = (
            np.roll(rgb[4:9, 4:25], shifts.integers(-2, 3), axis=1) if robot.state[0] else rgb[4:9, 4:25]
        )
        return rgb

    robot.spoil = swaying if sign == "it moves" else None
    facts_planner()
    executor(watch_skills=True, steady_time_s=0.4, stop_for_hands=False)
    handle = send(probe, wants=[LAMP])
    probe.until(lambda: robot.skills.requests)
    robot.skills.handle.publish_feedback(ExecuteSkill.Feedback(holding=sign != "it moves"))
    probe.spin_for(1.2)
    assert robot.skills.canceled == []
    robot.spoil = None
    robot.skills.handle.publish_feedback(ExecuteSkill.Feedback(holding=False))
    assert ending(probe, handle).executed_actions == [LAMP]


@pytest.mark.parametrize("ended_by", ["the client", "the camera"])
def test_a_halt_that_raises_is_what_the_result_says(probe, namespace, facts_planner, executor, ended_by):
    arm = probe.also_spin(Arm(namespace=namespace, blocking=[LAMP]))
    arm.brakes_work, robot = False, ToyRobot(probe, DARK, skills=lambda *_: None)
    facts_planner()
    executor(watch_skills=True, steady_time_s=0.1)
    handle = send(probe, wants=[LAMP])
    probe.until(lambda: arm.events)
    if ended_by == "the client":
        handle.cancel_goal_async()
    else:
        robot.state = (True, False, False)
    assert "no answer from the driver" in ending(probe, handle, Result.HALT_FAILED).message


def test_one_frame_with_a_hand_cancels_the_skill_and_the_arm_s_motion_does_not(
    probe, facts_planner, executor
):
    robot, feedback = ToyRobot(probe, DARK, skills=EndlessSkills), []
    robot.mishaps = {LAMP: lambda before, _: before}
    planner = facts_planner()
    executor(watch_skills=True, steady_time_s=0.1)
    handle = send(probe, feedback, wants=[LAMP])
    probe.until(lambda: robot.skills.requests)
    camera = planner._cameras.by_name[""]
    seen = camera.frames_received
    robot.spoil = lambda _: toy.picture(robot.state, seed=time.monotonic_ns())
    probe.until(lambda: camera.frames_received > seen + 10)
    assert robot.skills.canceled == []

    robot.spoil, robot.frames_left = scripted.with_hand, 1
    probe.until(lambda: robot.skills.canceled)
    assert "hand" in probe.until(lambda: [each.message for each in feedback if each.message])[0]
    robot.frames_left = float("inf")
    probe.until(lambda: feedback[-1].phase == Achieve.Feedback.AWAITING_CLEAR_VIEW)
    assert robot.skills.actions == [LAMP]
    robot.spoil = None
    result = ending(probe, handle)
    assert (result.executed_actions, result.failed_actions) == ([LAMP, LAMP], [])


def test_so_does_a_person_who_fills_the_picture(probe, facts_planner, executor):
    robot = ToyRobot(probe, DARK, skills=EndlessSkills)
    facts_planner()
    executor(max_refusals=1)
    handle = send(probe, wants=[LAMP])
    probe.until(lambda: robot.skills.requests)
    robot.spoil = scripted.other_camera
    assert ending(probe, handle, Result.UNFAMILIAR_SCENE).cause == "camera"
    assert robot.skills.canceled == [LAMP]


def test_the_executor_renews_the_lease_of_a_long_skill(probe, namespace, executor):
    arm = probe.also_spin(Arm(namespace=namespace))
    ScriptedPlanner(probe, ["block"])
    executor(skill_lease_s=1.0)
    send(probe)
    probe.until(lambda: arm.events)
    probe.spin_for(1.5)
    assert arm.events == ["block"]


def test_a_skill_does_not_outlive_an_executor_that_is_killed(probe, namespace, start):
    arm = probe.also_spin(Arm(namespace=namespace))
    ScriptedPlanner(probe, ["block"])
    probe.collect(ExecuteSkill.Impl.FeedbackMessage, "execute_skill/_action/feedback")
    child = start("cefito_ros.executor.node", server_timeout_s=60, max_frame_age_s=60)
    send(probe)
    probe.until(lambda: arm.events)
    child.process.kill()
    probe.until(arm.halted.is_set)
