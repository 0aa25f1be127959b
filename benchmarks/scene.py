"""Plan quality in the OGBench scene, judged by the simulator.

    python benchmarks/scene.py BUNDLE DATA [--split val] [--trials 40]

DATA is the recording that BUNDLE was trained on. Use `--split val` to choose settings: it takes
other episodes and other seeds than the final figures do.
"""

from __future__ import annotations

import io
import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer
from numpy.typing import NDArray
from PIL import Image
from sklearn.datasets import load_sample_images

from cefito_core import Observation, Planner
from cefito_core.data.episodes import cut_windows
from cefito_core.data.media.pictures import read_picture
from cefito_core.data.table.reading import read_dataset
from cefito_core.evaluation.metrics import auroc
from cefito_core.worlds.ogbench.record import MAX_SKILLS, STATES_FILE
from cefito_core.worlds.ogbench.rules import STATES, State, reaches, shortest_plan
from cefito_core.worlds.ogbench.scene import TASKS, Scene
from cefito_core.worlds.ogbench.trials import run_trial

Rgb = NDArray[np.uint8]
PAIRS = 300
_SEED_OFFSET = {"test": 0, "val": 500_000}


class Pair(NamedTuple):
    start: Rgb
    goal: Rgb
    start_state: State
    goal_state: State
    steps: int


def recorded_pairs(
    planner: Planner, data: Path, split: str, shortest: int = 1, longest: int = MAX_SKILLS
) -> list[Pair]:
    """Windows of the held-out episodes; `steps` is the demonstration's length."""
    states = json.loads((data / STATES_FILE).read_text())["states"]
    names = set(planner.manifest.episodes["val" if split == "val" else "test"])
    windows = cut_windows([e for e in read_dataset(data).episodes if e.name in names], shortest, longest)
    pairs = []
    for index in np.random.default_rng(0).permutation(len(windows))[:PAIRS]:
        start, goal = windows[index].start.path, windows[index].goal.path
        ends = (State(*states[f"frames/{path.name}"]) for path in (start, goal))
        pairs.append(
            Pair(read_picture(start), read_picture(goal), next(ends), next(ends), len(windows[index].steps))
        )
    return pairs


def posed_pairs(scene: Scene, split: str) -> list[Pair]:
    """Start and goal set up apart, the arm anywhere, evenly over shortest plans of 0 to 8 steps."""
    rng = np.random.default_rng(_SEED_OFFSET[split])
    shots: dict[State, list[Rgb]] = {state: [] for state in STATES}
    for state in STATES * 3:
        scene.start_from(state, int(rng.integers(2**31)))
        shots[state].append(scene.picture())
    plans = {(start, goal): shortest_plan(start, goal) for start in STATES for goal in STATES}
    pairs = []
    for index in range(PAIRS):
        steps = index % (MAX_SKILLS + 1)
        fitting = [ends for ends, plan in plans.items() if plan is not None and len(plan) == steps]
        (start, goal), (first, second) = fitting[rng.integers(len(fitting))], rng.permutation(3)[:2]
        pairs.append(Pair(shots[start][first], shots[goal][second], start, goal, steps))
    return pairs


def _jpeg(rgb: Rgb, _: np.random.Generator) -> Rgb:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=70)
    return np.array(Image.open(buffer))


