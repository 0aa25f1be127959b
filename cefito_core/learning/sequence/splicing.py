"""New demonstrations, joined from recorded steps wherever the learned states match.

A few hundred episodes hold every skill in many states, but few of the long sequences, and hardly
any long one without a detour. Where no state recurs, nothing is joined and nothing changes.
"""

from __future__ import annotations

from collections import Counter, defaultdict

import numpy as np
import torch
from torch import Tensor

from cefito_core.learning.sequence.predictor import energy

UNKNOWN = -1
_SAME_STATE = 0.25  # of the typical change that one step makes
_MAX_GROUPS = 1000  # keeps the grouping's time linear in the data
_DIRECT_SHARE = 0.5


def group_states(states: Tensor, task: Tensor, radius: float) -> Tensor:
    """A group number for each of `states` [n, size]; a group lies within `radius` of its first member."""
    groups, free = torch.arange(len(states)), torch.ones(len(states), dtype=torch.bool)
    for _ in range(_MAX_GROUPS):
        waiting = free.nonzero()[:, 0]
        if not len(waiting):
            break
        first, same_task = waiting[0], waiting[task[waiting] == task[waiting[0]]]
        near = same_task[energy(states[same_task], states[first]) <= radius]
        groups[near], free[near], free[first] = first, False, False
    return groups


def _edge_key(group: Tensor, action: Tensor) -> Tensor:
    return group * 2**24 + action


class StepGraph:
    """Recorded steps as edges between groups of like states."""

    def __init__(
        self, before: Tensor, after: Tensor, action: Tensor, task: Tensor, continues: Tensor
    ) -> None:
        """before, after: [steps, size], learned states. continues: [steps], the next row is the next step."""
        radius = _SAME_STATE * float(energy(before, after).median())
        groups = group_states(torch.cat([before, after]), task.repeat(2), radius)
        source = groups[: len(before)]
        self._source = source.tolist()
        self._target = torch.where(continues, source.roll(-1), groups[len(before) :]).tolist()
        self._leaving: dict[int, list[int]] = defaultdict(list)
        for step, group in enumerate(self._source):
            self._leaving[group].append(step)
        self._neighbours = {
            group: {self._target[step] for step in steps} for group, steps in self._leaving.items()
        }
        self._distances: dict[int, dict[int, int]] = {}
        # The commonest outcome of each action in each group, sorted for look-up by bisection.
        edges = Counter(zip(_edge_key(source, action).tolist(), self._target, strict=True))
        outcomes = dict(edge for edge, _ in reversed(edges.most_common()))
        self._keys, self._outcomes = torch.tensor(sorted(outcomes.items())).T.contiguous()

    def follow(self, first: Tensor, actions: Tensor) -> Tensor:
        """Where `actions` [batch, n, steps] are known to lead from the state before step `first` [batch].

        Returns the group after 0, 1, … steps, [batch, n, steps + 1]; `UNKNOWN` once off the recorded steps.
        """
        groups = [
            torch.tensor([self._source[step] for step in first.tolist()])[:, None].expand(actions.shape[:2])
        ]
        for action in actions.unbind(dim=-1):
            key = _edge_key(groups[-1], action)
            index = torch.searchsorted(self._keys, key).clamp(max=len(self._keys) - 1)
            groups.append(torch.where(self._keys[index] == key, self._outcomes[index], UNKNOWN))
        return torch.stack(groups, dim=-1)

    def walk(self, first: int, longest: int, rng: np.random.Generator) -> list[int]:
        """Steps from `first` on. Half of the walks avoid detours while they can; the others roam."""
        direct = rng.random() < _DIRECT_SHARE
        distance, path = self._distances_from(self._source[first], longest) if direct else {}, [first]
        while len(path) < longest and (steps := self._leaving.get(self._target[path[-1]])):
            drawn = [steps[index] for index in rng.integers(len(steps), size=16)]
            onward = (step for step in drawn if distance.get(self._target[step]) == len(path) + 1)
            path.append(next(onward, drawn[0]))
        return path

    def _distances_from(self, origin: int, longest: int) -> dict[int, int]:
        if origin not in self._distances:
            found, frontier = {origin: 0}, {origin}
            for depth in range(1, longest + 1):
                frontier = {
                    to for group in frontier for to in self._neighbours.get(group, ()) if to not in found
                }
                found |= dict.fromkeys(frontier, depth)
                if len(found) > _MAX_GROUPS:
                    break
            self._distances[origin] = found
        return self._distances[origin]
