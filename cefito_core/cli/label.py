"""`cefito label`."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.progress import track

from cefito_core.cli import scenes
from cefito_core.console import console
from cefito_core.errors import needs_extra
from cefito_core.planning.planner import Planner

if TYPE_CHECKING:
    from cefito_core.labelling.labeller import Labels

_VERDICTS = {True: "reached", False: "not reached", None: "cannot be told"}


def label(
    bundle: scenes.Bundle,
    source: Annotated[
        Path, typer.Argument(help="A video, a bag, a folder of either, a LeRobot dataset or a dataset.")
    ],
    out: Annotated[Path, typer.Option(help="The dataset folder. Episodes are added to an existing one.")],
    want: scenes.Wants = None,
    camera: Annotated[
        list[str] | None,
        typer.Option(help="Image topic or LeRobot camera; NAME=SOURCE for each, if the bundle has several."),
    ] = None,
    device: scenes.Device = "auto",
    as_json: scenes.AsJson = False,
) -> None:
    """Find the steps in recordings without labels, and say of each episode whether it reached its goal.

    Without --want, the goal is the episode's task.
    """
    with needs_extra("train"):
        from cefito_core.data.importers.joining import Addition
        from cefito_core.data.importers.lerobot.pictures import VideoStore
        from cefito_core.data.table.writing import check_cameras, table_of
        from cefito_core.labelling.labeller import Labeller
        from cefito_core.labelling.sources import read_source

    planner = Planner.load(bundle, device)
    labeller, addition = Labeller(planner, want or ()), Addition(out)
    check_cameras(out, planner.cameras)
    with VideoStore(out) as store:
        recorded = read_source(source, store, planner.cameras, camera or ())
        episodes = track(recorded.episodes, "Labelling", console=console, transient=True)
        found = [labeller.label(recorded, episode) for episode in episodes]
        print(json.dumps({"episodes": list(map(_entry, found))}) if as_json else _report(found))
        if labelled := [episode for labels in found for episode in labels.episodes()]:
            addition.add(source, labelled, planner.cameras)
            addition.write()

    written = sum(len(episode.steps) for episode in labelled)
    if parted := [labels.name for labels in found if len(labels.runs) > 1]:
        console.print(
            f"note: in {len(parted)} episodes, such as {parted[0]!r}, the scene changes in a way that no "
            "skill explains. The dataset starts a new episode there."
        )
    if unclear := sum(len(labels.attempts) for labels in found) - written:
        console.print(f"note: {unclear} steps are not written, since no frame shows their start or end.")
    if labelled:
        added = sum(len(episode.steps) for episode in addition.episodes)
        console.print(f"Wrote {added} steps to {table_of(out)}. Next: cefito check {out}")
    else:
        console.print("note: no step was seen, so no dataset was written.")


def _entry(labels: Labels) -> dict[str, Any]:
    steps = [attempt.skill for attempt in labels.attempts if not attempt.failed]
    return {"name": labels.name, "steps": steps, "reached": labels.reached}


def _report(found: list[Labels]) -> str:
    lines = []
    for labels in found:
        lines.append(f"{labels.name}: {_VERDICTS[labels.reached]}. {labels.reason}".rstrip())
        for skill, before, after, failed, _ in labels.attempts:
            start, end = before.at, after.at
            times = "" if start is None or end is None else f"{start:7.1f} to {end:6.1f}"
            lines.append(f"{times}  {skill}{' (failed)' * failed}")
    counts = Counter(labels.reached for labels in found)
    return "\n".join([*lines, ", ".join(f"{counts[key]} {text}" for key, text in _VERDICTS.items())])
