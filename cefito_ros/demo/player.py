"""A camera and a giver of goals for the real planner node, on real topics."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from cefito import msg
from numpy.typing import NDArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from cefito_ros.demo.network import Network
from cefito_ros.planner.goals import Goal, read_view
from cefito_ros.runtime.images import to_image
from cefito_ros.runtime.qos import LATCHED


class Player(Node):
    """Films a still scene. A frame's stamp holds the number of its picture and its own."""

    def __init__(self, network: Network) -> None:
        super().__init__("cefito_demo")
        self._network, self._frame = network, Image()
        self._heard = msg.Plan()
        self._camera = self.create_publisher(Image, "image", 1)
        self._goals = self.create_publisher(msg.Goal, "plan/goal", LATCHED)
        self.create_subscription(msg.Plan, "plan", self._receive, LATCHED)
        self.create_timer(0.1, self._film)
        network.add(self)

    def ask(self, frame: NDArray[np.uint8], goal: NDArray[np.uint8] | None, wants: Sequence[str] = ()) -> Any:
        """The `Plan` that the planner publishes for this very frame and goal."""
        number = self._frame.header.stamp.sec + 1
        self._frame = to_image(frame, Header(stamp=Time(sec=number)))
        images = [] if goal is None else [msg.CameraImage(image=to_image(goal))]
        self._goals.publish(msg.Goal(images=images, wants=wants))
        expected = number, Goal.of(read_view(images) if images else None, wants).id
        self._network.wait(lambda: (self._heard.frame_stamp.sec, self._heard.goal_id) == expected, "a plan")
        return self._heard

    def _film(self) -> None:
        if self._frame.data:
            self._frame.header.stamp.nanosec += 1
            self._camera.publish(self._frame)

    def _receive(self, message: Any) -> None:
        self._heard = message
