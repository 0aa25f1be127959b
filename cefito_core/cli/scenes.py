"""What the commands `plan`, `see` and `pddl` share: their arguments, and the pictures that those name."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer
from numpy.typing import NDArray
from PIL import Image

from cefito_core.data.media.features import read_vector
from cefito_core.data.media.pictures import read_picture
from cefito_core.data.names import name_key
from cefito_core.errors import RequestError
from cefito_core.files import atomic_file
from cefito_core.planning.planner import Observation, Planner

Views = NDArray[Any] | dict[str, NDArray[Any]]

SCENE_HELP = "a picture, a .npy feature vector, or CAMERA=PATH,CAMERA=PATH for several cameras."
Bundle = Annotated[Path, typer.Argument(help="The folder that `cefito train` wrote.")]
Start = Annotated[str, typer.Argument(help=f"The scene now: {SCENE_HELP}")]
Goal = Annotated[str | None, typer.Argument(help="The goal, given like START. Not needed with --want.")]
Wants = Annotated[
    list[str] | None,
    typer.Option(help="What must hold: a skill's result, a statement or a task; repeatable."),
]
About = Annotated[list[str] | None, typer.Option(help="Count only this thing of GOAL; repeatable.")]
Forbid = Annotated[list[str] | None, typer.Option(help="A skill to leave out; repeatable.")]
Task = Annotated[str | None, typer.Option(help="Use this task's skills only.")]
Device = Annotated[str, typer.Option(help="auto, cuda or cpu.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def read_scene(planner: Planner, argument: str) -> tuple[Views, Observation]:
    """The content of the files that `argument` names, and that encoded."""
    read = read_picture if planner.manifest.kind == "pictures" else read_vector
    paths = _by_camera(argument, planner.cameras)
    content: Views = {camera: read(path) for camera, path in paths.items()} or read(Path(argument))
    try:
        return content, planner.encode(content)
    except RequestError as error:
        raise RequestError(f"{argument}: {error}") from None


def check_drawing(planner: Planner, picture: Path | None) -> None:
    """Fail before any work if `--picture` cannot be served."""
    if picture and planner.manifest.kind != "pictures":
        raise RequestError("--picture needs pictures, but this bundle was trained on features. Leave it out.")
    if picture and picture.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise RequestError(f"--picture {picture}: end the name in .png or .jpg.")


def save_drawing(path: Path, rgb: NDArray[np.uint8]) -> None:
    with atomic_file(path) as draft:
        Image.fromarray(rgb).save(draft)


def _by_camera(argument: str, cameras: tuple[str, ...]) -> dict[str, Path]:
    """Empty for one plain path. Only a camera's name starts a part, so a path may hold `,` and `=`."""
    if not cameras or (len(cameras) == 1 and Path(argument).is_file()):
        return {}
    names = "|".join(map(re.escape, cameras))
    lead, *parts = re.split(rf"(?:^|,)\s*({names})\s*=", argument, flags=re.IGNORECASE)
    if len(cameras) == 1 and not parts:
        return {}
    if lead or sorted(map(name_key, parts[::2])) != sorted(map(name_key, cameras)):
        form = ",".join(f"{camera}=PATH" for camera in cameras)
        raise RequestError(f"{argument}: this bundle needs one picture from each camera. Write {form}")
    return {camera: Path(path).expanduser() for camera, path in zip(parts[::2], parts[1::2], strict=True)}
