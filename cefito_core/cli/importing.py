"""`cefito import`."""

from pathlib import Path
from typing import Annotated

import typer

from cefito_core.errors import CefitoError, needs_extra

_WINDOWS = "For benchmark window files"


def import_steps(
    sources: Annotated[
        list[Path], typer.Argument(help="ROS 2 bags, LeRobot datasets, videos, or window files (.json).")
    ],
    out: Annotated[Path, typer.Option(help="The dataset folder. Recordings are added to an existing one.")],
    camera: Annotated[str | None, typer.Option(help="Image topic or LeRobot camera, if several.")] = None,
    step_topic: Annotated[str | None, typer.Option(help="A bag's std_msgs/String of step names.")] = None,
    task: Annotated[str | None, typer.Option(help="The task of all imported episodes.")] = None,
    features: Annotated[
        Path | None, typer.Option(help="The folder of feature files.", rich_help_panel=_WINDOWS)
    ] = None,
    taxonomy: Annotated[
        Path | None, typer.Option(help="The JSON file of task and action names.", rich_help_panel=_WINDOWS)
    ] = None,
) -> None:
    """Write a steps.csv for your recordings. Without labels it is a template to fill in."""
    from cefito_core.data.table.sheet import find_table

    window_files = [source for source in sources if source.suffix.lower() == ".json"]
    if window_files:
        if len(window_files) < len(sources) or camera or step_topic or task:
            raise CefitoError("Import window files on their own, with only --features and --taxonomy.")
        from cefito_core.data.importers.windows import import_windows

        typer.echo(f"Wrote {import_windows(sources, out, features, taxonomy)} windows to {find_table(out)}.")
        return
    if features or taxonomy:
        raise CefitoError("--features and --taxonomy are for window files (.json). Leave them out.")
    with needs_extra("train"):
        from cefito_core.data.importers.recordings import import_recordings

    segments = import_recordings(sources, out, camera=camera, step_topic=step_topic, task=task)
    if steps := [segment for segment in segments if segment.action]:
        episodes = len({step.episode for step in steps})
        typer.echo(f"Wrote {len(steps)} steps of {episodes} episodes to {find_table(out)}.")
    if blanks := len(segments) - len(steps):
        typer.echo(
            f"Found no step labels for {blanks} episodes, and wrote a template to {find_table(out)}.\n"
            "It has one row for each of them. Copy the row for each step, and fill in action, start and end."
        )
    typer.echo(f"Next: cefito check {out}")
