"""Plan every test window with a bundle and with the baselines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from rich.progress import track

from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.verdict import Verdict
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Frame, Window, cut_windows
from cefito_core.data.media.frames import read_frames
from cefito_core.data.names import name_key
from cefito_core.data.splits import overlapping_groups
from cefito_core.domain.ground import Domain, State
from cefito_core.errors import DataError, RequestError
from cefito_core.evaluation.baselines import Actions, LabelledPairs, predict_baselines
from cefito_core.evaluation.logistic import Floats
from cefito_core.evaluation.selection import select_episodes
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.planner import Observation, Planner

Answer = Literal["right", "wrong", "refused"]


@dataclass(frozen=True)
class ScoredWindow:
    """One test window.

    shown: the demonstrated skills, spelled as in the bundle.
    group: equal for windows that are not independent, because they come from the same footage.
    best: the best plan, also where it was refused.
    answer: `right` if the demonstration confirms what a robot would have done.
    """

    window: Window
    shown: Actions
    group: int
    best: Candidate
    plan: Plan
    optimal: bool
    answer: Answer
    baselines: dict[str, Actions]


@dataclass(frozen=True)
class Evaluation:
    """steps_given: whether planner and baselines were told each window's length."""

    dataset: Dataset
    bundle_id: str
    device: str
    model: str
    verdict: Verdict | None
    actions: tuple[str, ...]
    steps_given: bool
    scored: list[ScoredWindow]
    notes: list[str]


def evaluate_bundle(planner: Planner, dataset: Dataset, steps: int | None = None) -> Evaluation:
    """Score the test windows of `steps` steps, or of every length that the bundle plans."""
    manifest = planner.manifest
    _check_suits(manifest, dataset)
    shortest, longest = _lengths(manifest, steps)
    steps_given = steps is not None or manifest.needs_steps

    selection = select_episodes(dataset, manifest.episodes)
    train, val, test = (
        cut_windows(part, shortest, longest) for part in (selection.train, selection.val, selection.test)
    )
    if not test:
        most = max((len(window.steps) for window in cut_windows(selection.test, 1, shortest)), default=0)
        raise DataError(
            f"{dataset.path}: the test episodes are too short for {shortest} steps; the longest has {most} "
            "in a row that did not fail. Lower --steps, or record longer episodes."
        )
    spelling = _spelling(planner.actions, dataset)
    seen = _encode(planner, dataset, train + val, test)
    baselines = _baseline_plans(train, val, test, seen, spelling, steps_given)
    groups = {e.name: index for index, group in enumerate(overlapping_groups(selection.test)) for e in group}

    scored = []
    for window in track(test, "Planning", console=console, transient=True):
        start, goal = seen[window.start], seen[window.goal]
        candidates, optimal = planner.rank(start, goal, len(window.steps) if steps_given else None)
        plan = planner.decide(start, goal, candidates, optimal)
        shown, group = _spelled(window, spelling), groups[window.episode.name]
        answer = _answer(planner, start, plan, shown)
        rivals = {name: plans[window.steps[0].line, len(shown)] for name, plans in baselines.items()}
        scored.append(ScoredWindow(window, shown, group, candidates[0], plan, optimal, answer, rivals))

    notes = list(selection.notes)
    if failed := sum(step.failed for episode in selection.test for step in episode.steps):
        notes.append(f"{failed} test steps are marked as failed. No window runs through one.")
    if unknown := sorted({action for case in scored for action in case.shown} - set(planner.actions)):
        notes.append(
            f"The bundle never saw {', '.join(map(repr, unknown))}; those windows count as failures."
        )
    if not baselines:
        notes.append("There are no baselines, because the dataset holds no training windows to fit them on.")
    about = planner.bundle_id, planner.device, manifest.model, manifest.verdict, planner.actions
    return Evaluation(dataset, *about, steps_given, scored, notes)


def _check_suits(manifest: Manifest, dataset: Dataset) -> None:
    if manifest.kind != dataset.kind:
        raise DataError(f"The bundle plans from {manifest.kind}, but {dataset.path} holds {dataset.kind}.")
    wanted, given = ({name_key(name) for name in part.cameras} for part in (manifest, dataset))
    if wanted != given and max(len(wanted), len(given)) > 1:
        names = [", ".join(part.cameras) or "one without a name" for part in (manifest, dataset)]
        raise DataError(
            f"The bundle's cameras are: {names[0]}. Those of {dataset.path} are: {names[1]}. "
            "Give it the columns of the dataset that the bundle was trained on."
        )


def _lengths(manifest: Manifest, steps: int | None) -> tuple[int, int]:
    """The shortest and the longest window to score."""
    shortest, longest = max(manifest.min_steps, 1), manifest.max_steps
    if steps is None:
        return shortest, longest
    if manifest.model == "sequence" and not shortest <= steps <= longest:
        lengths = f"{shortest} to {longest}" if shortest < longest else longest
        raise RequestError(f"--steps is {steps}, but this bundle can be scored on {lengths} steps.")
    return steps, steps


def _answer(planner: Planner, start: Observation, plan: Plan, shown: Actions) -> Answer:
    """A facts plan may take another way to where the demonstrated skills lead.

    Where they lead follows from their names, not from the goal picture, so a misread goal shows as wrong.
    """
    if plan.status not in (Status.PLANNED, Status.GOAL_REACHED):
        return "refused"
    if tuple(plan.actions) == shown:
        return "right"
    if start.reading is None:
        return "wrong"
    planned, demonstrated = (_end(planner.domain, start.reading.state, way) for way in (plan.actions, shown))
    return "right" if demonstrated is not None and planned == demonstrated else "wrong"


def _end(domain: Domain, state: State, names: Sequence[str]) -> State | None:
    for name in names:
        skills = (skill for skill in domain.skills if skill.name == name and domain.can_start(state, skill))
        if (skill := next(skills, None)) is None:
            return None
        state = domain.predict(state, skill)
    return state


def _spelling(actions: tuple[str, ...], dataset: Dataset) -> dict[str, str]:
    known = {name_key(action): action for action in actions}
    used = {step.action for episode in dataset.episodes for step in episode.steps}
    return {action: known.get(name_key(action), action) for action in used}


def _spelled(window: Window, spelling: Mapping[str, str]) -> Actions:
    return tuple(spelling[action] for action in window.actions)


def _encode(
    planner: Planner, dataset: Dataset, learned: list[Window], test: list[Window]
) -> dict[Frame, Observation]:
    """Of the frames that only the baselines need, just the latents stay in memory."""
    frames = dict.fromkeys(frame for window in learned + test for frame in (window.start, window.goal))
    asked = {frame for window in test for frame in (window.start, window.goal)}
    contents = track(read_frames(dataset, frames), "Encoding", len(frames), console=console, transient=True)
    seen = {}
    for frame, content in contents:
        try:
            observation = planner.encode(content)
        except RequestError as error:
            raise DataError(f"{dataset.path}: '{frame.path}' does not suit this bundle. {error}") from error
        seen[frame] = observation if frame in asked else replace(observation, reading=None)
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

    def examples(windows: list[Window]) -> LabelledPairs:
        return LabelledPairs(pairs(windows), [_spelled(window, spelling) for window in windows])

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
