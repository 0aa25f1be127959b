"""`python -m cefito_core.worlds record WORLD OUT`"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.errors import CefitoError
from cefito_core.worlds import demonstrator, make_world, recording
from cefito_core.worlds.cases import CASES, COUNT, Cases

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """The example worlds."""


@app.command()
def record(
    world: str,
    out: Path,
    jobs: Annotated[int | None, typer.Option(min=1, help="Demonstrate jobs instead of playing.")] = None,
    episodes: Annotated[int, typer.Option(min=1)] = 300,
    steps: Annotated[int, typer.Option(min=1, help="Skills in each episode.")] = 8,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    wrong_labels: Annotated[float, typer.Option(min=0, max=1, help="Share of misnamed steps.")] = 0.0,
    cameras: Annotated[int, typer.Option(min=1, max=2, help="With two, each sees a part.")] = 1,
    cut_from: Annotated[Path | None, typer.Option(help="Take the episodes from this recording.")] = None,
) -> None:
    """Record random play, or with --jobs purposeful demonstrations, as a dataset."""
    if jobs:
        played = demonstrator.demonstrate(make_world(world), jobs, seed)
    elif cut_from:
        played = recording.replay(cut_from, episodes, steps, seed)
    else:
        played = recording.play(make_world(world), episodes, steps, seed)
    recording.write_dataset(played, out, seed=seed, wrong_labels=wrong_labels, cameras=cameras)


@app.command()
def store_pairs(
    world: str,
    data: Path,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    count: Annotated[int, typer.Option(min=1, help="Pairs of each case.")] = COUNT,
    cases: Annotated[str, typer.Option(help=f"Some of: {', '.join(CASES)}.")] = "demonstrated,ordinary",
) -> None:
    """Keep test pairs beside a recording, so that judging a rendered world needs no simulator."""
    stored = Cases(make_world(world), data, seed)
    for case in cases.split(","):
        stored.draw(case, count)


if __name__ == "__main__":
    try:
        app()
    except (CefitoError, OSError) as error:
        sys.exit(f"error: {error}")
