"""Which skill would show what is hidden."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from cefito_core.domain.ground import Domain, Skill
from cefito_core.errors import DeadlineError
from cefito_core.planning.facts.goal import Target
from cefito_core.planning.facts.search import Problem
from cefito_core.planning.facts.solving import Solver
from cefito_core.planning.facts.space import Bools
from cefito_core.planning.facts.trust import Case
from cefito_core.planning.request import Poll

_WORTH_A_LOOK = 0.5  # the lowest probability of a hiding place, as a share of an even spread


class Revealer:
    """What hides a place is taken to be what keeps the robot from it, such as its closed lid."""

    def __init__(self, domain: Domain, solver: Solver) -> None:
        self._domain, self._solver = domain, solver
        self.blockers = functools.cache(self._find_blockers)

    def reveal(
        self, case: Case, things: Collection[int], allowed: Bools, needed: float, poll: Poll
    ) -> str | None:
        """The first step toward the hiding place of one of `things` that is likeliest for its cost.

        needed: the lowest confidence in the steps that uncover it.
        """
        belief, options = case.start.belief, []
        with contextlib.suppress(DeadlineError):
            for thing in things:
                for covers, chance in self._hiding_places(case, thing).items():
                    accepted = ~np.isin(np.arange(len(belief.hidden)), list(covers))
                    target = Target(accepted, asked={self._domain.facts[fact].thing: "" for fact in covers})
                    problem = Problem(case.start.state, accepted, allowed)
                    tolls, trials, _ = self._solver.solve(
                        replace(case, goal=None, target=target), problem, poll
                    )
                    options += [
                        (tolls[plan] / chance, plan[0])
                        for plan, trial in trials.items()
                        if plan and not trial.unsure and trial.confidence >= needed
                    ]
        return self._domain.skills[min(options)[1]].name if options else None

    def _hiding_places(self, case: Case, thing: int) -> dict[frozenset[int], float]:
        """The facts that hide each place, and the probability that the thing is behind them."""
        belief, facts = case.start.belief, self._domain.facts_of(thing)
        shown = [self.blockers(fact) for fact in facts if not belief.hidden[fact]]
        general = frozenset.intersection(*shown) if shown else frozenset()  # such as a main switch
        places: dict[frozenset[int], float] = {}
        for fact in facts:
            if belief.hidden[fact] and belief.probabilities[fact] >= _WORTH_A_LOOK / len(facts):
                covers = self.blockers(fact) - general
                if not covers.isdisjoint(case.start.state):
                    places[covers] = places.get(covers, 0.0) + float(belief.probabilities[fact])
        return places

    def _find_blockers(self, fact: int) -> frozenset[int]:
        """The facts of fixtures under which no skill leads to `fact`, or none leads away from it."""
        domain, thing = self._domain, self._domain.facts[fact].thing
        toward = [s for s in domain.skills if fact in s.sets or any(new == fact for _, new in s.turns)]
        away = [
            skill
            for skill in domain.skills
            if fact in dict(skill.turns)
            or any(domain.facts[f].thing == thing and f != fact for f in skill.sets)
            if not any(rule.facts == (fact,) for rule in skill.rules)
        ]
        found = _bar_all(toward, set()) | _bar_all(away, {fact})
        things = {other: domain.facts[other].thing for other in found}
        return frozenset(f for f, t in things.items() if t != thing and domain.things[t].kind == "fixture")


def _bar_all(skills: Iterable[Skill], held: set[int]) -> set[int]:
    """The facts of which each alone, beside `held`, bars every one of `skills`."""
    rests = ([set(rule.facts) - held for rule in skill.rules] for skill in skills)
    barring = [{fact for rest in rules if len(rest) == 1 for fact in rest} for rules in rests]
    return set.intersection(*barring) if barring else set()
