"""The services `check_skill` and `suggest_skills`, with which an executor learns what its skills do."""

from __future__ import annotations

from collections.abc import Callable

from cefito import msg
from cefito.srv import CheckSkill, Explore
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node

from cefito_core.planning.request import needs_facts
from cefito_ros.planner.messages import HOLDS, facts_of, frame_messages
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.waiting import BURST_QOS, Code, Queue, RefusedError, given_view
from cefito_ros.planner.worker import Cancelled
from cefito_ros.runtime.cameras import View


class SkillServices:
    """Their requests wait in the same queue as those of the action."""

    def __init__(self, node: Node, queue: Queue, info: Callable[[], msg.PlannerInfo]) -> None:
        self._queue, self._info = queue, info
        self._checked: View | None = None  # last, while a skill ran
        # In the node's own group, a request that waits for a frame would keep that frame from arriving.
        options = {"callback_group": ReentrantCallbackGroup(), "qos_profile": BURST_QOS}
        node.create_service(CheckSkill, "check_skill", self._check, **options)
        node.create_service(Explore, "suggest_skills", self._suggest, **options)

    async def _check(self, asked: CheckSkill.Request, _: CheckSkill.Response) -> CheckSkill.Response:
        def work(searcher: Searcher, view: View, _: Cancelled) -> CheckSkill.Response:
            planner, seen = searcher.planner, searcher.look(view)
            (skill,) = planner.spelled([asked.skill])
            response = CheckSkill.Response(error_code=Code.SUCCESS, cause=seen.cause, reason=seen.reason)
            if before and (unmet := planner.unmet(searcher.recall(before.pictures), skill, seen)) is not None:
                facts = facts_of(planner.see(seen), planner.locate(seen))
                response.results = [f for f in facts if f.skill == skill and f.probability >= HOLDS]
                response.readable, response.unmet = True, unmet
            return response

        try:
            ticket = self._queue.admit(asked.deadline, asked.wait_for_new_frame)
            self._need_facts("Checking a skill")
            before = given_view(asked.before, "before")
            if before is None and not asked.running:
                raise RefusedError(Code.INVALID_REQUEST, "before is empty. Give the frames before the skill.")
            ticket.given = given_view(asked.after, "after")
            ticket.unwanted = self._checked if asked.running else None
            response, view = await self._queue.serve(ticket, work)
        except RefusedError as refusal:
            return CheckSkill.Response(error_code=refusal.code, error_message=str(refusal))
        self._checked = view if asked.running else self._checked
        response.frame_stamp = view.stamp
        response.frames = frame_messages(view) if asked.return_frames else []
        return response

    async def _suggest(self, asked: Explore.Request, _: Explore.Response) -> Explore.Response:
        def work(searcher: Searcher, view: View, _: Cancelled) -> Explore.Response:
            forbidden = searcher.planner.spelled([*asked.forbidden_actions, *self._info().forbidden_actions])
            seen = searcher.look(view)
            if not seen.familiar:
                return Explore.Response(
                    error_code=Code.UNFAMILIAR_SCENE, error_message=seen.reason, cause=seen.cause
                )
            skills = [skill for skill in searcher.planner.experiments(seen) if skill not in forbidden]
            for_good = [skill for skill in skills if skill in searcher.planner.irreversible]
            return Explore.Response(error_code=Code.SUCCESS, skills=skills, irreversible=for_good)

        try:
            ticket = self._queue.admit(asked.deadline, asked.wait_for_new_frame)
            self._need_facts("Suggesting skills")
            ticket.given = given_view(asked.start_images, "start_images")
            response, view = await self._queue.serve(ticket, work)
            response.frame_stamp, response.seen_after_s = view.stamp, ticket.seen_after_s
            response.frames = frame_messages(view) if asked.return_frames else []
        except RefusedError as refusal:
            response = Explore.Response(error_code=refusal.code, error_message=str(refusal))
        response.planner = self._info()
        return response

    def _need_facts(self, what: str) -> None:
        if self._info().model != "facts":
            raise RefusedError(Code.INVALID_REQUEST, str(needs_facts(what)))
