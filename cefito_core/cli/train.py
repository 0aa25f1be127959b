"""`cefito train`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cefito_core.errors import needs_extra
from cefito_core.recipe import load_settings


def train(
    data: Annotated[Path, typer.Argument(help="A folder with steps.csv, or that file.")],
    out: Annotated[Path, typer.Option(help="The bundle folder to write.")],
    recipe: Annotated[
        str,
        typer.Option(
            help="facts, robot, paper, crosstask, coin, niv or a YAML file; "
            "auto lets the validation episodes choose between the first two."
        ),
    ] = "auto",
    overrides: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting; repeatable.")
    ] = None,
    steps: Annotated[int | None, typer.Option(help="Train robot for plans of exactly this length.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Continue an interrupted run.")] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an existing bundle or run.")
    ] = False,
    device: Annotated[str, typer.Option(help="auto, cuda or cpu.")] = "auto",
    base: Annotated[
        Path | None, typer.Option("--from", metavar="BUNDLE", help="Go on from this bundle's weights.")
    ] = None,
) -> None:
    """Train on recorded demonstrations and write a bundle."""
    settings = load_settings(recipe, overrides or (), steps)
    with needs_extra("train"):
        from cefito_core.learning.training import train_bundle
    train_bundle(data, out, settings, resume=resume, overwrite=overwrite, device=device, base=base)
