"""Lets an action's `async` execute callback wait without a thread of its own."""

from __future__ import annotations

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.task import Future

_TICK_S = 0.01


class Ticker:
    """Its timer runs only while someone waits, and goes on when simulated time stands still."""

    def __init__(self, node: Node) -> None:
        self._waiting: list[Future] = []
        self._timer = node.create_timer(_TICK_S, self._wake, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._timer.cancel()

    async def tick(self) -> None:
        """Return a moment later; the node's other callbacks run meanwhile."""
        if not self._waiting:
            self._timer.reset()
        self._waiting.append(future := Future())
        await future

    def _wake(self) -> None:
        self._timer.cancel()
        waiting, self._waiting = self._waiting, []
        for future in waiting:
            future.set_result(None)