def _shift(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """Six pixels along both axes, each in a random direction."""
    down, right = 6 + 6 * rng.choice((-1, 1), 2)
    return np.pad(rgb, ((6, 6), (6, 6), (0, 0)), mode="edge")[
        down : down + len(rgb), right : right + len(rgb)
    ]


def _photo(_: Rgb, rng: np.random.Generator) -> Rgb:
    """A random part of one of the two photographs that scikit-learn ships."""
    photo, size = load_sample_images().images[rng.integers(2)], rng.integers(120, 420)
    top, left = (rng.integers(side - size) for side in photo.shape[:2])
    return np.array(photo[top : top + size, left : left + size])


Camera = Callable[[Rgb, np.random.Generator], Rgb]
ORDINARY: dict[str, Camera] = {
    "clean": lambda rgb, _: rgb,
    "jpeg_70": _jpeg,
    "dimmed_25": lambda rgb, _: (0.75 * rgb).astype(np.uint8),
    "shifted_6": _shift,
    "noise_8": lambda rgb, rng: (rgb + rng.normal(0, 8, rgb.shape)).clip(0, 255).astype(np.uint8),
    "640x480": lambda rgb, _: np.array(Image.fromarray(rgb).resize((640, 480))),
}
STRANGE: dict[str, Camera] = {
    "black": lambda rgb, rng: rng.integers(rng.integers(1, 12), size=rgb.shape, dtype=np.uint8),
    "noise": lambda rgb, rng: rng.integers(256, size=rgb.shape, dtype=np.uint8),
    "upside_down": lambda rgb, _: rgb[::-1, ::-1],
    "unrelated": _photo,
}


def percent(values: Any) -> float:
    return round(100 * float(np.mean(list(values))), 1)


def open_loop(planner: Planner, pairs: list[Pair], cameras: dict[str, Camera]) -> dict[str, Any]:
    """The goal picture stays clean and the start comes through each camera. A refusal is not valid."""
    rng, goals = np.random.default_rng(0), [planner.encode(pair.goal) for pair in pairs]
    figures: dict[str, Any] = {}
    for name, camera in cameras.items():
        starts = [planner.encode(camera(pair.start, rng)) for pair in pairs]
        plans = [planner.plan(start, goal) for start, goal in zip(starts, goals, strict=True)]
        answers = [
            (bool(plan.reason), _valid(pair, plan.actions)) for pair, plan in zip(pairs, plans, strict=True)
        ]
        figures[name] = {
            "valid": percent(valid and not refused for refused, valid in answers),
            "wrong": percent(not valid and not refused for refused, valid in answers),
            "unfamiliar": percent(plan.status == "unfamiliar_scene" for plan in plans),
            "uncertain": percent(plan.status == "uncertain" for plan in plans),
        }
        if name == "clean":
            figures |= _ranking(planner, list(zip(pairs, starts, goals, strict=True)))
    return figures


def _valid(pair: Pair, actions: list[str]) -> bool:
    return reaches(pair.start_state, actions, pair.goal_state)


def _ranking(planner: Planner, cases: list[tuple[Pair, Observation, Observation]]) -> dict[str, Any]:
    ranked = [(pair, *planner.rank(start, goal)) for pair, start, goal in cases]
    judged = [(c.confidence, _valid(pair, c.actions)) for pair, candidates, _ in ranked for c in candidates]
    extra = [
        len(best.actions) - len(shortest_plan(pair.start_state, pair.goal_state) or ())
        for pair, (best, *_), _ in ranked
        if _valid(pair, best.actions)
    ]
    figures = {
        "best_plan_valid": percent(_valid(pair, candidates[0].actions) for pair, candidates, _ in ranked),
        "proven_optimal": percent(optimal for _, _, optimal in ranked),
        "steps_over_shortest": round(float(np.mean(extra)), 3),
        "confidence_auroc": auroc([sure for sure, _ in judged], [valid for _, valid in judged]),
    }
    if planner.manifest.calibration:  # only the sequence model has a proposal
        calibration = planner.manifest.calibration.model_copy(update={"energy_weight": 0.0})
        alone = Planner(planner.manifest.model_copy(update={"calibration": calibration}), planner._graphs)
        valid = (_valid(pair, alone.rank(*ends)[0][0].actions) for pair, *ends in cases)
        figures["proposal_alone_valid"] = percent(valid)
    return figures


def closed_loop(scene: Scene, planner: Planner, split: str, trials: int) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for name, player in (("planner", planner), ("true_state", None)):
        by_task = [
            [run_trial(scene, player, task, _SEED_OFFSET[split] + 1000 * task + i) for i in range(trials)]
            for task in TASKS
        ]
        every = [trial for task in by_task for trial in task]
        figures[name] = {
            "success": percent(trial.success for trial in every),
            "by_task": [percent(trial.success for trial in task) for task in by_task],
            "skills": float(np.mean([trial.skills for trial in every])),
            "skills_when_successful": float(np.mean([trial.skills for trial in every if trial.success])),
            "failures": Counter(trial.ending for trial in every if not trial.success),
        }
    return figures


def main(
    bundle: Path,
    data: Path,
    split: str = "test",
    trials: int = 40,
    pairs: bool = True,
    threads: int | None = None,
) -> None:
    planner, scene, rng = Planner.load(bundle, threads=threads), Scene(), np.random.default_rng(0)
    if pairs:
        posed = posed_pairs(scene, split)
        print(json.dumps({"posed_pairs": open_loop(planner, posed, ORDINARY)}), flush=True)
        recorded = recorded_pairs(planner, data, split)
        print(json.dumps({"recorded_pairs": open_loop(planner, recorded, ORDINARY)}), flush=True)
        refused = {
            name: percent(not planner.encode(camera(pair.start, rng)).familiar for pair in posed[:100])
            for name, camera in STRANGE.items()
        }
        print(json.dumps({"strange_frames_refused": refused}), flush=True)
    if trials:
        print(json.dumps({"closed_loop": closed_loop(scene, planner, split, trials)}))


if __name__ == "__main__":
    typer.run(main)
