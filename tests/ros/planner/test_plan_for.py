"""Each error code of `plan_for`, provoked through a real client."""

from collections import Counter

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from cefito.action import PlanFor
from cefito.msg import CameraImage, Plan
from rclpy.action import ActionClient
from rclpy.qos import QoSProfile

from cefito_core import Planner
from cefito_core.errors import SearchTooLargeError
from cefito_ros.planner.waiting import MAX_WAITING
from tests import toy
from tests.ros.planner.rig import GOAL, OTHER_GOAL, START, depth, goal_id, image, images

Result = PlanFor.Result
BOTH = {"start_images": images(START), "goal_images": images(GOAL)}


def send(probe, feedback=None, **fields):
    return probe.send_goal(PlanFor, "plan_for", PlanFor.Goal(**fields), feedback)


def plan_of(probe, handle):
    outcome = probe.outcome_of(handle)
    assert (outcome.status, outcome.result.error_code) == (GoalStatus.STATUS_SUCCEEDED, Result.SUCCESS)
    return outcome.result.plan


def assert_fails(probe, handle, code, words, status=GoalStatus.STATUS_ABORTED):
    outcome = probe.outcome_of(handle)
    assert (outcome.status, outcome.result.error_code) == (status, code)
    assert outcome.result.error_message and words in outcome.result.error_message
    assert not outcome.result.plan.actions
    assert outcome.result.plan.status not in (Plan.PLANNED, Plan.GOAL_REACHED)


def test_the_action_the_topic_and_the_library_agree(planner, rig, probe, library):
    planner()
    expected = library.plan(START, GOAL)
    assert plan_of(probe, send(probe, **BOTH)).actions == expected.actions
    on_topic = rig.run()
    from_camera = plan_of(probe, send(probe))
    assert from_camera.actions == on_topic.actions == expected.actions
    assert from_camera.energy == on_topic.energy == pytest.approx(expected.energy, abs=1e-4)


def test_a_request_leaves_the_topic_and_its_goal_alone(planner, rig, probe):
    planner()
    rig.run()
    assert plan_of(probe, send(probe, goal_images=images(OTHER_GOAL))).goal_id == goal_id(OTHER_GOAL)
    assert rig.next_plan().goal_id == goal_id(GOAL)


def test_the_options_reach_the_search(planner, probe, library, searches):
    planner(min_confidence=0)
    forbidden, task = library.plan(START, GOAL).actions[:1], library.tasks[0]
    expected = library.plan(START, GOAL, 3, task=task, forbidden=forbidden, min_confidence=0, exhaustive=True)
    options = {"steps": 3, "task": task, "forbidden_actions": forbidden, "exhaustive": True}
    plan = plan_of(probe, send(probe, **BOTH, **options, prefer=expected.actions, deadline=Duration(sec=600)))
    assert plan.actions == expected.actions
    assert searches.calls[0].prefer == tuple(expected.actions)
    assert 500 < searches.calls[0].deadline_s < 600


def test_a_goal_sent_again_is_not_encoded_again(planner, probe, monkeypatch):
    planner()
    encoded, encode = [], Planner.encode
    monkeypatch.setattr(Planner, "encode", lambda self, rgb: encoded.append(rgb) or encode(self, rgb))
    for _ in range(3):
        plan_of(probe, send(probe, **BOTH))
    assert sum(isinstance(each, dict) and np.array_equal(each[""], GOAL) for each in encoded) == 1


def test_a_request_can_wait_for_a_newer_frame(planner, rig, probe):
    planner()
    rig.run()
    rig.frame = None
    probe.spin_for(0.5)
    feedback = []
    handle = send(probe, feedback, wait_for_new_frame=True)
    probe.spin_for(0.3)
    rig.frame = image(GOAL, stamp=9)
    plan = plan_of(probe, handle)
    assert (plan.status, plan.frame_stamp.sec) == (Plan.GOAL_REACHED, 9)
    probe.until(lambda: PlanFor.Feedback(phase=PlanFor.Feedback.SEARCHING) in feedback)


BAD_REQUESTS = [
    ({"autostart": False}, BOTH, Result.NOT_ACTIVE, "not configured"),
    ({}, {}, Result.NO_GOAL, "goal_image"),
    ({"frame_timeout_s": 0.2}, {"goal_images": images(GOAL)}, Result.NO_FRAME, "no publisher"),
    (
        {},
        {"goal_images": images(GOAL), "deadline": Duration(nanosec=10**8)},
        Result.NO_FRAME,
        "no publisher",
    ),
    ({}, BOTH | {"goal_images": [CameraImage(image=depth())]}, Result.BAD_GOAL_IMAGE, "depth image"),
    ({}, BOTH | {"start_images": [CameraImage(image=depth())]}, Result.BAD_START_IMAGE, "depth image"),
    ({}, BOTH | {"task": "juggle"}, Result.UNKNOWN_TASK, "juggle"),
    ({}, BOTH | {"forbidden_actions": ["fly"]}, Result.UNKNOWN_ACTION, "fly"),
    ({}, BOTH | {"steps": 999}, Result.INVALID_REQUEST, "999"),
    ({}, BOTH | {"forbidden_actions": list(toy.ACTIONS), "steps": 1}, Result.INVALID_REQUEST, "forbid"),
    ({}, BOTH | {"deadline": Duration(sec=-1)}, Result.INVALID_REQUEST, "negative"),
    ({}, BOTH | {"deadline": Duration(nanosec=1)}, Result.OUT_OF_TIME, "deadline"),
    ({}, BOTH | {"start_images": images(np.zeros_like(START))}, Result.UNFAMILIAR_SCENE, ""),
    ({"min_confidence": 1.0}, BOTH, Result.UNCERTAIN, ""),
]
FAILING_SEARCHES = [
    (SearchTooLargeError("too many"), Result.SEARCH_TOO_LARGE),
    (MemoryError("GPU"), Result.INTERNAL_ERROR),
]


