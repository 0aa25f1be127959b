"""The executor's questions to the planner, which is its only eye."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from cefito.action import PlanFor
from cefito.msg import CameraImage, Plan, PlannerInfo
from cefito.srv import CheckSkill, Explore
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node

from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.robot import OBSTRUCTIONS, Frames, Glance, Look, Robot, wait
from cefito_core.planning.plan import Status
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.runtime.call import GHOST_NOTE, Call, servers_of
from cefito_ros.runtime.images import to_image, to_rgb
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.qos import LATCHED

Code = PlanFor.Result
_STATUSES = {getattr(Plan, status.name): status for status in Status}
_REFUSALS = {Code.UNFAMILIAR_SCENE: Status.UNFAMILIAR_SCENE, Code.UNCERTAIN: Status.UNCERTAIN}


class PlannerLink:
    """Each question waits through its `robot`, so that a cancel ends the wait. All may raise `RunEnded`."""

    def __init__(self, node: Node, parameters: Parameters[ExecutorSettings]) -> None:
        self._node, self._parameters = node, parameters
        self._info: PlannerInfo | None = None  # as in the last answer
        self._heard: PlannerInfo | None = None  # on the topic, since the last question
        self._glance: tuple[Any, float] | None = None  # its future, and when it was asked for
        node.create_subscription(PlannerInfo, "planner_info", self._hear, LATCHED)
        self._check_skill = node.create_client(CheckSkill, "check_skill")
        self._suggest_skills = node.create_client(Explore, "suggest_skills")
        self._action = str(node.resolve_service_name("plan_for"))  # Jazzy does not remap an action's name
        self._plan_for = ActionClient(node, PlanFor, self._action)

    def rivals(self) -> RunEnded | None:
        """Of two planners the quicker one answers, whatever the other forbids."""
        if len(servers_of(self._node, self._action)) <= 1:
            return None
        return RunEnded(Ending.NO_PLANNER, f"Several planners serve {self._action}. Keep one. {GHOST_NOTE}")

    def rules_changed(self) -> bool:
        return self._heard is not None and self._heard != self._info

    async def plan(self, robot: Robot, question: Any) -> Any:
        """The `PlanFor` result for its goal `question`."""
        question.wait_for_new_frame = question.return_frames = True
        question.deadline, client = self._deadline(), self._plan_for
        await self._find(robot, client.server_is_ready, "plan_for")
        self._heard, call = None, Call(client, question)
        try:
            await wait(robot, lambda: call.done or not client.server_is_ready(), self._patience_s())
        finally:
            call.cancel()
        if call.result is None:
            raise self._absent("plan_for")
        self._info = call.result.planner
        return call.result

    async def suggest(self, robot: Robot, forbidden: Sequence[str]) -> Look:
        request = Explore.Request(forbidden_actions=forbidden, return_frames=True)
        self._heard = None
        answer = await self._ask(robot, self._suggest_skills, request, "suggest_skills")
        self._info = answer.planner
        if answer.planner.model == "sequence":
            raise RunEnded(Ending.UNSUITABLE_BUNDLE, answer.error_message)
        _end_on_error(answer)
        return Look(
            _REFUSALS.get(answer.error_code, Status.PLANNED),
            tuple(answer.skills),
            answer.error_message,
            answer.cause,
            irreversible=tuple(answer.irreversible),
            frames=_decoded(answer.frames),
            sees_facts=True,
            forbidden=(*forbidden, *answer.planner.forbidden_actions),
            seen_after_s=answer.seen_after_s,
        )

    async def unmet(self, robot: Robot, before: Frames, skill: str, after: Frames) -> list[str] | None:
        request = CheckSkill.Request(before=_encoded(before), skill=skill, after=_encoded(after))
        answer = await self._ask(robot, self._check_skill, request, "check_skill")
        _end_on_error(answer)
        return list(answer.unmet) if answer.readable else None

    def glance(self, skill: str, before: Frames) -> Glance | None:
        """As in `Robot`. A skill that cannot be watched any more must not run on, so that ends the run."""
        client, now = self._check_skill, time.monotonic()
        if self._glance is None and client.service_is_ready():
            request = CheckSkill.Request(
                before=_encoded(before),
                skill=skill,
                running=True,
                return_frames=bool(before),
                deadline=self._deadline(),
            )
            self._glance = client.call_async(request), now
        future, asked_at = self._glance or (None, now)
        if future is None or not future.done():
            if not client.service_is_ready() or now - asked_at > self._patience_s():
                raise self._absent("check_skill")
            return None
        self._glance, answer = None, future.result()
        _end_on_error(answer)
        return Glance(
            asked_at,
            intruder=answer.reason if answer.cause in OBSTRUCTIONS else "",
            achieved=answer.readable and not answer.unmet,
            frames=_decoded(answer.frames),
            place=next(((fact.camera, fact.x, fact.y) for fact in answer.results), None),
        )

    def drop_glance(self) -> None:
        """Its answer would be about an earlier skill."""
        if self._glance and not self._glance[0].done():
            self._check_skill.remove_pending_request(self._glance[0])
        self._glance = None

    def _hear(self, info: PlannerInfo) -> None:
        self._heard = info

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
        if not await wait(robot, lambda: is_ready() and not self.rivals(), robot.settings.server_timeout_s):
            raise self.rivals() or self._absent(name)

    def _absent(self, name: str) -> RunEnded:
        where = self._node.resolve_service_name(name)
        return RunEnded(
            Ending.NO_PLANNER, f"No planner answers on {where}. Start cefito_planner in this namespace."
        )

    def _deadline(self) -> Any:
        return Duration(seconds=self._parameters.current.plan_timeout_s).to_msg()

    def _patience_s(self) -> float:
        return self._parameters.current.plan_timeout_s + self._parameters.current.server_timeout_s


def look_of(result: Any, forbidden: Sequence[str]) -> Look:
    """A `PlanFor` result as the policy reads it, or `RunEnded` for an error. forbidden: by the request."""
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
        plan.cause,
        plan.task,
        (*plan.irreversible, *planner.irreversible) if planner.model else None,
        _decoded(result.frames),
        sees_facts=planner.model == "facts",
        fixed_length=planner.fixed_length,
        reveal=plan.reveal,
        forbidden=(*forbidden, *planner.forbidden_actions),
        seen_after_s=result.seen_after_s,
    )


def _end_on_error(answer: Any) -> None:
    if answer.error_code != Code.SUCCESS and answer.error_code not in _REFUSALS:
        raise RunEnded(Ending.PLANNER_FAILED, f"The planner failed: {answer.error_message}")


def _decoded(images: Sequence[Any]) -> Frames:
    return {image.camera: to_rgb(image.image) for image in images}


def _encoded(frames: Frames) -> list[Any]:
    return [CameraImage(camera=camera, image=to_image(rgb)) for camera, rgb in frames.items()]
