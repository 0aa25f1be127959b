"""The commands of the example worlds. ROS and the simulator are imported only when one of them runs."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from cefito_core import Planner
from cefito_core.console import console
from cefito_core.errors import CefitoError, needs_extra

_SEED = typer.Option(min=0, max=2**31 - 1, help="Varies the simulated scene.")


def demo(
    sim: Annotated[bool, typer.Option("--sim", help="Execute a plan in OGBench's simulated scene.")] = False,
    bundle: Annotated[Path | None, typer.Option(help="Your own bundle of the scene or of the vials.")] = None,
    picture: Annotated[Path, typer.Option(help="Where start, goal and steps go.")] = Path("cefito-demo.png"),
    task: Annotated[int | None, typer.Option(min=1, max=5, help="With --sim: OGBench's task (4).")] = None,
    seed: Annotated[int | None, _SEED] = None,
    animation: Annotated[Path | None, typer.Option(help="With --sim: save the run as a GIF.")] = None,
    scene: Annotated[bool, typer.Option("--scene", help="Plan along a recorded run of that scene.")] = False,
) -> None:
    """Start the planner node on an example cell, print its plans and save a picture."""
    if not sim and (task, seed, animation) != (None, None, None):
        raise CefitoError("--task, --seed and --animation belong to the simulator. Add --sim.")
    for option, path, suffix in (("--picture", picture, ".png"), ("--animation", animation, ".gif")):
        if path and path.suffix.lower() != suffix:
            raise CefitoError(f"{option} is {path}, but must name a {suffix} file.")
    with needs_extra("demo"):
        from cefito_ros.demo import replay, stored, tour, vials

    bundle = (bundle or stored.demo_bundle(stored.MODEL if sim or scene else vials.VIALS / "model")).resolve()
    planner = Planner.load(
        bundle, device="cpu"
    )  # the node would outlive a bad bundle, and the demo wait for it
    console.print(f"Bundle: {bundle}")
    if sim:
        with needs_extra("all"):
            from cefito_ros.demo.simulate import simulate
        simulate(
            bundle, task or stored.DEMO_TASK, stored.DEMO_SEED if seed is None else seed, picture, animation
        )
    elif set(planner.actions) == tour.SKILLS and not scene:
        tour.tour(bundle, picture)
    else:
        replay.replay(bundle, picture)


def record_scene(
    out: Annotated[Path, typer.Argument(help="A new folder for the dataset.")],
    episodes: Annotated[int, typer.Option(min=1, help="Each has up to 8 skills.")] = 300,
    seed: Annotated[int, _SEED] = 0,
) -> None:
    """Record random play in OGBench's simulated scene as a dataset."""
    from cefito_core.worlds.ogbench.record import record

    record(out, episodes, seed)
    console.print(f"Wrote {out}. Next: cefito train {out} --out BUNDLE")
