"""The simulator as a camera and a skill server."""

import numpy as np
from action_msgs.msg import GoalStatus
from cefito.action import ExecuteSkill
from sensor_msgs.msg import Image

from cefito_ros.demo.scene_node import SceneNode
from cefito_ros.demo.simulate import scene_parameters
from cefito_ros.runtime.images import to_rgb
from tests.ros.probe import LATCHED
from tests.ros.test_launch_files import remapped


def test_skills_move_the_scene_and_the_camera_shows_it(probe, namespace):
    node = SceneNode(namespace=namespace, parameter_overrides=scene_parameters(task=1, show_motion=False))
    probe.also_spin(node)
    frames, goals = probe.collect(Image, "image"), probe.collect(Image, "goal_image", LATCHED)
    probe.until(lambda: frames and goals)
    assert remapped("scene") == {"image", "goal_image"}
    assert np.array_equal(to_rgb(goals[0]), node.goal)

    def send(action):
        return probe.send_goal(ExecuteSkill, "execute_skill", ExecuteSkill.Goal(action=action))

    assert not send("fly").accepted
    assert probe.outcome_of(send("open drawer")).status == GoalStatus.STATUS_SUCCEEDED
    assert node.scene.state().drawer_open
    now = node.scene.picture()
    assert not np.array_equal(now, to_rgb(frames[0]))
    probe.until(lambda: np.array_equal(to_rgb(frames[-1]), now))

    handle = send("open window")
    handle.cancel_goal_async()
    assert probe.outcome_of(handle).status == GoalStatus.STATUS_CANCELED
    assert not node.scene.succeeded()
