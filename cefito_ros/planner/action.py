"""The `compute_plan` action: requests wait for their frame, then take turns on the worker."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from cefito import msg
from cefito.action import ComputePlan
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future
from sensor_msgs.msg import Image

from cefito_core import errors
from cefito_ros.planner.goals import Goal, GoalTopics
from cefito_ros.planner.search import Question
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.worker import Job
from cefito_ros.runtime.camera import Camera, Frame

Result, Feedback = ComputePlan.Result, ComputePlan.Feedback

MAX_WAITING = 16
_MAX_AHEAD_S = 60  # an earliest_frame further ahead must be from another clock
_TOO_LATE = "The deadline passed before any plan had been scored. Allow more time."
_ERROR_CODES: dict[type[Exception], int] = {  # most specific first
    errors.UnknownTaskError: Result.UNKNOWN_TASK,
    errors.UnknownActionError: Result.UNKNOWN_ACTION,
    errors.SearchTooLargeError: Result.SEARCH_TOO_LARGE,
    errors.RequestError: Result.INVALID_REQUEST,
    Exception: Result.INTERNAL_ERROR,
}
_REFUSAL_CODES = {msg.Plan.UNFAMILIAR_SCENE: Result.UNFAMILIAR_SCENE, msg.Plan.UNCERTAIN: Result.UNCERTAIN}


class _RefusedError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(message)
        self.code = code


@dataclass(eq=False)
class _Request:
    """arrived, deadline: `time.monotonic()` values. start: None to use the camera."""

    handle: ServerGoalHandle
    goal: Goal
    start: Frame | None
    arrived: float
    deadline: float
    earliest_ns: int
    result: Future = field(default_factory=Future)
    job: Job | None = None

    def frame(self, camera: Camera, timeout_s: float) -> Frame | None:
        """The frame to plan from, once there is one."""
        if self.start is not None:
            return self.start
        frame = camera.newest()
        if frame is None or not camera.is_fresh(timeout_s) or frame.received_ros_ns < self.earliest_ns:
            return None
        return None if self.handle.request.wait_for_new_frame and frame.received < self.arrived else frame


class ComputePlanServer:
    """Accepts every goal, since only a result can say what was wrong with it.

    closed: while not empty, every request is answered NOT_ACTIVE with this message.
    """

    def __init__(self, node: Node, goals: GoalTopics, on_change: Callable[[], None]) -> None:
        self._node, self._goals, self._on_change = node, goals, on_change
        self._requests: list[_Request] = []
        self.closed = ""
        self._server = ActionServer(
            node, ComputePlan, "compute_plan", self._execute, cancel_callback=self._cancel, result_timeout=60
        )

    def close(self, message: str) -> None:
        self.closed = message
        for request in list(self._requests):
            self._finish(request, _failure(Result.NOT_ACTIVE, message))

    def destroy(self) -> None:
        self._server.destroy()

    def expire(self, camera: Camera, timeout_s: float) -> float:
        """End the requests that have waited too long. Returns when the next one will have."""
        next_limit = math.inf
        for request in [request for request in self._requests if request.job is None]:
            limit = request.deadline
            has_frame = request.frame(camera, timeout_s) is not None
            if math.isinf(limit) and not has_frame:
                last = camera.peek()
                limit = max(request.arrived, last.received if last else 0) + timeout_s
            if time.monotonic() < limit:
                next_limit = min(next_limit, limit)
            elif has_frame:
                self._finish(request, _failure(Result.OUT_OF_TIME, _TOO_LATE))
            else:
                message = camera.problem(timeout_s) or "No new enough frame came before the deadline."
                self._finish(request, _failure(Result.NO_FRAME, message))
        return next_limit

    def ready(self, camera: Camera, timeout_s: float) -> bool:
        """Whether a request waits only for the worker."""
        return any(request.job is None and request.frame(camera, timeout_s) for request in self._requests)

    def next_job(self, camera: Camera, settings: PlannerSettings) -> Job | None:
        for request in self._requests:
            if request.job is None and (frame := request.frame(camera, settings.frame_timeout_s)):
                asked = request.handle.request
                question = Question(
                    frame,
                    request.goal,
                    asked.task,
                    asked.steps,
                    asked.forbidden_actions,
                    asked.prefer,
                    settings.min_confidence,
                    request.arrived,
                    None if math.isinf(request.deadline) else request.deadline,
                    asked.exhaustive,
                )
                request.handle.publish_feedback(Feedback(phase=Feedback.SEARCHING))
                request.job = Job(question, partial(self._deliver, request))
                return request.job
        return None

    async def _execute(self, handle: ServerGoalHandle) -> ComputePlan.Result:
        try:
            request = self._admit(handle)
        except _RefusedError as refusal:
            result = _failure(refusal.code, str(refusal))
        else:
            self._requests.append(request)
            self._on_change()
            if request.job is None and request.start is None:
                handle.publish_feedback(Feedback(phase=Feedback.WAITING_FOR_FRAME))
            result = await request.result
        # rclpy keeps the request for as long as the result.
        handle.request.goal_image = handle.request.start_image = Image()
        if handle.is_cancel_requested:
            handle.canceled()
            return _canceled()
        if result.error_code == Result.SUCCESS:
            handle.succeed()
        else:
            self._node.get_logger().warning(f"compute_plan: {result.error_message}")
            handle.abort()
        return result

    def _admit(self, handle: ServerGoalHandle) -> _Request:
        asked, arrived = handle.request, time.monotonic()
        deadline_s = asked.deadline.sec + asked.deadline.nanosec / 1e9
        earliest_ns = asked.earliest_frame.sec * 10**9 + asked.earliest_frame.nanosec
        if handle.is_cancel_requested:
            raise _RefusedError(Result.CANCELED, "")
        if self.closed:
            raise _RefusedError(Result.NOT_ACTIVE, self.closed)
        if len(self._requests) >= MAX_WAITING:
            raise _RefusedError(Result.BUSY, f"{MAX_WAITING} requests are waiting already. Try again later.")
        if deadline_s < 0:
            raise _RefusedError(Result.INVALID_REQUEST, "The deadline is negative. Use zero for none.")
        if earliest_ns > self._node.get_clock().now().nanoseconds + _MAX_AHEAD_S * 1e9:
            raise _RefusedError(
                Result.INVALID_REQUEST,
                "earliest_frame is far ahead of the planner's clock. Use wait_for_new_frame instead.",
            )
        goal, start = self._goals.current, None
        try:
            goal = Goal.of(asked.goal_image) if _is_given(asked.goal_image) else goal
        except errors.DataError as error:
            raise _RefusedError(Result.BAD_GOAL_IMAGE, f"goal_image: {error}") from error
        if goal is None:
            raise _RefusedError(Result.NO_GOAL, f"The request has no goal_image. {self._goals.problem()}")
        if _is_given(asked.start_image):
            start = Frame(asked.start_image)
            try:
                _ = start.rgb
            except errors.DataError as error:
                raise _RefusedError(Result.BAD_START_IMAGE, f"start_image: {error}") from error
        return _Request(handle, goal, start, arrived, arrived + (deadline_s or math.inf), earliest_ns)

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        for request in self._requests:
            if request.handle == handle:
                self._finish(request, _canceled())
                break
        return CancelResponse.ACCEPT

    def _deliver(self, request: _Request, answer: msg.Plan | Exception) -> None:
        if isinstance(answer, errors.DeadlineError):
            result = _failure(Result.OUT_OF_TIME, _TOO_LATE)
        elif isinstance(answer, Exception):
            code = next(code for kind, code in _ERROR_CODES.items() if isinstance(answer, kind))
            result = _failure(code, str(answer) or repr(answer))
        else:
            code = _REFUSAL_CODES.get(answer.status, Result.SUCCESS)
            result = Result(error_code=code, error_message=answer.reason, plan=answer)
        self._finish(request, result)

    def _finish(self, request: _Request, result: ComputePlan.Result) -> None:
        self._requests.remove(request)
        if request.job is not None:
            request.job.cancelled.set()
        request.result.set_result(result)
        if self._node.executor is not None:
            self._node.executor.wake()  # to resume `_execute`


def _is_given(image: Image) -> bool:
    return bool(image.data or image.width or image.height)


def _failure(code: int, message: str) -> ComputePlan.Result:
    prefixes = {Result.OUT_OF_TIME: "out of time", Result.CANCELED: "withdrawn"}
    prefix = prefixes.get(code, "waiting")
    return Result(error_code=code, error_message=message, plan=msg.Plan(reason=f"{prefix}: {message}"))


def _canceled() -> ComputePlan.Result:
    return _failure(Result.CANCELED, "The request was canceled.")
