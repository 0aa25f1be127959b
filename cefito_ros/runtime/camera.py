"""A camera subscription that keeps the newest good frames and can say why there is none."""

from __future__ import annotations

import re
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from builtin_interfaces.msg import Duration, Time
from numpy.typing import NDArray
from rclpy.event_handler import SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image

from cefito_core.errors import DataError
from cefito_ros.runtime.freezing import NoiseDetector
from cefito_ros.runtime.images import check_layout, to_rgb

_TYPES = {"raw": Image, "compressed": CompressedImage}
_FILE_ENDINGS = (b"\xff\xd9", b"IEND\xaeB`\x82")  # JPEG, PNG
_KEPT = 32  # a second of frames, among which to find another camera's partner


class Shot:
    """An image message and when it arrived. Its own stamp may be zero or from another clock.

    received: `time.monotonic()`, less the time that it waited in a queue. received_ns: the node's clock.
    taken_ns: its stamp, where that is at most `max_delay_s` before its arrival; otherwise its arrival.
    """

    def __init__(
        self,
        message: Image | CompressedImage,
        received_ns: int = 0,
        max_delay_s: float = 0,
        waited_ns: int = 0,
    ) -> None:
        self.message = message
        self.received = time.monotonic() - waited_ns / 1e9
        self.received_ns = received_ns
        self.stamp_ns = nanoseconds(message.header.stamp)
        usable = self.stamp_ns and 0 <= received_ns - self.stamp_ns <= max_delay_s * 1e9
        self.taken_ns = self.stamp_ns if usable else received_ns - waited_ns

    @cached_property
    def rgb(self) -> NDArray[np.uint8]:
        """uint8 RGB, [height, width, 3], decoded on first use. Raises DataError."""
        return to_rgb(self.message)


def nanoseconds(moment: Time | Duration) -> int:
    return int(moment.sec * 10**9 + moment.nanosec)


def image_topics(node: Node, name: str) -> dict[str, str]:
    """Each transport's full topic. As in image_transport, `name/compressed` follows a remapped `name`."""
    raw = node.resolve_topic_name(name)
    compressed = node.resolve_topic_name(f"{name}/compressed")
    if compressed == node.resolve_topic_name(f"{name}/compressed", only_expand=True):
        compressed = raw.removesuffix("/compressed") + "/compressed"
    return {"raw": raw, "compressed": compressed}


class Camera:
    """Subscribes to `name` or `name/compressed`. Use it from the thread that spins the node.

    reliable: best effort hears every camera; reliable loses no frames but hears only reliable ones.
    max_delay_s: a stamp further behind the node's clock is taken to be from another clock.
    noise: learns whether frames of a still scene differ, so that equal ones show a frozen driver.
    on_frame: called after each new frame that is not plainly bad.
    shots: the frames not known to be bad, oldest first. A compressed one may prove corrupt when decoded.
    """

    def __init__(
        self,
        node: Node,
        transport: str,
        noise: NoiseDetector,
        *,
        name: str = "image",
        reliable: bool = False,
        max_delay_s: float = 0,
        on_frame: Callable[[], None] | None = None,
    ) -> None:
        self._node, self._transport, self._reliable, self._on_frame = node, transport, reliable, on_frame
        self._topics = image_topics(node, name)
        self.topic = self._topics[transport]
        self.frames_received = 0
        self.frames_skipped = 0
        self.frames_repeated = 0
        self.last_fault = ""
        self.last_fault_at = -np.inf
        self._logged: dict[str, float] = {}
        self.shots: deque[Shot] = deque(maxlen=_KEPT)
        self._name, self._max_delay_s = name, max_delay_s
        self._lags_ns: deque[int] = deque(maxlen=_KEPT)
        self._previous: Shot | None = None
        self._noise = noise
        self._repeated_at = -np.inf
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

    def peek(self) -> Shot | None:
        """The newest frame not known to be bad. Decodes nothing."""
        return self.shots[-1] if self.shots else None

    def prove(self, shot: Shot) -> bool:
        """Whether its `rgb` can be read. If not, it is reported and dropped."""
        try:
            _ = shot.rgb
        except DataError as error:
            self._skip(error)
            self.shots.remove(shot)
            return False
        return True

    def forget_before(self, shot: Shot) -> None:
        while self.shots[0] is not shot:
            self.shots.popleft()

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
        if time.monotonic() - self._repeated_at < timeout_s:
            hint = " If it is a simulator without noise, set camera_noise:=none." if self._noise.noisy else ""
            return f"its driver is frozen, and repeats one frame. Restart the camera.{hint}"
        choose = "image:=TOPIC" if self._name == "image" else "its topic in the parameter cameras"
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
            return f"its publisher sends {publishers[0].topic_type}, not {wanted}. Set {choose}."
        return f"it has no publisher. Start the camera, or set {choose}."

    def _receive(self, message: Image | CompressedImage, info: dict[str, Any]) -> None:
        self.frames_received += 1
        now_ns = self._node.get_clock().now().nanoseconds
        shot = Shot(message, now_ns, self._max_delay_s, self._waited_ns(info["source_timestamp"]))
        previous, self._previous = self._previous, shot
        repeated = previous is not None and message.data == previous.message.data
        self._noise.add(lambda: shot.rgb, repeated=repeated)
        if previous and repeated and (self._noise.noisy or 0 != shot.stamp_ns == previous.stamp_ns):
            self.frames_repeated += 1
            self._repeated_at = shot.received
            return
        if isinstance(message, Image):
            try:
                check_layout(message)
            except DataError as error:
                self._skip(error)
                return
        self.shots.append(shot)
        # One that ends otherwise was probably cut short; only the decoder can tell.
        whole = isinstance(message, Image) or message.data.tobytes().rstrip(b"\0").endswith(_FILE_ENDINGS)
        if (whole or self.prove(shot)) and self._on_frame:
            self._on_frame()

    def _waited_ns(self, sent_ns: int) -> int:
        """How much longer than usual a frame took from its sender, whose clock may be set to anything.

        After this process has stalled, old frames arrive as if they were new.
        """
        if not sent_ns:  # some middlewares give no send time
            return 0
        self._lags_ns.append(time.time_ns() - sent_ns)
        return self._lags_ns[-1] - min(self._lags_ns)

    def _skip(self, error: DataError) -> None:
        self.frames_skipped += 1
        self.last_fault, self.last_fault_at = str(error), time.monotonic()
        # Each kind of fault is logged at most every ten seconds, whatever sizes its message names.
        kind = re.sub(r"\d+", "", self.last_fault)
        self._logged = {key: at for key, at in self._logged.items() if self.last_fault_at - at < 10}
        if kind not in self._logged:
            self._logged[kind] = self.last_fault_at
            self._node.get_logger().warning(f"Skipped a frame on {self.topic}. {error}")
