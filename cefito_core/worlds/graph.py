"""All of a world's states and moves as one table, for true shortest and cheapest plans."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

State = tuple[str, ...]
Goal = tuple[str | None, ...]  # None leaves a thing free


class StateGraph:
    """Every state that can be reached from `seeds`."""

    def __init__(
        self, seeds: Iterable[State], skills: Sequence[str], after: Callable[[State, str], State | None]
    ) -> None:
        self.states = list(dict.fromkeys(seeds))
        self.number = {state: number for number, state in enumerate(self.states)}
        rows = []
        for state in self.states:  # which grows meanwhile
            ends = [after(state, skill) for skill in skills]
            for end in ends:
                if end and end not in self.number:
                    self.number[end] = len(self.states)
                    self.states.append(end)
            rows.append([self.number[end] if end else -1 for end in ends])
        self._moves = np.array(rows, dtype=np.int32)  # [states, skills]; -1 where it cannot run
        self._values = np.array(self.states)

    def distances(self, start: State, limit: int, allowed: Sequence[bool]) -> NDArray[np.int64]:
        """[states]: the steps of the shortest plan of `allowed` skills from `start`, or -1 beyond `limit`."""
        steps = np.full(len(self.states), -1)
        steps[self.number[start]] = 0
        for step in range(limit):
            ends = self._moves[steps == step][:, allowed]
            if not len(ends):
                break
            ends = ends[ends >= 0]
            steps[ends[steps[ends] < 0]] = step + 1
        return steps

    def distances_to(self, goal: Goal) -> NDArray[np.int64]:
        """[states]: the steps of the shortest plan to `goal`, or -1 without any."""
        steps = np.where(self.meeting(goal), 0, -1)
        while len(found := np.flatnonzero((steps < 0) & np.append(steps >= 0, False)[self._moves].any(1))):
            steps[found] = steps.max() + 1
        return steps

    def descend(self, start: State, left: NDArray[np.int64]) -> list[int]:
        """Skill numbers of a shortest plan, each the lowest that will do. `left` is from `distances_to`."""
        state, skills = self.number[start], []
        while left[state] > 0:
            ends = self._moves[state]
            skills.append(int(((ends >= 0) & (left[ends] == left[state] - 1)).argmax()))
            state = ends[skills[-1]]
        return skills

    def cheapest(self, start: State, goal: Goal, prices: NDArray[np.float64]) -> list[int] | None:
        """Skill numbers of a cheapest plan, by Dijkstra's algorithm. `prices` [skills] are positive."""
        wanted = self.meeting(goal)
        cost, settled = np.full(len(self.states), np.inf), np.zeros(len(self.states), dtype=bool)
        came_by = np.full((len(self.states), 2), -1)
        cost[self.number[start]] = 0
        while np.isfinite(lowest := cost[~settled].min(initial=np.inf)):
            # No path through an open state can undercut these, so they are settled together.
            batch = np.flatnonzero(~settled & (cost < lowest + prices.min()))
            settled[batch] = True
            if len(arrived := batch[wanted[batch]]):
                return _trace(came_by, int(arrived[cost[arrived].argmin()]))
            row, skill = np.nonzero(self._moves[batch] >= 0)
            source = batch[row]
            end, offer = self._moves[source, skill], cost[source] + prices[skill]
            better = offer < cost[end]
            np.minimum.at(cost, end[better], offer[better])
            best = better & (offer == cost[end])
            came_by[end[best]] = np.stack([source[best], skill[best]], axis=1)
        return None

    def meeting(self, goal: Goal) -> NDArray[np.bool_]:
        """[states]: whether each has every value that `goal` fixes."""
        wanted = np.ones(len(self.states), dtype=bool)
        for thing, value in enumerate(goal):
            if value is not None:
                wanted &= self._values[:, thing] == value
        return wanted


def _trace(came_by: NDArray[np.int64], state: int) -> list[int]:
    skills = []
    while came_by[state, 0] >= 0:
        state, skill = came_by[state].tolist()
        skills.append(skill)
    return skills[::-1]
