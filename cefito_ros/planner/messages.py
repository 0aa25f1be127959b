"""Between the library's answers and ROS messages."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from cefito import msg
from std_msgs.msg import Header

from cefito_core import Plan, Planner
from cefito_core.planning.facts.looking import Place
from cefito_ros.planner.goals import Goal
from cefito_ros.runtime.cameras import View
from cefito_ros.runtime.images import to_image

HOLDS = 0.5


def plan_message(plan: Plan, view: View, goal: Goal, bundle_id: str, now: Any, asked: float = 0) -> msg.Plan:
    """now: the header's stamp. asked: when the request arrived, as a `time.monotonic()` value."""
    return msg.Plan(
        header=Header(stamp=now, frame_id=view.frame_id),
        status=getattr(msg.Plan, plan.status.name),
        reason=plan.reason,
        cause=plan.cause,
        reveal=plan.reveal or "",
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
        differences=plan.differences,
        explanation=plan.explanation,
        irreversible=plan.irreversible,
        cost=float(plan.cost),
        frame_stamp=view.stamp,
        goal_stamp=goal.stamp,
        goal_id=goal.id,
        bundle_id=bundle_id,
        latency_s=time.monotonic() - max(view.received, asked),
    )


def facts_of(probabilities: Mapping[str, float], places: Mapping[str, Place]) -> list[msg.Fact]:
    """From `Planner.see` and `Planner.locate`."""
    facts = []
    for skill, probability in probabilities.items():
        camera, x, y = places[skill] if probability >= HOLDS else ("", -1, -1)
        facts.append(msg.Fact(skill=skill, probability=probability, camera=camera, x=float(x), y=float(y)))
    return facts


def frame_messages(view: View) -> list[msg.CameraImage]:
    return [
        msg.CameraImage(camera=name, image=to_image(shot.rgb, shot.message.header))
        for name, shot in view.shots.items()
    ]


def info_message(planner: Planner | None, forbidden: Sequence[str]) -> msg.PlannerInfo:
    if planner is None:
        return msg.PlannerInfo(forbidden_actions=forbidden)
    return msg.PlannerInfo(
        bundle_id=planner.bundle_id,
        model=planner.model,
        cameras=planner.cameras,
        skills=planner.actions,
        fixed_length=planner.model == "sequence" and planner.manifest.min_steps > 0,
        forbidden_actions=forbidden,
        irreversible=planner.irreversible,
    )


def describe(plan: msg.Plan) -> str:
    """One line for people."""
    if plan.status == msg.Plan.PLANNED:
        return f"Plan: {', '.join(plan.actions)} (confidence {plan.confidence:.2f})."
    if plan.status == msg.Plan.GOAL_REACHED:
        return "The goal is reached."
    return f"No plan, {plan.reason}" if plan.status == msg.Plan.NO_PLAN else f"Refused. {plan.reason}"
