"""Random play in a world as a CEFITO dataset, with the true states in a file beside it."""

from __future__ import annotations

import csv
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cefito_core.files import atomic_folder
from cefito_core.worlds.cameras import two_views
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout, Rgb, World

TRUTH_FILE = "truth.json"


class Truth(NamedTuple):
    """For each episode, the states at its step boundaries and the skills that really ran between them."""

    states: dict[str, list[State]]
    skills: dict[str, list[str]]


def record(
    world: World,
    folder: Path,
    *,
    episodes: int = 300,
    steps: int = 8,
    seed: int = 0,
    wrong_labels: float = 0.0,
    cameras: int = 1,
) -> None:
    """`wrong_labels` is the share of steps that get another skill's name. `cameras` is 1 or 2.

    The play and the pictures depend on neither, so that such datasets can be compared.
    """
    suffixes = [""] if cameras == 1 else [":left", ":right"]
    rows = [["episode", "action", *(end + suffix for suffix in suffixes for end in ("before", "after"))]]
    truth, slips = Truth({}, {}), np.random.default_rng([seed, 1])
    with atomic_folder(folder) as draft:
        (draft / "frames").mkdir()
        for number in range(episodes):
            name, rng = f"play-{number:04d}", np.random.default_rng([seed, 0, number])
            states, skills = truth.states[name], truth.skills[name] = _play(world, steps, rng)
            layout: Layout = {}
            files = []
            for index, state in enumerate(states):
                layout = world.lay_out(state, rng, layout)
                files.append(_save(world.draw(state, rng, layout), draft, f"{number:04d}_{index}", cameras))
            for skill, before, after in zip(skills, files, files[1:], strict=False):
                others = [other for other in world.skills if other != skill]
                label = others[slips.integers(len(others))] if slips.random() < wrong_labels else skill
                rows.append(
                    [name, label, *(file for ends in zip(before, after, strict=True) for file in ends)]
                )
        with (draft / "steps.csv").open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows(rows)
        (draft / TRUTH_FILE).write_text(
            json.dumps({"format_version": 1, "things": world.things, **truth._asdict()})
        )


def read_truth(folder: Path) -> Truth:
    stored = json.loads((folder / TRUTH_FILE).read_text())
    return Truth({name: list(map(tuple, row)) for name, row in stored["states"].items()}, stored["skills"])


def save_jpeg(rgb: Rgb, path: Path) -> None:
    Image.fromarray(rgb).save(path, quality=90)


def _play(world: World, steps: int, rng: np.random.Generator) -> tuple[list[State], list[str]]:
    states, skills = [world.random_state(rng)], []
    for _ in range(steps):
        skills.append(world.random_skill(states[-1], rng))
        states.append(world.after(states[-1], skills[-1]) or states[-1])
    return states, skills


def _save(rgb: Rgb, folder: Path, stem: str, cameras: int) -> list[str]:
    views = {"": rgb} if cameras == 1 else {f"_{name}": view for name, view in two_views(rgb).items()}
    files = {f"frames/{stem}{suffix}.jpg": view for suffix, view in views.items()}
    for file, view in files.items():
        save_jpeg(view, folder / file)
    return list(files)
