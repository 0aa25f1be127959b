"""`achieve` through the real planner with a facts bundle: words, cameras, checks, watching and exploring."""

from cefito.action import Achieve
from cefito.msg import CameraImage
from py_trees.common import Status
from std_srvs.srv import Trigger

from cefito_core.data.table.reading import read_dataset
from cefito_ros.adapters.behaviours import AchieveGoal
from tests import toy
from tests.planning.facts import scripted
from tests.ros.executor.rig import (
    GOAL,
    START,
    ToyRobot,
    ending,
    goal_image,
    goal_images,
    send,
    set_parameters,
)
from tests.ros.robot import EndlessSkills
from tests.ros.test_behaviours import finish, plant

Result, Feedback = Achieve.Result, Achieve.Feedback
LAMP = "switch lamp on"


def test_a_goal_in_words_with_a_skill_that_does_nothing_is_reached_and_saved(
    probe, facts_planner, executor, tmp_path
):
    robot, feedback = ToyRobot(probe), []
    robot.mishaps = {"open door": lambda before, _: before}
    facts_planner()
    executor(dataset=str(tmp_path / "runs"))
    assert ending(probe, send(probe, wants=["open door"], dry_run=True), Result.DRY_RUN).explanation
    result = ending(probe, send(probe, feedback, wants=["open door"]))
    assert result.executed_actions == ["draw bolt", "open door", "open door"]
    assert result.failed_actions == ["open door"]
    assert any("'open door' does not hold" in each.message for each in feedback)
    (episode,) = read_dataset(tmp_path / "runs").episodes
    assert [step.failed for step in episode.steps] == [False, True, False]
    assert "open door" in ending(probe, send(probe, wants=["opn door"]), Result.PLANNER_FAILED).message


def test_the_ending_names_what_keeps_failing(probe, facts_planner, executor):
    robot = ToyRobot(probe)
    facts_planner()
    executor(max_failures=1)
    robot.mishaps = {LAMP: lambda before, _: before}
    result = ending(probe, send(probe, goal_images=goal_images()), Result.SKILL_FAILED)
    assert f"{LAMP!r} does not hold" in result.message
    ending(probe, send(probe, goal_images=goal_images()), Result.GOAL_REACHED)
    assert robot.state == GOAL


def test_part_of_a_goal_from_two_cameras(probe, facts_planner, executor):
    robot = ToyRobot(probe, topics=("left/image", "right/image"))
    facts_planner(cameras=("left", "right"))
    executor()
    images = [CameraImage(camera=camera, image=goal_image()) for camera in ("right", "left")]
    assert ending(probe, send(probe, goal_images=images, about=["lamp"])).executed_actions == [LAMP]
    behaviour = AchieveGoal("go", Achieve.Goal(goal_images=images), server_timeout_s=60)
    assert finish(probe, plant(probe, behaviour)) == Status.SUCCESS
    assert robot.state == GOAL


def test_it_waits_for_a_hand_and_asks_only_before_what_cannot_be_undone(probe, facts_planner, executor):
    robot, feedback = ToyRobot(probe), []
    robot.spoil = scripted.with_hand
    facts_planner(open_door={"irreversible": True})
    executor(confirm_irreversible=True, max_refusals=1)
    handle = send(probe, feedback, wants=["open door"])
    probe.until(lambda: [each.phase for each in feedback].count(Feedback.AWAITING_CLEAR_VIEW) >= 2)
    assert robot.state == START
    robot.spoil = None
    probe.until(lambda: feedback[-1].phase == Feedback.AWAITING_CONFIRMATION)
    assert robot.skills.actions == ["draw bolt"]
    assert "open door" in probe.call(Trigger, "confirm_step").message
    assert ending(probe, handle).executed_actions == ["draw bolt", "open door"]


def test_skills_that_never_end_are_ended_by_the_camera(probe, facts_planner, executor):
    robot = ToyRobot(probe, skills=EndlessSkills)
    facts_planner()
    executor(watch_skills=True, steady_time_s=0.1)
    result = ending(probe, send(probe, wants=["open door"]))
    assert (robot.skills.canceled, result.failed_actions) == (["draw bolt", "open door"], [])


def test_exploring_needs_leave_and_keeps_off_what_is_irreversible_or_forbidden(
    probe, facts_planner, executor
):
    robot = ToyRobot(probe)
    facts_planner(switch_lamp_on={"irreversible": True})
    node = executor()
    ending(probe, send(probe, explore=True), Result.NOT_ALLOWED)
    set_parameters(node, allow_exploring=True)
    ending(probe, send(probe, explore=True, wants=[LAMP]), Result.NOT_ALLOWED)
    assert robot.skills.actions == []
    ending(probe, send(probe, explore=True, max_skills=5, forbidden_actions=["open door"]), Result.EXPLORED)
    assert len(robot.skills.actions) == 5
    assert not {LAMP, "open door"} & set(robot.skills.actions)


def test_a_server_that_reported_a_failure_in_an_earlier_goal_is_believed_while_exploring(
    probe, facts_planner, executor, tmp_path
):
    def slip(before, after):
        raise RuntimeError("the gripper slipped")

    robot = ToyRobot(probe)
    facts_planner()
    executor(allow_exploring=True, dataset=str(tmp_path / "runs"))

    def explore(mishap):
        robot.mishaps = dict.fromkeys(toy.ACTIONS, mishap)
        return ending(probe, send(probe, explore=True, max_skills=1), Result.EXPLORED).failed_actions

    assert explore(slip)
    assert explore(lambda before, _: before)
    steps = [step for episode in read_dataset(tmp_path / "runs").episodes for step in episode.steps]
    assert sorted(step.failed for step in steps) == [False, True]


def test_a_sequence_bundle_takes_pictures_and_names_the_recipe_for_the_rest(probe, planner, executor):
    robot = ToyRobot(probe)
    planner()
    node = executor(allow_exploring=True, watch_skills=True)
    picture = goal_images()
    for fields, outcome in [
        ({"wants": [LAMP]}, Result.PLANNER_FAILED),
        ({"explore": True}, Result.UNSUITABLE_BUNDLE),
        ({"goal_images": picture}, Result.UNSUITABLE_BUNDLE),
    ]:
        assert "facts" in ending(probe, send(probe, **fields), outcome).message
    assert robot.skills.actions == []
    set_parameters(node, watch_skills=False)
    ending(probe, send(probe, goal_images=picture))
    assert robot.state == GOAL
