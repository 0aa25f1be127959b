"""Goal pictures, and the topics that bring them."""

from __future__ import annotations

import hashlib
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from numpy.typing import NDArray
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from cefito_core.errors import DataError
from cefito_ros.runtime.camera import image_topics
from cefito_ros.runtime.images import to_rgb

_REORDERING_S = 2.0  # how far discovery and our several subscriptions may shuffle goals


@dataclass(frozen=True, eq=False)
class Goal:
    """rgb: uint8, [height, width, 3]. id and key: equal for equal pictures."""

    rgb: NDArray[np.uint8]
    stamp: Time
    id: str

    @classmethod
    def of(cls, message: Image | CompressedImage) -> Goal:
        """Raises DataError."""
        rgb = np.ascontiguousarray(to_rgb(message))
        return cls(rgb, message.header.stamp, hashlib.sha256(rgb.data).hexdigest()[:16])

    @property
    def key(self) -> tuple[str, tuple[int, ...]]:
        return self.id, self.rgb.shape


class GoalTopics:
    """Holds the newest usable picture from `goal_image` and `goal_image/compressed`.

    fault: why the last goal message was skipped; empty if it was not.
    """

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self.current: Goal | None = None
        self.fault = ""
        self._node, self._on_change = node, on_change
        self._topics = image_topics(node, "goal_image")
        self._sent_ns: deque[int] = deque([0], maxlen=256)  # when the goals so far were sent
        self._last_heard = -np.inf
        # A latched subscription ignores volatile publishers, and a volatile one misses what was latched.
        for transport, kind in (("raw", Image), ("compressed", CompressedImage)):
            for durability in (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL):
                node.create_subscription(
                    kind,
                    self._topics[transport],
                    self._receive,
                    QoSProfile(depth=2, reliability=ReliabilityPolicy.RELIABLE, durability=durability),
                    event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                )

    def take(self, goal: Goal) -> None:
        """Make it the goal, unless it shows the same picture."""
        self.fault = ""
        if self.current is None or self.current.key != goal.key:
            self.current = goal
            self._node.get_logger().info(f"New goal {goal.id}.")
            self._on_change()

    def problem(self) -> str | None:
        """Why there is no goal, with the fix; None if there is one."""
        if self.current is not None:
            return None
        if self.fault:
            return f"No goal. {self.fault}"
        for topic in self._topics.values():
            for publisher in self._node.get_publishers_info_by_topic(topic):
                if publisher.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT:
                    return f"No goal: incompatible QoS, {topic} is sent best effort. Send it reliably."
        return f"No goal yet. Run `cefito goal PICTURE --topic {self._topics['raw']}`, or call capture_goal."

    def _receive(self, message: Image | CompressedImage, info: dict[str, Any]) -> None:
        if self._is_superseded(info["source_timestamp"]):
            return
        self._sent_ns.append(info["source_timestamp"])
        try:
            self.take(Goal.of(message))
        except DataError as error:
            self.fault = f"Skipped a goal picture: {error}"
            self._node.get_logger().warning(self.fault)
        self._last_heard = time.monotonic()

    def _is_superseded(self, sent_ns: int) -> bool:
        """A latched publisher's messages come twice, and perhaps after a newer goal."""
        if not sent_ns:  # some middlewares give no send time
            return False
        # After a pause, an earlier send time only means that this publisher's clock is behind.
        paused = time.monotonic() - self._last_heard > _REORDERING_S
        return sent_ns in self._sent_ns or (sent_ns < self._sent_ns[-1] and not paused)
