"""`cefito see`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.cli import scenes
from cefito_core.console import console
from cefito_core.planning.facts.looking import place_of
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
    results, domain, verdict = planner.see(seen), planner.manifest.domain, planner.manifest.verdict
    assert domain is not None and seen.sight is not None
    if verdict and not verdict.usable:
        console.print(f"warning: training judged this bundle not usable. {verdict.summary}")
    if not seen.familiar:
        console.print(f"warning: {seen.reason}")

    lines, holding, places = [], {}, {}
    for number, (thing, fact) in enumerate(zip(domain.things, seen.sight.reading.state, strict=True)):
        name, probability = domain.facts[fact].name, float(seen.latent[fact])
        if thing.blind:
            lines.append(f"{thing.name}: cannot be read: {thing.blind}")
        elif number in seen.sight.reading.unseen:
            lines.append(f"{thing.name}: not seen")
        else:
            lines.append(f"{thing.name}: {name} ({probability:.0%})")
            holding[name], places[name] = probability, place_of(planner.manifest, seen.sight, fact)
    if picture:
        scenes.save_drawing(picture, draw_facts(views, holding, places))
    print(json.dumps(results) if as_json else "\n".join(lines))
