"""What each task's episodes brought about."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.traces import UNKNOWN

_NEARLY_ALL = 0.85


def find_goals(steps: Steps) -> dict[str, dict[int, int]]:
    """For each task, the value in which it leaves each variable that it touches and always leaves alike.

    A task has no goal if it nearly always changes a variable but to no fixed value, as in `make one more`.
    """
    episodes = defaultdict(list)
    for episode in steps.episodes():
        if not steps.failed[episode[-1]]:
            episodes[steps.recorded[episode[0]].task].append(episode)
    goals, changed = {}, steps.changed
    for task, rows in episodes.items():
        starts, ends = steps.before[[one[0] for one in rows]], steps.after[[one[-1] for one in rows]]
        touched = np.array([changed[one].any(axis=0) for one in rows]).sum(axis=0)
        goal, relative = {}, False
        for variable in np.flatnonzero(touched > (1 - _NEARLY_ALL) * len(rows)).tolist():
            known = ends[:, variable] != UNKNOWN
            counts = np.bincount(ends[known, variable], minlength=1)
            if known.any() and counts.max() >= _NEARLY_ALL * known.sum():
                goal[variable] = int(counts.argmax())
            elif len(moves := set((ends - starts)[known, variable].tolist())) == 1 and moves != {0}:
                relative = True
        lasting = sum((starts[:, variable] != value).any() for variable, value in goal.items())
        if lasting and not relative:
            goals[task] = goal
    return goals
