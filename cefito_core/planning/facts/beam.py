"""Beam search: one step deeper at a time, keeping the states with the lowest toll so far plus estimate.

A narrow pass finds a plan, whose toll then prunes a wider pass. A pass that dropped no state which could
have done better proves its plan the cheapest, or that there is none.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cefito_core.domain.ground import State
from cefito_core.planning.facts.estimate import Distances, Estimate
from cefito_core.planning.facts.shortlist import Shortlister, Shortlists
from cefito_core.planning.facts.space import Bools, Children, Floats, Ints
from cefito_core.planning.graphs import BEST_K
from cefito_core.planning.request import Poll

STEP_WORK = 300  # what a step costs however few its successors are, counted in successors
ROUNDING = 1 - 1e-9
_FEWEST_KEPT = 4
_MOST_CELLS = 2_000_000  # things times successors in one step; each array of them then takes 16 MB
_MOST_SEEN = 1_500_000  # states of one pass, which then take some 250 MB


@dataclass(frozen=True, eq=False)
class Problem:
    """accepted: [facts], those that may hold at the end. allowed: [skills]. steps: the exact length."""

    start: State
    accepted: Bools
    allowed: Bools
    steps: int | None = None
    exhaustive: bool = False


class Beam:
    """The passes of one search."""

    def __init__(
        self,
        distances: Distances,
        problem: Problem,
        poll: Poll,
        gpu: Shortlister | None,
        plans: dict[tuple[int, ...], float],
    ) -> None:
        """plans: those in hand, with their tolls. It looks for cheaper ones, and adds what it finds."""
        self._space, self._problem, self._poll = distances.space, problem, poll
        self._estimate = Estimate(distances, problem.accepted, problem.allowed)
        self._gpu = (
            Shortlists(gpu, problem.allowed, self._estimate) if gpu and problem.steps is None else None
        )
        self._plans, self._bound = plans, math.inf

    def run(self, breadth: int, work: int) -> bool:
        """One pass. Returns whether it missed nothing."""
        problem, missed = self._problem, math.inf
        self._bound = min(self._plans.values(), default=math.inf) * ROUNDING
        breadth = min(breadth, _MOST_CELLS // len(problem.start))
        states, spent = np.array(problem.start)[:, None], np.zeros(1)
        floor = float(self._estimate(states)[0])
        seen = {_keys(states)[0]: 0.0}
        trail: list[tuple[Ints, Ints]] = []
        while len(spent) and floor < self._bound:
            self._poll()
            if work < 0 or len(seen) > _MOST_SEEN:
                return False
            width_for = functools.partial(_width, breadth, len(spent))
            (parents, skills, children, tolls), count = self._expand(states, spent, width_for, seen)
            work -= count + STEP_WORK
            width = width_for(count)
            paid, ahead = spent[parents] + tolls, self._estimate(children)
            left = None if problem.steps is None else problem.steps - len(trail) - 1
            if not left and not ahead.all():
                near = np.flatnonzero(ahead == 0)
                arrived = near[problem.accepted[children[:, near]].all(axis=0)]
                for child in arrived[paid[arrived].argsort()[:BEST_K]]:
                    self._record(trail, parents[child], skills[child], float(paid[child]))
            promise = paid + ahead
            if left is not None:
                seen = {}  # a plan of exact length may pass through a state twice
                promise[(ahead * ROUNDING > left * self._space.dearest) | (left == 0)] = math.inf
            kept, dropped = self._select(children, paid, promise, width, seen)
            missed = min(missed, dropped)
            trail.append((parents[kept], skills[kept]))
            states, spent = children.take(kept, axis=1), paid[kept]
        return max(missed, floor) >= self._bound

    def _expand(
        self, states: Ints, spent: Floats, width_for: Callable[[int], int], seen: dict[bytes, float]
    ) -> tuple[Children, int]:
        """The successors, of which a GPU leaves out those that would not be kept, and the number of all."""
        if self._gpu and (best := self._gpu.expand(states, spent, self._bound, width_for, seen, _keys)):
            return best
        children = self._space.expand(states, self._problem.allowed)
        return children, len(children.skills)

    def _select(
        self, states: Ints, paid: Floats, promise: Floats, width: int, seen: dict[bytes, float]
    ) -> tuple[Ints, float]:
        """The most promising states that were not reached as cheaply before, and the best of the rest."""
        order = promise.argsort(kind="stable")[: np.count_nonzero(promise < self._bound)]
        kept: list[int] = []
        for first in range(0, len(order), 4 * width):
            part = order[first : first + 4 * width]
            keys = _keys(states.take(part, axis=1))
            for child, key, toll in zip(part.tolist(), keys, paid[part].tolist(), strict=True):
                if toll < seen.get(key, math.inf):
                    if len(kept) == width:
                        return np.array(kept), float(promise[child])
                    seen[key] = toll * ROUNDING
                    kept.append(child)
        return np.array(kept, np.intp), math.inf

    def _record(self, trail: list[tuple[Ints, Ints]], parent: int, last: int, toll: float) -> None:
        backwards = [int(last)]
        for parents, skills in reversed(trail):
            backwards.append(int(skills[parent]))
            parent = parents[parent]
        self._plans[tuple(reversed(backwards))] = toll
        self._bound = min(self._bound, toll * ROUNDING)


def _width(breadth: int, states: int, successors: int) -> int:
    return max(_FEWEST_KEPT, breadth * states // max(successors, states))


def _keys(states: Ints) -> list[bytes]:
    rows = np.ascontiguousarray(states.T, np.uint16)
    return list(rows.view(f"V{2 * len(states)}").ravel().tolist())
