"""`cefito goal`. ROS is imported only when it runs, so that `cefito` works without ROS."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cefito_core.console import console
from cefito_core.errors import needs_extra


def goal(
    picture: Annotated[Path, typer.Argument(help="A picture of how the scene should look.")],
    topic: Annotated[str, typer.Option(help="The planner's goal topic.")] = "/goal_image",
    timeout: Annotated[float, typer.Option(min=0, max=86_400, help="Seconds to wait for the planner.")] = 30,
) -> None:
    """Send a picture file to the running planner as its goal."""
    from cefito_core.data.media.pictures import read_picture

    rgb = read_picture(picture)
    with needs_extra("ros"):
        from cefito_ros.cli.send_goal import send_goal
    send_goal(rgb, topic, timeout)
    console.print(f"Sent {picture} on {topic}.")
