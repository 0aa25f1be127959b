"""Identical parts, of which a state knows only how many lie in each place."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import Box, DrawnWorld
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout, Point


class Piles(DrawnWorld):
    """Each of `piles` is a thing whose value is a count. A layout gives each part the value of its pile."""

    piles: ClassVar[Mapping[str, Box]]  # where the parts' centres may lie

    def count(self, state: State, pile: str) -> int:
        return int(self.value(state, pile))

    def added(self, state: State, pile: str, parts: int) -> State:
        return self.changed(state, pile, str(self.count(state, pile) + parts))

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        """A pile that shrinks loses any one of its parts."""
        layout: Layout = {}
        for pile in self.piles:
            points = list(parts_of(earlier or {}, pile))
            while len(points) > self.count(state, pile):
                points.pop(rng.integers(len(points)))
            layout |= {f"{pile} {number}": (pile, point) for number, point in enumerate(points)}
        for pile, room in self.piles.items():
            for number in range(self.count(state, pile)):
                if f"{pile} {number}" not in layout:
                    layout[f"{pile} {number}"] = pile, self.free_point(room, layout, rng)
        return layout


def parts_of(layout: Layout, pile: str) -> Iterator[Point]:
    return (point for value, point in layout.values() if value == pile)
