"""From a frame and a goal to a Plan message: the one path behind the topic and the action."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cefito import msg

from cefito_core import Observation, Plan, Planner
from cefito_ros.planner.goals import Goal
from cefito_ros.runtime.camera import Frame

_GOALS_KEPT = 8


@dataclass(frozen=True)
class Question:
    """Zero and empty leave the choice to the planner. asked, deadline: `time.monotonic()` values."""

    frame: Frame
    goal: Goal
    task: str
    steps: int
    forbidden: Sequence[str]
    prefer: Sequence[str]
    min_confidence: float
    asked: float = 0.0
    deadline: float | None = None
    exhaustive: bool = False


class Searcher:
    """A planner that encodes each goal once. Use it from one thread."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self._goals: dict[object, Observation] = {}

    def answer(self, question: Question, cancelled: Callable[[], bool]) -> Plan:
        """Raises what `Planner.plan` raises."""
        goal = self._encoded(question.goal)
        start = self.planner.encode(question.frame.rgb)
        deadline = question.deadline
        return self.planner.plan(
            start,
            goal,
            question.steps or None,
            task=question.task or None,
            forbidden=tuple(question.forbidden),
            prefer=list(question.prefer) or None,
            min_confidence=question.min_confidence if question.min_confidence >= 0 else None,
            exhaustive=question.exhaustive,
            deadline_s=None if deadline is None else max(deadline - time.monotonic(), 0.0),
            cancelled=cancelled,
        )

    def _encoded(self, goal: Goal) -> Observation:
        observation = self._goals.pop(goal.key, None) or self.planner.encode(goal.rgb)
        self._goals[goal.key] = observation
        if len(self._goals) > _GOALS_KEPT:
            del self._goals[next(iter(self._goals))]
        return observation


def plan_message(question: Question, plan: Plan, bundle_id: str) -> msg.Plan:
    """Everything but the header's stamp."""
    message = msg.Plan(
        status=getattr(msg.Plan, plan.status.name),
        reason=plan.reason,
        task=plan.task,
        actions=plan.actions,
        energy=float(plan.energy),
        confidence=float(plan.confidence),
        optimal=bool(plan.optimal),
        alternatives=[
            msg.Candidate(
                task=other.task,
                actions=other.actions,
                energy=float(other.energy),
                score=float(other.score),
                confidence=float(other.confidence),
            )
            for other in plan.alternatives
        ],
        frame_stamp=question.frame.message.header.stamp,
        goal_stamp=question.goal.stamp,
        goal_id=question.goal.id,
        bundle_id=bundle_id,
        latency_s=time.monotonic() - max(question.frame.received, question.asked),
    )
    message.header.frame_id = question.frame.message.header.frame_id
    return message
