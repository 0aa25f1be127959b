"""The cheapest story of a recording: a beam of states, which skills change and looks speak against."""

from __future__ import annotations

import functools
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cefito_core.domain.ground import Domain, Skill, State
from cefito_core.domain.variables import HAND
from cefito_core.labelling.evidence import Evidence

# Costs, where a step costs 1.
_UNUSUAL = 0.2  # more for a skill that is never planned, and at most for doubts
# More, against a precondition. It may be a habit that another policy lacks, so that is likelier than a step
# that nobody saw. But what a gripper moves has been in it.
_AGAINST_A_RULE, _PAST_THE_HAND = 0.5, 1.5
_NO_SKILL = 4.0  # of a change that no skill makes
_FIRST_SIGHT = 0.5  # the evidence that settles how a thing stood at the start
_WIDTH = 32


class Change(NamedTuple):
    """From look number `look` on, `state` holds. skill: None at the start, and where no skill explains it."""

    look: int
    skill: Skill | None
    state: State


class _Story(NamedTuple):
    cost: float
    changes: tuple[Change, ...]


# Its cost, and each skill with the state after it.
_Way = tuple[float, tuple[tuple[Skill | None, State], ...]]


def decode(domain: Domain, evidence: Evidence) -> tuple[Change, ...]:
    """The state at the start, and then each change."""
    facts_of = [domain.facts_of(thing) for thing in range(len(domain.things))]
    unread = set(np.flatnonzero(evidence.sighted.sum(axis=0) < _FIRST_SIGHT).tolist())
    ways, start = functools.cache(_Ways(domain, unread).to), _start(facts_of, evidence)
    beam = {start: _Story(0.0, (Change(0, None, start),))}
    rows = zip(evidence.against.tolist(), evidence.read.tolist(), evidence.sighted.tolist(), strict=True)
    for look, (against, read, sighted) in enumerate(rows):
        for state, story in list(beam.items()):
            for thing in (thing for thing, fact in enumerate(state) if against[fact] > 0):
                most = max(read[fact] for fact in facts_of[thing])
                for fact in (fact for fact in facts_of[thing] if read[fact] == most):
                    for cost, path in ways(state, fact, sighted[thing] > 0):
                        end, total = path[-1][1], story.cost + cost
                        if end not in beam or total < beam[end].cost:
                            beam[end] = _Story(total, (*story.changes, *(Change(look, *c) for c in path)))
        costs = {state: story.cost + sum(against[fact] for fact in state) for state, story in beam.items()}
        kept = sorted(costs, key=costs.__getitem__)[:_WIDTH]
        beam = {state: _Story(costs[state], beam[state].changes) for state in kept}
    return next(iter(beam.values())).changes


def _start(facts_of: list[list[int]], evidence: Evidence) -> State:
    """A thing that is hidden at first has stood as it is first seen."""
    waiting = evidence.sighted.cumsum(axis=0) - evidence.sighted < _FIRST_SIGHT
    return tuple(
        facts[int(evidence.against[:, facts][waiting[:, thing]].sum(axis=0).argmin())]
        for thing, facts in enumerate(facts_of)
    )


class _Ways:
    """unread: the things that the recording never shows, so that no rule can be held against them."""

    def __init__(self, domain: Domain, unread: set[int]) -> None:
        self._domain, self._unread = domain, unread
        self._gripped = {fact.thing for fact in domain.facts if fact.value == HAND}
        self._bringing: dict[int, list[Skill]] = defaultdict(list)
        for skill in sorted(domain.skills, key=lambda skill: -skill.examples):
            for fact in {*skill.sets, *(new for _, new in skill.turns)}:
                self._bringing[fact].append(skill)

    def to(self, state: State, fact: int, sighted: bool) -> list[_Way]:
        """How `fact` may come about. Unless it was `sighted`, only by a skill that can start."""
        ways = [way for way in self._direct(state, fact) if sighted or way[0] < 1 + _AGAINST_A_RULE]
        if not sighted:
            return ways
        thing = self._domain.facts[fact].thing
        if all(cost >= 1 + _AGAINST_A_RULE for cost, _ in ways):
            # It may have passed through another value unseen, such as being held.
            ways += [
                (first + second, (*path, *rest))
                for between in self._domain.facts_of(thing)
                if between not in (fact, state[thing])
                for first, path in self._direct(state, between)
                for second, rest in self._direct(path[-1][1], fact)
            ]
        return [*ways, (_NO_SKILL, ((None, (*state[:thing], fact, *state[thing + 1 :])),))]

    def _direct(self, state: State, fact: int) -> Iterator[_Way]:
        for skill in self._bringing[fact]:
            after = self._domain.predict(state, skill)
            if self._domain.holds(after, [fact]):
                yield self._cost(state, skill, self._domain.facts[fact].thing), ((skill, after),)

    def _cost(self, state: State, skill: Skill, thing: int) -> float:
        domain = self._domain
        broken = any(
            domain.holds(state, rule.facts)
            and self._unread.isdisjoint(domain.facts[fact].thing for fact in rule.facts)
            for rule in skill.rules
        )
        doubted = max(
            (doubt.certainty for doubt in skill.doubts if domain.holds(state, doubt.facts)), default=0
        )
        breach = _PAST_THE_HAND if thing in self._gripped else _AGAINST_A_RULE
        return 1 + breach * broken + _UNUSUAL * (bool(skill.fault) + doubted)
