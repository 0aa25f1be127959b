"""From a caller's names and limits to the numbers that search works on."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.names import name_key
from cefito_core.errors import (
    DeadlineError,
    RequestError,
    SearchCancelledError,
    UnknownActionError,
    UnknownTaskError,
)
from cefito_core.planning.manifest import Manifest

_TASK_SPREAD = float(np.log(1000))  # tasks this much less likely than the best are not searched


class Vocabulary:
    """A bundle's actions and tasks. Names match whatever their letter case and spacing."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._actions = {name_key(name): number for number, name in enumerate(manifest.actions)}
        self._tasks = {name_key(name): number for number, name in enumerate(manifest.tasks)}
        self.used = np.array([np.isin(manifest.actions, names) for names in manifest.tasks.values()])

    def actions(self, names: Iterable[str]) -> tuple[int, ...]:
        numbers = []
        for name in [names] if isinstance(names, str) else names:
            if name_key(name) not in self._actions:
                raise UnknownActionError(
                    f"The bundle has no action {name!r}. It has: {', '.join(self._manifest.actions)}."
                )
            numbers.append(self._actions[name_key(name)])
        return tuple(numbers)

    def task(self, name: str) -> int:
        if name_key(name) not in self._tasks:
            raise UnknownTaskError(
                f"The bundle has no task {name!r}. It has: {', '.join(self._manifest.tasks)}."
            )
        return self._tasks[name_key(name)]


def plan_lengths(manifest: Manifest, steps: int | None) -> tuple[int, int]:
    """The shortest and the longest plan to consider."""
    low, high = manifest.min_steps, manifest.max_steps
    if steps is None:
        return low, high
    if not isinstance(steps, int | np.integer) or not low <= steps <= high:
        trained = f"exactly {high}" if low == high else f"{low} to {high}"
        raise RequestError(
            f"steps is {steps!r}, but this bundle was trained for plans of {trained} steps. "
            "Leave steps out, or train for that length."
        )
    return int(steps), int(steps)


def likely_tasks(
    cost: NDArray[np.float32], most: int
) -> tuple[NDArray[np.int64], NDArray[np.float32], float]:
    """The tasks to search, their cost above the likeliest, and the lowest cost among those left out.

    With `most` = 1 the classifier's choice is final, as published, and nothing counts as left out.
    """
    order = np.argsort(cost, kind="stable")
    ranked = cost[order] - cost[order[0]]
    count = min(most, int((ranked <= _TASK_SPREAD).sum()))
    left_out = float(ranked[count]) if most > 1 and count < len(ranked) else np.inf
    return order[:count], ranked[:count], left_out


def make_poll(deadline_s: float | None, cancelled: Callable[[], bool] | None) -> Callable[[], None]:
    """A check for search to call between batches. The deadline counts from now."""
    if deadline_s is not None and not deadline_s >= 0:
        raise RequestError(f"The deadline is {deadline_s} s. Give seconds from now, or none.")
    end = np.inf if deadline_s is None else time.monotonic() + deadline_s

    def poll() -> None:
        if cancelled and cancelled():
            raise SearchCancelledError("The search was cancelled.")
        if time.monotonic() >= end:
            raise DeadlineError(f"No plan was scored within {deadline_s:g} s. Allow more time.")

    return poll
