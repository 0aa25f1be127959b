"""A camera subscription that keeps the newest good frame and can say why there is none."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from cefito_core.errors import DataError
from cefito_ros.runtime.images import check_layout, to_rgb

_TYPES = {"raw": Image, "compressed": CompressedImage}
_FILE_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")  # JPEG, PNG


class Frame:
    """An image message and when it arrived. Its own stamp may be zero or from another clock.

    received: `time.monotonic()`. received_ros_ns: the node's clock.
    """

    def __init__(self, message: Image | CompressedImage, received_ros_ns: int = 0) -> None:
        self.message = message
        self.received = time.monotonic()
        self.received_ros_ns = received_ros_ns

    @cached_property
    def rgb(self) -> NDArray[np.uint8]:
        """uint8 RGB, [height, width, 3], decoded on first use. Raises DataError."""
        return to_rgb(self.message)


def image_topics(node: Node, name: str) -> dict[str, str]:
    """Each transport's full topic. As in image_transport, `name/compressed` follows a remapped `name`."""
    raw = node.resolve_topic_name(name)
    compressed = node.resolve_topic_name(f"{name}/compressed")
    if compressed == node.resolve_topic_name(f"{name}/compressed", only_expand=True):
        compressed = raw.removesuffix("/compressed") + "/compressed"
    return {"raw": raw, "compressed": compressed}


class Camera:
    """Subscribes to `image` or `image/compressed`. Use it from the thread that spins the node.

    reliable: best effort hears every camera; reliable loses no frames but hears only reliable ones.
    on_frame: called after each frame that is not plainly bad.
    """

    def __init__(
        self,
        node: Node,
        transport: str = "raw",
        *,
        reliable: bool = False,
        on_frame: Callable[[], None] | None = None,
    ) -> None:
        self._node, self._transport, self._reliable, self._on_frame = node, transport, reliable, on_frame
        self._topics = image_topics(node, "image")
        self.topic = self._topics[transport]
        self.frames_received = 0
        self.frames_skipped = 0
        self.last_fault = ""
        self.last_fault_at = -np.inf
        self._logged: dict[str, float] = {}
        self._good: Frame | None = None
        # A compressed frame may prove corrupt only when decoded, so those before it are kept until then.
        self._unproven: deque[Frame] = deque(maxlen=30)
        reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self._subscription = node.create_subscription(
            _TYPES[transport],
            self.topic,
            self._receive,
            # With a depth of one, a bad frame could push a good one out of the middleware's queue.
            QoSProfile(depth=3, reliability=reliability),
            event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
        )

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def peek(self) -> Frame | None:
        """The newest frame not known to be bad. Decodes nothing."""
        return self._unproven[-1] if self._unproven else self._good

    def newest(self) -> Frame | None:
        """The newest frame whose `rgb` can be read, however old it is."""
        while self._unproven:
            self._prove(self._unproven.pop())
        return self._good

    def is_fresh(self, timeout_s: float) -> bool:
        frame = self.peek()
        return frame is not None and time.monotonic() - frame.received < timeout_s

    def problem(self, timeout_s: float) -> str | None:
        """Why no good frame has come in the last `timeout_s`, with the fix; None if one has."""
        if self.is_fresh(timeout_s):
            return None
        stale = f" for {timeout_s:g} s, so the last one is stale" if self.peek() else " yet"
        return f"No frame on {self.topic}{stale}: {self._cause(timeout_s)}"

    def _cause(self, timeout_s: float) -> str:
        if time.monotonic() - self.last_fault_at < timeout_s:
            return f"what arrives cannot be used. {self.last_fault}"
        wanted = _TYPES[self._transport].__name__
        publishers = self._node.get_publishers_info_by_topic(self.topic)
        matching = [p for p in publishers if p.topic_type == f"sensor_msgs/msg/{wanted}"]
        if matching:
            if self._reliable and all(
                p.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for p in matching
            ):
                return "incompatible QoS, its publisher is best effort. Set image_reliability:=best_effort."
            return (
                "its publisher is silent, or its frames are too large for best effort. "
                "If it is sending, give it CEFITO's fastdds.xml or set image_reliability:=reliable."
            )
        other = "raw" if self._transport == "compressed" else "compressed"
        sent = _TYPES[other].__name__
        nearby = publishers + self._node.get_publishers_info_by_topic(self._topics[other])
        if any(p.topic_type == f"sensor_msgs/msg/{sent}" for p in nearby):
            return f"its publisher sends {sent}. Set image_transport:={other}."
        if publishers:
            return f"its publisher sends {publishers[0].topic_type}, not {wanted}. Set image:=TOPIC."
        return "it has no publisher. Start the camera, or set image:=TOPIC."

    def _receive(self, message: Image | CompressedImage) -> None:
        self.frames_received += 1
        frame = Frame(message, self._node.get_clock().now().nanoseconds)
        if isinstance(message, Image):
            try:
                check_layout(message)
            except DataError as error:
                self._skip(error)
                return
            self._good = frame
        elif message.data.tobytes().rstrip(b"\0").endswith(_FILE_ENDINGS):
            self._unproven.append(frame)
        elif not self._prove(frame):  # probably cut short; only the decoder can tell
            return
        if self._on_frame:
            self._on_frame()

    def _prove(self, frame: Frame) -> bool:
        try:
            _ = frame.rgb
        except DataError as error:
            self._skip(error)
            return False
        self._good = frame
        self._unproven.clear()
        return True

    def _skip(self, error: DataError) -> None:
        self.frames_skipped += 1
        self.last_fault, self.last_fault_at = str(error), time.monotonic()
        # Each kind of fault is logged at most every ten seconds, whatever sizes its message names.
        kind = re.sub(r"\d+", "", self.last_fault)
        self._logged = {key: at for key, at in self._logged.items() if self.last_fault_at - at < 10}
        if kind not in self._logged:
            self._logged[kind] = self.last_fault_at
            self._node.get_logger().warning(f"Skipped a frame on {self.topic}. {error}")
