"""Search from a belief: plans that are right whatever values the unknown things have."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cefito_core.domain.ground import Domain
from cefito_core.planning.facts.conformant import Conformant
from cefito_core.planning.facts.estimate import Distances
from cefito_core.planning.facts.search import Problem, search
from cefito_core.planning.facts.shortlist import Shortlister
from cefito_core.planning.facts.space import Bools, Space
from cefito_core.planning.facts.trust import Case, Judge, Trial
from cefito_core.planning.request import Poll

_KEPT_DOMAINS = 4


class Solutions(NamedTuple):
    """The toll and the trial of each plan. proven: no plan is cheaper, or none exists."""

    tolls: dict[tuple[int, ...], float]
    trials: dict[tuple[int, ...], Trial]
    proven: bool


class Solver:
    """usable: [ground actions], those that a plan may ever have."""

    def __init__(self, domain: Domain, usable: Bools, judge: Judge) -> None:
        self.space, self.usable, self.judge = Space(domain), usable, judge
        self.gpu: Shortlister | None = None
        self._distances = Distances(self.space, usable)
        self._conformant = functools.lru_cache(_KEPT_DOMAINS)(functools.partial(Conformant, domain, usable))

    def solve(self, case: Case, problem: Problem, poll: Poll) -> Solutions:
        """Plans that are right for every value of the unknowns; if there are none, for the likeliest."""
        plans, proven = search(self._distances, problem, poll, self.gpu)
        tolls = dict(plans)
        trials = {plan: self.judge.try_plan(case, plan) for plan in tolls}
        if plans and case.unknowns and self._hopeful(case, trials[plans[0][0]]):
            ordered = tuple(one._replace(facts=tuple(sorted(one.facts))) for one in case.unknowns)
            conformant = self._conformant(ordered)
            plans, proven = search(conformant.distances, conformant.problem(problem), poll)
            tolls |= dict(plans)
            trials |= {plan: self.judge.try_plan(case, plan) for plan, _ in plans}
        sure = [plan for plan in tolls if not trials[plan].unsure]
        if not sure:
            return Solutions(tolls, trials, proven)
        return Solutions({plan: tolls[plan] for plan in sure}, {plan: trials[plan] for plan in sure}, proven)

    def rescuers(self, case: Case, problem: Problem, poll: Poll) -> Iterator[int]:
        """Where the likeliest start has no plan: the unknown things with a value from which there is one."""
        for thing, facts, _ in case.unknowns:
            starts = ((*problem.start[:thing], fact, *problem.start[thing + 1 :]) for fact in facts)
            others = (
                replace(problem, start=start, exhaustive=False) for start in starts if start != problem.start
            )
            if any(search(self._distances, other, poll).plans for other in others):
                yield thing

    def needed(self, problem: Problem, wider: Bools, poll: Poll) -> list[int]:
        """The skills outside the problem's that a plan with the `wider` set uses, if there is such a plan."""
        if (wider == problem.allowed).all():
            return []
        distances = self._with_all if (wider & ~self.usable).any() else self._distances
        plans, _ = search(distances, replace(problem, allowed=wider, exhaustive=False), poll)
        return [skill for plan, _ in plans[:1] for skill in dict.fromkeys(plan) if not problem.allowed[skill]]

    @staticmethod
    def _hopeful(case: Case, best: Trial) -> bool:
        """Whether the best plan depends on an unknown, and another might not."""
        lost = {unknown.thing for unknown in case.unknowns if unknown.lost}
        return bool(best.unsure) and lost.isdisjoint(case.target.things)

    @functools.cached_property
    def _with_all(self) -> Distances:
        """As if every skill were usable."""
        return Distances(self.space, np.ones_like(self.usable))
