"""Rebuild the committed model and pictures of the vials: `python -m cefito_ros.demo.rebuild_vials WORK`."""

from __future__ import annotations

import itertools
import subprocess
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from cefito_core.console import console
from cefito_core.errors import CefitoError
from cefito_core.files import atomic_folder, is_occupied
from cefito_core.worlds.cameras import with_hand
from cefito_core.worlds.demonstrator import demonstrate
from cefito_core.worlds.drawn.vials import Vials
from cefito_core.worlds.recording import read_truth, to_jpeg, write_dataset
from cefito_ros.demo.borrowed import ENCODER
from cefito_ros.demo.packing import pack
from cefito_ros.demo.vials import PICTURES, UNSEEN, VIALS

_JOBS = 30


def rebuild(
    work: Annotated[Path, typer.Argument(help="Holds vials/ and bundle/; those that exist are reused.")],
    assets: Annotated[Path, typer.Option(help="Where model/ and frames/ are replaced.")] = VIALS,
) -> None:
    """Record jobs that avoid the demo's states, train on it, keep our own weights, and draw the pictures."""
    world, data, bundle = Vials(), work / "vials", work / "bundle"
    if not is_occupied(data):
        episodes = (each for each in demonstrate(world, 3 * _JOBS, 0) if not {*UNSEEN} & {*each.states})
        write_dataset(itertools.islice(episodes, _JOBS), data)
    if {*UNSEEN} & read_truth(data).seen():
        raise CefitoError(f"{data} shows a state that the demo calls unseen. Remove it, and {bundle}.")
    if not is_occupied(bundle):
        encoder = f"image_encoder={ENCODER.replace('/', ':')}"
        train = ["train", str(data), "--out", str(bundle), "--set", encoder]
        if status := subprocess.call([sys.executable, "-m", "cefito_core", *train]):
            raise typer.Exit(status)
    pack(bundle, assets / "model")
    rng = np.random.default_rng(0)
    with atomic_folder(assets / "frames", overwrite=True) as draft:
        for name, state in PICTURES.items():
            rgb = world.draw(state, rng)
            (draft / name).write_bytes(to_jpeg(with_hand(rgb, rng) if name == "hand.jpg" else rgb))
    console.print(f"Wrote {assets}.")


if __name__ == "__main__":
    typer.run(rebuild)
