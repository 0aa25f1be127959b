"""The cheapest presses for switches that each flip several things, by linear algebra over GF(2).

No switch needs pressing twice and order does not matter, so this is exact where no rule interferes.
"""

from __future__ import annotations

import functools
from collections.abc import Callable

import numpy as np

from cefito_core.planning.facts.space import Bools, Floats, Ints, Space

_TABLE_BITS = 16
_SPARE_SWITCHES = 6


class Parity:
    """pays: [skills], those whose toll this bound accounts for."""

    def __init__(self, space: Space, usable: Bools) -> None:
        self._space = space
        one_way = space.moves & space.by_thing(~space.changes)
        two_sided = (space.members.sum(axis=1) == 2) & ~one_way[usable].any(axis=0)
        flips = space.moves & two_sided & usable[:, None]
        self._things = np.flatnonzero(flips[flips.sum(axis=1) > 1].any(axis=0))
        self._flips = flips[:, self._things]
        self.pays = self._flips.any(axis=1) & [skill.result is None for skill in space.domain.skills]
        self._solver = functools.lru_cache(maxsize=16)(self._solve)

    def toward(self, accepted: Bools, allowed: Bools) -> Callable[[Ints], Floats] | None:
        """From places [things, n] to tolls [n]; None if the goal asks for none of these things."""
        sides = [accepted[self._space.facts_of[thing]] for thing in self._things]
        fixed = [number for number, side in enumerate(sides) if not side.all()]
        if not fixed:
            return None
        things, wanted = self._things[fixed], np.array([[int(sides[number][1])] for number in fixed])
        tolls = self._solver(tuple(fixed), tuple(np.flatnonzero(allowed & self._flips.any(axis=1))))
        return lambda places: tolls(places[things] ^ wanted)

    def _solve(self, fixed: tuple[int, ...], switches: tuple[int, ...]) -> Callable[[Ints], Floats]:
        """From the things that are wrong, [fixed, n], to the toll of flipping just those."""
        flips = self._flips[list(switches)][:, list(fixed)].T.astype(np.intp)
        tolls = (self._space.tolls * self.pays)[list(switches)]
        change, pivots = _eliminate(flips)
        rank, presses = len(pivots), (change @ flips & 1)[: len(pivots)]
        spare = np.setdiff1d(np.arange(len(switches)), pivots)

        if rank > _TABLE_BITS and len(spare) <= _SPARE_SWITCHES:
            choices = np.arange(2 ** len(spare)) >> np.arange(len(spare))[:, None] & 1
            instead = presses[:, spare] @ choices & 1  # [rank, choices]: presses that each choice replaces
            base = tolls[spare] @ choices + tolls[pivots] @ instead
            slope = (1 - 2 * instead).T * tolls[pivots]

            def cheapest(needed: Ints) -> Floats:
                return np.asarray((slope @ needed + base[:, None]).min(axis=0))
        else:
            bits = 1 << np.arange(min(rank, _TABLE_BITS))  # leaving equations out keeps it a lower bound
            codes = np.arange(2 ** len(bits))
            table = np.where(codes, np.inf, 0.0)
            for code, toll in zip(bits @ presses[: len(bits)], tolls, strict=True):
                table = np.minimum(table, table[codes ^ code] + toll)

            def cheapest(needed: Ints) -> Floats:
                return np.asarray(table[bits @ needed[: len(bits)]])

        def toll_of(wrong: Ints) -> Floats:
            needed = change @ wrong & 1
            return np.where(needed[rank:].any(axis=0), np.inf, cheapest(needed[:rank]))

        return toll_of


def _eliminate(matrix: Ints) -> tuple[Ints, list[int]]:
    """The row operations that bring `matrix` to reduced echelon form, and its pivot columns."""
    work = np.hstack([matrix, np.eye(len(matrix), dtype=np.intp)])
    pivots: list[int] = []
    for column in range(matrix.shape[1]):
        row = len(pivots)
        if work[row:, column].any():
            found = row + int(work[row:, column].argmax())
            work[[row, found]] = work[[found, row]]
            work[(work[:, column] == 1) & (np.arange(len(work)) != row)] ^= work[row]
            pivots.append(column)
    return work[:, matrix.shape[1] :], pivots
