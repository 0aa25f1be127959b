"""The actions `compute_plan` and `plan_for`. The first is the second for one picture, without its reasons."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cefito import msg
from cefito.action import ComputePlan, PlanFor
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from sensor_msgs.msg import Image

from cefito_core import Plan
from cefito_core.planning.request import Request
from cefito_ros.planner.goals import Goal, GoalTopics
from cefito_ros.planner.messages import frame_messages, plan_message, reasons
from cefito_ros.planner.pictures import PlanPictures
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.waiting import BURST_QOS, Code, Queue, RefusedError, Ticket, given_view
from cefito_ros.planner.worker import Cancelled
from cefito_ros.runtime.call import planner_name
from cefito_ros.runtime.camera import nanoseconds
from cefito_ros.runtime.cameras import View
from cefito_ros.runtime.parameters import Parameters

_CANCELED = "The request was canceled."
_REFUSAL_CODES = {msg.Plan.UNFAMILIAR_SCENE: Code.UNFAMILIAR_SCENE, msg.Plan.UNCERTAIN: Code.UNCERTAIN}
_SAME_FIELDS = (
    "task",
    "steps",
    "forbidden_actions",
    "prefer",
    "exhaustive",
    "wait_for_new_frame",
    "deadline",
)


class PlanActions:
    """Accepts every goal, since only a result can say what was wrong with it."""

    def __init__(
        self,
        node: Node,
        queue: Queue,
        goals: GoalTopics,
        pictures: PlanPictures,
        settings: Parameters[PlannerSettings],
        info: Callable[[], msg.PlannerInfo],
    ) -> None:
        self._node, self._queue, self._goals, self._pictures = node, queue, goals, pictures
        self._settings, self._info = settings, info
        self._tickets: dict[bytes, Ticket] = {}
        # A client that has found compute_plan may take it that plan_for is there too, so that one is last.
        self._servers = [
            ActionServer(
                node,
                kind,
                planner_name(node, name),
                execute,
                cancel_callback=self._cancel,
                result_timeout=kept_s,
                goal_service_qos_profile=BURST_QOS,
                result_service_qos_profile=BURST_QOS,
                cancel_service_qos_profile=BURST_QOS,
            )
            for kind, name, execute, kept_s in (
                (PlanFor, "plan_for", self._plan_for, 10),  # each kept result may hold frames
                (ComputePlan, "compute_plan", self._compute_plan, 60),
            )
        ]

    def destroy(self) -> None:
        for server in self._servers:
            server.destroy()

    async def _plan_for(self, handle: ServerGoalHandle) -> PlanFor.Result:
        result = await self._execute(handle, handle.request, PlanFor)
        handle.request.goal_images, handle.request.start_images = [], []  # rclpy keeps them with the result
        result.planner = self._info()
        return result

    async def _compute_plan(self, handle: ServerGoalHandle) -> ComputePlan.Result:
        old = handle.request
        asked = PlanFor.Goal(
            goal_images=_listed(old.goal_image),
            start_images=_listed(old.start_image),
            **{name: getattr(old, name) for name in _SAME_FIELDS},
        )
        old.goal_image = old.start_image = Image()
        result = await self._execute(handle, asked, ComputePlan, nanoseconds(old.earliest_frame))
        return ComputePlan.Result(
            error_code=result.error_code, error_message=result.error_message, plan=result.plan
        )

    async def _execute(
        self, handle: ServerGoalHandle, asked: PlanFor.Goal, kind: Any, earliest_ns: int = 0
    ) -> PlanFor.Result:
        try:
            result = await self._answer(handle, asked, kind, earliest_ns)
        except RefusedError as refusal:
            result = _failure(refusal.code, str(refusal))
        finally:
            self._tickets.pop(bytes(handle.goal_id.uuid), None)
        if handle.is_cancel_requested:
            handle.canceled()
            return _failure(Code.CANCELED, _CANCELED)
        if result.error_code == Code.SUCCESS:
            handle.succeed()
        else:
            name = "plan_for" if kind is PlanFor else "compute_plan"
            self._node.get_logger().warning(f"{name}: {result.error_message}")
            handle.abort()
        return result

    async def _answer(
        self, handle: ServerGoalHandle, asked: PlanFor.Goal, kind: Any, earliest_ns: int
    ) -> PlanFor.Result:
        if handle.is_cancel_requested:
            raise RefusedError(Code.CANCELED, _CANCELED)
        ticket = self._queue.admit(asked.deadline, asked.wait_for_new_frame, earliest_ns)
        image = "images" if kind is PlanFor else "image"
        goal = self._goal_of(asked, f"goal_{image}")
        ticket.view = given_view(asked.start_images, f"start_{image}")

        def work(searcher: Searcher, view: View, cancelled: Cancelled) -> tuple[Plan, str]:
            settings = self._settings.current
            request = Request(
                steps=asked.steps or None,
                task=asked.task or None,
                forbidden=[*asked.forbidden_actions, *(settings.forbidden if kind is PlanFor else ())],
                prefer=asked.prefer,
                exhaustive=asked.exhaustive,
                min_confidence=settings.threshold,
                cancelled=cancelled,
            )
            return searcher.answer(view, goal, request, ticket.deadline), searcher.planner.bundle_id

        def report(phase: int) -> None:
            handle.publish_feedback(kind.Feedback(phase=phase))

        if ticket.view is None:
            report(kind.Feedback.WAITING_FOR_FRAME)
        self._tickets[bytes(handle.goal_id.uuid)] = ticket
        (plan, bundle), view = await self._queue.serve(ticket, work, lambda: report(kind.Feedback.SEARCHING))
        message = plan_message(
            plan, view, goal, bundle, self._node.get_clock().now().to_msg(), ticket.arrived
        )
        self._pictures.show(view, goal, plan)
        return PlanFor.Result(
            error_code=_REFUSAL_CODES.get(message.status, Code.SUCCESS),
            error_message=plan.reason,
            plan=message,
            frames=frame_messages(view) if asked.return_frames else [],
            **reasons(plan),
        )

    def _goal_of(self, asked: PlanFor.Goal, field: str) -> Goal:
        view = given_view(asked.goal_images, field, Code.BAD_GOAL_IMAGE)
        if view or asked.wants:
            return Goal.of(view, asked.wants, asked.about)
        if (goal := self._goals.current) is None:
            raise RefusedError(Code.NO_GOAL, f"The request has no {field}. {self._goals.problem()}")
        return replace(goal, about=tuple(asked.about)) if asked.about else goal

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if ticket := self._tickets.get(bytes(handle.goal_id.uuid)):
            self._queue.end(ticket, RefusedError(Code.CANCELED, _CANCELED))
        return CancelResponse.ACCEPT


def _listed(image: Image) -> list[msg.CameraImage]:
    return [msg.CameraImage(image=image)] if image.data or image.width or image.height else []


def _failure(code: int, message: str) -> PlanFor.Result:
    prefix = {Code.OUT_OF_TIME: "out of time", Code.CANCELED: "withdrawn"}.get(code, "waiting")
    return PlanFor.Result(
        error_code=code, error_message=message, plan=msg.Plan(reason=f"{prefix}: {message}")
    )
