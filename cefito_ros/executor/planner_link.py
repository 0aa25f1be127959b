"""The executor's questions to the planner, which is its only eye."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from cefito.action import ComputePlan, PlanFor
from cefito.msg import CameraImage, Plan
from cefito.srv import CheckSkill, Explore
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node

from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.robot import Frames, Look, Robot, wait
from cefito_core.planning.plan import Status
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.runtime.call import Call, planner_name
from cefito_ros.runtime.images import to_image, to_rgb
from cefito_ros.runtime.parameters import Parameters

Code = PlanFor.Result
_STATUSES = {getattr(Plan, status.name): status for status in Status}
_REFUSALS = {Code.UNFAMILIAR_SCENE: Status.UNFAMILIAR_SCENE, Code.UNCERTAIN: Status.UNCERTAIN}


class PlannerLink:
    """Each question waits through its `robot`, so that a cancel ends the wait. All may raise `RunEnded`."""

    def __init__(self, node: Node, parameters: Parameters[ExecutorSettings]) -> None:
        self._node, self._parameters = node, parameters
        # Servers are found in the order in which they were made, so compute_plan comes last on both sides.
        self._check_skill = node.create_client(CheckSkill, planner_name(node, "check_skill"))
        self._suggest_skills = node.create_client(Explore, planner_name(node, "suggest_skills"))
        self._plan_for = ActionClient(node, PlanFor, planner_name(node, "plan_for"))
        self._compute_plan = ActionClient(node, ComputePlan, planner_name(node, "compute_plan"))

    async def plan(self, robot: Robot, question: Any, *, one_picture: bool) -> Any:
        """The `PlanFor` result for its goal `question`.

        one_picture: the question fits `compute_plan`, which serves if a planner offers nothing else.
        """
        question.wait_for_new_frame = question.return_frames = True
        question.deadline = self._deadline()
        if one_picture:
            either = (self._plan_for, self._compute_plan)
            await self._find(robot, lambda: any(c.server_is_ready() for c in either), "compute_plan")
            if not self._plan_for.server_is_ready():
                result = await self._act(robot, self._compute_plan, _narrowed(question), "compute_plan")
                # Only plan_for is bound by the planner's forbidden_actions, so it wins if it has appeared.
                if not self._plan_for.server_is_ready():
                    return Code(
                        error_code=result.error_code, error_message=result.error_message, plan=result.plan
                    )
        return await self._act(robot, self._plan_for, question, "plan_for")

    async def suggest(self, robot: Robot, forbidden: Sequence[str]) -> Look:
        request = Explore.Request(forbidden_actions=forbidden, return_frames=True)
        answer = await self._ask(robot, self._suggest_skills, request, "suggest_skills")
        if answer.planner.model == "sequence":
            raise RunEnded(Ending.UNSUITABLE_BUNDLE, answer.error_message)
        _end_on_error(answer)
        return Look(
            _REFUSALS.get(answer.error_code, Status.PLANNED),
            tuple(skill for skill in answer.skills if skill not in answer.planner.irreversible),
            answer.error_message,
            answer.cause,
            irreversible=tuple(answer.irreversible),
            frames=_decoded(answer.frames),
            sees_facts=True,
        )

    async def unmet(self, robot: Robot, before: Frames, skill: str, after: Frames | None) -> list[str] | None:
        request = CheckSkill.Request(before=_encoded(before), skill=skill, after=_encoded(after or {}))
        answer = await self._ask(robot, self._check_skill, request, "check_skill")
        _end_on_error(answer)
        return list(answer.unmet) if answer.readable else None

    async def _act(self, robot: Robot, client: ActionClient, goal: Any, name: str) -> Any:
        await self._find(robot, client.server_is_ready, name)
        call = Call(client, goal)
        try:
            await wait(robot, lambda: call.done or not client.server_is_ready(), self._patience_s())
        finally:
            call.cancel()
        if call.result is None:
            raise self._absent(name)
        return call.result

    async def _ask(self, robot: Robot, client: Any, request: Any, name: str) -> Any:
        await self._find(robot, client.service_is_ready, name)
        request.wait_for_new_frame, request.deadline = True, self._deadline()
        future = client.call_async(request)
        try:
            await wait(robot, lambda: future.done() or not client.service_is_ready(), self._patience_s())
        finally:
            if not future.done():
                client.remove_pending_request(future)
        if not future.done():
            raise self._absent(name)
        return future.result()

    async def _find(self, robot: Robot, is_ready: Any, name: str) -> None:
        if not await wait(robot, is_ready, self._parameters.current.server_timeout_s):
            raise self._absent(name)

    def _absent(self, name: str) -> RunEnded:
        where = planner_name(self._node, name)
        return RunEnded(
            Ending.NO_PLANNER, f"No planner answers on {where}. Start cefito_planner in this namespace."
        )

    def _deadline(self) -> Any:
        return Duration(seconds=self._parameters.current.plan_timeout_s).to_msg()

    def _patience_s(self) -> float:
        return self._parameters.current.plan_timeout_s + self._parameters.current.server_timeout_s


def look_of(result: Any) -> Look:
    """A `PlanFor` result as the policy reads it. Raises `RunEnded` for an error."""
    plan, planner = result.plan, result.planner
    status = _STATUSES.get(plan.status)
    if status not in _REFUSALS.values():
        _end_on_error(result)
    if status is None or (status is Status.PLANNED and not plan.actions):
        raise RunEnded(Ending.PLANNER_FAILED, f"The planner gave no plan. {result.error_message}".strip())
    return Look(
        status,
        tuple(plan.actions),
        plan.reason,
        result.cause,
        plan.task,
        (*result.irreversible, *planner.irreversible) if planner.model else None,
        _decoded(result.frames),
        sees_facts=planner.model == "facts",
        fixed_length=planner.fixed_length,
    )


def _end_on_error(answer: Any) -> None:
    if answer.error_code != Code.SUCCESS and answer.error_code not in _REFUSALS:
        raise RunEnded(Ending.PLANNER_FAILED, f"The planner failed: {answer.error_message}")


def _narrowed(question: Any) -> Any:
    shared = ("task", "forbidden_actions", "prefer", "wait_for_new_frame", "deadline")
    goal = ComputePlan.Goal(**{name: getattr(question, name) for name in shared})
    if question.goal_images:
        goal.goal_image = question.goal_images[0].image
    return goal


def _decoded(images: Sequence[Any]) -> Frames:
    return {image.camera: to_rgb(image.image) for image in images}


def _encoded(frames: Frames) -> list[Any]:
    return [CameraImage(camera=camera, image=to_image(rgb)) for camera, rgb in frames.items()]
