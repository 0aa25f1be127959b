"""A domain in which "one of these values" is itself a value, so that its plans are right for each of them.

A precondition bars a skill from such a value if it would from any of its members. An effect that sets the
thing ends the doubt, and one that turns it leads to another set. Ordinary search does the rest.
"""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cefito_core.domain.ground import Domain, Fact, Rule, Skill
from cefito_core.planning.facts.estimate import Distances
from cefito_core.planning.facts.reading import Unknown
from cefito_core.planning.facts.search import Problem
from cefito_core.planning.facts.space import Bools, Space

_MOST_SETS = 16  # for one thing; a skill that would lead to a further one is barred


class Conformant:
    """`distances` are those of the wider domain, whose skills keep their numbers."""

    def __init__(self, domain: Domain, usable: Bools, unknowns: Sequence[Unknown]) -> None:
        self._domain = domain
        self._sets: dict[frozenset[int], int] = {}
        self._lost = {unknown.thing for unknown in unknowns if unknown.lost}
        self._starts = {unknown.thing: self._add(unknown) for unknown in unknowns}
        within: dict[int, list[int]] = {}
        for members, number in self._sets.items():
            for fact in members:
                within.setdefault(fact, []).append(number)
        facts = (Fact(name="unknown", thing=self._thing(members)) for members in self._sets)
        skills = tuple(self._widened(skill, within) for skill in domain.skills)
        wider = domain.model_copy(update={"facts": (*domain.facts, *facts), "skills": skills})
        self.distances = Distances(Space(wider), usable)

    def problem(self, problem: Problem) -> Problem:
        """`problem`, from the start in which the unknown things have all their values at once."""
        start = tuple(self._starts.get(thing, fact) for thing, fact in enumerate(problem.start))
        accepted = [problem.accepted[list(members)].all() for members in self._sets]
        return replace(problem, start=start, accepted=np.append(problem.accepted, accepted))

    def _thing(self, members: frozenset[int]) -> int:
        return self._domain.facts[min(members)].thing

    def _add(self, unknown: Unknown) -> int:
        """Number the unknown's set, and those that turning it leads to. Returns the first."""
        first, sets = len(self._domain.facts) + len(self._sets), [frozenset(unknown.facts)]
        turnings = [dict(turns) for turns in dict.fromkeys(skill.turns for skill in self._domain.skills)]
        for members in () if unknown.lost else sets:
            for turning in turnings:
                turned = frozenset(turning.get(fact, fact) for fact in members)
                if len(turned) > 1 and turned not in sets and len(sets) < _MOST_SETS:
                    sets.append(turned)
        self._sets |= {members: number for number, members in enumerate(sets, first)}
        return first

    def _widened(self, skill: Skill, within: Mapping[int, list[int]]) -> Skill:
        def widened(rules: Sequence[Rule]) -> list[Rule]:
            return [
                rule if facts == rule.facts else rule.model_copy(update={"facts": facts})
                for rule in rules
                for facts in itertools.product(*([fact, *within.get(fact, ())] for fact in rule.facts))
            ]

        rules, turns, turning = widened(skill.rules), list(skill.turns), dict(skill.turns)
        changed = {self._domain.facts[fact].thing for fact in (*skill.sets, *turning)}
        for members, number in self._sets.items():
            if (thing := self._thing(members)) not in changed:
                continue
            turned = frozenset(turning.get(fact, fact) for fact in members)
            after = min(turned) if len(turned) == 1 else self._sets.get(turned)
            if thing in self._lost or after is None:  # nothing can be done to what may not be there
                rules.append(Rule(facts=(number,)))
            elif after != number:
                turns.append((number, after))
        changes = {"rules": tuple(rules), "doubts": tuple(widened(skill.doubts)), "turns": tuple(turns)}
        return skill.model_copy(update=changes)
