"""How goals arrive."""

import numpy as np
from cefito.msg import Plan
from diagnostic_msgs.msg import DiagnosticStatus
from PIL import Image as Picture
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from tests.ros.planner.rig import GOAL, OTHER_GOAL, START, compressed, depth, goal_id, image
from tests.ros.probe import BEST_EFFORT


def test_a_goal_latched_before_the_start_and_a_volatile_one_after_it_both_arrive(planner, rig, probe):
    rig.send_goal(image(GOAL))
    planner()
    rig.stream(image(START))
    assert rig.next_plan().goal_id == goal_id(GOAL)

    volatile = probe.create_publisher(Image, "goal_image", 1)
    probe.until(volatile.get_subscription_count)
    volatile.publish(image(OTHER_GOAL))
    rig.next_plan(goal_id=goal_id(OTHER_GOAL))


def test_one_large_goal_sent_once_arrives(start, rig, probe, toy_bundle, monkeypatch):
    monkeypatch.delenv("FASTRTPS_DEFAULT_PROFILES_FILE")
    monkeypatch.delenv("FASTDDS_DEFAULT_PROFILES_FILE")
    start("cefito_ros.planner.node", bundle=toy_bundle)
    large = np.asarray(Picture.fromarray(GOAL).resize((1280, 720)))
    volatile = probe.create_publisher(Image, "goal_image", 1)
    probe.until(volatile.get_subscription_count)
    volatile.publish(image(large))
    rig.next_plan(Plan.NO_PLAN, goal_id=goal_id(large))


def test_the_same_picture_again_changes_nothing(planner, rig):
    planner()
    rig.run()
    seen = len(rig.plans)
    rig.send_goal(image(GOAL, stamp=7))
    rig.send_goal(compressed(GOAL))
    for _ in range(4):
        rig.next_plan()
    assert {(plan.status, plan.goal_stamp.sec) for plan in rig.plans[seen:]} == {(Plan.PLANNED, 0)}


def test_quick_goals_from_a_latched_publisher_are_never_taken_twice(planner, rig):
    planner()
    rig.run()
    seen = len(rig.plans)
    rig.send_goal(image(OTHER_GOAL))
    rig.send_goal(image(START))
    rig.next_plan(Plan.GOAL_REACHED)
    rig.next_plan(Plan.GOAL_REACHED)
    ids = [plan.goal_id for plan in rig.plans[seen:]]
    assert set(ids[ids.index(goal_id(START)) :]) == {goal_id(START)}


def test_a_sideways_phone_picture_is_the_same_goal(planner, rig):
    planner()
    exif = Picture.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    rig.send_goal(compressed(np.ascontiguousarray(np.rot90(GOAL)), exif=exif))
    rig.stream(image(START))
    assert rig.next_plan().goal_id == goal_id(GOAL)


def test_a_bad_goal_is_reported_and_skipped(planner, rig):
    planner()
    rig.run()
    rig.send_goal(depth())
    assert rig.diagnosis("goal", "depth image").level == DiagnosticStatus.WARN
    assert rig.next_plan().goal_id == goal_id(GOAL)


def test_a_missing_goal_and_a_best_effort_one_are_explained(planner, rig, probe):
    planner()
    assert rig.diagnosis("goal", "No goal yet").level == DiagnosticStatus.WARN
    assert rig.plans[-1].reason.startswith("waiting: No goal")
    probe.create_publisher(Image, "goal_image", BEST_EFFORT)
    rig.diagnosis("goal", "incompatible QoS")


def test_a_service_takes_the_current_frame_as_the_goal(planner, rig, probe, library):
    planner()
    refusal = probe.call(Trigger, "capture_goal")
    assert not refusal.success
    assert "no publisher" in refusal.message

    rig.stream(image(GOAL))
    rig.diagnosis("camera", "Frames are arriving")
    assert probe.call(Trigger, "capture_goal").success
    rig.frame = image(START)
    plan = rig.next_plan()
    assert (plan.goal_id, plan.actions) == (goal_id(GOAL), library.plan(START, GOAL).actions)
