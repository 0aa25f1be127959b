"""The probability that a plan works: that what matters was read rightly, and that each step does its part."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain, Skill, State
from cefito_core.planning.facts.goal import Target
from cefito_core.planning.facts.reading import Interpreter, Reading, Unknown

_ROUNDING = 1e-6
_SLIGHT = 0.01  # a probability of not being seen for which it is not worth asking where else a thing can be

_Chance = tuple[float, str, str]  # and a sentence with the name that goes into it
# For each thing, the probability that it is as the plan needs; for those that count, their reliability.
_Counted = tuple[NDArray[np.float64], dict[int, float]]


@dataclass(frozen=True, eq=False)
class Case:
    """A request, as the domain sees it.

    tolerance: the most probability that one thing's reading may leave to values for which a plan fails.
    unknowns: the things of the start that have several values within that.
    """

    start: Reading
    goal: Reading | None
    target: Target
    tolerance: float = 1.0
    unknowns: tuple[Unknown, ...] = ()


class Trial(NamedTuple):
    """A plan as the domain predicts it from the likeliest start. states: before each step, and last the end.

    confidence is 0 for a plan that breaks a rule or misses the goal. weakest: what lowers it most.
    unsure: the things of the start, unclear: those of the goal picture, that leave more than is tolerated.
    detour: the steps that the doubts on its way would have been worth avoiding.
    """

    states: list[State]
    confidence: float
    weakest: str
    unsure: tuple[int, ...]
    unclear: tuple[int, ...]
    detour: float


def together(chances: Sequence[float]) -> float:
    """The probability that readings are all right, where what spoils one tends to spoil others.

    It is Gumbel's copula with θ = 2: one reading counts fully, and sixty of 0.99 give 0.93, not 0.55.
    """
    return math.exp(-math.hypot(*map(math.log, chances))) if all(chances) else 0.0


class Judge:
    """Tries plans in one domain.

    apart: a thing counts by those of its values for which the plan fails. Otherwise each thing that a
    precondition mentions must have its likeliest value, and every chance is taken as independent.
    """

    def __init__(self, domain: Domain, interpreter: Interpreter, apart: bool) -> None:
        self._domain, self._interpreter, self._apart = domain, interpreter, apart
        self._thing_of = np.array([fact.thing for fact in domain.facts], np.intp)
        self._sizes = np.bincount(self._thing_of)
        self._reliability = np.array([thing.reliability for thing in domain.things])
        self._blind = [number for number, thing in enumerate(domain.things) if thing.blind]
        self._conditions: dict[int, _Conditions] = {}

    def try_plan(self, case: Case, plan: Sequence[int]) -> Trial:
        states, risks, detour = self._follow(case.start.state, plan)
        things, goal = self._domain.things, self.goal(case)
        start, counted = self._start(case, plan, states) if self._apart else self._whole_start(case, plan)
        readings = [
            (chances[thing] * reliability, f"The {side} does not show {{}} clearly.", things[thing].name)
            for side, chances, reliabilities in (
                ("start", start.tolist(), counted),
                ("goal", goal.tolist(), {thing: things[thing].reliability for thing in case.target.pictured}),
            )
            for thing, reliability in reliabilities.items()
        ]
        risks += [(0.0, "It leaves {} wrong.", things[thing].name) for thing in case.target.wrong(states[-1])]
        _, words, name = min(risks + readings)
        read = [chance for chance, _, _ in readings]
        confidence = math.prod([*(risk[0] for risk in risks), *([together(read)] if self._apart else read)])
        # No later look can correct the answer that the goal is reached, so it is allowed half the doubt.
        least = 1 - case.tolerance / (1 if plan else 2) - _ROUNDING if self._apart else 0.0
        unsure, unclear = (tuple(np.flatnonzero(chances < least).tolist()) for chances in (start, goal))
        return Trial(states, confidence, words.format(name), unsure, unclear, detour)

    def goal(self, case: Case) -> NDArray[np.float64]:
        """[things]: the probability that the goal picture asks what the target says."""
        chances, pictured = np.ones(len(self._sizes)), list(case.target.pictured)
        if case.goal is not None:
            agreeing = self._by_thing(case.goal.belief.probabilities * case.target.accepted)
            chances[pictured] = (agreeing if self._apart else case.goal.sureness)[pictured]
        return np.minimum(chances, 1)

    def _follow(self, start: State, plan: Sequence[int]) -> tuple[list[State], list[_Chance], float]:
        domain, states, detour = self._domain, [start], 0.0
        risks: list[_Chance] = [(1.0, "", "")]
        charged: dict[object, int] = {}

        def charge(lesson: object, risk: _Chance) -> None:
            """What was learned about a template is right or wrong once, however often a plan uses it."""
            if self._apart and (at := charged.setdefault(lesson, len(risks))) < len(risks):
                risks[at] = min(risks[at], risk)
            else:
                risks.append(risk)

        for number in plan:
            skill, conditions, held = domain.skills[number], self._of(number), set(states[-1])
            if not held.isdisjoint(conditions.barred) or any(map(held.issuperset, conditions.joint)):
                risks.append((0.0, '"{}" cannot start there.', skill.name))
            charge(skill.template, (skill.reliability, 'The effects of "{}" are uncertain.', skill.name))
            for doubt in (doubt for doubt in skill.doubts if held.issuperset(doubt.facts)):
                facts = " and ".join(f'"{domain.facts[fact].name}"' for fact in doubt.facts)
                situation = f'"{skill.name}" with {facts} holding'
                charge(
                    (skill.template, doubt.facts),
                    (1 - doubt.certainty, "Training hardly showed {}.", situation),
                )
                detour += doubt.detour
            states.append(domain.predict(states[-1], skill))
        return states, risks, detour

    def _whole_start(self, case: Case, plan: Sequence[int]) -> _Counted:
        counted = case.target.things.union(*(self._of(number).things for number in plan))
        return case.start.sureness, {thing: self._domain.things[thing].reliability for thing in counted}

    def _start(self, case: Case, plan: Sequence[int], states: Sequence[State]) -> _Counted:
        """A misreading counts by the share of the thing's other values for which the plan fails."""
        works, needed = self._works(case, plan, states)
        start = case.start
        chances = self._by_thing(start.belief.probabilities * works)
        for thing in np.flatnonzero(~needed & (start.elsewhere > 0)).tolist():
            facts = self._interpreter.facts_of[thing]
            if start.elsewhere[thing] > _SLIGHT:
                facts = self._interpreter.anywhere(start.belief, thing)
            chances[thing] += start.elsewhere[thing] * works[facts].min()
        failing = self._by_thing(1 - works) / np.maximum(self._sizes - 1, 1)
        misread = np.where(needed, 1.0, np.minimum(failing, 1)) * (1 - self._reliability)
        for thing in self._blind:  # no rule of a usable skill is about it, but a doubt may be
            chances[thing], misread[thing] = 1, 1 - works[self._interpreter.facts_of[thing]].min()
        return np.minimum(chances, 1), dict(enumerate((1 - misread).tolist()))

    def _works(
        self, case: Case, plan: Sequence[int], states: Sequence[State]
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """[facts]: the chance that the plan works with this fact in the likeliest start's place.

        [things]: those that must be there, since the plan changes them or the goal counts them.
        """
        works, now = np.ones(len(self._thing_of)), np.arange(len(self._thing_of))
        needed = np.zeros(len(self._sizes), bool)
        needed[list(case.target.things)] = True
        possible = [fact for unknown in case.unknowns for fact in unknown.facts]
        for number, state in zip(plan, states, strict=False):
            conditions = self._of(number)
            passes = conditions.passes(set(state), set(now[possible].tolist()))
            works *= passes[now]
            now = conditions.after[now]
            needed[conditions.changed] = True
        return works * case.target.accepted[now], needed

    def _by_thing(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return np.bincount(self._thing_of, values, len(self._sizes)).astype(np.float64)

    def _of(self, number: int) -> _Conditions:
        if number not in self._conditions:
            self._conditions[number] = _Conditions(self._domain.skills[number], self._thing_of)
        return self._conditions[number]


class _Conditions:
    """One ground action, arranged for trying it on every value of each thing at once."""

    def __init__(self, skill: Skill, thing_of: NDArray[np.intp]) -> None:
        self.barred = {rule.facts[0] for rule in skill.rules if len(rule.facts) == 1}
        self.joint = [frozenset(rule.facts) for rule in skill.rules if len(rule.facts) > 1]
        self.things = {int(thing_of[fact]) for rule in skill.rules for fact in rule.facts}
        self._others = [(facts, 0.0) for facts in self.joint]
        self._others += [(frozenset(doubt.facts), 1 - doubt.certainty) for doubt in skill.doubts]
        self.changed = thing_of[[*skill.sets, *(old for old, _ in skill.turns)]]
        self.after = np.arange(len(thing_of))
        for old, new in skill.turns:
            self.after[old] = new
        for fact in skill.sets:
            self.after[thing_of == thing_of[fact]] = fact
        self._free = np.ones(len(thing_of))
        self._free[list(self.barred)] = 0

    def passes(self, held: set[int], possible: set[int]) -> NDArray[np.float64]:
        """[facts]: the chance that it starts with this fact in place of its thing's among `held`."""
        passes = self._free.copy()
        for facts, chance in self._others:
            lacking = facts - held
            if len(lacking) == 1 or lacking <= possible:
                for fact in lacking:
                    passes[fact] *= chance
        return passes
