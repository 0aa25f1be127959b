"""Frames of several cameras are paired by time, and a silent camera is named."""

import numpy as np
import pytest
from cefito.action import PlanFor
from cefito.msg import Goal, Plan
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.duration import Duration
from sensor_msgs.msg import Image
from std_srvs.srv import Trigger

from cefito_core.errors import SettingsError
from cefito_ros.runtime.cameras import Cameras, CameraSettings, camera_topics
from tests.ros.planner.rig import GOAL, START, image, images
from tests.ros.probe import LATCHED

LARGE_START = START.repeat(2, axis=0).repeat(3, axis=1)


def test_two_cameras_give_one_plan_and_the_silent_one_is_named(planner, rig, probe, stereo_bundle):
    planner(bundle=stereo_bundle, cameras=["right CAM=head/image_raw"], max_camera_skew_s=60)
    rig.stream(image(GOAL), "left/image")  # the lamp is on already
    goal = images(**{"Right cam": GOAL, "left": GOAL})
    probe.create_publisher(Goal, "plan/goal", LATCHED).publish(Goal(images=goal))
    rig.diagnosis("camera left", "Frames are arriving")
    status = rig.diagnosis("camera", "Camera 'Right cam': No frame")
    assert (status.level, "'left'" in status.message) == (DiagnosticStatus.ERROR, False)
    probe.until(lambda: "Camera 'Right cam'" in rig.plans[-1].reason)

    right = probe.create_publisher(Image, "head/image_raw", 1)
    probe.create_timer(0.1, lambda: right.publish(image(LARGE_START)))
    rig.next_plan(actions=["open door"])
    request = PlanFor.Goal(wait_for_new_frame=True, return_frames=True)
    result = probe.outcome_of(probe.send_goal(PlanFor, "plan_for", request)).result
    assert {each.camera: each.image.width for each in result.frames} == {"left": 64, "Right cam": 192}

    assert probe.call(Trigger, "capture_goal").success
    rig.next_plan(Plan.GOAL_REACHED)
    rig.send_goal(image(GOAL))
    rig.next_plan(Plan.NO_PLAN, "a picture from each camera")


def test_frames_are_paired_by_their_stamps_and_never_far_apart(probe):
    settings = CameraSettings(image_reliability="reliable", max_camera_delay_s=3600, max_camera_skew_s=2)
    cameras = Cameras(probe, camera_topics(["fast", "slow"]), settings, lambda: None, {})
    publishers = {name: probe.create_publisher(Image, f"{name}/image", 10) for name in cameras.by_name}
    probe.until(lambda: all(publisher.get_subscription_count() for publisher in publishers.values()))
    long_ago = probe.get_clock().now() - Duration(seconds=100)

    def send(name, second):
        frame, count = image(np.full((2, 2, 3), second, np.uint8)), cameras.by_name[name].frames_received
        frame.header.stamp = (long_ago + Duration(seconds=second)).to_msg()
        publishers[name].publish(frame)
        probe.until(lambda: cameras.by_name[name].frames_received > count)
        view = cameras.fresh(600)
        return view and {camera: rgb[0, 0, 0] for camera, rgb in view.pictures.items()}

    assert [send("fast", second) for second in (10, 20, 30)] == [None] * 3
    assert send("slow", 5) is None
    assert "Camera 'slow' is more than 2 s behind" in cameras.problem(600)
    assert send("slow", 19) == {"fast": 20, "slow": 19}
    assert send("fast", 40) == {"fast": 20, "slow": 19}
    assert send("slow", 41) == {"fast": 40, "slow": 41}
    assert [len(camera.shots) for camera in cameras.by_name.values()] == [1, 1]


@pytest.mark.parametrize(
    ("entries", "names", "topics"),
    [
        ([], (), {"": "image"}),
        ([""], None, {"": "image"}),
        ([], ["top"], {"top": "image"}),
        ([], ["images.top", "2"], {"images.top": "images_top/image", "2": "camera2/image"}),
        (["a:=/x", "b"], None, {"a": "/x", "b": "b/image"}),
    ],
)
def test_each_camera_has_a_topic(entries, names, topics):
    assert camera_topics(entries, names) == topics


@pytest.mark.parametrize(
    ("entries", "names", "words"),
    [
        (["c=/x"], ["a", "b"], "The cameras are a, b"),
        (["c=/x"], (), "image:=TOPIC"),
        (["a=/x", "A=/y"], None, "one name of its own"),
        ([], ["лево", "право"], "share a topic"),
        (["a=/x y"], None, "Invalid topic"),
    ],
)
def test_a_mistake_in_the_parameter_is_named(entries, names, words):
    with pytest.raises(SettingsError, match=words):
        camera_topics(entries, names)
