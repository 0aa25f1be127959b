"""A lower bound on the toll from a state to the goal, from exact distances in small parts of the scene.

Each skill's toll is charged to the thing that it is about. A thing's bill is then at least what it pays in
a scene that holds only itself and one other thing, which shows that a lid must open and close again, or
that a block must make way. The bound is the sum, over things, of the highest such bill.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cefito_core.planning.facts.parity import Parity
from cefito_core.planning.facts.space import Bools, Conjunctions, Floats, Ints, Space, shortest
from cefito_core.planning.facts.transitions import Transitions

_LARGEST_PAIR = 200  # states of two things
_CHUNK_CELLS = 30_000  # looked up at once; more would leave the cache
_PAIR_WORK = 100_000  # what a pair's table costs however small it is, counted in additions
_TABLE_WORK = 2e8  # additions for all tables together, which are made at load


class Bills(NamedTuple):
    """The tables of one goal, end to end in `table`, for the things that have partners.

    things: [n, 1]. sizes: [n, 1, 1], their numbers of facts. partners: [n, most], padded by repeating.
    offsets: [n, most, 1], where the table of each thing with each partner starts.
    """

    things: Ints
    sizes: Ints
    partners: Ints
    offsets: Ints
    table: Floats


class _Pair(NamedTuple):
    """table: [to, from]. telling: for each end, whether its row says more than the thing's own table."""

    table: Floats
    telling: list[bool]


class Distances:
    """The tables that hold for every goal, and for any subset of the `usable` skills."""

    def __init__(self, space: Space, usable: Bools) -> None:
        self.space = space
        self.parity = Parity(space, usable)
        shares = space.moves / np.maximum(space.moves.sum(axis=1, keepdims=True), 1)
        shares[self.parity.pays] = 0
        for row, skill in zip(shares, space.domain.skills, strict=True):
            if skill.result is not None:
                row[:] = np.arange(len(row)) == space.thing_of[skill.result]
        self.alone = [_bills(space, [t], usable, shares[:, t], {}) for t in range(shares.shape[1])]
        self.graph = Transitions(space, usable, self.alone)
        self.cautious = Transitions(space, usable, self.alone, cautious=True) if space.grave_doubts else None
        self.paired: list[dict[int, _Pair]] = [{} for _ in self.alone]
        known: dict[bytes, Floats] = {}  # things of one kind have the same tables
        for thing, other in self._linked_pairs(usable, shares[usable].any(axis=0)):
            table = _bills(space, [other, thing], usable, shares[:, thing], known)
            own, count = self.alone[thing], len(self.alone[other])
            telling = (table.reshape(count, len(own), count, -1) > own[:, None]).any(axis=(2, 3)).ravel()
            if telling.any():
                self.paired[thing][other] = _Pair(table, telling.tolist())

    def _linked_pairs(self, usable: Bools, paying: Bools) -> list[tuple[int, int]]:
        """Things of which one's skills depend on the other or change it; the smallest, within the budget."""
        space = self.space
        touched = space.by_thing(space.barred | (space.doubted > 0)) | space.moves
        for rules in (space.joint, space.joint_doubts):
            touched[rules.skills[:, None], rules.things] = True
        linked = space.moves[usable].T @ touched[usable]
        linked = (linked | linked.T) & paying[:, None] & ~np.eye(len(linked), dtype=bool)
        sizes = space.members.sum(axis=1)
        pairs = np.argwhere(linked & (np.outer(sizes, sizes) <= _LARGEST_PAIR))
        work = sizes[pairs].prod(axis=1) ** 3 + _PAIR_WORK
        order = np.argsort(work, kind="stable")
        return [(thing, other) for thing, other in pairs[order[work[order].cumsum() <= _TABLE_WORK]].tolist()]


