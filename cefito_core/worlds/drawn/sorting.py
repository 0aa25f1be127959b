"""Two kinds of identical parts: three or four bolts and as many nuts in three bins. 625 states, 12 skills."""

from __future__ import annotations

import itertools
from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import INK, Box, Pen, around, inset, paint_shape
from cefito_core.worlds.drawn.piles import Piles
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout

_KINDS = ("bolt", "nut")
_BINS: dict[str, Box] = {
    "left": (6, 10, 104, 176),
    "middle": (111, 10, 209, 176),
    "right": (216, 10, 314, 176),
}
_FLOOR = (58, 96, 156)


class Sorting(Piles):
    """A skill moves any one part of its kind, so it repeats."""

    gap = 25.0
    reach = (150, 196, 295, 222)
    piles: ClassVar = {f"{kind} {place}": inset(box, 16) for kind in _KINDS for place, box in _BINS.items()}
    jobs: ClassVar = {
        "sort the parts": {"bolt middle": "0", "bolt right": "0", "nut left": "0", "nut middle": "0"},
        "kit two of each": {"bolt middle": "2", "nut middle": "2"},
        "clear the left bin": {"bolt left": "0", "nut left": "0"},
        "clear the right bin": {"bolt right": "0", "nut right": "0"},
        "pick an order": {"bolt right": "3", "nut right": "1", "nut middle": "0"},
    }

    def __init__(self) -> None:
        self._moves = {
            f"move a {kind} from the {source} bin to the {target} bin": (
                f"{kind} {source}",
                f"{kind} {target}",
            )
            for kind in _KINDS
            for source, target in itertools.permutations(_BINS, 2)
        }
        super().__init__(self.piles, dict.fromkeys(self._moves))

    def random_state(self, rng: np.random.Generator) -> State:
        shares = (rng.multinomial(rng.integers(3, 5), rng.dirichlet(np.ones(len(_BINS)))) for _ in _KINDS)
        return tuple(str(count) for counts in shares for count in counts)

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return self.count(state, thing) > 0

    def after(self, state: State, skill: str) -> State | None:
        source, target = self._moves[skill]
        return self.added(self.added(state, source, -1), target, 1) if self.count(state, source) else None

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        for box in _BINS.values():
            pen.rounded_rectangle(box, 5, _FLOOR, (34, 56, 96), 3)
        for pile, (x, y) in layout.values():
            if pile.startswith("bolt"):
                pen.rectangle(around((x + 2, y), 9, 3), (200, 204, 210), INK)
                pen.rectangle(around((x - 8, y), 3, 7), (200, 204, 210), INK)
            else:
                paint_shape(pen, (x, y), 10, 6, (214, 178, 84))
                paint_shape(pen, (x, y), 4, 0, _FLOOR)
