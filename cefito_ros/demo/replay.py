"""`cefito demo`: recorded frames and a goal go to the real planner node over real topics."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from cefito.msg import Plan
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from cefito_core.console import console
from cefito_ros.demo.network import PLANNER, local_network
from cefito_ros.demo.showing import draw, save_picture
from cefito_ros.demo.stored import read_take
from cefito_ros.planner.messages import describe
from cefito_ros.runtime.images import to_image

_LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class _Player(Node):
    """A camera that repeats one frame. `plan` is the planner's answer to that very frame, or None."""

    def __init__(self, goal: NDArray[np.uint8]) -> None:
        super().__init__("cefito_demo")
        self.plan: Any = None
        self._frame = Image()
        self._camera = self.create_publisher(Image, "image", 1)
        self.create_publisher(Image, "goal_image", _LATCHED).publish(to_image(goal))
        self.create_subscription(Plan, "plan", self._receive, _LATCHED)
        self.create_timer(0.1, lambda: self._camera.publish(self._frame))

    def show(self, frame: NDArray[np.uint8]) -> None:
        self._frame = to_image(frame, Header(stamp=Time(sec=self._frame.header.stamp.sec + 1)))
        self.plan = None

    def _receive(self, plan: Any) -> None:
        if plan.status != Plan.NO_PLAN and plan.frame_stamp == self._frame.header.stamp:
            self.plan = plan


def replay(bundle: Path, picture: Path) -> None:
    """Print the plan for each recorded frame, and save a picture of the first."""
    take = read_take()
    moments = ["at the start", *(f"after {skill!r}" for skill in take.skills)]
    plans = []
    with local_network({PLANNER: {"bundle": bundle}}) as network:
        console.print("Started cefito_planner. Playing a recorded run on /image, its goal on /goal_image.")
        network.add(player := _Player(take.goal))
        for moment, frame in zip(moments, take.frames, strict=True):
            player.show(frame)
            network.wait(lambda: player.plan, "a plan on /plan")
            plans.append(player.plan)
            print(f"Frame {moment}. {describe(player.plan)}", flush=True)
    save_picture(draw(take.frames[0], take.goal, plans[0]), picture)
