"""Record random play in the scene as a CEFITO dataset."""

from __future__ import annotations

import csv
import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from rich.progress import track

from cefito_core.console import console
from cefito_core.files import atomic_folder
from cefito_core.worlds.ogbench.rules import CUBE_SKILLS, IN_DRAWER, SKILLS, STATES, State, apply
from cefito_core.worlds.ogbench.scene import Scene
from cefito_core.worlds.recording import Truth, write_truth

STATES_FILE = "states.json"
MAX_SKILLS = 8
_WEIGHTS = {skill: 2.0 if place == IN_DRAWER else 0.5 for skill, place in CUBE_SKILLS.items()}


def wander(start: State, rng: np.random.Generator) -> Iterator[tuple[str, State]]:
    """Up to `MAX_SKILLS` random valid skills that never return to a state, each with its outcome."""
    visited = [start]
    for _ in range(MAX_SKILLS):
        outcomes = [(skill, apply(visited[-1], skill)) for skill in SKILLS]
        choices = [(skill, after) for skill, after in outcomes if after and after not in visited]
        if not choices:
            return
        weights = np.array([_WEIGHTS.get(skill, 1.0) for skill, _ in choices])
        choice = choices[rng.choice(len(choices), p=weights / weights.sum())]
        visited.append(choice[1])
        yield choice


def record(folder: Path, episodes: int, seed: int) -> None:
    """Write `steps.csv`, one frame per step boundary, and the true states for judging plans."""
    scene, rng = Scene(), np.random.default_rng(seed)
    rows, states, truth = [], {}, Truth({}, {})
    with atomic_folder(folder) as draft:
        (draft / "frames").mkdir()
        for number in track(range(episodes), "Recording", console=console):
            skills, frames = _play(scene, rng)
            names = [f"frames/{number:04d}_{index}.png" for index in range(len(frames))]
            for name, (picture, state) in zip(names, frames, strict=True):
                Image.fromarray(picture).save(draft / name)
                states[name] = state
            episode = f"play-{number:04d}"
            truth.states[episode] = [tuple(map(str, state)) for _, state in frames]
            truth.skills[episode] = skills
            rows += [(episode, skill, *names[i : i + 2]) for i, skill in enumerate(skills)]
        with (draft / "steps.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("episode", "action", "before", "after"), *rows])
        (draft / STATES_FILE).write_text(json.dumps({"format_version": 1, "states": states}))
        write_truth(draft, truth)


def _play(scene: Scene, rng: np.random.Generator) -> tuple[list[str], list[tuple[NDArray[np.uint8], State]]]:
    """One episode of at least one skill. It ends before the first skill that fails."""
    while True:
        start = STATES[rng.integers(len(STATES))]
        scene.start_from(start, int(rng.integers(2**31)))
        skills, frames = [], [(scene.picture(), start)]
        for skill, expected in wander(start, rng):
            scene.run(skill)
            if scene.state() != expected:
                break
            skills.append(skill)
            frames.append((scene.picture(), expected))
        if skills:
            return skills, frames
