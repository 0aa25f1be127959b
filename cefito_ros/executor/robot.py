"""The policy's `Robot` for one goal of `achieve` or `reach_goal`."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cefito.action import Achieve, ExecuteSkill, PlanFor, ReachGoal
from cefito.msg import CameraImage, Plan
from rclpy.node import Node

from cefito_core.execution.endings import Ending, RunEnded, Summary
from cefito_core.execution.robot import Frames, Look, Order, Phase, SkillCall
from cefito_ros.executor.planner_link import PlannerLink, look_of
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.executor.skill_link import GHOST_NOTE, SkillLink, servers_of
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.ticker import Ticker

# `ReachGoal` has fewer outcomes and phases than `Achieve`; these are the nearest.
_IN_REACH_GOAL = {
    "UNSUITABLE_BUNDLE": "PLANNER_FAILED",
    "OTHER_EXECUTOR": "NO_SKILL_SERVER",
    "RECORDING_FAILED": "SHUT_DOWN",
    "AWAITING_CLEAR_VIEW": "PLANNING",
}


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
        self._is_reach_goal = isinstance(handle.request, ReachGoal.Goal)
        self._goal = _widened(handle.request) if self._is_reach_goal else handle.request
        self.order = Order(self._goal.max_skills, self._goal.dry_run, self._goal.explore)
        self._answer = PlanFor.Result()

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
        )
        self._answer = await self._links.planner.plan(self, question, one_picture=self._is_reach_goal)
        return look_of(self._answer)

    async def suggest(self) -> Look:
        if self._goal.goal_images or self._goal.wants or self._goal.about:
            raise RunEnded(Ending.NOT_ALLOWED, "Exploring pursues no goal. Give either a goal or explore.")
        look = await self._links.planner.suggest(self, self._goal.forbidden_actions)
        # Suggestions are no plan, and must not look like one to a client that would run it.
        plan = Plan(reason=look.reason or "waiting: exploring follows no plan")
        self._answer = PlanFor.Result(plan=plan, cause=look.cause)
        return look

    async def unmet(self, before: Frames, skill: str, after: Frames | None) -> Sequence[str] | None:
        return await self._links.planner.unmet(self, before, skill, after)

    def obstacle(self) -> RunEnded | None:
        if len(servers_of(self._links.node, self._action)) > 1:
            message = f"Another executor also serves {self._action}, and both would drive the robot."
            return RunEnded(Ending.OTHER_EXECUTOR, f"{message} Stop one. {GHOST_NOTE}")
        return self._links.skills.obstacle()

    def others_ended(self) -> float:
        return self._links.skills.others_ended()

    def start(self, skill: str, following: Sequence[str]) -> SkillCall:
        goal = ExecuteSkill.Goal(action=skill, task=self._answer.plan.task, following_actions=list(following))
        return self._links.skills.start(goal)

    def report(self, phase: Phase, skill: str, skills_run: int, note: str) -> None:
        plan = self._answer.plan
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
        kind = ReachGoal.Feedback if self._is_reach_goal else Achieve.Feedback
        feedback = kind(phase=_code(kind, phase.name), action=skill, skills_run=skills_run, plan=plan)
        if not self._is_reach_goal:
            feedback.explanation, feedback.message = self._answer.explanation, note
        self._handle.publish_feedback(feedback)

    def result(self, summary: Summary) -> Any:
        """The result message of the goal's own action."""
        kind = ReachGoal.Result if self._is_reach_goal else Achieve.Result
        result = kind(
            outcome=_code(kind, summary.ending.name),
            message=summary.message,
            executed_actions=summary.started,
            plan=self._answer.plan,
        )
        if not self._is_reach_goal:
            result.failed_actions = summary.failed
            for name in ("cause", "differences", "explanation", "irreversible"):
                setattr(result, name, getattr(self._answer, name))
        return result


def _code(kind: Any, name: str) -> int:
    return int(getattr(kind, name if hasattr(kind, name) else _IN_REACH_GOAL[name]))


def _widened(goal: Any) -> Any:
    """A goal of `reach_goal` as one of `achieve`."""
    image, shared = goal.goal_image, ("task", "forbidden_actions", "max_skills", "dry_run")
    images = [CameraImage(image=image)] if image.data or image.width or image.height else []
    return Achieve.Goal(goal_images=images, **{name: getattr(goal, name) for name in shared})
