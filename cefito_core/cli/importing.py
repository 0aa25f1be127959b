"""`cefito import`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.data.episodes import Episode
from cefito_core.data.importers.options import Options
from cefito_core.errors import CefitoError, needs_extra

_LABELS = "For exports of BORIS, CVAT, ELAN and Label Studio"
_WINDOWS = "For benchmark window files"
_SKILLS_SHOWN = 8


def import_steps(
    sources: Annotated[
        list[Path],
        typer.Argument(help="ROS bags, LeRobot datasets, videos, label files, datasets, or window files."),
    ],
    out: Annotated[Path, typer.Option(help="The dataset folder. Recordings are added to an existing one.")],
    camera: Annotated[
        list[str] | None,
        typer.Option(help="Image topic or LeRobot camera. Repeat it, or say 'all'; NAME=SOURCE names one."),
    ] = None,
    step_topic: Annotated[
        str | None, typer.Option(help="A bag's std_msgs/String of step names, or 'none'.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="The task of all imported episodes.")] = None,
    one_step: Annotated[
        bool,
        typer.Option(
            "--one-step",
            help="Each episode is one skill, named by its instruction, its bag's one step, or its folder.",
        ),
    ] = False,
    skill: Annotated[str | None, typer.Option(help="Each episode is this one skill.")] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(help="A label that is no step, such as 'idle'. Repeatable.")
    ] = None,
    tier: Annotated[
        list[str] | None,
        typer.Option(help="The tier or subject that holds the steps. Repeatable.", rich_help_panel=_LABELS),
    ] = None,
    fps: Annotated[
        float | None,
        typer.Option(
            min=0.01,
            max=10_000,
            help="The rate at which the tool counted frames, if not the video's own.",
            rich_help_panel=_LABELS,
        ),
    ] = None,
    features: Annotated[
        Path | None, typer.Option(help="The folder of feature files.", rich_help_panel=_WINDOWS)
    ] = None,
    taxonomy: Annotated[
        Path | None, typer.Option(help="The JSON file of task and action names.", rich_help_panel=_WINDOWS)
    ] = None,
) -> None:
    """Write a steps.csv for your recordings. Without labels it is a template to fill in.

    Several cameras or tiers need --camera or --tier, unless a tier is called steps, skills, actions or
    subtasks. Where BORIS or ELAN played several cameras side by side, the first is taken.
    """
    from cefito_core.data.importers.windows import import_windows, is_window_file
    from cefito_core.data.table.sheet import find_table

    options = Options(
        cameras=tuple(camera or ()),
        step_topic=step_topic,
        task=task,
        one_step=one_step or bool(skill),
        skill=skill,
        tiers=tuple(tier or ()),
        ignore=tuple(ignore or ()),
        fps=fps,
    )
    if window_files := [source for source in sources if is_window_file(source)]:
        if len(window_files) < len(sources) or options != Options():
            raise CefitoError("Import window files on their own, with only --features and --taxonomy.")
        typer.echo(f"Wrote {import_windows(sources, out, features, taxonomy)} windows to {find_table(out)}.")
        return
    if features or taxonomy:
        raise CefitoError("--features and --taxonomy are for window files (.json). Leave them out.")
    with needs_extra("train"):
        from cefito_core.data.importers.recordings import import_sources

    _report(import_sources(sources, out, options), find_table(out))
    typer.echo(f"Next: cefito check {out}")


def _report(episodes: list[Episode], table: Path) -> None:
    skills = Counter(step.action for episode in episodes for step in episode.steps)
    blanks = skills.pop("", 0)
    if skills:
        typer.echo(f"Wrote {skills.total()} steps of {len(episodes) - blanks} episodes to {table}.")
        shown = ", ".join(f"{name} ({count})" for name, count in skills.most_common(_SKILLS_SHOWN))
        more = f", and {len(skills) - _SKILLS_SHOWN} more" if len(skills) > _SKILLS_SHOWN else ""
        typer.echo(f"Skills: {shown}{more}")
    if blanks:
        typer.echo(
            f"Found no step labels for {blanks} episodes, and wrote a template to {table}.\n"
            "It has one row for each. Copy the row for each step, and fill in action, start and end.\n"
            "If each episode is one skill, delete those rows and import again with --one-step."
        )
