"""Any ordinary camera gives the plan; any other gets an explanation."""

import array
import time

import numpy as np
import pytest
from builtin_interfaces.msg import Duration
from cefito.action import PlanFor
from cefito.msg import Plan
from diagnostic_msgs.msg import DiagnosticStatus
from PIL import Image as Picture
from rclpy.duration import Duration as Span
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CompressedImage, Image

from cefito_core.bundle.preprocess import prepare_picture
from cefito_core.data.media.pictures import read_picture
from cefito_ros.runtime import camera
from cefito_ros.runtime.cameras import Cameras, CameraSettings
from tests.ros.planner.rig import GOAL, OTHER_GOAL, START, compressed, depth, image, images, values
from tests.ros.probe import BEST_EFFORT

RELIABLE = QoSProfile(depth=10)


@pytest.mark.parametrize(
    ("qos", "reliability"), [(BEST_EFFORT, "best_effort"), (RELIABLE, "best_effort"), (RELIABLE, "reliable")]
)
def test_best_effort_and_reliable_cameras(planner, rig, library, qos, reliability):
    planner(image_reliability=reliability)
    rig.stream(image(START), qos=qos)
    assert rig.run().actions == library.plan(START, GOAL).actions


def test_the_compressed_topic_follows_a_remapped_image_topic(planner, rig, library):
    planner({"image": "head/image_raw"}, image_transport="compressed")
    rig.stream(compressed(START, "JPEG", "yuv422_yuy2; jpeg compressed mono8"), "head/image_raw/compressed")
    rig.send_goal(compressed(GOAL))
    assert sorted(rig.next_plan().actions) == sorted(library.plan(START, GOAL).actions)


@pytest.mark.parametrize("use_sim_time", [False, True])
def test_stamps_play_no_part_in_freshness(planner, rig, use_sim_time):
    """Simulated time stands still here, since nothing publishes /clock."""
    planner(use_sim_time=use_sim_time)
    rig.run()
    for stamp in (int(time.time()), 0, 2_000_000_000, 5):
        rig.frame = image(START, stamp)
        rig.next_plan(second=stamp)
    rig.frame = None
    rig.set("frame_timeout_s", 1)
    rig.probe.until(lambda: rig.plans[-1].status == Plan.NO_PLAN)
    assert rig.plans[-1].reason.startswith("withdrawn: No frame")


def test_a_frozen_driver_is_a_silent_camera(planner, rig, probe):
    planner()
    rig.frozen = True
    rig.stream(image(START, stamp=7))
    rig.send_goal(image(GOAL))
    rig.next_plan()
    request = PlanFor.Goal(wait_for_new_frame=True, deadline=Duration(nanosec=5 * 10**8))
    result = probe.outcome_of(probe.send_goal(PlanFor, "plan_for", request)).result
    assert result.error_code == PlanFor.Result.NO_FRAME
    rig.set("frame_timeout_s", 0.5)
    assert int(values(rig.diagnosis("camera", "its driver is frozen"))["frames_repeated"]) > 0
    assert rig.plans[-1].status == Plan.NO_PLAN
    rig.frozen = False
    rig.next_plan()


@pytest.mark.parametrize(("max_delay_s", "status"), [(600, Plan.GOAL_REACHED), (0, Plan.PLANNED)])
def test_a_new_frame_is_one_taken_after_the_request(planner, rig, probe, max_delay_s, status):
    """The camera is slow: what arrives first still shows the start."""
    planner(max_camera_delay_s=max_delay_s)
    rig.stream(image(START))
    rig.frame.header.stamp = (probe.get_clock().now() - Span(seconds=3)).to_msg()
    rig.frame.header.stamp.nanosec = 0
    feedback = []
    request = PlanFor.Goal(goal_images=images(GOAL), wait_for_new_frame=True)
    result = probe.send_goal(PlanFor, "plan_for", request, feedback).get_result_async()
    probe.until(lambda: feedback or result.done())
    arrived = rig.frames_sent
    probe.until(lambda: result.done() or (max_delay_s and rig.frames_sent > arrived + 3))
    rig.frame = image(GOAL)
    rig.frame.header.stamp = probe.get_clock().now().to_msg()
    assert probe.result_of(result).result.plan.status == status


