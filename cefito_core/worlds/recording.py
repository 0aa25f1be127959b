"""Episodes in a world as a CEFITO dataset, with the true states in a file beside it."""

from __future__ import annotations

import csv
import io
import itertools
import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from cefito_core.files import atomic_folder
from cefito_core.worlds.cameras import two_views
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout, Rgb, World

TRUTH_FILE = "truth.json"
_ENDS = ("before", "after")


class Truth(NamedTuple):
    """For each episode, the states at its step boundaries and the skills that really ran between them."""

    states: dict[str, list[State]]
    skills: dict[str, list[str]]

    def seen(self) -> set[State]:
        return {state for states in self.states.values() for state in states}


class Played(NamedTuple):
    """One episode, with a state and a picture before its first skill and after each."""

    skills: list[str]
    states: list[State]
    pictures: list[Rgb]
    task: str = ""


def film(world: World, start: State, skills: list[str], rng: np.random.Generator, task: str = "") -> Played:
    """What a skill does not move lies still."""
    episode, layout = Played(skills, [start], [], task), Layout()
    for skill in skills:
        episode.states.append(world.after(episode.states[-1], skill) or ())
    for state in episode.states:
        layout = world.lay_out(state, rng, layout)
        episode.pictures.append(world.draw(state, rng, layout))
    return episode


def play(world: World, episodes: int, steps: int, seed: int) -> Iterator[Played]:
    """Any skill that can run, from any state."""
    for number in range(episodes):
        rng = np.random.default_rng([seed, 0, number])
        state = start = world.random_state(rng)
        skills = []
        for _ in range(steps):
            skills.append(world.random_skill(state, rng))
            state = world.after(state, skills[-1]) or ()
        yield film(world, start, skills, rng)


def replay(folder: Path, episodes: int, steps: int, seed: int) -> Iterator[Played]:
    """At most `episodes` random pieces, of up to `steps` steps, of a recording with one camera."""
    truth, files = read_truth(folder), frame_files(folder)
    pieces = [
        (name, first) for name, skills in truth.skills.items() for first in range(0, len(skills), steps)
    ]
    for number in sorted(np.random.default_rng(seed).permutation(len(pieces))[:episodes]):
        name, first = pieces[number]
        ends = slice(first, first + steps + 1)
        pictures = [from_jpeg(file.read_bytes()) for (file,) in files[name][ends]]
        yield Played(truth.skills[name][first : first + steps], truth.states[name][ends], pictures)


def write_dataset(
    played: Iterable[Played], folder: Path, *, seed: int = 0, wrong_labels: float = 0.0, cameras: int = 1
) -> None:
    """`wrong_labels` is the share of steps that get another skill's name. `cameras` is 1 or 2."""
    suffixes = [""] if cameras == 1 else [":left", ":right"]
    header = ["episode", "action", *(end + suffix for suffix in suffixes for end in _ENDS)]
    truth, rows, rng = Truth({}, {}), [], np.random.default_rng([seed, 1])
    with atomic_folder(folder) as draft:
        (draft / "frames").mkdir()
        for number, (skills, states, pictures, task) in enumerate(played):
            name = f"{'job' if task else 'play'}-{number:04d}"
            truth.states[name], truth.skills[name] = states, skills
            files = [_save(rgb, draft, f"{number:04d}_{i}", cameras) for i, rgb in enumerate(pictures)]
            for skill, ends in zip(skills, itertools.pairwise(files), strict=True):
                rows.append([name, skill, *itertools.chain(*zip(*ends, strict=True)), *filter(None, [task])])
        header += ["task"] * any(len(row) > len(header) for row in rows)
        names = sorted({row[1] for row in rows})
        for row in rows:
            if rng.random() < wrong_labels and len(names) > 1:
                row[1] = names[(names.index(row[1]) + rng.integers(1, len(names))) % len(names)]
        with (draft / "steps.csv").open("w", newline="", encoding="utf-8") as table:
            csv.writer(table).writerows([header, *rows])
        write_truth(draft, truth)


def write_truth(folder: Path, truth: Truth) -> None:
    (folder / TRUTH_FILE).write_text(json.dumps({"format_version": 1, **truth._asdict()}))


def read_truth(folder: Path) -> Truth:
    stored = json.loads((folder / TRUTH_FILE).read_text())
    return Truth({name: list(map(tuple, row)) for name, row in stored["states"].items()}, stored["skills"])


def frame_files(folder: Path) -> dict[str, list[list[Path]]]:
    """For each episode and each of its step boundaries, one file for each camera."""
    files: dict[str, list[list[Path]]] = {}
    with (folder / "steps.csv").open(newline="", encoding="utf-8") as table:
        for row in csv.DictReader(table):
            before, after = ([folder / row[key] for key in row if key.startswith(end)] for end in _ENDS)
            files.setdefault(row["episode"], [before]).append(after)
    return files


def to_jpeg(rgb: Rgb) -> bytes:
    Image.fromarray(rgb).save(buffer := io.BytesIO(), "JPEG", quality=90)
    return buffer.getvalue()


def from_jpeg(content: bytes) -> Rgb:
    return np.array(Image.open(io.BytesIO(content)))


def _save(rgb: Rgb, folder: Path, stem: str, cameras: int) -> list[str]:
    views = {"": rgb} if cameras == 1 else {f"_{name}": view for name, view in two_views(rgb).items()}
    files = {f"frames/{stem}{suffix}.jpg": view for suffix, view in views.items()}
    for file, view in files.items():
        (folder / file).write_bytes(to_jpeg(view))
    return list(files)
