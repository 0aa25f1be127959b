"""Callers' requests: each waits for its frames, then takes its turn on the worker."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from builtin_interfaces.msg import Duration
from cefito import msg
from cefito.action import PlanFor
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.task import Future

from cefito_core import errors
from cefito_ros.planner.goals import read_view
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.worker import Cancelled, Job
from cefito_ros.runtime.camera import nanoseconds
from cefito_ros.runtime.cameras import Cameras, View

Code = PlanFor.Result
Work = Callable[[Searcher, View, Cancelled], Any]

MAX_WAITING = 16
# With the default depth of ten, the middleware drops most of a burst, and those callers wait for ever.
BURST_QOS = QoSProfile(depth=500)
_NOTABLE_DELAY_S = 0.25
_QUICK_S = 0.05  # after a longer job, the newest frames are compared with those that it had
_TOO_LATE = "The deadline passed before any plan had been scored. Allow more time."
_CODES: dict[type[Exception], int] = {  # most specific first
    errors.UnknownTaskError: Code.UNKNOWN_TASK,
    errors.UnknownActionError: Code.UNKNOWN_ACTION,
    errors.SearchTooLargeError: Code.SEARCH_TOO_LARGE,
    errors.RequestError: Code.INVALID_REQUEST,
    Exception: Code.INTERNAL_ERROR,
}


class RefusedError(Exception):
    """A request ends with one of `PlanFor`'s error codes."""

    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(eq=False)
class Ticket:
    """One request's place in the queue.

    arrived, deadline: `time.monotonic()` values. arrived_ns: on the node's clock.
    given: the frames that it brought. unwanted: frames that it has no use for.
    view: the frames that its job was given. seen: when the cameras last showed what those do.
    """

    arrived: float
    arrived_ns: int
    deadline: float | None
    new_frames_only: bool
    given: View | None = None
    unwanted: View | None = None
    view: View | None = None
    seen: float = 0.0
    job: Job | None = None
    ended: Future = field(default_factory=Future)

    @property
    def seen_after_s(self) -> float:
        return max(self.seen - self.arrived, 0.0)

    def usable_view(self, cameras: Cameras, timeout_s: float) -> View | None:
        if self.given:
            return self.given
        view = cameras.fresh(timeout_s)
        if view is None or view == self.unwanted:
            return None
        # A slow camera's next frame may still show the scene as it was before the request.
        old = any(s.received < self.arrived or s.taken_ns < self.arrived_ns for s in view.shots.values())
        return None if old and self.new_frames_only else view


