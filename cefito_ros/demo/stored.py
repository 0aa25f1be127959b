"""The demo's committed models, and the frames of the scene."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cefito_core.console import console
from cefito_core.data.media.pictures import read_picture
from cefito_core.errors import BundleError, needs_extra
from cefito_core.files import cache_folder, is_occupied

ASSETS = Path(__file__).parent / "assets"
MODEL = ASSETS / "model"
FRAMES = ASSETS / "frames"
SKILLS_FILE = "skills.json"
GOAL_FILE = "goal.png"
DEMO_TASK = 4  # the cube into the locked drawer: its four skills work in one order only
DEMO_SEED = 1  # with seed 0, OGBench's own scripted skills lose the cube


@dataclass(frozen=True)
class Take:
    """One recorded run: RGB `frames[i]` was seen before `skills[i]`, and the last one after them all."""

    skills: list[str]
    frames: list[NDArray[np.uint8]]
    goal: NDArray[np.uint8]


def read_take(folder: Path = FRAMES) -> Take:
    skills = json.loads((folder / SKILLS_FILE).read_text(encoding="utf-8"))["skills"]
    frames = [read_picture(folder / f"{index}.png") for index in range(len(skills) + 1)]
    return Take(skills, frames, read_picture(folder / GOAL_FILE))


def demo_bundle(model: Path = MODEL) -> Path:
    """The full bundle for the committed weights, assembled in the user's cache on first use."""
    if not is_occupied(model):
        raise BundleError(f"The demo's model is missing from {model}. Reinstall CEFITO, or pass --bundle.")
    checksum = hashlib.sha256()
    for file in sorted(model.iterdir()):
        checksum.update(file.read_bytes())
    bundle = cache_folder() / "demo" / checksum.hexdigest()[:16]
    if not is_occupied(bundle):
        console.print("First run: downloading the image encoder and assembling the demo's bundle.")
        with needs_extra("demo"):
            from cefito_ros.demo.packing import unpack
        unpack(model, bundle)
    return bundle
