"""`plan/image`: the newest plan as a picture, for RViz or Foxglove."""

from __future__ import annotations

import textwrap

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw
from rclpy.node import Node
from sensor_msgs import msg

from cefito_core import Plan
from cefito_core.planning.picture import draw_plan
from cefito_ros.planner.search import Question
from cefito_ros.runtime.images import to_image


class PlanPictures:
    """Draws only while someone subscribes."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(msg.Image, "plan/image", 1)
        self._shown: tuple[int, int] | None = None  # width and height

    def show(self, question: Question, plan: Plan) -> None:
        if self._publisher.get_subscription_count():
            rgb = draw_plan(question.frame.rgb, question.goal.rgb, plan)
            self._shown = rgb.shape[1], rgb.shape[0]
            self._publish(rgb)

    def withdraw(self, reason: str) -> None:
        """Replace the last picture, which a viewer would otherwise show for ever."""
        if self._shown and self._publisher.get_subscription_count():
            card = Image.new("RGB", self._shown, (48, 48, 48))
            text = "No plan\n\n" + textwrap.fill(reason, max(20, card.width // 10))
            ImageDraw.Draw(card).multiline_text((16, 16), text, fill="white", font_size=16)
            self._publish(np.asarray(card))
        self._shown = None

    def _publish(self, rgb: NDArray[np.uint8]) -> None:
        message = to_image(rgb)
        message.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(message)
