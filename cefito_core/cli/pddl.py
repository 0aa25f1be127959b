"""`cefito pddl`."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.cli import scenes
from cefito_core.console import console
from cefito_core.domain.pddl.files import SIGNATURE, too_large_for_plansys2
from cefito_core.errors import CefitoError
from cefito_core.files import atomic_file
from cefito_core.planning.planner import Planner


def pddl(
    bundle: scenes.Bundle,
    start: scenes.Start,
    out: Annotated[Path, typer.Option(help="The folder for domain.pddl, problem.pddl and skills.json.")],
    goal: scenes.Goal = None,
    want: scenes.Wants = None,
    about: scenes.About = None,
    task: scenes.Task = None,
    forbid: scenes.Forbid = None,
    costs: Annotated[bool, typer.Option(help="Write costs and quantifiers; PlanSys2 takes neither.")] = True,
    durative: Annotated[bool, typer.Option("--durative", help="Write durative actions, for POPF.")] = False,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files of another origin.")] = False,
    device: scenes.Device = "auto",
) -> None:
    """Write the learned domain as PDDL, and the problem of getting from START to the goal."""
    planner, out = Planner.load(bundle, device), out.expanduser()
    now, wanted = (None if one is None else scenes.read_scene(planner, one)[1] for one in (start, goal))
    assert now is not None
    files = planner.to_pddl(
        now, wanted, costs=costs, durative=durative, wants=want, about=about, task=task, forbidden=forbid
    )
    if out.exists() and not out.is_dir():
        raise CefitoError(f"{out} is a file. Give a folder as --out.")
    domain = out / "domain.pddl"
    earlier_export = domain.is_file() and domain.read_bytes().startswith(SIGNATURE.encode())
    if (present := [name for name in files if (out / name).exists()]) and not (earlier_export or overwrite):
        raise CefitoError(
            f"{out / present[0]} was not written by this command. Choose another --out, or add --overwrite."
        )
    with contextlib.ExitStack() as drafts:  # none replaces its file until all three are written
        for name, text in files.items():
            drafts.enter_context(atomic_file(out / name)).write_text(text, encoding="ascii")
    console.print(f"Wrote {', '.join(files)} to {out}.")
    if (durative or not costs) and (large := too_large_for_plansys2(files)):
        console.print(f"PlanSys2 would misread {', '.join(large)}: it takes formulas of at most 255 nodes.")