@pytest.mark.parametrize(
    ("parameters", "frame", "topic", "explanation"),
    [
        ({}, None, None, "it has no publisher"),
        ({"image_reliability": "reliable"}, image(START), "image", "incompatible QoS"),
        ({}, compressed(START), "image/compressed", "Set image_transport:=compressed"),
        ({"image_transport": "compressed"}, image(START), "image", "Set image_transport:=raw"),
        ({}, depth(), "image", "depth image"),
    ],
)
def test_diagnostics_and_the_topic_say_why_no_frame_comes(
    planner, rig, parameters, frame, topic, explanation
):
    planner(**parameters)
    rig.send_goal(image(GOAL))
    if frame:
        rig.stream(frame, topic)
    assert rig.diagnosis("camera", explanation).level == DiagnosticStatus.ERROR
    rig.probe.until(lambda: rig.plans and explanation in rig.plans[-1].reason)
    assert {plan.status for plan in rig.plans} == {Plan.NO_PLAN}


def test_bad_frames_are_reported_and_the_node_goes_on(planner, rig, library):
    planner()
    rig.stream(image(START))
    rig.frame = Image(width=START.shape[1], height=START.shape[0], encoding="8UC3", step=3 * START.shape[1])
    rig.frame.data = array.array("B", START[..., ::-1].tobytes())
    rig.send_goal(image(GOAL))
    assert rig.next_plan().actions == library.plan(START, GOAL).actions

    truncated, huge = image(START), image(START)
    truncated.data = truncated.data[:100]
    huge.width = huge.height = 50_000
    for rig.frame, words in ((depth(), "depth image"), (truncated, "truncated"), (huge, "past the limit")):
        assert rig.diagnosis("camera", words).level == DiagnosticStatus.WARN
        assert rig.plans[-1].status == Plan.PLANNED  # the last good frame still holds
    rig.frame = image(GOAL)
    rig.next_plan(Plan.GOAL_REACHED)
    assert int(values(rig.diagnosis("camera"))["frames_skipped"]) >= 3


@pytest.fixture
def feed(probe):
    """feed(transport, messages) gives a Camera that has received them all, and a way to its picture."""

    def feed(transport, messages):
        settings = CameraSettings(image_transport=transport, image_reliability="reliable")
        cameras = Cameras(probe, {"": "image"}, settings, lambda: None, {})
        subscriber = cameras.by_name[""]
        publisher = probe.create_publisher(type(messages[0]), subscriber.topic, RELIABLE)
        probe.until(publisher.get_subscription_count)
        for count, message in enumerate(messages, 1):
            publisher.publish(message)
            probe.until(lambda count=count: subscriber.frames_received == count)
        return subscriber, lambda: cameras.fresh(600).pictures[""]

    return feed


@pytest.mark.parametrize(("transport", "pack"), [("raw", image), ("compressed", compressed)])
def test_only_the_newest_frame_is_decoded(feed, monkeypatch, transport, pack):
    decoded, to_rgb = [], camera.to_rgb
    monkeypatch.setattr(camera, "to_rgb", lambda message: decoded.append(message) or to_rgb(message))
    _, newest = feed(transport, [pack(START), pack(OTHER_GOAL), pack(GOAL)])
    assert np.array_equal(newest(), GOAL)
    assert np.array_equal(newest(), GOAL)
    assert len(decoded) == 1


def test_a_corrupt_compressed_frame_never_displaces_a_good_one(feed):
    jpeg = compressed(GOAL, "JPEG").data
    cut_short = CompressedImage(format="jpeg", data=jpeg[: len(jpeg) // 2])
    garbled = CompressedImage(format="jpeg", data=b"not a picture\xff\xd9")
    subscriber, newest = feed("compressed", [compressed(START), cut_short, garbled, CompressedImage()])
    assert np.array_equal(newest(), START)
    assert subscriber.frames_skipped == 3


def test_the_node_encodes_the_tensor_that_training_reads_from_a_file(feed, tmp_path):
    rows, columns = np.indices((90, 161))
    checkerboard = np.where(((rows // 3 + columns // 3) % 2)[..., None], (255, 40, 0), (0, 90, 255))
    checkerboard = checkerboard.astype(np.uint8)
    Picture.fromarray(checkerboard).save(tmp_path / "board.png")
    _, newest = feed("raw", [image(checkerboard)])
    from_file = prepare_picture(read_picture(tmp_path / "board.png"), 64, None)
    assert np.array_equal(prepare_picture(newest(), 64, None), from_file)


def test_a_frame_that_waited_while_the_node_stalled_is_as_old_as_it_is(feed, probe):
    subscriber, _ = feed("raw", [image(START)] * 2)
    publisher = next(each for each in probe.publishers if each.topic_name == subscriber.topic)
    publisher.publish(image(GOAL))
    time.sleep(0.5)
    stall_ended = time.monotonic()
    probe.until(lambda: subscriber.frames_received == 3)
    assert subscriber.peek().received < stall_ended - 0.2
