"""`cefito goal`. ROS is imported only when it runs, so that `cefito` works without ROS."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cefito_core.console import console
from cefito_core.errors import CefitoError, needs_extra


def goal(
    picture: Annotated[
        list[str] | None,
        typer.Argument(help="A picture of how the scene should look, or CAMERA=PICTURE for each camera."),
    ] = None,
    topic: Annotated[str, typer.Option(help="The planner's goal topic.")] = "/goal_image",
    timeout: Annotated[float, typer.Option(min=0, max=86_400, help="Seconds to wait for the planner.")] = 30,
    want: Annotated[
        list[str] | None, typer.Option(help="A skill's result, a statement or a task. Repeatable.")
    ] = None,
    about: Annotated[
        list[str] | None, typer.Option(help="Only this thing in the picture counts. Repeatable.")
    ] = None,
) -> None:
    """Give the running planner its goal: a picture file, or the skills whose results you want."""
    from cefito_core.data.media.pictures import read_picture

    given, wants = picture or [], want or []
    if not given and (about or not wants):
        raise CefitoError(
            "--about needs a picture." if about else "Give a picture of the goal, or --want SKILL."
        )
    files = dict(map(_named, given))
    if len(files) < len(given):
        raise CefitoError("Give one picture for each camera, as CAMERA=PICTURE.")
    pictures = {camera: read_picture(path) for camera, path in files.items()}
    with needs_extra("ros"):
        from cefito_ros.cli.send_goal import send_goal
    used = send_goal(pictures, wants, about or [], topic, timeout)
    console.print(f"Sent {', '.join([*given, *wants])} on {used}.")


def _named(argument: str) -> tuple[str, Path]:
    camera, equals, path = argument.partition("=")
    return (
        (camera, Path(path).expanduser()) if equals and not Path(argument).exists() else ("", Path(argument))
    )
