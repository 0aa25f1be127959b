"""Containers: six parts lie anywhere in three bins with see-through lids. 5,832 states, 24 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import COLOURS, Box, DrawnWorld, Pen, inset, paint_lid, paint_shape
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import BESIDE, BETWEEN, DROPPED, Layout, pick

_BINS: dict[str, Box] = {
    "left": (8, 24, 104, 160),
    "middle": (112, 24, 208, 160),
    "right": (216, 24, 312, 160),
}
_PARTS = {
    "bolt": ("red", 0),
    "nut": ("green", 6),
    "gear": ("blue", 0),
    "clip": ("yellow", 3),
    "plug": ("purple", 4),
    "washer": ("white", 5),
}


class Bins(DrawnWorld):
    """A part moves only while both bins are open."""

    gap = 25.0
    strays: ClassVar = {
        DROPPED: [(25, 185, 115, 220)],
        BESIDE: [(25, 174, 135, 176)],
        BETWEEN: [(107, 40, 109, 145), (211, 40, 213, 145)],
    }
    jobs: ClassVar = {
        "kit the fasteners": {"bolt": "left", "nut": "left", "washer": "left", "left": "closed"},
        "pack the drive": {"gear": "right", "clip": "right", "plug": "right", "right": "closed"},
        "set out for inspection": {"bolt": "middle", "gear": "middle", "plug": "middle", "middle": "open"},
        "pack the spares": {"nut": "middle", "clip": "middle", "washer": "right", "middle": "closed"},
        "lock up": {"gear": "left", "bolt": "right", "left": "closed", "middle": "closed", "right": "closed"},
    }

    def __init__(self) -> None:
        results = {f"put {part} in {place} bin": (part, place) for part in _PARTS for place in _BINS}
        for place in _BINS:
            results |= {f"open {place} bin": (place, "open"), f"close {place} bin": (place, "closed")}
        super().__init__([*_PARTS, *_BINS], results, loose=_PARTS)

    def random_state(self, rng: np.random.Generator) -> State:
        return tuple(pick(rng, _BINS if thing in _PARTS else ("open", "closed")) for thing in self.things)

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        if thing in _BINS:
            return True
        return self.value(state, value) == self.value(state, self.value(state, thing)) == "open"

    def room(self, thing: str, value: str) -> Box | None:
        return None if thing in _BINS else inset(_BINS[value], 17)

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        for box in _BINS.values():
            pen.rounded_rectangle(box, 5, (168, 176, 184), (70, 72, 76), 2)
        for part, (_, centre) in layout.items():
            colour, corners = _PARTS[part]
            paint_shape(pen, centre, 13 if corners else 11, corners, COLOURS[colour])
        for place, box in _BINS.items():
            paint_lid(pen, box, self.value(state, place) == "closed")
