"""Topics for RViz or Foxglove, such as `plan/image`: the newest plan as a picture."""

from __future__ import annotations

import textwrap

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from rclpy.node import Node
from sensor_msgs import msg

from cefito_core import Plan
from cefito_core.planning.picture import draw_plan
from cefito_ros.planner.goals import Goal
from cefito_ros.planner.markers import Markers
from cefito_ros.runtime.cameras import View
from cefito_ros.runtime.images import to_image


class Display:
    """An image topic. headline: of the card that stands in when there is nothing to show."""

    def __init__(self, node: Node, topic: str, headline: str) -> None:
        self._node, self._headline = node, headline
        self._publisher = node.create_publisher(msg.Image, topic, 1)
        self._size = 640, 320

    @property
    def watched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def show(self, rgb: NDArray[np.uint8]) -> None:
        self._size = rgb.shape[1], rgb.shape[0]
        message = to_image(rgb)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)

    def say(self, reason: str) -> None:
        """Replace the last picture, which a viewer would otherwise show for ever."""
        if self.watched:
            card = Image.new("RGB", self._size, (48, 48, 48))
            text = f"{self._headline}\n\n{textwrap.fill(reason, max(20, card.width // 10))}"
            ImageDraw.Draw(card).multiline_text((16, 16), text, fill="white", font_size=16)
            self.show(np.asarray(card))


class PlanPictures:
    """Draws only while someone subscribes, and tells the markers the next step."""

    def __init__(self, node: Node, markers: Markers) -> None:
        self._markers = markers
        self._display = Display(node, "plan/image", "No plan")

    def show(self, view: View, goal: Goal, plan: Plan) -> None:
        self._markers.next_step = plan.actions[0] if plan.actions else plan.reveal or ""
        if self._display.watched:
            self._display.show(draw_plan(view.pictures, goal.pictures or goal.wants, plan))

    def withdraw(self, reason: str) -> None:
        self._markers.next_step = ""
        self._display.say(reason)
