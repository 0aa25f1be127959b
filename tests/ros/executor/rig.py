"""Goals for the executor, and the toy scene as a robot for it to drive."""

import time
from collections import deque

from action_msgs.msg import GoalStatus
from cefito.action import Achieve
from cefito.msg import CameraImage
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from cefito_ros.runtime.images import to_image
from tests import toy
from tests.ros.robot import ScriptedSkills

Result = Achieve.Result
START, GOAL = (False, False, True), (True, True, True)  # the bolt must be drawn, and shut again
_STATES = {
    Result.GOAL_REACHED: GoalStatus.STATUS_SUCCEEDED,
    Result.EXPLORED: GoalStatus.STATUS_SUCCEEDED,
    Result.CANCELED: GoalStatus.STATUS_CANCELED,
}


def send(probe, feedback=None, **fields):
    return probe.send_goal(Achieve, "achieve", Achieve.Goal(**fields), feedback)


def ending(probe, handle, outcome=Result.GOAL_REACHED):
    response = probe.outcome_of(handle)
    assert response.result.outcome == outcome, response.result.message
    assert response.status == _STATES.get(outcome, GoalStatus.STATUS_ABORTED)
    assert response.result.message
    return response.result


def set_parameters(node, **values):
    assert all(r.successful for r in node.set_parameters([Parameter(n, value=v) for n, v in values.items()]))


def goal_image(state=GOAL):
    return to_image(toy.picture(state, seed=99))


def goal_images(state=GOAL):
    return [CameraImage(image=goal_image(state))]


class ToyRobot:
    """A camera and skills. `mishaps[skill](before, after)` gives the state after its next run.

    delay_s: from taking a frame to sending it. frozen: the driver repeats its last message.
    spoil: a function that changes each picture. frames_left: until the camera falls silent.
    """

    def __init__(self, probe, state=START, skills=ScriptedSkills, topics=("image",)):
        self.state, self.mishaps, self.spoil = state, {}, None
        self.delay_s, self.frozen, self.stamped, self.frames_left = 0.0, False, True, float("inf")
        self.skills = skills(probe, self._act)
        self._probe, self._taken, self._sent, self._acts = probe, deque(), None, 0
        self._cameras = [probe.create_publisher(Image, topic, 1) for topic in topics]
        probe.create_timer(1 / 30, self._shoot)

    def picture(self):
        rgb = toy.picture(self.state, seed=self._acts)
        return self.spoil(rgb) if self.spoil else rgb

    def _shoot(self):
        if not self.frames_left:
            return
        self.frames_left -= 1
        header = Header(stamp=self._probe.get_clock().now().to_msg()) if self.stamped else Header()
        self._taken.append((time.monotonic(), to_image(self.picture(), header)))
        while not self.frozen and self._taken and time.monotonic() - self._taken[0][0] >= self.delay_s:
            self._sent = self._taken.popleft()[1]
        for camera in self._cameras if self._sent else ():
            camera.publish(self._sent)

    def _act(self, skill):
        after = toy.apply(self.state, skill) or self.state
        mishap = self.mishaps.pop(skill, None)
        self.state = mishap(self.state, after) if mishap else after
        self._acts += 1
