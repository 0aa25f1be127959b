"""The node as its own process."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from cefito.action import PlanFor
from cefito.msg import Plan
from PIL import Image as Picture

from tests.ros.planner.rig import GOAL, NODE, START, depth, goal_id, image, images
from tests.ros.probe import PATIENCE_S


def test_the_topic_carries_the_plan_that_the_library_gives_until_a_signal_withdraws_it(
    start, rig, toy_bundle, library
):
    node = start(NODE, {"image": "camera/image_raw"}, bundle=toy_bundle, device="cpu", frame_timeout_s=60)
    rig.stream(image(START, stamp=11), "camera/image_raw")
    rig.send_goal(image(GOAL, stamp=22))
    plan, expected = rig.next_plan(), library.plan(START, GOAL)

    assert plan.actions == expected.actions != []
    assert (plan.task, plan.optimal) == (expected.task, expected.optimal)
    assert (plan.energy, plan.confidence) == pytest.approx((expected.energy, expected.confidence), abs=1e-4)
    assert [other.actions for other in plan.alternatives] == [
        other.actions for other in expected.alternatives
    ]
    assert (plan.frame_stamp.sec, plan.goal_stamp.sec, plan.header.frame_id) == (11, 22, "camera")
    assert (plan.bundle_id, plan.goal_id) == (library.bundle_id, goal_id(GOAL))
    assert plan.latency_s > 0
    assert "libtorch" not in Path(f"/proc/{node.process.pid}/maps").read_text()

    node.process.send_signal(signal.SIGINT)
    assert rig.next_plan(Plan.NO_PLAN, "shut down").reason.startswith("withdrawn")
    # Under `ros2 launch` a second signal follows, at any moment of the shutdown.
    for ending in (signal.SIGINT, signal.SIGTERM):
        node.process.send_signal(ending)
    rig.probe.until(lambda: node.process.send_signal(signal.SIGTERM) or node.process.poll() is not None)
    assert node.process.returncode == 0
    assert "Traceback" not in node.log


def test_the_log_says_why_nothing_comes_out(start, rig, probe, toy_bundle):
    node = start(NODE, bundle=toy_bundle)
    probe.until(lambda: "No goal yet" in node.log and "it has no publisher" in node.log)
    rig.stream(depth())
    probe.until(lambda: "what arrives cannot be used" in node.log)
    assert "depth image" in node.log
    assert node.log.count("Skipped a frame") < 5  # not once for each frame


def test_a_signal_mid_search_answers_the_caller_and_ends_cleanly(start, probe, toy_bundle):
    node = start("tests.ros.planner.slow_node", bundle=toy_bundle)
    request = PlanFor.Goal(start_images=images(START), goal_images=images(GOAL))
    result = probe.send_goal(PlanFor, "plan_for", request).get_result_async()
    probe.until(lambda: "searching" in node.log)
    node.process.send_signal(signal.SIGTERM)
    assert probe.result_of(result).result.error_code == PlanFor.Result.NOT_ACTIVE
    assert node.process.wait(PATIENCE_S) == 0
    assert "Traceback" not in node.log


def test_a_bad_parameter_is_named_without_a_traceback(start, toy_bundle):
    node = start(NODE, bundle=toy_bundle, image_transport="theora")
    assert node.process.wait(PATIENCE_S) == 1
    assert "'image_transport' cannot be 'theora'" in node.log
    assert "Traceback" not in node.log


def goal_command(picture, *options):
    command = [sys.executable, "-m", "cefito_core", "goal", str(picture), *options]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


def test_a_command_publishes_a_goal_from_a_file(planner, rig, probe, namespace, tmp_path):
    planner()
    rig.stream(image(START))
    Picture.fromarray(GOAL).save(tmp_path / "goal.png")
    command = goal_command(tmp_path / "goal.png", "--topic", f"{namespace}/goal_image", "--timeout", "90")
    assert rig.next_plan().goal_id == goal_id(GOAL)
    assert command.wait(PATIENCE_S) == 0


def test_the_goal_command_fails_when_no_planner_listens(namespace, tmp_path):
    Picture.fromarray(GOAL).save(tmp_path / "goal.png")
    command = goal_command(tmp_path / "goal.png", "--topic", f"{namespace}/goal_image", "--timeout", "0.2")
    assert f"No planner listens on {namespace}/goal_image" in command.communicate(timeout=PATIENCE_S)[1]
    assert command.returncode == 1
