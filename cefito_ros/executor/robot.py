"""The policy's `Robot` for one goal of `achieve`."""

from __future__ import annotations

import time
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cefito.action import Achieve, ExecuteSkill, PlanFor
from cefito.msg import Plan
from rclpy.node import Node

from cefito_core.execution.endings import Ending, RunEnded, Summary
from cefito_core.execution.robot import Frames, Glance, Look, Order, Phase, SkillCall
from cefito_ros.executor.planner_link import PlannerLink, look_of
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.executor.skill_link import SkillLink
from cefito_ros.runtime.call import GHOST_NOTE, servers_of
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.ticker import Ticker


@dataclass(frozen=True)
class Links:
    """What every goal uses of its node."""

    node: Node
    parameters: Parameters[ExecutorSettings]
    planner: PlannerLink
    skills: SkillLink
    ticker: Ticker


class RosRobot:
    """action: the full name on which the goal of `handle` came."""

    def __init__(self, links: Links, handle: Any, action: str) -> None:
        self.shutting_down = False
        self._links, self._handle, self._action = links, handle, action
        self._log = links.node.get_logger()
        self._goal = handle.request
        self.order = Order(self._goal.max_skills, self._goal.dry_run, self._goal.explore)
        self._plan = Plan()
        self.forget()

    @property
    def settings(self) -> ExecutorSettings:
        return self._links.parameters.current

    def now(self) -> float:
        return time.monotonic()

    async def pause(self) -> None:
        await self._links.ticker.tick()

    def interruption(self) -> RunEnded | None:
        if self._handle.is_cancel_requested:
            return RunEnded(Ending.CANCELED, "Canceled.")
        return RunEnded(Ending.SHUT_DOWN, "The executor was stopped.") if self.shutting_down else None

    async def look(self, avoid: Sequence[str], prefer: Sequence[str]) -> Look:
        goal = self._goal
        question = PlanFor.Goal(
            goal_images=goal.goal_images,
            wants=goal.wants,
            about=goal.about,
            task=goal.task,
            forbidden_actions=[*goal.forbidden_actions, *avoid],
            prefer=list(prefer),
            memory=self._memory,
            done=list(self._done),
        )
        answer = await self._links.planner.plan(self, question)
        self._plan = answer.plan
        return look_of(answer, question.forbidden_actions)

    async def suggest(self) -> Look:
        if self._goal.goal_images or self._goal.wants or self._goal.about:
            raise RunEnded(Ending.NOT_ALLOWED, "Exploring pursues no goal. Give either a goal or explore.")
        look = await self._links.planner.suggest(self, self._goal.forbidden_actions)
        # Suggestions are no plan, and must not look like one to a client that would run it.
        self._plan = Plan(reason=look.reason or "waiting: exploring follows no plan", cause=look.cause)
        return look

    async def unmet(self, before: Frames, skill: str, after: Frames) -> Sequence[str] | None:
        return await self._links.planner.unmet(self, before, skill, after)

    def glance(self, skill: str, before: Frames) -> Glance | None:
        return self._links.planner.glance(skill, before)

    def did(self, skill: str) -> None:
        self._done.append(skill)

    def forget(self) -> None:
        self._memory = uuid.uuid4().hex
        self._done: list[str] = []

    def rules_changed(self) -> bool:
        return self._links.planner.rules_changed()

    def obstacle(self) -> RunEnded | None:
        if len(servers_of(self._links.node, self._action)) > 1:
            message = f"Another executor also serves {self._action}, and both would drive the robot."
            return RunEnded(Ending.OTHER_EXECUTOR, f"{message} Stop one. {GHOST_NOTE}")
        return self._links.planner.rivals() or self._links.skills.obstacle()

    def others_ended(self) -> float:
        return self._links.skills.others_ended()

    def start(self, skill: str, following: Sequence[str]) -> SkillCall:
        self._links.planner.drop_glance()
        goal = ExecuteSkill.Goal(
            action=skill,
            task=self._plan.task,
            following_actions=list(following),
            lease_s=self.settings.skill_lease_s,
        )
        return self._links.skills.start(goal)

    def report(self, phase: Phase, skill: str, skills_run: int, note: str) -> None:
        plan = self._plan
        if note:
            self._log.warning(note)
        if phase is Phase.EXECUTING:
            self._log.info(f"Skill {skills_run}: {skill!r}, then {list(plan.actions[1:])}")
        if phase is Phase.AWAITING_CONFIRMATION:
            service = self._links.node.resolve_service_name("confirm_step")
            of_plan = f" of {list(plan.actions)}" if plan.actions else ""
            self._log.info(
                f"Next is {skill!r}{of_plan}. To run it: ros2 service call {service} std_srvs/srv/Trigger"
            )
        feedback = Achieve.Feedback(
            phase=getattr(Achieve.Feedback, phase.name),
            action=skill,
            skills_run=skills_run,
            plan=plan,
            explanation=plan.explanation,
            message=note,
        )
        self._handle.publish_feedback(feedback)

    def result(self, summary: Summary) -> Any:
        plan = self._plan
        return Achieve.Result(
            outcome=getattr(Achieve.Result, summary.ending.name),
            message=summary.message,
            executed_actions=summary.started,
            failed_actions=summary.failed,
            plan=plan,
            cause=plan.cause,
            differences=plan.differences,
            explanation=plan.explanation,
            irreversible=plan.irreversible,
        )
