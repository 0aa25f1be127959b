"""The services `check_skill` and `suggest_skills`, with which an executor learns what its skills do."""

from __future__ import annotations

from collections.abc import Callable

from cefito import msg
from cefito.srv import CheckSkill, Explore
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from cefito_core.planning.request import needs_facts
from cefito_ros.planner.messages import frame_messages
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.waiting import BURST_QOS, Code, Queue, RefusedError, given_view
from cefito_ros.planner.worker import Cancelled
from cefito_ros.runtime.call import planner_name
from cefito_ros.runtime.cameras import View


class SkillServices:
    """Their requests wait in the same queue as those of the actions."""

    def __init__(self, node: Node, queue: Queue, info: Callable[[], msg.PlannerInfo]) -> None:
        self._queue, self._info = queue, info
        # In the node's own group, a request that waits for a frame would keep that frame from arriving.
        options = {"callback_group": ReentrantCallbackGroup(), "qos_profile": BURST_QOS}
        node.create_service(CheckSkill, planner_name(node, "check_skill"), self._check, **options)
        node.create_service(Explore, planner_name(node, "suggest_skills"), self._suggest, **options)

    async def _check(self, asked: CheckSkill.Request, _: CheckSkill.Response) -> CheckSkill.Response:
        try:
            ticket = self._queue.admit(asked.deadline, asked.wait_for_new_frame)
            self._need_facts("Checking a skill")
            before = given_view(asked.before, "before")
            if before is None:
                raise RefusedError(Code.INVALID_REQUEST, "before is empty. Give the frames before the skill.")
            ticket.view = given_view(asked.after, "after")

            def work(searcher: Searcher, view: View, _: Cancelled) -> list[str] | None:
                (skill,) = searcher.spelled([asked.skill])
                return searcher.planner.unmet(searcher.recall(before.pictures), skill, searcher.look(view))

            unmet, view = await self._queue.serve(ticket, work)
        except RefusedError as refusal:
            return CheckSkill.Response(error_code=refusal.code, error_message=str(refusal))
        return CheckSkill.Response(
            error_code=Code.SUCCESS,
            readable=unmet is not None,
            unmet=unmet or [],
            frame_stamp=view.stamp,
            frames=frame_messages(view) if asked.return_frames else [],
        )

    async def _suggest(self, asked: Explore.Request, _: Explore.Response) -> Explore.Response:
        def work(searcher: Searcher, view: View, _: Cancelled) -> Explore.Response:
            forbidden = searcher.spelled([*asked.forbidden_actions, *self._info().forbidden_actions])
            seen = searcher.look(view)
            if not seen.familiar:
                return Explore.Response(
                    error_code=Code.UNFAMILIAR_SCENE, error_message=seen.reason, cause=seen.cause
                )
            skills = [skill for skill in searcher.planner.experiments(seen) if skill not in forbidden]
            for_good = [skill for skill in skills if skill in searcher.never_undone]
            return Explore.Response(error_code=Code.SUCCESS, skills=skills, irreversible=for_good)

        try:
            ticket = self._queue.admit(asked.deadline, asked.wait_for_new_frame)
            self._need_facts("Suggesting skills")
            ticket.view = given_view(asked.start_images, "start_images")
            response, view = await self._queue.serve(ticket, work)
            response.frame_stamp = view.stamp
            response.frames = frame_messages(view) if asked.return_frames else []
        except RefusedError as refusal:
            response = Explore.Response(error_code=refusal.code, error_message=str(refusal))
        response.planner = self._info()
        return response

    def _need_facts(self, what: str) -> None:
        if self._info().model != "facts":
            raise RefusedError(Code.INVALID_REQUEST, str(needs_facts(what)))
