"""`cefito see`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.cli import scenes
from cefito_core.console import console
from cefito_core.domain.ground import Thing
from cefito_core.planning.facts.looking import Finding
from cefito_core.planning.picture import draw_facts
from cefito_core.planning.planner import Planner


def see(
    bundle: scenes.Bundle,
    scene: Annotated[str, typer.Argument(metavar="PICTURE", help=f"The scene: {scenes.SCENE_HELP}")],
    device: scenes.Device = "auto",
    as_json: scenes.AsJson = False,
    picture: Annotated[Path | None, typer.Option(help="Draw where each fact shows into this .png.")] = None,
) -> None:
    """List what holds in a picture. With --json: each skill, and the probability that its result holds."""
    planner = Planner.load(bundle, device)
    scenes.check_drawing(planner, picture)
    views, seen = scenes.read_scene(planner, scene)
    results, found, verdict = planner.see(seen), planner.state(seen), planner.manifest.verdict
    if verdict and not verdict.usable:
        console.print(f"warning: training judged this bundle not usable. {verdict.summary}")
    if not seen.familiar:
        console.print(f"warning: {seen.reason}")

    if picture:
        places = {one.fact: one.place for one in found if one.place}
        holding = {one.fact: one.probability for one in found if one.place}
        scenes.save_drawing(picture, draw_facts(views, holding, places))
    lines = map(_line, found, planner.domain.things)
    print(json.dumps(results) if as_json else "\n".join(lines))


def _line(found: Finding, thing: Thing) -> str:
    if not found.fact:
        return f"{thing.name}: cannot be read: {thing.blind}" if thing.blind else f"{thing.name}: not seen"
    return f"{thing.name}: {found.fact} ({found.probability:.0%}{', hidden' * found.hidden})"