class Queue:
    """closed: while not empty, every request is answered NOT_ACTIVE with this message."""

    def __init__(self, node: Node, on_change: Callable[[], None]) -> None:
        self._node, self._on_change = node, on_change
        self._tickets: dict[Ticket, tuple[Work, Callable[[], None] | None]] = {}
        self.closed = ""

    def admit(self, deadline: Duration, new_frames_only: bool) -> Ticket:
        """A ticket to pass to `serve` at once. Raises RefusedError."""
        now, now_ns = time.monotonic(), self._node.get_clock().now().nanoseconds
        deadline_s = nanoseconds(deadline) / 1e9
        if self.closed:
            raise RefusedError(Code.NOT_ACTIVE, self.closed)
        if len(self._tickets) >= MAX_WAITING:
            raise RefusedError(Code.BUSY, f"{MAX_WAITING} requests are waiting already. Try again later.")
        if deadline_s < 0:
            raise RefusedError(Code.INVALID_REQUEST, "The deadline is negative. Use zero for none.")
        return Ticket(now, now_ns, now + deadline_s if deadline_s else None, new_frames_only)

    async def serve(
        self, ticket: Ticket, work: Work, on_start: Callable[[], None] | None = None
    ) -> tuple[Any, View]:
        """The result of `work` and the frames that it was given. Raises RefusedError."""
        self._tickets[ticket] = work, on_start
        self._on_change()
        answer = await ticket.ended
        if isinstance(answer, RefusedError):
            raise answer
        if isinstance(answer, errors.DeadlineError):
            raise RefusedError(Code.OUT_OF_TIME, _TOO_LATE)
        if isinstance(answer, Exception):
            raise refusal_of(answer)
        assert ticket.view is not None
        return answer, ticket.view

    def end(self, ticket: Ticket, answer: Any) -> None:
        """Resume its `serve`, unless that has been done."""
        if self._tickets.pop(ticket, None) is None:
            return
        if ticket.job is not None:
            ticket.job.cancelled.set()
        ticket.job = None  # it refers to the ticket, whose frames would then wait for the collector
        ticket.ended.set_result(answer)
        if self._node.executor is not None:
            self._node.executor.wake()

    def close(self, message: str) -> None:
        self.closed = message
        for ticket in list(self._tickets):
            self.end(ticket, RefusedError(Code.NOT_ACTIVE, message))

    def restart(self) -> None:
        """Begin the request under way again: the bundle or the forbidden skills have changed."""
        for ticket in self._tickets:
            if ticket.job is not None:
                ticket.job.cancelled.set()
                ticket.job = None

    def expire(self, cameras: Cameras, timeout_s: float) -> float:
        """End the requests that have waited too long. Returns when the next one will have."""
        next_limit = math.inf
        for ticket in self._waiting():
            has_frames = ticket.usable_view(cameras, timeout_s) is not None
            limit = ticket.deadline or math.inf
            if ticket.deadline is None and not has_frames:
                limit = max(ticket.arrived, cameras.heard() if cameras.peek() else 0) + timeout_s
            if time.monotonic() < limit:
                next_limit = min(next_limit, limit)
            elif has_frames:
                self.end(ticket, RefusedError(Code.OUT_OF_TIME, _TOO_LATE))
            else:
                self.end(ticket, RefusedError(Code.NO_FRAME, cameras.problem(timeout_s) or _too_old(cameras)))
        return next_limit

    def ready(self, cameras: Cameras, timeout_s: float) -> bool:
        """Whether a request waits only for the worker."""
        return any(ticket.usable_view(cameras, timeout_s) for ticket in self._waiting())

    def next_job(self, cameras: Cameras, timeout_s: float) -> Job | None:
        for ticket in self._waiting():
            if view := ticket.usable_view(cameras, timeout_s):
                return self._start(ticket, view, cameras)
        return None

    def _start(self, ticket: Ticket, view: View, cameras: Cameras) -> Job:
        work, on_start = self._tickets[ticket]
        if on_start:
            on_start()

        def deliver(answer: Any) -> None:
            slow = not ticket.given and time.monotonic() - view.received > _QUICK_S
            ticket.view, ticket.seen = view, cameras.last_seen(view) if slow else view.received
            self.end(ticket, answer)

        ticket.job = Job(lambda searcher, cancelled: work(searcher, view, cancelled), deliver)
        return ticket.job

    def _waiting(self) -> list[Ticket]:
        return [ticket for ticket in self._tickets if ticket.job is None]


def refusal_of(error: Exception) -> RefusedError:
    code = next(code for kind, code in _CODES.items() if isinstance(error, kind))
    return RefusedError(code, str(error) or repr(error))


def given_view(images: Sequence[msg.CameraImage], name: str, code: int = Code.BAD_START_IMAGE) -> View | None:
    """The frames in a request's field of that name, or None if it is empty. Raises RefusedError."""
    try:
        return read_view(images) if images else None
    except errors.DataError as error:
        raise RefusedError(code, f"{name}: {error}") from error


def _too_old(cameras: Cameras) -> str:
    message, view = "No new enough frame came before the deadline.", cameras.peek()
    if view and view.delay_s > _NOTABLE_DELAY_S:
        message += (
            f" By their stamps, frames arrive {view.delay_s:.1f} s late. Allow more time; if it is the "
            "camera's clock that is behind, set that clock, or max_camera_delay_s:=0."
        )
    return message
