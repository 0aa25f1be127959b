"""Every ending of `achieve`, provoked through a real client."""

import pytest
from cefito.action import Achieve, PlanFor
from rclpy.node import Node
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from cefito_ros.executor.node import ExecutorNode
from tests.ros.executor.rig import ending, goal_images, send
from tests.ros.robot import ScriptedPlanner, ScriptedSkills, refusal

Result, Feedback = Achieve.Result, Achieve.Feedback


def test_it_runs_one_skill_of_each_plan_and_asks_to_keep_the_rest(probe, executor, skills):
    planner = ScriptedPlanner(probe, ["a", "b", "c"], ["b", "c"], ["c"], [])
    executor(settle_time_s=0.2)
    goal = goal_images()
    feedback = []
    handle = send(probe, feedback, goal_images=goal, task="tidy", forbidden_actions=["z"])

    result = ending(probe, handle, Result.GOAL_REACHED)
    assert result.executed_actions == skills.actions == ["a", "b", "c"]
    assert result.plan.status == result.plan.GOAL_REACHED
    assert [(r.task, r.following_actions) for r in skills.requests[:2]] == [
        ("tidy", ["b", "c"]),
        ("tidy", ["c"]),
    ]
    assert [request.prefer for request in planner.requests] == [[], ["b", "c"], ["c"], []]
    for request in planner.requests:
        assert (request.goal_images, request.task, request.forbidden_actions) == (goal, "tidy", ["z"])
        assert request.wait_for_new_frame
    assert all(look - end >= 0.2 for end, look in zip(skills.ended_at, planner.times[1:], strict=True))
    phases = [(f.phase, f.action, f.skills_run) for f in feedback if f.skills_run == 2]
    assert phases == [(Feedback.EXECUTING, "b", 2), (Feedback.SETTLING, "b", 2), (Feedback.PLANNING, "", 2)]


def test_a_goal_that_is_already_reached_needs_no_skill_server(probe, executor):
    ScriptedPlanner(probe, [])
    executor()
    assert ending(probe, send(probe), Result.GOAL_REACHED).executed_actions == []


@pytest.mark.parametrize("name", ["UNFAMILIAR_SCENE", "UNCERTAIN"])
def test_a_lasting_refusal_ends_the_run(probe, executor, skills, name):
    planner = ScriptedPlanner(probe, ["a", "b"], refusal(name))
    executor(max_refusals=2)
    assert "the lens is covered" in ending(probe, send(probe), getattr(Result, name)).message
    assert (skills.actions, len(planner.requests)) == (["a"], 3)


def test_a_passing_refusal_does_not(probe, executor, skills):
    ScriptedPlanner(probe, refusal("UNFAMILIAR_SCENE"), refusal("UNCERTAIN"), ["a"], refusal("UNCERTAIN"), [])
    executor()
    assert ending(probe, send(probe), Result.GOAL_REACHED).executed_actions == ["a"]


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        ("fail", "the gripper slipped"),
        ("raise", "no reason given"),
        ("reject", "was rejected"),
        ("idle", "reported success, but the scene still needs it"),
    ],
)
def test_repeated_failure_ends_the_run(probe, executor, skills, action, cause):
    ScriptedPlanner(probe, [action, "b"])
    executor()
    result = ending(probe, send(probe), Result.SKILL_FAILED)
    assert result.executed_actions == [action] * 3
    assert repr(action) in result.message
    assert cause in result.message


def test_only_failures_in_a_row_count_and_a_failed_skill_may_have_worked(probe, executor, skills):
    plans = [["a", "b", "fail"]] * 2 + [["b", "fail"]] * 2 + [["fail"]] * 2 + [[]]
    planner = ScriptedPlanner(probe, *plans)
    executor(max_failures=2)
    assert ending(probe, send(probe), Result.GOAL_REACHED).executed_actions == [p[0] for p in plans[:-1]]
    assert planner.requests[-1].prefer == ["fail"]


def test_skills_that_undo_each_other_are_a_loop(probe, executor, skills):
    ScriptedPlanner(probe, *[["open", "x"], ["close", "x"]] * 10)
    executor()
    assert ending(probe, send(probe), Result.LOOP).executed_actions == ["open", "close"] * 3


@pytest.mark.parametrize(("parameter", "field"), [(2, 0), (9, 2)])
def test_the_budget_ends_the_run_only_after_a_last_look(probe, executor, skills, parameter, field):
    ScriptedPlanner(probe, ["a"], ["b"], ["c"], ["d"], ["e"], [])
    executor(max_skills=parameter)
    assert ending(probe, send(probe, max_skills=field), Result.TOO_MANY_SKILLS).executed_actions == ["a", "b"]
    assert ending(probe, send(probe, max_skills=field), Result.GOAL_REACHED).executed_actions == ["d", "e"]


def test_a_slow_skill_is_canceled_at_its_time_out(probe, executor, skills):
    ScriptedPlanner(probe, ["hang"])
    executor(skill_timeout_s=0.3)
    assert "skill_timeout_s" in ending(probe, send(probe), Result.SKILL_TIMEOUT).message
    assert skills.canceled == ["hang"]


def test_cancel_reaches_the_running_skill_and_a_second_goal_waits_for_that(probe, executor, skills):
    ScriptedPlanner(probe, ["hang"], [])
    executor()
    handle = send(probe)
    probe.until(lambda: skills.requests)
    assert not send(probe).accepted
    assert not skills.canceled

    handle.cancel_goal_async()
    assert "still be moving" not in ending(probe, handle, Result.CANCELED).message
    assert skills.canceled == ["hang"]
    ending(probe, send(probe), Result.GOAL_REACHED)


