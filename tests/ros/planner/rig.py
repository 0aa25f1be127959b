"""A camera, a goal publisher and listeners around the planner node."""

import array
import hashlib
import io

from builtin_interfaces.msg import Time
from cefito.msg import CameraImage, Plan
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from PIL import Image as Picture
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from cefito_ros.runtime.images import to_image
from tests import toy
from tests.ros.probe import BEST_EFFORT, LATCHED

NODE = "cefito_ros.planner.node"
START = toy.picture((False, False, False), 1)
GOAL = toy.picture((True, True, False), 2)
OTHER_GOAL = toy.picture((True, False, False), 3)


def image(rgb, stamp=0):
    return to_image(rgb, Header(stamp=Time(sec=stamp), frame_id="camera"))


def images(rgb=None, **by_camera):
    pictures = by_camera or {"": rgb}
    return [CameraImage(camera=name, image=image(picture)) for name, picture in pictures.items()]


def compressed(rgb, kind="PNG", label=None, **options):
    file = io.BytesIO()
    Picture.fromarray(rgb).save(file, kind, **options)
    return CompressedImage(format=label or kind.lower(), data=array.array("B", file.getvalue()))


def depth():
    return Image(width=4, height=4, step=8, encoding="16UC1", data=[1] * 32)


def goal_id(rgb):
    return hashlib.sha256(rgb.tobytes()).hexdigest()[:16]


class Rig:
    """frame: what the camera sends thirty times a second; None for silence. frozen: its stamp stays."""

    def __init__(self, probe):
        self.probe = probe
        self.frame = None
        self.frozen = False
        self.frames_sent = 0
        self.camera = None
        self.plans = probe.collect(Plan, "plan", LATCHED)
        self._reports = probe.collect(DiagnosticArray, "/diagnostics")
        self._goal_publishers = {}
        probe.create_timer(1 / 30, self._send_frame)

    def stream(self, frame, topic="image", qos=BEST_EFFORT):
        self.frame = frame
        self.camera = self.camera or self.probe.create_publisher(type(frame), topic, qos)

    def send_goal(self, message):
        """Latched."""
        topic = "goal_image" if isinstance(message, Image) else "goal_image/compressed"
        if topic not in self._goal_publishers:
            self._goal_publishers[topic] = self.probe.create_publisher(type(message), topic, LATCHED)
        self._goal_publishers[topic].publish(message)

    def run(self):
        """Stream START, send GOAL and return the first plan."""
        self.stream(image(START))
        self.send_goal(image(GOAL))
        return self.next_plan()

    def next_plan(self, status=Plan.PLANNED, saying="", second=None, **fields):
        """The first such message from now on. second: that of its frame's stamp."""
        seen = len(self.plans)

        def fits(plan):
            equal = all(getattr(plan, name) == value for name, value in fields.items())
            return (
                second in (None, plan.frame_stamp.sec)
                and plan.status == status
                and saying in plan.reason
                and equal
            )

        return self.probe.until(lambda: next(filter(fits, self.plans[seen:]), None))

    def diagnosis(self, part, saying=""):
        """The first diagnostic status of that part, from now on, whose message has those words."""
        seen, name = len(self._reports), f"{self.probe.get_namespace()[1:]}/cefito_planner: {part}"

        def find():
            statuses = (status for report in self._reports[seen:] for status in report.status)
            return next((s for s in statuses if s.name == name and saying in s.message), None)

        return self.probe.until(find)

    def transition(self, label="", number=0):
        request = ChangeState.Request(transition=Transition(id=number, label=label))
        return self.probe.call(ChangeState, "cefito_planner/change_state", request).success

    def set(self, name, value):
        request = SetParameters.Request(parameters=[Parameter(name, value=value).to_parameter_msg()])
        return self.probe.call(SetParameters, "cefito_planner/set_parameters", request).results[0]

    def _send_frame(self):
        if self.frame is not None:
            if self.frame.header.stamp.sec and not self.frozen:
                self.frame.header.stamp.nanosec += 1
            self.camera.publish(self.frame)
            self.frames_sent += 1


def values(status):
    return {pair.key: pair.value for pair in status.values}
