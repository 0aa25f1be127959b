"""Goals in pictures or words, and the topics that bring them."""

from __future__ import annotations

import hashlib
import json
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from cefito import msg
from numpy.typing import NDArray
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from cefito_core.errors import DataError
from cefito_ros.runtime.camera import Shot, image_topics
from cefito_ros.runtime.cameras import UNNAMED, View

Pictures = Mapping[str, NDArray[np.uint8]]  # uint8 RGB, [height, width, 3], by camera
Fingerprint = tuple[tuple[str, tuple[int, ...], str], ...]

_REORDERING_S = 2.0  # how far discovery and our several subscriptions may shuffle goals


def fingerprint(pictures: Pictures) -> Fingerprint:
    """Equal for equal pictures: each one's camera, shape and SHA-256."""
    return tuple(
        (name, rgb.shape, hashlib.sha256(np.ascontiguousarray(rgb).data).hexdigest())
        for name, rgb in sorted(pictures.items())
    )


def read_view(images: Sequence[msg.CameraImage]) -> View:
    """Pictures that came in a message, decoded. Raises DataError."""
    view = View({each.camera: Shot(each.image) for each in images})
    if len(view.pictures) < len(images):
        raise DataError("Two pictures name the same camera. Give each the name of its own camera.")
    return view


@dataclass(frozen=True)
class Goal:
    """Goals with the same pictures and words are equal. pictures: empty for a goal in words alone."""

    pictures: Pictures = field(compare=False)
    stamp: Time = field(compare=False)
    fingerprint: Fingerprint
    wants: tuple[str, ...]
    about: tuple[str, ...]

    @classmethod
    def of(cls, view: View | None, wants: Sequence[str] = (), about: Sequence[str] = ()) -> Goal:
        """Raises DataError."""
        pictures = view.pictures if view else {}
        return cls(
            pictures, view.stamp if view else Time(), fingerprint(pictures), tuple(wants), tuple(about)
        )

    @property
    def id(self) -> str:
        """16 hex digits: of the pixels' SHA-256 for one picture alone, as `Plan.msg` promises."""
        if len(self.fingerprint) == 1 and not (self.wants or self.about):
            return self.fingerprint[0][2][:16]
        return hashlib.sha256(json.dumps([self.fingerprint, self.wants, self.about]).encode()).hexdigest()[
            :16
        ]


class GoalTopics:
    """Holds the newest usable goal from `goal_image`, `goal_image/compressed` and `plan/goal`.

    fault: why the last goal message was skipped; empty if it was not.
    """

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self.current: Goal | None = None
        self.fault = ""
        self._node, self._on_change = node, on_change
        self._topics = image_topics(node, "goal_image") | {"any": node.resolve_topic_name("plan/goal")}
        self._sent_ns: deque[int] = deque([0], maxlen=256)  # when the goals so far were sent
        self._last_heard = -np.inf
        # A latched subscription ignores volatile publishers, and a volatile one misses what was latched.
        for transport, kind in (("raw", Image), ("compressed", CompressedImage), ("any", msg.Goal)):
            for durability in (DurabilityPolicy.VOLATILE, DurabilityPolicy.TRANSIENT_LOCAL):
                node.create_subscription(
                    kind,
                    self._topics[transport],
                    self._receive,
                    QoSProfile(depth=2, reliability=ReliabilityPolicy.RELIABLE, durability=durability),
                    event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                )

    def take(self, goal: Goal) -> None:
        """Make it the goal, unless it is the same one."""
        self.fault = ""
        if self.current != goal:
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

    def _receive(self, message: Image | CompressedImage | msg.Goal, info: dict[str, Any]) -> None:
        if self._is_superseded(info["source_timestamp"]):
            return
        self._sent_ns.append(info["source_timestamp"])
        try:
            self.take(_read(message))
        except DataError as error:
            self.fault = f"Skipped a goal: {error}"
            self._node.get_logger().warning(self.fault)
        self._last_heard = time.monotonic()

    def _is_superseded(self, sent_ns: int) -> bool:
        """A latched publisher's messages come twice, and perhaps after a newer goal."""
        if not sent_ns:  # some middlewares give no send time
            return False
        # After a pause, an earlier send time only means that this publisher's clock is behind.
        paused = time.monotonic() - self._last_heard > _REORDERING_S
        return sent_ns in self._sent_ns or (sent_ns < self._sent_ns[-1] and not paused)


def _read(message: Image | CompressedImage | msg.Goal) -> Goal:
    if not isinstance(message, msg.Goal):
        return Goal.of(View({UNNAMED: Shot(message)}))
    if not (message.images or message.wants):
        raise DataError("It has neither images nor wants. Give one of them.")
    return Goal.of(read_view(message.images) if message.images else None, message.wants, message.about)
