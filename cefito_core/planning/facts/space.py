"""A domain as arrays, so that search steps a whole batch of states at once.

A batch is [things, n]: one column for each state, one fact number for each thing.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain, Rule
from cefito_core.domain.rules import Facts, simplest

Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

_TOLERATED_RISK = 0.1  # -log of a step's chance to work; a smaller risk only breaks ties
_STEPS_PER_RISK = 10.0  # beyond that, another tenth of risk is worth a detour of one step
_TIE_BREAK = 1e-3


class Children(NamedTuple):
    """Each way to go on from a batch. `parents` are its columns; `tolls` include the steps' risk."""

    parents: Ints
    skills: Ints
    states: Ints
    tolls: Floats


def shortest(count: int, starts: Ints, ends: Ints, tolls: Floats) -> Floats:
    """[to, from]: the distances between `count` nodes along the given edges, by Floyd and Warshall."""
    table = np.full((count, count), np.inf)
    np.minimum.at(table, (ends, starts), tolls)
    np.fill_diagonal(table, 0)
    for middle in range(count):
        np.minimum(table, table[:, middle, None] + table[middle], out=table)
    return table


class Conjunctions:
    """Rules of several facts. facts: [rules, longest], padded by repeating a fact."""

    def __init__(self, rules: Sequence[tuple[int, Facts]], thing_of: Ints) -> None:
        longest = max((len(facts) for _, facts in rules), default=1)
        padded = [(facts * longest)[:longest] for _, facts in rules]
        self.facts = np.array(padded, np.intp).reshape(len(rules), longest)
        self.things = thing_of[self.facts]
        self.skills = np.array([skill for skill, _ in rules], np.intp)

    def held(self, states: Ints) -> tuple[Ints, ...]:
        """The numbers of the rules that hold, and of the states in which they do."""
        return tuple((states.take(self.things, axis=0) == self.facts[:, :, None]).all(axis=1).nonzero())


class Space:
    """after: [skills, facts], what each fact becomes. barred: [skills, facts], rules of one fact.

    moves: [skills, things], what each skill can change. place: [facts], the number within its thing.
    tolls: [skills], the cost, raised for a skill whose effects are unreliable.
    doubts: by skill, facts and what they add to its toll. grave_doubts: those that are worth a detour.
    dearest: no step's toll is higher.
    """

    def __init__(self, domain: Domain) -> None:
        self.domain = domain
        self.thing_of = np.array([fact.thing for fact in domain.facts], np.intp)
        self.members = self.thing_of == np.arange(len(domain.things))[:, None]
        self._members = self.members.T.astype(np.float32)
        self.facts_of = [np.flatnonzero(row) for row in self.members]
        self.place = ((self.members.cumsum(axis=1) - 1) * self.members).sum(axis=0)
        self.costs = np.array([skill.cost for skill in domain.skills])
        self._mean_cost, self._least_cost = float(self.costs.mean()), float(self.costs.min())
        self.tolls = self.costs + [self._detour(skill.reliability) for skill in domain.skills]

        self.after = np.tile(np.arange(len(domain.facts)), (len(domain.skills), 1))
        for row, skill in zip(self.after, domain.skills, strict=True):
            for before, after in skill.turns:
                row[before] = after
            for fact in skill.sets:
                row[self.facts_of[self.thing_of[fact]]] = fact
        self.changes = self.after != np.arange(len(domain.facts))
        self.moves = self.by_thing(self.changes)

        self.barred, joint = np.zeros(self.after.shape, bool), []
        for number, skill in enumerate(domain.skills):
            singles = [rule.facts[0] for rule in skill.rules if len(rule.facts) == 1]
            if len(singles) < len(skill.rules):
                rules = simplest(domain, skill.rules)
                singles = [facts[0] for facts in rules if len(facts) == 1]
                joint += [(number, facts) for facts in rules if len(facts) > 1]
            self.barred[number, singles] = True
        self.joint = Conjunctions(joint, self.thing_of)
        self._barred_bits = np.packbits(self.barred.T, axis=1)

        doubts = [(number, rule) for number, skill in enumerate(domain.skills) for rule in skill.doubts]
        self.doubts = [[(d.facts, self._doubt_toll(d)) for d in skill.doubts] for skill in domain.skills]
        self.grave_doubts = [
            (n, rule.facts) for n, rule in doubts if rule.detour or self._detour(1 - rule.certainty)
        ]
        self.doubted = np.zeros(self.after.shape)
        for number, rule in doubts:
            self.doubted[number, rule.facts[0]] += self._doubt_toll(rule) * (len(rule.facts) == 1)
        joint_doubts = [one for one in doubts if len(one[1].facts) > 1]
        self.joint_doubts = Conjunctions([(n, rule.facts) for n, rule in joint_doubts], self.thing_of)
        self.joint_tolls = np.array([self._doubt_toll(rule) for _, rule in joint_doubts])
        most = [sum(toll for _, toll in doubts) for doubts in self.doubts]
        self.dearest = float((self.tolls + most).max())
        self._has_doubts = bool(self.doubted.any())
        # A skill that changes some thing wherever it can start needs no test for having done nothing.
        self._may_idle = not (~self.by_thing(~self.changes & ~self.barred)).any(axis=1).all()

    def by_thing(self, marked: Bools) -> Bools:
        """[..., facts] to [..., things]: whether any fact of the thing is marked."""
        return np.asarray(marked.astype(np.float32) @ self._members > 0)

    def expand(self, states: Ints, allowed: Bools) -> Children:
        """One step of search: every allowed skill that can start in each state and changes it."""
        bits = np.bitwise_or.reduce(self._barred_bits.take(states, axis=0), axis=0)
        startable = np.unpackbits(~bits, axis=1, count=len(allowed)).view(bool) & allowed
        if len(self.joint.skills):
            rules, columns = self.joint.held(states)
            startable[columns, self.joint.skills[rules]] = False
        return self.apply(states, *np.divmod(startable.ravel().nonzero()[0], len(allowed)))

    def apply(self, states: Ints, parents: Ints, skills: Ints) -> Children:
        """Run each of `skills` in its column `parents` of `states`, and leave out what changes nothing."""
        before = states.take(parents, axis=1)
        cells = before + skills * self.after.shape[1]
        after, tolls = self.after.take(cells), self.tolls.take(skills)
        if self._has_doubts:
            tolls += self.doubted.take(cells).sum(axis=0)
        rules, columns = self.joint_doubts.held(states) if len(self.joint_tolls) else (parents[:0],) * 2
        if len(rules):
            places = columns * len(self.tolls) + self.joint_doubts.skills[rules]
            extra = np.bincount(places, self.joint_tolls[rules], states.shape[1] * len(self.tolls))
            tolls += extra[parents * len(self.tolls) + skills]
        if not self._may_idle or (changed := (after != before).any(axis=0)).all():
            return Children(parents, skills, after, tolls)
        return Children(parents[changed], skills[changed], after[:, changed], tolls[changed])

    def _detour(self, chance: float) -> float:
        """How much more search would pay to avoid a step that works with this chance."""
        risk = -math.log(max(chance, 1e-6))
        return self._mean_cost * _STEPS_PER_RISK * max(0.0, risk - _TOLERATED_RISK)

    def _doubt_toll(self, doubt: Rule) -> float:
        detour = self._detour(1 - doubt.certainty) + doubt.detour * self._mean_cost
        return detour + _TIE_BREAK * self._least_cost * doubt.certainty
