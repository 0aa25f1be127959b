"""Never a wrong or stale plan on the latched topic."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from cefito.action import PlanFor
from cefito.msg import Plan
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image

from cefito_core import Planner
from cefito_core.planning.picture import draw_plan
from cefito_ros.planner import pictures
from cefito_ros.runtime.images import to_rgb
from tests import toy
from tests.ros.planner.rig import GOAL, OTHER_GOAL, START, goal_id, image, images, values
from tests.ros.probe import LATCHED


def test_a_default_message_is_not_a_plan():
    assert Plan().status == Plan.NO_PLAN
    assert PlanFor.Result().error_code != PlanFor.Result.SUCCESS


def test_a_late_subscriber_gets_the_latched_plan(planner, rig, probe):
    planner(replan_rate_hz=0.01)
    plan = rig.run()
    late = probe.collect(Plan, "plan", LATCHED)
    assert probe.until(lambda: late) == [plan]


def test_a_new_goal_withdraws_the_plan_and_drops_the_search_for_the_old_one(planner, rig, probe, searches):
    planner()
    rig.run()
    searches.held, started = True, len(searches.calls)
    probe.until(lambda: len(searches.calls) > started)
    rig.send_goal(image(OTHER_GOAL))
    withdrawal = rig.next_plan(Plan.NO_PLAN)
    assert (withdrawal.reason, withdrawal.actions) == ("withdrawn: There is a new goal.", [])

    probe.until(lambda: searches.cancels)
    searches.held = False
    assert rig.next_plan().goal_id == goal_id(OTHER_GOAL)


def test_a_silent_camera_withdraws_the_plan_until_it_is_back(planner, rig):
    planner(frame_timeout_s=1)
    rig.run()
    rig.frame = None
    assert rig.next_plan(Plan.NO_PLAN, "stale").reason.startswith("withdrawn")
    assert rig.diagnosis("camera", "stale").level == DiagnosticStatus.ERROR
    assert rig.plans[-1].status == Plan.NO_PLAN
    rig.frame = image(START)
    rig.next_plan()


def test_a_long_request_does_not_leave_an_old_plan_standing(planner, rig, probe, searches):
    planner(frame_timeout_s=2)
    rig.run()
    searches.held = True
    probe.send_goal(PlanFor, "plan_for", PlanFor.Goal(start_images=images(START)))
    probe.until(lambda: rig.plans[-1].status == Plan.NO_PLAN)
    searches.held = False
    rig.next_plan()


def test_the_rate_limits_replanning_and_each_plan_needs_a_new_frame(planner, rig, probe, searches):
    planner(replan_rate_hz=0.01)
    rig.run()
    probe.spin_for(0.6)
    assert len(searches.calls) == 1

    rig.frame = None
    rig.set("replan_rate_hz", 1000)
    probe.until(lambda: len(searches.calls) > 1)
    probe.spin_for(0.5)
    settled = len(searches.calls)
    probe.spin_for(0.5)
    assert len(searches.calls) == settled


def test_near_equal_plans_do_not_flip(planner, rig, library):
    """The lamp may be switched on at any step, and where the hand rests decides which order scores best."""
    goal, frames = toy.picture((True, False, True), 2), {}
    for seed in range(12):
        frame = toy.picture((False, True, True), seed)
        frames.setdefault(tuple(library.plan(frame, goal).actions), frame)
    (first, one), (_, another), *_ = frames.items()
    planner(replan_rate_hz=100)
    rig.stream(image(one))
    rig.send_goal(image(goal))
    assert tuple(rig.next_plan().actions) == first
    rig.frame = image(another, stamp=2)
    assert tuple(rig.next_plan(second=2).actions) == first


def test_the_rest_of_the_plan_is_kept_once_its_first_step_is_done(planner, rig, facts_bundle, monkeypatch):
    """After the first step, search alone would do the other two in the opposite order."""
    answer, begun = Planner.answer, toy.picture((False, False, False))
    alone = Planner.load(facts_bundle, "cpu").plan(begun, GOAL).actions
    followed = ["draw bolt", *reversed(alone)]

    def first_as_followed(self, start, goal, request):
        bolted = self.see(start)["shut bolt"] > 0.5
        return answer(self, start, goal, replace(request, prefer=followed) if bolted else request)

    monkeypatch.setattr(Planner, "answer", first_as_followed)
    planner(bundle=facts_bundle)
    rig.stream(image(toy.picture((False, False, True))))
    rig.send_goal(image(GOAL))
    assert rig.next_plan().actions == followed
    rig.frame = image(begun, stamp=2)
    assert rig.next_plan(second=2).actions == followed[1:]


def test_forbidding_an_action_withdraws_the_plan_that_uses_it(planner, rig):
    planner(min_confidence=0)
    action = rig.run().actions[0]
    assert rig.set("forbidden_actions", [action]).successful
    rig.probe.until(
        lambda: "parameter has changed" in rig.plans[-1].reason or action not in rig.plans[-1].actions
    )
    rig.probe.until(lambda: rig.plans[-1].status != Plan.NO_PLAN)
    withdrawn = list(itertools.dropwhile(lambda plan: "parameter has" not in plan.reason, rig.plans))
    assert withdrawn[0].reason.startswith("withdrawn")
    assert not any(action in plan.actions for plan in withdrawn)


@pytest.mark.parametrize(
    ("parameters", "frame", "status", "reason"),
    [
        ({}, np.zeros_like(START), Plan.UNFAMILIAR_SCENE, ""),
        ({"min_confidence": 1.0}, START, Plan.UNCERTAIN, ""),
        ({"deadline_s": 1e-9}, START, Plan.NO_PLAN, "out of time"),
        ({"task": "juggle"}, START, Plan.NO_PLAN, "juggle"),
    ],
)
def test_refusals_and_failures_carry_a_reason_and_no_actions(planner, rig, parameters, frame, status, reason):
    planner(**parameters)
    rig.stream(image(frame))
    rig.send_goal(image(GOAL))
    plan = rig.next_plan(status, reason)
    assert plan.reason
    assert not plan.actions
    assert rig.diagnosis("planner", plan.reason).level != DiagnosticStatus.OK


def test_diagnostics_name_the_device_in_use(planner, rig, toy_bundle):
    planner(device="auto")
    rig.run()
    status = rig.diagnosis("planner", "Plan:")
    assert status.level == DiagnosticStatus.OK
    assert values(status)["device"] == Planner.load(toy_bundle, "auto").device
    assert float(values(status)["latency_s"]) > 0


def test_the_plan_is_drawn_only_while_someone_subscribes(planner, rig, probe, library, monkeypatch):
    drawn = []
    monkeypatch.setattr(pictures, "draw_plan", lambda *given: drawn.append(given) or draw_plan(*given))
    planner()
    rig.run()
    assert not drawn

    shown = probe.collect(Image, "plan/image")
    picture = to_rgb(probe.until(lambda: shown)[0])
    start, goal, plan = drawn[0]
    assert np.array_equal(start[""], START) and np.array_equal(goal[""], GOAL)
    assert plan.actions == library.plan(START, GOAL).actions
    assert np.array_equal(picture, draw_plan(START, GOAL, plan))

    rig.transition("deactivate")
    probe.until(lambda: np.median(to_rgb(shown[-1])) == 48)  # the card that says why there is no plan
