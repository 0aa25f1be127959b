"""Plan every test window with a bundle and with the baselines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from rich.progress import track

from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Frame, Window, cut_windows
from cefito_core.data.media.frames import read_frames
from cefito_core.data.names import name_key
from cefito_core.data.splits import overlapping_groups
from cefito_core.errors import DataError, RequestError
from cefito_core.evaluation.baselines import Actions, Examples, predict_baselines
from cefito_core.evaluation.logistic import Floats
from cefito_core.evaluation.selection import select_episodes
from cefito_core.planning.plan import Candidate, Status
from cefito_core.planning.planner import Observation, Planner


@dataclass(frozen=True)
class Outcome:
    """One test window.

    shown: the demonstrated actions, spelled as in the bundle.
    group: equal for windows that are not independent, because they come from the same footage.
    best: the best plan, also where `status` is a refusal.
    """

    window: Window
    shown: Actions
    group: int
    best: Candidate
    status: Status
    optimal: bool
    baselines: dict[str, Actions]


@dataclass(frozen=True)
class Evaluation:
    """steps_given: whether planner and baselines were told each window's length."""

    dataset: Dataset
    bundle_id: str
    device: str
    actions: tuple[str, ...]
    steps_given: bool
    outcomes: list[Outcome]
    notes: list[str]


def evaluate_bundle(planner: Planner, dataset: Dataset, steps: int | None = None) -> Evaluation:
    """Score the test windows of `steps` steps, or of every length that the bundle plans."""
    manifest = planner.manifest
    if manifest.kind != dataset.kind:
        raise DataError(f"The bundle plans from {manifest.kind}, but {dataset.path} holds {dataset.kind}.")
    shortest, longest = max(manifest.min_steps, 1), manifest.max_steps
    if steps is not None:
        if not shortest <= steps <= longest:
            lengths = f"{shortest} to {longest}" if shortest < longest else longest
            raise RequestError(f"--steps is {steps}, but this bundle can be scored on {lengths} steps.")
        shortest = longest = steps
    steps_given = steps is not None or manifest.needs_steps

    selection = select_episodes(dataset, manifest.episodes)
    train, val, test = (
        cut_windows(part, shortest, longest) for part in (selection.train, selection.val, selection.test)
    )
    if not test:
        most = max(len(episode.steps) for episode in selection.test)
        raise DataError(
            f"{dataset.path}: the test episodes are too short for {shortest} steps; the longest has {most}. "
            "Lower --steps, or record longer episodes."
        )
    spelling = _spelling(planner.actions, dataset)
    seen = _encode(planner, dataset, train + val + test)
    baselines = _baseline_plans(train, val, test, seen, spelling, steps_given)
    groups = {e.name: index for index, group in enumerate(overlapping_groups(selection.test)) for e in group}

    outcomes = []
    for window in track(test, "Planning", console=console, transient=True):
        start, goal = seen[window.start], seen[window.goal]
        candidates, optimal = planner.rank(start, goal, len(window.steps) if steps_given else None)
        status = planner.decide(start, goal, candidates, optimal).status
        shown, group = _spelled(window, spelling), groups[window.episode.name]
        rivals = {name: plans[window.steps[0].line, len(shown)] for name, plans in baselines.items()}
        outcomes.append(Outcome(window, shown, group, candidates[0], status, optimal, rivals))

    notes = list(selection.notes)
    if unknown := sorted({action for outcome in outcomes for action in outcome.shown} - set(planner.actions)):
        notes.append(
            f"The bundle never saw {', '.join(map(repr, unknown))}; those windows count as failures."
        )
    if not baselines:
        notes.append("There are no baselines, because the dataset holds no training windows to fit them on.")
    return Evaluation(
        dataset, planner.bundle_id, planner.device, planner.actions, steps_given, outcomes, notes
    )


def _spelling(actions: tuple[str, ...], dataset: Dataset) -> dict[str, str]:
    known = {name_key(action): action for action in actions}
    used = {step.action for episode in dataset.episodes for step in episode.steps}
    return {action: known.get(name_key(action), action) for action in used}


def _spelled(window: Window, spelling: Mapping[str, str]) -> Actions:
    return tuple(spelling[action] for action in window.actions)


def _encode(planner: Planner, dataset: Dataset, windows: list[Window]) -> dict[Frame, Observation]:
    frames = dict.fromkeys(frame for window in windows for frame in (window.start, window.goal))
    contents = track(read_frames(dataset, frames), "Encoding", len(frames), console=console, transient=True)
    seen = {}
    for frame, content in contents:
        try:
            seen[frame] = planner.encode(content)
        except RequestError as error:
            raise DataError(f"{dataset.path}: '{frame.path}' does not suit this bundle. {error}") from error
    return seen


def _baseline_plans(
    train: list[Window],
    val: list[Window],
    test: list[Window],
    seen: Mapping[Frame, Observation],
    spelling: Mapping[str, str],
    steps_given: bool,
) -> dict[str, dict[tuple[int, int], Actions]]:
    """By baseline, then by a window's first line and length. They know the length iff the planner does."""
    width = len(seen[test[0].start].latent)

    def pairs(windows: list[Window]) -> Floats:
        latents = [(seen[window.start].latent, seen[window.goal].latent) for window in windows]
        return np.array(latents, np.float32).reshape(-1, 2, width)

    def examples(windows: list[Window]) -> Examples:
        return Examples(pairs(windows), [_spelled(window, spelling) for window in windows])

    if not train and not val:
        return {}
    plans: dict[str, dict[tuple[int, int], Actions]] = defaultdict(dict)
    lengths = sorted({len(window.steps) for window in test}) if steps_given else [0]
    with console.status("Fitting the baselines"):
        for length in lengths:
            fitting, choosing, asked = (
                [window for window in part if length in (0, len(window.steps))] for part in (train, val, test)
            )
            if not fitting and not choosing:
                fitting, choosing = train, val
            keys = [(window.steps[0].line, len(window.steps)) for window in asked]
            for name, planned in predict_baselines(
                examples(fitting), examples(choosing), pairs(asked)
            ).items():
                plans[name].update(zip(keys, planned, strict=True))
    return plans
