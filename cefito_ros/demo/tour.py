"""`cefito demo`: the planner answers some questions about the vials, and the cell's true rules judge it."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from cefito_core.console import console
from cefito_core.data.media.pictures import read_picture
from cefito_core.worlds.drawn.vials import Vials
from cefito_ros.demo.network import PLANNER, local_network
from cefito_ros.demo.player import Player
from cefito_ros.demo.showing import draw, save_picture, stack
from cefito_ros.demo.vials import PICTURES, QUESTIONS, VIALS, Question
from cefito_ros.planner.messages import describe

SKILLS = frozenset(Vials().skills)


def tour(bundle: Path, picture: Path) -> None:
    """Print each answer with its reasons, and save them all as one picture."""
    frames, panels = {name: read_picture(VIALS / "frames" / name) for name in PICTURES}, []
    with local_network({PLANNER: {"bundle": bundle}}) as network:
        console.print("Started cefito_planner. Frames of a lab cell go on /image, goals on /plan/goal.")
        player = Player(network)
        for question in QUESTIONS:
            frame, goal = frames[question.frame], frames.get(question.goal)
            plan = player.ask(frame, goal, question.wants)
            print("\n".join(_report(question, plan)), flush=True)
            panels.append(draw(frame, question.wants if goal is None else goal, plan))
    print()
    save_picture(stack(panels), picture)
    console.print(f"Next: cefito inspect {bundle}")


def _report(question: Question, plan: Any) -> list[str]:
    goal = question.goal or " and ".join(f'"{want}"' for want in question.wants)
    lines = [f"\n{question.title}. Frame: {question.frame}. Goal: {goal}."]
    if plan.status not in (plan.PLANNED, plan.GOAL_REACHED):
        return [*lines, f"  {describe(plan)}"]
    lines += [] if plan.actions else [f"  {describe(plan)}"]
    purposes = plan.explanation or [""] * len(plan.actions)  # a sequence bundle gives none
    for number, (skill, purpose) in enumerate(zip(plan.actions, purposes, strict=True), 1):
        lines.append(f"  {number}. {skill:28}{purpose}")
    verdict = "reaches" if _reaches(question, plan.actions) else "does NOT reach"
    return [*lines, f"  Confidence {plan.confidence:.2f}. By the cell's true rules, this {verdict} the goal."]


def _reaches(question: Question, skills: list[str]) -> bool:
    world = Vials()
    end = world.run(PICTURES[question.frame], skills)
    if end is None or question.goal:
        return end is not None and end == PICTURES[question.goal]
    return all(world.holds(end, want) for want in question.wants)
