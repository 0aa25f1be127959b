"""Each thing's own graph of facts, with the routes through it, as bit sets for stepping one state at a time.

A `Bits` is a Python integer with one bit for each fact. Testing a precondition on it takes some 50 ns, where
one call of NumPy takes 1,000.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cefito_core.planning.facts.space import Bools, Floats, Space, shortest

Bits = int


def bits_of(marked: Bools) -> Bits:
    return int.from_bytes(np.packbits(marked, bitorder="little").tobytes(), "little")


def facts_in(bits: Bits) -> Iterator[int]:
    """From the highest number down."""
    while bits:
        fact = bits.bit_length() - 1
        bits ^= 1 << fact
        yield fact


class Edge(NamedTuple):
    """One way for a thing to leave a fact. barred, joint: the skill's rules on other things, from there."""

    skill: int
    to: int
    toll: float
    barred: Bits
    joint: tuple[Bits, ...]


class Route(NamedTuple):
    """The cheapest ways from one fact of a thing to another, if nothing else hindered.

    share: the part of any plan's toll that this thing certainly pays for the change.
    edges: the first steps. barred: the facts that stand in the way of each cheapest way, at some step.
    spoils: those, and the facts of other things that each cheapest way would undo.
    """

    toll: float
    share: float
    edges: tuple[Edge, ...]
    barred: Bits
    spoils: Bits