class Estimate:
    """The bound for one goal. accepted: [facts], those that may hold at the end."""

    def __init__(self, distances: Distances, accepted: Bools, allowed: Bools) -> None:
        space = distances.space
        self._place = space.place
        self.parity = distances.parity.toward(accepted, allowed)
        self.alone = np.zeros(len(accepted))
        ends = [np.flatnonzero(accepted[facts]).tolist() for facts in space.facts_of]
        rows: dict[int, dict[int, Floats]] = {}
        for thing, facts in enumerate(space.facts_of):
            for other, (table, telling) in distances.paired[thing].items():
                goals = [theirs * len(facts) + own for theirs in ends[other] for own in ends[thing]]
                if any(telling[goal] for goal in goals):
                    rows.setdefault(thing, {})[other] = _nearest(table, goals)
            if thing not in rows:
                self.alone[facts] = _nearest(distances.alone[thing], ends[thing])
        self._any_alone = bool(self.alone.any())
        self.bills = _stack(space, rows) if rows else None

    def __call__(self, states: Ints) -> Floats:
        """[things, n] to [n]; infinite where the goal is out of reach."""
        total: Floats = self.alone.take(states).sum(axis=0) if self._any_alone else np.zeros(states.shape[1])
        places = self._place.take(states) if self.bills or self.parity else states
        if self.bills:
            things, sizes, partners, offsets, table = self.bills
            chunk = max(1, _CHUNK_CELLS // partners.size)
            for first in range(0, len(total), chunk):
                part = places[:, first : first + chunk]
                cells = part.take(partners, axis=0)
                cells *= sizes
                cells += offsets
                cells += part.take(things, axis=0)
                total[first : first + chunk] += table.take(cells).max(axis=1).sum(axis=0)
        return total + self.parity(places) if self.parity else total


def _nearest(table: Floats, goals: list[int]) -> Floats:
    return np.asarray(table[goals[0]] if len(goals) == 1 else table[goals].min(axis=0))


def _stack(space: Space, rows: dict[int, dict[int, Floats]]) -> Bills:
    """`rows` are by thing, then by partner."""
    most, end, partners, offsets = max(map(len, rows.values())), 0, [], []
    for by_partner in rows.values():
        *starts, end = itertools.accumulate(map(len, by_partner.values()), initial=end)
        partners.append((list(by_partner) * most)[:most])
        offsets.append((starts * most)[:most])
    return Bills(
        np.array(list(rows))[:, None],
        np.array([len(space.facts_of[thing]) for thing in rows])[:, None, None],
        np.array(partners),
        np.array(offsets)[:, :, None],
        np.concatenate([row for by_partner in rows.values() for row in by_partner.values()]),
    )


def all_distances(
    space: Space, things: Sequence[int], usable: Bools, tolls: Floats, barred: Bools | None = None
) -> Floats:
    """[to, from] over the states of `things`, the last of which counts fastest. Others never hinder."""
    states, skills, starts, ends = _project(space, things, usable, space.barred if barred is None else barred)
    return shortest(states.shape[1], starts, ends, tolls[skills])


def _bills(
    space: Space, things: list[int], usable: Bools, shares: Floats, known: dict[bytes, Floats]
) -> Floats:
    """As `all_distances`, where each skill costs its share of its toll and of the doubts about `things`."""
    states, skills, starts, ends = _project(space, things, usable, space.barred)
    tolls = space.tolls[skills] + space.doubted[skills, states[:, starts]].sum(axis=0)
    for rule, holds in zip(*_held(space, space.joint_doubts, things, states), strict=True):
        tolls += space.joint_tolls[rule] * (holds[starts] & (skills == space.joint_doubts.skills[rule]))
    tolls *= shares[skills]
    edges = np.full((states.shape[1],) * 2, np.inf)
    np.minimum.at(edges, (ends, starts), tolls)
    if (key := edges.tobytes()) not in known:
        known[key] = shortest(len(edges), starts, ends, tolls)
    return known[key]


def _project(
    space: Space, things: Sequence[int], usable: Bools, barred: Bools
) -> tuple[Ints, Ints, Ints, Ints]:
    """A scene of `things` alone: its states [things, n], and the skill, start and end of each edge."""
    sizes = [len(space.facts_of[thing]) for thing in things]
    places = np.indices(sizes).reshape(len(things), -1)
    states = np.array([space.facts_of[thing][row] for thing, row in zip(things, places, strict=True)])
    movers = np.flatnonzero(usable & space.moves[:, things].any(axis=1))
    open_ = ~barred[movers][:, states].any(axis=1)
    rules, holds = _held(space, space.joint, things, states)
    if len(rules):
        open_ &= ~((movers[:, None] == space.joint.skills[rules]) @ holds)
    rows, starts = np.nonzero(open_)
    ends = np.ravel_multi_index(tuple(space.place[space.after[movers[rows], states[:, starts]]]), sizes)
    return states, movers[rows], starts, ends


def _held(space: Space, rules: Conjunctions, things: Sequence[int], states: Ints) -> tuple[Ints, Bools]:
    """The rules that name only `things`, and [those, n] whether each holds in `states`."""
    inside = np.zeros(len(space.facts_of), bool)
    inside[list(things)] = True
    numbers = np.flatnonzero(inside[rules.things.T].all(axis=0))
    return numbers, (rules.facts[numbers][:, :, None, None] == states).any(axis=2).all(axis=1)
