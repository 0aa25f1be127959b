"""`cefito plan`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import typer
from numpy.typing import NDArray
from PIL import Image

from cefito_core.console import console
from cefito_core.data.media.features import read_vector
from cefito_core.data.media.pictures import read_picture
from cefito_core.errors import RequestError
from cefito_core.files import atomic_file
from cefito_core.planning.picture import draw_plan
from cefito_core.planning.plan import Plan
from cefito_core.planning.planner import Observation, Planner


def plan(
    bundle: Annotated[Path, typer.Argument(help="The folder that `cefito train` wrote.")],
    start: Annotated[Path, typer.Argument(help="A picture of the scene now, or a .npy feature vector.")],
    goal: Annotated[Path, typer.Argument(help="A picture of the goal, or a .npy feature vector.")],
    steps: Annotated[int | None, typer.Option(help="The exact plan length.")] = None,
    task: Annotated[str | None, typer.Option(help="Search this task only.")] = None,
    forbid: Annotated[list[str] | None, typer.Option(help="An action to leave out; repeatable.")] = None,
    deadline: Annotated[
        float | None, typer.Option(help="Seconds until the best plan so far is taken.")
    ] = None,
    min_confidence: Annotated[float | None, typer.Option(help="Below this, answer `uncertain`.")] = None,
    exhaustive: Annotated[bool, typer.Option("--exhaustive", help="Score every sequence.")] = False,
    device: Annotated[str, typer.Option(help="auto, cuda or cpu.")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    picture: Annotated[Path | None, typer.Option(help="Draw start, goal and steps into this .png.")] = None,
) -> None:
    """Plan the actions that lead from START to GOAL."""
    planner = Planner.load(bundle, device)
    console.print(planner.device_note)
    on_pictures = planner.manifest.kind == "pictures"
    if picture and not on_pictures:
        raise RequestError(f"--picture needs pictures, but {bundle} was trained on features. Leave it out.")
    if picture and picture.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise RequestError(f"--picture {picture}: end the name in .png or .jpg.")
    now, wanted = ((read_picture if on_pictures else read_vector)(path) for path in (start, goal))
    result = planner.plan(
        _encode(planner, now, start),
        _encode(planner, wanted, goal),
        steps,
        task=task,
        forbidden=forbid or (),
        deadline_s=deadline,
        min_confidence=min_confidence,
        exhaustive=exhaustive,
    )
    if picture:
        with atomic_file(picture) as draft:
            Image.fromarray(draw_plan(now, wanted, result)).save(draft)  # type: ignore[arg-type]
    print(json.dumps(result.to_dict()) if as_json else describe(result))


def describe(result: Plan) -> str:
    """A plan as lines for a person."""
    if result.reason:
        return f"{result.status}: {result.reason}"
    proof = "proven best" if result.optimal else "best within the budget"
    headline = f"{result.status} (confidence {result.confidence:.2f}, energy {result.energy:.3f}, {proof})"
    return "\n".join(
        [headline, *(f"  {number}. {action}" for number, action in enumerate(result.actions, 1))]
    )


def _encode(planner: Planner, content: NDArray[Any], path: Path) -> Observation:
    try:
        return planner.encode(content)
    except RequestError as error:
        raise RequestError(f"{path}: {error}") from None
