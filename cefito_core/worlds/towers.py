"""The rules of blocks that stand in towers on a few spots."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from cefito_core.worlds.graph import State
from cefito_core.worlds.world import LOST, World, pick


class Towers(World):
    """A block's value is what it stands on. It moves only if nothing stands on it or on its target."""

    def __init__(self, blocks: Iterable[str], spots: Iterable[str]) -> None:
        blocks, self._spots = tuple(blocks), tuple(spots)
        results = {f"put {top} on {base}": (top, base) for top in blocks for base in blocks if base != top}
        results |= {f"put {top} on spot {spot}": (top, spot) for top in blocks for spot in self._spots}
        super().__init__(blocks, results, loose=blocks)
        self.single = (*blocks, *self._spots)

    def random_state(self, rng: np.random.Generator) -> State:
        tops, bases = list(self._spots), {}
        for number in rng.permutation(len(self.things)):
            base = bases[self.things[number]] = pick(rng, tops)
            tops[tops.index(base)] = self.things[number]
        return tuple(bases[block] for block in self.things)

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        lost = value in self.things and self.value(state, value) in LOST
        return thing not in state and value not in state and not lost

    def positions(self, state: State) -> dict[str, tuple[str, int]]:
        """The spot and the level, from 0, of each block that stands in a tower."""
        above, found = dict(zip(state, self.things, strict=True)), {}
        for spot in self._spots:
            top, level = spot, 0
            while top in above:
                top = above[top]
                found[top], level = (spot, level), level + 1
        return found
