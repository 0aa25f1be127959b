"""The cheapest skills from a state to a goal.

A small problem goes to a narrow beam first. Where that finds no plan, and for a large problem, means-ends
analysis drafts one. Wider beams then improve the plan and try to prove it the cheapest, unless the problem
is large and the draft gave no trouble.
"""

from __future__ import annotations

import functools
import math
from typing import NamedTuple

import numpy as np

from cefito_core.errors import DeadlineError, SearchTooLargeError
from cefito_core.planning.facts.agenda import Agenda
from cefito_core.planning.facts.beam import ROUNDING, STEP_WORK, Beam, Problem
from cefito_core.planning.facts.estimate import Distances
from cefito_core.planning.facts.means_ends import Draft, draft
from cefito_core.planning.facts.reachable import unreachable
from cefito_core.planning.facts.shortlist import Shortlister
from cefito_core.planning.facts.transitions import bits_of
from cefito_core.planning.graphs import BEST_K
from cefito_core.planning.request import Poll

__all__ = ["Found", "Problem", "search"]

# Successors scored for each step of a plan, in each pass. The later passes run only while no plan is
# known, but the third also where tolls differ, since cheap plans are then fewer and harder to tell.
_BREADTHS = (100, 1_000, 10_000, 200_000)
_WORK = (40_000, 400_000, 1_000_000, 2_000_000)  # successors after which each pass gives up
_EXHAUSTIVE_WORK = 10_000_000
_THIRD_PASS = 250  # steps times things, up to which that pass takes under a tenth of a second
_SMALL = 25_000  # steps times skills times things, up to which two passes take a few milliseconds


class Found(NamedTuple):
    """plans: skill numbers with their toll, cheapest first. proven: no plan is cheaper, or none exists."""

    plans: list[tuple[tuple[int, ...], float]]
    proven: bool


def search(distances: Distances, problem: Problem, poll: Poll, gpu: Shortlister | None = None) -> Found:
    """At the deadline it returns the plans in hand, or raises `DeadlineError` if it has none."""
    agenda = Agenda(distances.graph, problem.start, bits_of(problem.accepted))
    if agenda.floor == math.inf or (problem.steps == 0 and agenda.pending):
        return Found([], True)
    if not agenda.pending and not problem.steps:
        return Found([((), 0.0)], True)
    poll()
    return _Search(distances, problem, agenda, poll, gpu).run()


class _Search:
    """The stages of one search, which share the plans found."""

    def __init__(
        self, distances: Distances, problem: Problem, agenda: Agenda, poll: Poll, gpu: Shortlister | None
    ) -> None:
        self._distances, self._space, self._problem = distances, distances.space, problem
        self._agenda, self._poll = agenda, poll
        self._plans: dict[tuple[int, ...], float] = {}
        self._beam = functools.cache(lambda: Beam(distances, problem, poll, gpu, self._plans))

    def run(self) -> Found:
        proven = False
        try:
            proven = self._stages()
        except DeadlineError:
            if not self._plans:
                raise
        return Found(sorted(self._plans.items(), key=lambda plan: plan[1])[:BEST_K], proven)

    def _stages(self) -> bool:
        """Returns whether the result is proven."""
        problem, expected = self._problem, 2 * self._agenda.steps
        if self._is_small(expected):
            # A beam that takes twice the steps expected is wandering, and the draft will be quicker.
            if self._pass(_BREADTHS[0], round(2 * expected + 8) * (_BREADTHS[0] + STEP_WORK)):
                return True
            if self._plans:
                return self._widen(first=1)
        if drafted := self._draft():
            self._plans[drafted.skills] = drafted.toll
            if self._meets_floor():
                return True
            if drafted.smooth and not problem.exhaustive and not self._is_small(len(drafted.skills)):
                return False
        elif unreachable(self._space, problem.start, problem.accepted, problem.allowed, self._poll):
            return True
        return self._widen(first=0)

    def _draft(self) -> Draft | None:
        """A plan that keeps clear of grave doubts, or failing that any, which then is not smooth."""
        if self._problem.steps is not None:
            return None
        graph, cautious = self._distances.graph, self._distances.cautious
        allowed = bits_of(self._problem.allowed)
        if cautious is not None:
            wary = Agenda(cautious, self._problem.start, self._agenda.accepted)
            if wary.floor < math.inf and (found := draft(cautious, wary, allowed, self._poll)):
                return found
        found = draft(graph, self._agenda, allowed, self._poll)
        return found._replace(smooth=False) if found and cautious else found

    def _widen(self, first: int) -> bool:
        """Ever wider passes of the beam, from pass number `first`."""
        exhaustive = self._problem.exhaustive
        works = (*_WORK[:-1], _EXHAUSTIVE_WORK) if exhaustive else _WORK
        for number in range(first, len(_BREADTHS)):
            if self._plans and not exhaustive and not self._is_worth(number):
                break
            if self._pass(_BREADTHS[number], works[number]):
                return True
        if exhaustive:
            raise SearchTooLargeError(
                "This scene has too many states to prove a plan the cheapest. Leave `exhaustive` out, "
                "forbid skills, or ask for a nearer goal."
            )
        return False

    def _pass(self, breadth: int, work: int) -> bool:
        return self._beam().run(breadth, work) or self._meets_floor()

    def _meets_floor(self) -> bool:
        return any(toll * ROUNDING <= self._agenda.floor for toll in self._plans.values())

    def _is_small(self, steps: float) -> bool:
        return steps * (self._space.moves.size + STEP_WORK) <= _SMALL

    def _is_worth(self, number: int) -> bool:
        """Whether pass `number` is worth its time with a plan in hand."""
        space = self._space
        uneven = np.ptp(space.costs) > 0 or bool(space.grave_doubts)
        short = min(map(len, self._plans)) * len(space.facts_of) <= _THIRD_PASS
        return number < 2 or (number == 2 and uneven and short)
