"""Quick proofs that a goal is out of reach, from which pairs of facts can ever hold together."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import State
from cefito_core.planning.facts.conservation import breaks_a_total
from cefito_core.planning.facts.space import Bools, Space
from cefito_core.planning.request import Poll

Packed = NDArray[np.uint8]  # the last axis holds one bit for each fact


def out_of_reach(space: Space, start: State, accepted: Bools, allowed: Bools, poll: Poll) -> tuple[int, ...]:
    """One thing that can never be as `accepted`, or two that never can together; () proves nothing."""
    culprits: tuple[int, ...] = ()
    for together, _ in _pairs(space, start, allowed, poll):
        if not (culprits := _culprits(space, accepted, together)):
            break
    return culprits


def unreachable(space: Space, start: State, accepted: Bools, allowed: Bools, poll: Poll) -> bool:
    """Also sees three or more goals of which none can be reached last, such as a ring of stacked blocks,
    and a goal that needs more or fewer identical parts than there are.
    """
    if breaks_a_total(space, start, accepted, allowed):
        return True
    wrong = ~accepted[list(start)]
    skills, facts = (space.changes & ~space.barred & ~accepted)[allowed].nonzero()
    gains = np.zeros(space.moves[allowed].shape, bool)
    gained = accepted[space.after[allowed.nonzero()[0][skills], facts]]
    gains[skills[gained], space.thing_of[facts[gained]]] = True
    for together, left in _pairs(space, start, allowed, poll):
        if not _culprits(space, accepted, together):
            spares = space.by_thing(_unpacked(left, len(accepted)) & accepted)
            open_ = space.by_thing(~accepted)
            while (last := gains[spares[:, open_].all(axis=1)].any(axis=0) & open_).any():
                open_ &= ~last
            if not (open_ & wrong).any():
                return False
    return True


def _culprits(space: Space, accepted: Bools, together: Bools) -> tuple[int, ...]:
    facts = np.flatnonzero(accepted)
    members = space.members[:, facts].astype(np.float32)
    possible = members @ together[np.ix_(facts, facts)].astype(np.float32) @ members.T > 0
    if not possible.diagonal().all():
        return (int(possible.diagonal().argmin()),)
    return () if possible.all() else tuple(np.argwhere(~possible)[0].tolist())


def _pairs(space: Space, start: State, allowed: Bools, poll: Poll) -> Iterator[tuple[Bools, Packed]]:
    """The h² of planning. Both results only grow, and the last ones are false only of what never happens.

    [facts, facts]: whether two facts can hold at once. [allowed skills, facts]: what can hold after each.
    """
    count = len(space.thing_of)
    fellows = (space.thing_of != space.thing_of[:, None]) | np.eye(count, dtype=bool)
    free = ~space.barred[allowed]
    skills, facts = (space.changes[allowed] & free).nonzero()
    results = space.after[allowed.nonzero()[0][skills], facts]
    # Skills mostly share their conditions on a thing, so each distinct one is worked out once.
    conditions = []
    for members in space.facts_of:
        rows = np.flatnonzero(~free[:, members].all(axis=1))
        keys = _packed(free[:, members][rows])
        if len(rows):
            _, firsts, which = np.unique(keys.view(f"V{keys.shape[1]}").ravel(), True, True)
            conditions.append((members, rows, keys[firsts], which))
    kept, free = _packed(~space.changes[allowed]), _packed(free)
    together = np.zeros((count, count), bool)
    together[np.ix_(start, start)] = True
    while True:
        poll()
        # A fact can hold when a skill starts only beside some fact of each thing that does not bar it.
        packed, beside = _packed(together), free & _packed(together.diagonal())
        for members, rows, keys, which in conditions:
            beside[rows] &= _unions(packed[members], keys)[which]
        live = (beside[skills, facts >> 3] >> (facts & 7) & 1).astype(bool)
        makers, made = np.divmod(np.unique(skills[live] * count + results[live]), count)
        left = beside & kept
        np.bitwise_or.at(left, (makers, made >> 3), (1 << (made & 7)).astype(np.uint8))
        order = made.argsort(kind="stable")
        made, firsts = np.unique(made[order], return_index=True)
        new = np.zeros_like(together)
        if len(made):
            new[made] = _unpacked(np.bitwise_or.reduceat(left[makers[order]], firsts), count)
        new &= fellows & ~together
        together |= new | new.T
        yield together, left
        if not new.any():
            return


def _unions(rows: Packed, choices: Packed) -> Packed:
    """For each of `choices`, which has one bit for each of `rows`, the union of the rows chosen."""
    unions = np.zeros((len(choices), rows.shape[1]), np.uint8)
    for byte in range(choices.shape[1]):
        eight = rows[8 * byte : 8 * byte + 8]
        table = np.zeros((1 << len(eight), rows.shape[1]), np.uint8)  # of every subset
        for bit, row in enumerate(eight):
            np.bitwise_or(table[: 1 << bit], row, out=table[1 << bit : 2 << bit])
        unions |= table[choices[:, byte]]
    return unions


def _packed(marked: Bools) -> Packed:
    return np.ascontiguousarray(np.packbits(marked, axis=-1, bitorder="little"))


def _unpacked(packed: Packed, count: int) -> Bools:
    return np.unpackbits(packed, axis=-1, count=count, bitorder="little").view(bool)
