"""A skill's lease: its sender keeps saying that it wants the skill, and the server halts when that stops.

DDS takes 20 s to notice a process that was killed, and never notices one that hangs.
"""

from __future__ import annotations

import time
from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from unique_identifier_msgs.msg import UUID

_RENEWALS = 15  # within one lease
_DEPTH = 10


class Renewer:
    """The sender's side. It renews from the node's own thread, so a node that hangs renews nothing."""

    def __init__(self, node: Node, action: str) -> None:
        self._publisher = node.create_publisher(UUID, f"{action}/lease", _DEPTH)
        self._timer = node.create_timer(1.0, self.renew, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._timer.cancel()
        self._goal = UUID()
        self._wanted: Callable[[], bool] = lambda: False

    def hold(self, goal_id: bytes, lease_s: float, wanted: Callable[[], bool]) -> None:
        """Renew the lease of an accepted goal, now and until `wanted()` turns false."""
        self._goal, self._wanted = UUID(uuid=list(goal_id)), wanted
        self._timer.timer_period_ns = int(lease_s / _RENEWALS * 1e9)
        self._timer.reset()
        self.renew()

    def renew(self) -> None:
        if self._wanted():
            self._publisher.publish(self._goal)
        else:
            self._timer.cancel()


class Lease:
    """The server's side, for one goal at a time. granted: the skill may start."""

    def __init__(self, node: Node, action: str) -> None:
        node.create_subscription(UUID, f"{action}/lease", self._receive, _DEPTH)
        self.begin(b"", 0.0)

    def begin(self, goal_id: bytes, lease_s: float) -> None:
        """A goal may have waited in a queue since its sender left, so it needs a renewal even to start."""
        self._goal_id, self._lease_s = goal_id, lease_s
        self.granted = not lease_s > 0
        self._renewed, self._overdue = time.monotonic(), False

    def has_lapsed(self) -> bool:
        """Call it on each tick. One tick of grace lets in the renewals that came while this node was busy."""
        was_overdue, self._overdue = self._overdue, 0 < self._lease_s < time.monotonic() - self._renewed
        return was_overdue and self._overdue

    def _receive(self, message: UUID) -> None:
        if bytes(message.uuid) == self._goal_id:
            self.granted, self._renewed = True, time.monotonic()