def test_cancel_reaches_the_planner(probe, executor):
    planner = ScriptedPlanner(probe, "hang")
    executor()
    handle = send(probe)
    probe.until(lambda: planner.requests)
    handle.cancel_goal_async()
    ending(probe, handle, Result.CANCELED)
    probe.until(lambda: planner.canceled)


def test_no_skill_starts_while_another_ignores_its_cancel(probe, executor, skills):
    ScriptedPlanner(probe, ["stuck"], ["a"], [])
    node = executor()
    handle = send(probe)
    probe.until(lambda: skills.requests)
    node.set_parameters([Parameter("server_timeout_s", value=0.2)])
    handle.cancel_goal_async()
    assert "may still be moving" in ending(probe, handle, Result.CANCELED).message
    assert "earlier goal" in ending(probe, send(probe), Result.SKILL_TIMEOUT).message

    node.set_parameters([Parameter("server_timeout_s", value=60.0)])
    handle = send(probe)
    probe.spin_for(0.3)
    assert skills.actions == ["stuck"]
    skills.stuck = False
    assert ending(probe, handle, Result.GOAL_REACHED).executed_actions == ["a"]


@pytest.mark.parametrize(("parameter", "field"), [(True, False), (False, True)])
def test_a_dry_run_reports_the_plan_and_moves_nothing(probe, executor, skills, parameter, field):
    ScriptedPlanner(probe, ["a", "b"])
    executor(dry_run=parameter)
    assert ending(probe, send(probe, dry_run=field), Result.DRY_RUN).plan.actions == ["a", "b"]
    assert skills.actions == []


def test_each_step_waits_for_a_person_and_is_asked_again_if_the_scene_changed(probe, executor, skills):
    ScriptedPlanner(probe, ["a", "b"], ["a", "b"], ["b"], ["c"], ["c"], [])
    executor(confirm_steps=True)
    assert not probe.call(Trigger, "confirm_step").success
    feedback = []
    handle = send(probe, feedback)

    for action, run_before in [("a", []), ("b", ["a"]), ("c", ["a"])]:
        question = (Feedback.AWAITING_CONFIRMATION, action)
        probe.until(lambda question=question: question in [(f.phase, f.action) for f in feedback])
        probe.spin_for(0.2)
        assert skills.actions == run_before
        assert repr(action) in probe.call(Trigger, "confirm_step").message
    assert ending(probe, handle, Result.GOAL_REACHED).executed_actions == ["a", "c"]


def test_a_person_can_decline_by_canceling(probe, executor, skills):
    planner = ScriptedPlanner(probe, ["a"])
    executor(confirm_steps=True)
    handle = send(probe)
    probe.until(lambda: planner.requests)
    probe.spin_for(0.2)
    handle.cancel_goal_async()
    ending(probe, handle, Result.CANCELED)
    assert not probe.call(Trigger, "confirm_step").success
    assert skills.actions == []


def test_a_missing_planner_is_named(probe, executor, namespace):
    executor(server_timeout_s=0.2)
    assert f"{namespace}/plan_for" in ending(probe, send(probe), Result.NO_PLANNER).message


def test_a_planner_that_never_answers_counts_as_missing(probe, executor):
    planner = ScriptedPlanner(probe, [], "hang")
    node = executor()
    ending(probe, send(probe), Result.GOAL_REACHED)
    node.set_parameters([Parameter(name, value=0.1) for name in ("server_timeout_s", "plan_timeout_s")])
    ending(probe, send(probe), Result.NO_PLANNER)
    probe.until(lambda: planner.canceled)


def test_the_planners_own_error_is_passed_on(probe, executor):
    ScriptedPlanner(probe, PlanFor.Result(error_code=PlanFor.Result.NO_FRAME, error_message="No frame."))
    executor()
    assert "No frame." in ending(probe, send(probe), Result.PLANNER_FAILED).message


def test_a_missing_skill_server_is_named(probe, executor, namespace):
    ScriptedPlanner(probe, ["a"])
    node = executor(dry_run=True)
    ending(probe, send(probe), Result.DRY_RUN)  # the planner is found before the time-out gets short
    node.set_parameters([Parameter("dry_run", value=False), Parameter("server_timeout_s", value=0.2)])
    result = ending(probe, send(probe), Result.NO_SKILL_SERVER)
    assert f"{namespace}/execute_skill" in result.message
    assert result.executed_actions == []


def test_a_skill_server_that_dies_ends_the_run_and_can_be_restarted(probe, executor, namespace):
    ScriptedPlanner(probe, ["hang"], ["a"], [])
    skills = ScriptedSkills(probe.also_spin(Node("robot", namespace=namespace)))
    executor()
    handle = send(probe)
    probe.until(lambda: skills.requests)
    skills.server.destroy()
    assert "went away during 'hang'" in ending(probe, handle, Result.NO_SKILL_SERVER).message
    ScriptedSkills(probe)
    assert ending(probe, send(probe), Result.GOAL_REACHED).executed_actions == ["a"]


def test_the_three_actions_can_be_remapped(probe, namespace):
    robot = probe.also_spin(Node("robot", namespace=f"{namespace}/arm"))
    ScriptedPlanner(robot, ["a"], [])
    skills = ScriptedSkills(robot)
    rules = ["plan_for:=arm/plan_for", "execute_skill:=arm/execute_skill", "achieve:=go"]
    arguments = ["--ros-args", *(word for rule in rules for word in ("-r", rule))]
    probe.also_spin(ExecutorNode(namespace=namespace, cli_args=arguments))
    ending(probe, probe.send_goal(Achieve, "go", Achieve.Goal()), Result.GOAL_REACHED)
    assert skills.actions == ["a"]
