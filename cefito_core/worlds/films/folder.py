"""A folder of films, with what really happened in a file beside them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel

from cefito_core.errors import CefitoError
from cefito_core.files import atomic_folder
from cefito_core.worlds.drawn.canvas import SIZE, DrawnWorld
from cefito_core.worlds.films.drawn import DrawnRig
from cefito_core.worlds.films.packing import PackingRig
from cefito_core.worlds.films.policy import FPS, Outcome, act, scripts
from cefito_core.worlds.films.rig import Rig
from cefito_core.worlds.graph import State
from cefito_core.worlds.rendered.packing import Packing
from cefito_core.worlds.world import Rgb, World, meets

_TRUTH = "films.json"


class Attempt(BaseModel):
    """done_s: when the gripper has finished, and withdraws. holds: whether each want does after it."""

    skill: str
    outcome: Outcome
    start_s: float
    done_s: float
    end_s: float
    holds: dict[str, bool]


class Film(BaseModel):
    """at_first: whether each want holds. The wants are the job, and the results of its skills."""

    task: str
    frames: int
    at_first: dict[str, bool]
    attempts: list[Attempt]


class Films(BaseModel):
    format_version: Literal[1] = 1
    films: dict[str, Film]


def write_films(world: World, folder: Path, count: int, seed: int, longest: int) -> None:
    """One video for each of `count` jobs, of which it shows the last `longest` steps."""
    films, rig = {}, _rig(world, np.random.default_rng([seed, 6]))
    with atomic_folder(folder) as draft:
        for number, (task, tries) in enumerate(scripts(world, count, seed, longest)):
            name, rng = f"film-{number:03d}", np.random.default_rng([seed, 7, number])
            with _video(draft / f"{name}.mp4") as take:
                frames, spans = act(world, rig, tries, rng, take)
            skills = [one.skill for one in tries if one.skill in world.results]
            attempts = [
                Attempt(
                    skill=one.skill,
                    outcome=one.outcome,
                    holds=_holding(world, one.after, task, skills),
                    **span._asdict(),
                )
                for one, span in zip(tries, spans, strict=True)
            ]
            at_first = _holding(world, tries[0].before, task, skills)
            films[name] = Film(task=task, frames=frames, at_first=at_first, attempts=attempts)
        (draft / _TRUTH).write_text(Films(films=films).model_dump_json())


def read_films(folder: Path) -> dict[str, Film]:
    return Films.model_validate_json((folder / _TRUTH).read_text()).films


def _holding(world: World, state: State, task: str, skills: list[str]) -> dict[str, bool]:
    return {task: meets(state, world.goal(world.jobs[task]))} | {s: world.holds(state, s) for s in skills}


def _rig(world: World, rng: np.random.Generator) -> Rig:
    if isinstance(world, DrawnWorld):
        return DrawnRig(world, rng)
    if isinstance(world, Packing):
        return PackingRig(rng)
    raise CefitoError("This world cannot be filmed. Choose a drawn one, or `packing`.")


@contextmanager
def _video(path: Path) -> Iterator[Callable[[Rgb], None]]:
    """By OpenCV, which the simulator's environment has too."""
    video = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mp4v"), FPS, SIZE)
    try:
        yield lambda rgb: video.write(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
    finally:
        video.release()
