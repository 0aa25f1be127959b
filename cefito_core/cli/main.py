"""The `cefito` command."""

from __future__ import annotations

import sys
from importlib.metadata import entry_points

import typer

from cefito_core.cli import (
    amend,
    bench,
    check,
    evaluate,
    importing,
    inspect,
    label,
    pddl,
    plan,
    review,
    see,
    train,
)
from cefito_core.console import console
from cefito_core.errors import CefitoError


def build_app() -> typer.Typer:
    """The core's commands, and those that need ROS or the scene, which join by entry point."""
    app = typer.Typer(
        help="Plan robot skills from a camera frame and a picture of the goal.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    for command in (
        check.check,
        train.train,
        inspect.inspect,
        amend.amend,
        review.review,
        see.see,
        label.label,
        evaluate.evaluate,
        plan.plan,
        pddl.pddl,
        bench.bench,
    ):
        app.command()(command)
    app.command("import")(importing.import_steps)
    for entry in entry_points(group="cefito.commands"):
        app.command(entry.name)(entry.load())
    return app


def main() -> None:
    """Run a command; a user's mistake ends in one message and exit status 1."""
    try:
        build_app()(prog_name="cefito")
    except (CefitoError, OSError) as error:
        console.print(f"error: {error}", style="red")
        sys.exit(1)
