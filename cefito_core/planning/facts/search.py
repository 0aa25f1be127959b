"""The cheapest skills from a state to a goal.

Means-ends analysis drafts a plan. Beam search then improves it and tries to prove it the cheapest, unless
the problem is large and the draft gave no trouble.
"""

from __future__ import annotations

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
from cefito_core.planning.facts.space import Space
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
    space, first = distances.space, _draft(distances, problem, agenda, poll)
    if first is None:
        if unreachable(space, problem.start, problem.accepted, problem.allowed, poll):
            return Found([], True)
    elif len(first.skills) * (space.moves.size + STEP_WORK) > _SMALL:
        proven = first.toll * ROUNDING <= agenda.floor
        if proven or (first.smooth and not problem.exhaustive):
            return Found([(first.skills, first.toll)], proven)
    return _improve(distances, problem, poll, gpu, first, agenda.floor)


def _draft(distances: Distances, problem: Problem, agenda: Agenda, poll: Poll) -> Draft | None:
    """A plan that keeps clear of grave doubts, or failing that any, which then does not count as smooth."""
    if problem.steps is not None:
        return None
    allowed = bits_of(problem.allowed)
    if distances.cautious is None:
        return draft(distances.graph, agenda, allowed, poll)
    wary = Agenda(distances.cautious, problem.start, agenda.accepted)
    if wary.floor < math.inf and (found := draft(distances.cautious, wary, allowed, poll)):
        return found
    found = draft(distances.graph, agenda, allowed, poll)
    return found and found._replace(smooth=False)


def _improve(
    distances: Distances,
    problem: Problem,
    poll: Poll,
    gpu: Shortlister | None,
    first: Draft | None,
    floor: float,
) -> Found:
    """Ever wider passes of the beam. floor: a lower bound on the toll."""
    space, known, proven = distances.space, first.toll if first else math.inf, False
    beam = Beam(distances, problem, poll, gpu, known)
    try:
        for number, (breadth, work) in enumerate(zip(_BREADTHS, _WORK, strict=True), 1):
            last_chance = problem.exhaustive and number == len(_BREADTHS)
            proven = beam.run(breadth, _EXHAUSTIVE_WORK if last_chance else work)
            best = min([known, *beam.plans.values()])
            proven = proven or best * ROUNDING <= floor
            if proven or (
                best < math.inf and not problem.exhaustive and number >= _passes(space, beam, first)
            ):
                break
        if problem.exhaustive and not proven:
            raise SearchTooLargeError(
                "This scene has too many states to prove a plan the cheapest. Leave `exhaustive` out, "
                "forbid skills, or ask for a nearer goal."
            )
    except DeadlineError:
        if not first and not beam.plans:
            raise
    if first and known < min(beam.plans.values(), default=math.inf) * ROUNDING:
        beam.plans[first.skills] = known
    return Found(sorted(beam.plans.items(), key=lambda plan: plan[1])[:BEST_K], proven)


def _passes(space: Space, beam: Beam, first: Draft | None) -> int:
    """How many are worth their time once a plan is in hand."""
    even = np.ptp(space.costs) == 0 and not space.grave_doubts
    steps = min(map(len, [*beam.plans, *([first.skills] if first else [])]))
    return 2 if even or steps * len(space.facts_of) > _THIRD_PASS else 3
