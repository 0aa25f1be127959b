"""The action `plan_for`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

from cefito import msg
from cefito.action import PlanFor
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node

from cefito_core import Plan, Planner
from cefito_core.errors import RequestError
from cefito_core.planning.request import Request
from cefito_ros.planner.goals import Goal, GoalTopics
from cefito_ros.planner.messages import frame_messages, plan_message
from cefito_ros.planner.pictures import PlanPictures
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.waiting import BURST_QOS, Code, Queue, RefusedError, Ticket, given_view, refusal_of
from cefito_ros.planner.worker import Cancelled
from cefito_ros.runtime.cameras import View
from cefito_ros.runtime.parameters import Parameters

_CANCELED = "The request was canceled."
_UNLOGGED = (Code.OUT_OF_TIME, Code.NO_FRAME)  # the node logs a silent camera by itself
_REFUSAL_CODES = {msg.Plan.UNFAMILIAR_SCENE: Code.UNFAMILIAR_SCENE, msg.Plan.UNCERTAIN: Code.UNCERTAIN}


class PlanAction:
    """Accepts every goal, since only a result can say what was wrong with it."""

    def __init__(
        self,
        node: Node,
        queue: Queue,
        goals: GoalTopics,
        pictures: PlanPictures,
        settings: Parameters[PlannerSettings],
        info: Callable[[], msg.PlannerInfo],
        planner: Callable[[], Planner | None],
    ) -> None:
        self._node, self._queue, self._goals, self._pictures = node, queue, goals, pictures
        self._settings, self._info, self._planner = settings, info, planner
        self._tickets: dict[bytes, Ticket] = {}
        self._server = ActionServer(
            node,
            PlanFor,
            node.resolve_service_name("plan_for"),  # Jazzy does not remap an action's name
            self._execute,
            cancel_callback=self._cancel,
            result_timeout=10,  # each kept result may hold frames
            goal_service_qos_profile=BURST_QOS,
            result_service_qos_profile=BURST_QOS,
            cancel_service_qos_profile=BURST_QOS,
        )

    def destroy(self) -> None:
        self._server.destroy()

    async def _execute(self, handle: ServerGoalHandle) -> PlanFor.Result:
        try:
            result = await self._answer(handle, handle.request)
        except RefusedError as refusal:
            result = _failure(refusal.code, str(refusal), self._info())
        finally:
            self._tickets.pop(bytes(handle.goal_id.uuid), None)
        handle.request.goal_images, handle.request.start_images = [], []  # rclpy keeps them with the result
        if handle.is_cancel_requested:
            handle.canceled()
            result = _failure(Code.CANCELED, _CANCELED, self._info())
        elif result.error_code == Code.SUCCESS:
            handle.succeed()
        else:
            if result.error_code not in _UNLOGGED:
                self._node.get_logger().warning(f"plan_for: {result.error_message}")
            handle.abort()
        return result

    async def _answer(self, handle: ServerGoalHandle, asked: PlanFor.Goal) -> PlanFor.Result:
        if handle.is_cancel_requested:
            raise RefusedError(Code.CANCELED, _CANCELED)
        self._check_wants(asked.wants)
        ticket = self._queue.admit(asked.deadline, asked.wait_for_new_frame)
        goal = self._goal_of(asked)
        ticket.given = given_view(asked.start_images, "start_images")

        def work(searcher: Searcher, view: View, cancelled: Cancelled) -> tuple[Plan, msg.PlannerInfo]:
            info, settings = self._info(), self._settings.current
            request = Request(
                steps=asked.steps or None,
                task=asked.task or None,
                forbidden=[*asked.forbidden_actions, *settings.forbidden],
                prefer=asked.prefer,
                exhaustive=asked.exhaustive,
                min_confidence=settings.threshold,
                cancelled=cancelled,
            )
            tracker = None
            if asked.memory and searcher.planner.model == "facts":
                tracker = searcher.memories.named(asked.memory, asked.done, searcher.look(view))
            return searcher.answer(view, goal, request, ticket.deadline, tracker), info

        def report(phase: int) -> None:
            handle.publish_feedback(PlanFor.Feedback(phase=phase))

        if ticket.given is None:
            report(PlanFor.Feedback.WAITING_FOR_FRAME)
        self._tickets[bytes(handle.goal_id.uuid)] = ticket
        (plan, info), view = await self._queue.serve(ticket, work, lambda: report(PlanFor.Feedback.SEARCHING))
        message = plan_message(
            plan, view, goal, info.bundle_id, self._node.get_clock().now().to_msg(), ticket.arrived
        )
        self._pictures.show(view, goal, plan)
        return PlanFor.Result(
            error_code=_REFUSAL_CODES.get(message.status, Code.SUCCESS),
            error_message=plan.reason,
            plan=message,
            frames=frame_messages(view) if asked.return_frames else [],
            cause=message.cause,
            differences=message.differences,
            explanation=message.explanation,
            irreversible=message.irreversible,
            cost=message.cost,
            seen_after_s=ticket.seen_after_s,
            planner=info,
        )

    def _check_wants(self, wants: Sequence[str]) -> None:
        """A misspelt goal is told at once, without waiting for a frame."""
        try:
            if planner := self._planner():
                planner.check_wants(wants)
        except RequestError as error:
            raise refusal_of(error) from error

    def _goal_of(self, asked: PlanFor.Goal) -> Goal:
        view = given_view(asked.goal_images, "goal_images", Code.BAD_GOAL_IMAGE)
        if view or asked.wants:
            return Goal.of(view, asked.wants, asked.about)
        if (goal := self._goals.current) is None:
            raise RefusedError(
                Code.NO_GOAL, f"The request has no goal_images or wants. {self._goals.problem()}"
            )
        return replace(goal, about=tuple(asked.about)) if asked.about else goal

    def _cancel(self, handle: ServerGoalHandle) -> CancelResponse:
        if ticket := self._tickets.get(bytes(handle.goal_id.uuid)):
            self._queue.end(ticket, RefusedError(Code.CANCELED, _CANCELED))
        return CancelResponse.ACCEPT


def _failure(code: int, message: str, info: msg.PlannerInfo) -> PlanFor.Result:
    prefix = {Code.OUT_OF_TIME: "out of time", Code.CANCELED: "withdrawn"}.get(code, "waiting")
    return PlanFor.Result(
        error_code=code, error_message=message, plan=msg.Plan(reason=f"{prefix}: {message}"), planner=info
    )
