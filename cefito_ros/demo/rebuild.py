"""Rebuild the committed model and frames of the scene: `python -m cefito_ros.demo.rebuild WORK`."""

from __future__ import annotations

import json
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import typer
from PIL import Image

from cefito_core.console import console
from cefito_core.errors import CefitoError
from cefito_core.files import atomic_folder, is_occupied
from cefito_core.worlds.ogbench.record import record
from cefito_core.worlds.ogbench.rules import shortest_plan
from cefito_core.worlds.ogbench.scene import Scene
from cefito_ros.demo.packing import pack
from cefito_ros.demo.stored import ASSETS, DEMO_SEED, DEMO_TASK, FRAMES, GOAL_FILE, MODEL, SKILLS_FILE


def record_take(folder: Path) -> None:
    """Write the goal picture and the frames that a shortest plan passes through."""
    scene = Scene()
    pictures = {GOAL_FILE: scene.start_task(DEMO_TASK, DEMO_SEED), "0.png": scene.picture()}
    start, goal = scene.state(), scene.goal_state()
    skills = shortest_plan(start, goal) if start and goal else None
    for index, skill in enumerate(skills or (), start=1):
        scene.run(skill)
        pictures[f"{index}.png"] = scene.picture()
    if not scene.succeeded():
        raise CefitoError(f"A skill failed with seed {DEMO_SEED}, so these frames do not reach the goal.")
    with atomic_folder(folder, overwrite=True) as draft:
        for name, picture in pictures.items():
            Image.fromarray(picture).save(draft / name, optimize=True)
        (draft / SKILLS_FILE).write_text(json.dumps({"format_version": 1, "skills": skills}) + "\n")


def rebuild(
    work: Annotated[Path, typer.Argument(help="Holds scene/ and bundle/; those that exist are reused.")],
    assets: Annotated[Path, typer.Option(help="Where model/ and frames/ are replaced.")] = ASSETS,
) -> None:
    """Record 300 episodes, train on them, keep our own weights in fp16, and record the demo's frames."""
    scene, bundle = work / "scene", work / "bundle"
    if not is_occupied(bundle):
        if not is_occupied(scene):
            record(scene, episodes=300, seed=0)
        train = ["train", str(scene), "--out", str(bundle), "--recipe", "robot"]
        if status := subprocess.call([sys.executable, "-m", "cefito_core", *train]):
            raise typer.Exit(status)
    pack(bundle, assets / MODEL.name)
    record_take(assets / FRAMES.name)
    console.print(f"Wrote {assets}.")


if __name__ == "__main__":
    typer.run(rebuild)
