"""`cefito plan`."""

from __future__ import annotations

import itertools
import json
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.cli import scenes
from cefito_core.console import console
from cefito_core.planning.picture import draw_plan
from cefito_core.planning.plan import Plan
from cefito_core.planning.planner import Planner
from cefito_core.planning.request import Request


def plan(
    bundle: scenes.Bundle,
    start: scenes.Start,
    goal: scenes.Goal = None,
    want: scenes.Wants = None,
    about: scenes.About = None,
    steps: Annotated[int | None, typer.Option(help="The exact plan length.")] = None,
    task: scenes.Task = None,
    forbid: scenes.Forbid = None,
    deadline: Annotated[
        float | None, typer.Option(help="Seconds until the best plan so far is taken.")
    ] = None,
    min_confidence: Annotated[float | None, typer.Option(help="Below this, answer `uncertain`.")] = None,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Search with no budget.")] = False,
    screen: Annotated[
        bool, typer.Option("--screen", help="Skip unpromising sequences: quicker, no proof.")
    ] = False,
    device: scenes.Device = "auto",
    as_json: scenes.AsJson = False,
    picture: Annotated[Path | None, typer.Option(help="Draw start, goal and steps into this .png.")] = None,
) -> None:
    """Plan the skills that lead from START to GOAL, or to what --want asks for."""
    request = Request(
        steps=steps,
        task=task,
        forbidden=forbid or (),
        deadline_s=deadline,
        min_confidence=min_confidence,
        exhaustive=exhaustive,
        wants=want or (),
        about=about or (),
        screen=screen,
    )
    planner = Planner.load(bundle, device)
    console.print(planner.device_note)
    scenes.check_drawing(planner, picture)
    now, seen = scenes.read_scene(planner, start)
    shown, wanted = (want or [], None) if goal is None else scenes.read_scene(planner, goal)
    result = planner.answer(seen, wanted, request)
    if picture:
        scenes.save_drawing(picture, draw_plan(now, shown, result))
    print(json.dumps(result.to_dict()) if as_json else describe(result))


def describe(result: Plan) -> str:
    """A plan as lines for a person."""
    if result.reason:
        return f"{result.status}: {result.reason}"
    figures = [f"confidence {result.confidence:.2f}"]
    figures += [f"energy {result.energy:.3f}"] * bool(result.energy)
    figures += [f"cost {result.cost:g}"] * (result.cost not in (0, len(result.actions)))
    figures += ["search stopped at its budget"] * (not result.optimal)
    lines = [f"{result.status} ({', '.join(figures)})"]
    for number, (skill, why) in enumerate(itertools.zip_longest(result.actions, result.explanation), 1):
        notes = "; ".join([why] * bool(why) + ["cannot be undone"] * (skill in result.irreversible))
        lines.append(f"  {number}. {skill}" + f"  ({notes})" * bool(notes))
    if result.differences:
        lines += ["Differences:", *(f"  {difference}" for difference in result.differences)]
    meaning = "these steps, each done right, reach the goal" if result.actions else "the goal already holds"
    return "\n".join([*lines, f"Confidence is the estimated probability that {meaning}."])