@pytest.mark.parametrize(("parameters", "fields", "code", "words"), BAD_REQUESTS)
def test_a_bad_request_gets_its_code_and_a_message(planner, probe, parameters, fields, code, words):
    planner(**parameters)
    assert_fails(probe, send(probe, **fields), code, words)


@pytest.mark.parametrize(("error", "code"), FAILING_SEARCHES)
def test_a_failing_search_gets_its_code_and_the_node_goes_on(planner, probe, searches, error, code):
    planner()
    searches.error = error
    assert_fails(probe, send(probe, **BOTH), code, str(error))
    searches.error = None
    assert plan_of(probe, send(probe, **BOTH)).actions


def test_cancel_stops_a_long_search_and_a_waiting_request(planner, probe, searches):
    planner()
    searches.held = True
    running, waiting = send(probe, **BOTH), send(probe, goal_images=images(GOAL))
    probe.until(lambda: searches.calls)
    for handle in (waiting, running):
        handle.cancel_goal_async()
        assert_fails(probe, handle, Result.CANCELED, "canceled", GoalStatus.STATUS_CANCELED)
    probe.until(lambda: searches.cancels == 1)


def test_a_queue_is_bounded_keeps_its_deadlines_and_ends_at_deactivation(planner, rig, probe, searches):
    planner()
    searches.held = True
    handles = [send(probe, **BOTH)]
    assert_fails(probe, send(probe, **BOTH, deadline=Duration(nanosec=10**8)), Result.OUT_OF_TIME, "deadline")
    handles += [send(probe, **BOTH) for _ in range(MAX_WAITING - 1)]
    assert_fails(probe, send(probe, **BOTH), Result.BUSY, "waiting")
    rig.transition("deactivate")
    for handle in handles:
        assert_fails(probe, handle, Result.NOT_ACTIVE, "not active")


def test_a_request_goes_before_the_search_for_the_topic(planner, rig, probe, searches):
    planner()
    searches.held = True
    rig.stream(image(START))
    rig.send_goal(image(OTHER_GOAL))
    probe.until(lambda: searches.calls)
    handle = send(probe, **BOTH)
    probe.until(lambda: searches.cancels)
    searches.held = False
    assert plan_of(probe, handle).goal_id == goal_id(GOAL)
    rig.next_plan(goal_id=goal_id(OTHER_GOAL))


def test_each_request_of_a_burst_is_answered_and_the_excess_is_busy(planner, probe, searches):
    planner()
    searches.held, burst, deep = True, 3 * MAX_WAITING, QoSProfile(depth=100)
    client = ActionClient(
        probe, PlanFor, "plan_for", goal_service_qos_profile=deep, result_service_qos_profile=deep
    )
    probe.until(client.server_is_ready)
    sent = [client.send_goal_async(PlanFor.Goal(**BOTH)) for _ in range(burst)]
    results = [probe.result_of(future).get_result_async() for future in sent]
    probe.until(lambda: sum(result.done() for result in results) == burst - MAX_WAITING)
    searches.held = False
    codes = Counter(probe.result_of(result).result.error_code for result in results)
    assert codes == {Result.SUCCESS: MAX_WAITING, Result.BUSY: burst - MAX_WAITING}
    client.destroy()


def test_the_action_can_be_remapped(planner, probe):
    planner({"plan_for": "arm/plan_for"})
    assert plan_of(probe, probe.send_goal(PlanFor, "arm/plan_for", PlanFor.Goal(**BOTH))).actions


def test_this_file_provokes_every_code(planner, probe, searches):
    """Each row of the two tables is provoked above; the codes that need a queue are provoked here."""
    planner()
    searches.held = True
    handles = [send(probe, **BOTH) for _ in range(MAX_WAITING + 1)]
    probe.outcome_of(handles[-1])
    probe.result_of(handles[-2].cancel_goal_async())
    searches.held = False
    provoked = {probe.outcome_of(handle).result.error_code for handle in handles}
    provoked |= {row[2] for row in BAD_REQUESTS} | {code for _, code in FAILING_SEARCHES}
    assert provoked == set(codes_of(PlanFor).values()) - {Result.UNKNOWN}


def codes_of(action):
    values = {name: getattr(action.Result, name) for name in dir(action.Result) if name.isupper()}
    return {name: value for name, value in values.items() if isinstance(value, int)}
