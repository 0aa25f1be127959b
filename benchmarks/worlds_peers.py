"""The planners that `worlds.py` sets beside ours."""

from __future__ import annotations

import json
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict, deque
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cefito_core import CefitoError, Plan, Status
from cefito_core.worlds.graph import State
from cefito_core.worlds.recording import frame_files, from_jpeg, read_truth
from cefito_core.worlds.world import Rgb

_THUMBNAIL = (32, 24)


class NearestState:
    """Takes each picture for the recorded one that looks most like it, and searches the recorded steps.

    It is told which recorded pictures show the same state, and the true labels, which no learner is.
    """

    def __init__(self, data: Path) -> None:
        truth, files = read_truth(data), frame_files(data)
        self._states = [state for name in files for state in truth.states[name]]
        views = ([from_jpeg(file.read_bytes()) for file in frame] for name in files for frame in files[name])
        self._looks = np.array([_look(frame) for frame in views])
        self._steps: dict[State, dict[State, str]] = defaultdict(dict)
        for name, states in truth.states.items():
            for before, skill, after in zip(states, truth.skills[name], states[1:], strict=False):
                self._steps[before][after] = skill

    def plan(self, *ends: Rgb | dict[str, Rgb]) -> Plan:
        looks = (_look(list(end.values()) if isinstance(end, dict) else [end]) for end in ends)
        start, goal = (self._states[(self._looks @ look).argmax()] for look in looks)
        plans: dict[State, list[str]] = {start: []}
        queue = deque([start])
        while queue and goal not in plans:
            state = queue.popleft()
            for after, skill in self._steps[state].items():
                if after not in plans:
                    plans[after] = [*plans[state], skill]
                    queue.append(after)
        return _as_plan(plans.get(goal), "unreachable")


def _look(views: list[Rgb]) -> NDArray[np.float32]:
    """Of unit length, so that the light's strength does not count."""
    small = [Image.fromarray(view).resize(_THUMBNAIL, Image.Resampling.BOX) for view in views]
    values = np.array(small, np.float32).ravel()
    return np.asarray(values / np.linalg.norm(values))


class Solved(NamedTuple):
    """whole_s: translation and search. Both times are 0 where `cefito pddl` refused."""

    plan: Plan
    whole_s: float = 0.0
    search_s: float = 0.0


def fast_downward(bundle: Path, start_jpeg: bytes, goal_jpeg: bytes) -> Solved:
    """Its quick `lama-first` configuration, given only the exported files."""
    package = find_spec("up_fast_downward")
    if not package or not package.origin:
        raise CefitoError("Fast Downward is missing. Run `pip install --no-deps up-fast-downward`.")
    driver = Path(package.origin).parent / "downward" / "fast-downward.py"
    with tempfile.TemporaryDirectory() as name:
        start, goal, out = (Path(name) / part for part in ("start.jpg", "goal.jpg", "out"))
        start.write_bytes(start_jpeg)
        goal.write_bytes(goal_jpeg)
        if _python("-m", "cefito_core", "pddl", bundle, start, goal, "--out", out).returncode:
            return Solved(_as_plan(None, "not exported"))
        began = time.perf_counter()
        log = _python(driver, "--alias", "lama-first", "domain.pddl", "problem.pddl", folder=out).stdout
        whole_s, search = time.perf_counter() - began, re.search(r"Search time: ([\d.e-]+)s", log)
        skills = {step: skill for skill, step in json.loads((out / "skills.json").read_text()).items()}
        found = None
        if (out / "sas_plan").exists():
            steps = re.findall(r"^\((.*?) ?\)$", (out / "sas_plan").read_text(), re.MULTILINE)
            found = [skills[f"({step})"] for step in steps]
        return Solved(_as_plan(found, "no plan"), whole_s, float(search[1]) if search else 0.0)


def _python(*arguments: str | Path, folder: Path | None = None) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False
    )


def _as_plan(skills: list[str] | None, cause: str) -> Plan:
    if skills is None:
        return Plan(Status.UNCERTAIN, cause=cause)
    return Plan(Status.PLANNED if skills else Status.GOAL_REACHED, actions=skills, confidence=1.0)