class Transitions:
    """edges, routes: by the fact that they start from; `routes[fact]` lacks the facts that it cannot reach.

    leaving, entering: [facts], what bars every step from the fact, or to it.
    onward: [facts], all that its thing can still become. one_way: the facts with no way to some other.
    """

    def __init__(self, space: Space, usable: Bools, shares: Sequence[Floats], cautious: bool = False) -> None:
        """shares: for each thing, [to, from]. cautious: doubts that are worth a detour count as rules."""
        self.thing_of: list[int] = space.thing_of.tolist()
        self.members = [bits_of(row) for row in space.members]
        self.mean_toll = float(space.tolls.mean()) if len(space.tolls) else 1.0
        self._tolls: list[float] = space.tolls.tolist()
        self._doubts = [[(_bits(facts), toll) for facts, toll in doubts] for doubts in space.doubts]
        self._barred = [bits_of(row) for row in space.barred]
        self._joint: list[list[Bits]] = [[] for _ in self._barred]
        for skill, joint in zip(space.joint.skills.tolist(), space.joint.facts.tolist(), strict=True):
            self._joint[skill].append(_bits(joint))
        for skill, facts in space.grave_doubts if cautious else ():
            if len(facts) == 1:
                self._barred[skill] |= 1 << facts[0]
            else:
                self._joint[skill].append(_bits(facts))
        self.changes = [bits_of(row) & ~bar for row, bar in zip(space.changes, self._barred, strict=True)]
        self.lone: list[bool] = (space.moves.sum(axis=1) == 1).tolist()
        self.after: list[dict[int, int]] = [{} for _ in self._barred]

        self.edges: list[list[Edge]] = [[] for _ in self.thing_of]
        self.entering = [-1] * len(self.thing_of)
        skills, facts = (space.changes & ~space.barred & usable[:, None]).nonzero()
        for skill, fact, to in np.stack([skills, facts, space.after[skills, facts]], axis=1).tolist():
            if self.changes[skill] >> fact & 1:
                self._add_edge(skill, fact, to)
        self.leaving = [_common(edge.barred for edge in edges) for edges in self.edges]

        self.routes: list[dict[int, Route]] = [{} for _ in self.thing_of]
        for members, share in zip(space.facts_of, shares, strict=True):
            self._add_routes(members.tolist(), share.tolist())
        self.depth = self._depths()
        self.onward = [_bits(routes) for routes in self.routes]
        self.one_way = _bits(f for f, t in enumerate(self.thing_of) if self.onward[f] != self.members[t])

    def can_start(self, state: Bits, skill: int) -> bool:
        if state & self._barred[skill]:
            return False
        return not self._joint[skill] or all(state & rule != rule for rule in self._joint[skill])

    def apply(self, state: Bits, skill: int) -> Bits:
        moving, after = state & self.changes[skill], self.after[skill]
        state ^= moving
        while moving:
            fact = moving.bit_length() - 1
            moving ^= 1 << fact
            state |= 1 << after[fact]
        return state

    def toll(self, states: Sequence[Bits], skills: Sequence[int]) -> float:
        """Of `skills`, each from its state, with their doubts."""
        total = 0.0
        for state, skill in zip(states, skills, strict=False):
            total += self._tolls[skill]
            for facts, toll in self._doubts[skill]:
                total += toll * (state & facts == facts)
        return total

    def in_the_way(self, state: Bits, barred: Bits) -> Bits:
        """`barred`, and all that bars the facts among them from leaving `state`, and so on."""
        gone = 0
        while fresh := state & barred & ~gone:
            fact = fresh.bit_length() - 1
            gone |= 1 << fact
            if self.edges[fact]:
                barred |= self.leaving[fact]
        return barred

    def _depths(self) -> list[tuple[int, int]]:
        """For each fact, the number of things on which its thing's changes depend: at all, and directly."""
        asked = [0] * len(self.members)
        for thing, edges in zip(self.thing_of, self.edges, strict=True):
            for edge in edges:
                asked[thing] |= functools.reduce(operator.or_, edge.joint, edge.barred)
        direct = np.array([[bool(facts & members) for members in self.members] for facts in asked])
        linked = direct | np.eye(len(asked), dtype=bool)
        for middle in range(len(linked)):
            linked |= linked[:, middle, None] & linked[middle]
        depths = list(zip(linked.sum(axis=1).tolist(), direct.sum(axis=1).tolist(), strict=True))
        return [depths[thing] for thing in self.thing_of]

    def _add_edge(self, skill: int, fact: int, to: int) -> None:
        own = self.members[self.thing_of[fact]]
        barred, joint = self._barred[skill] & ~own, []
        for rule in self._joint[skill]:
            if rule & own in (0, 1 << fact):
                rest = rule & ~own
                if rest & (rest - 1):
                    joint.append(rest)
                else:
                    barred |= rest
        self.after[skill][fact] = to
        self.edges[fact].append(Edge(skill, to, self._tolls[skill], barred, tuple(joint)))
        self.entering[to] &= barred

    def _add_routes(self, facts: list[int], shares: list[list[float]]) -> None:
        place = {fact: number for number, fact in enumerate(facts)}
        others = ~self.members[self.thing_of[facts[0]]]
        for fact in facts:
            self.routes[fact][fact] = Route(0.0, 0.0, (), 0, 0)
        edges = [edge for fact in facts for edge in self.edges[fact]]
        if not edges:
            return
        starts = np.repeat(np.arange(len(facts)), [len(self.edges[fact]) for fact in facts])
        ends, tolls = np.array([place[edge.to] for edge in edges]), np.array([edge.toll for edge in edges])
        table = shortest(len(facts), starts, ends, tolls)
        direct = table[:, starts]
        goals, firsts = ((table[:, ends] + tolls <= direct * (1 + 1e-9)) & (direct < np.inf)).nonzero()
        rows = np.stack([goals, starts[firsts], firsts], axis=1)
        lengths = table.tolist()
        for goal, start, first in rows[
            direct[goals, firsts].argsort(kind="stable")
        ].tolist():  # near ones first
            edge, target, routes = edges[first], facts[goal], self.routes[facts[start]]
            rest = self.routes[edge.to][target]
            barred = edge.barred | rest.barred if rest.barred else edge.barred
            spoils = barred if self.lone[edge.skill] else barred | self.changes[edge.skill] & others
            spoils = spoils | rest.spoils if rest.spoils else spoils
            if known := routes.get(target):
                ways, barred, spoils = (*known.edges, edge), known.barred & barred, known.spoils & spoils
            else:
                ways = (edge,)
            routes[target] = Route(lengths[goal][start], shares[goal][start], ways, barred, spoils)


def _bits(facts: Iterable[int]) -> Bits:
    return sum(1 << fact for fact in set(facts))


def _common(sets: Iterable[Bits]) -> Bits:
    """Every fact, if there are no sets."""
    return functools.reduce(operator.and_, sets, -1)
