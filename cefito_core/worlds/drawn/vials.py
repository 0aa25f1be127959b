"""A lab cell: three vials lie anywhere in three zones, one of which has a lid. 72 states, 12 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import (
    COLOURS,
    INK,
    Box,
    Colour,
    DrawnWorld,
    Pen,
    around,
    inset,
    paint_lid,
    paint_shape,
)
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import BESIDE, BETWEEN, DROPPED, Layout, pick

WASTE = "waste"
_VIALS = ("red", "blue", "green")
_PLACES = ("tray", "rack", "spinner")
_ZONES: dict[str, tuple[Box, Colour]] = {
    "tray": ((10, 22, 102, 142), (230, 224, 204)),
    "rack": ((114, 22, 206, 142), (162, 172, 184)),
    "spinner": ((218, 22, 310, 142), (222, 227, 236)),
    WASTE: ((16, 166, 98, 226), (108, 104, 98)),
}
_DISCARD = "discard green vial"


class Vials(DrawnWorld):
    """Nothing enters or leaves the closed spinner. Only green can be discarded, and it never comes back."""

    out_of_reach = (("red", WASTE), ("blue", WASTE))
    gap = 26.0
    strays: ClassVar = {
        DROPPED: [(118, 168, 138, 220)],
        BESIDE: [(150, 156, 295, 158)],
        BETWEEN: [(107, 38, 109, 128), (211, 38, 213, 128)],
    }
    reach = (160, 182, 292, 196)
    jobs: ClassVar = {
        "spin the samples": {"red": "spinner", "blue": "spinner", "green": "spinner", "lid": "closed"},
        "rack the samples": {"red": "rack", "blue": "rack", "green": "rack", "lid": "closed"},
        "return the samples": {"red": "tray", "blue": "tray", "green": "tray"},
        "spin a balanced pair": {"red": "spinner", "blue": "spinner", "green": "rack", "lid": "closed"},
        "finish the assay": {"red": "rack", "blue": "tray", "green": "waste"},
    }
    tidy = (
        "tray tray tray closed",
        "rack rack rack open",
        "spinner spinner spinner closed",
        "tray rack spinner open",
    )

    def __init__(self) -> None:
        results = {f"move {vial} vial to {place}": (vial, place) for vial in _VIALS for place in _PLACES}
        results |= {"open lid": ("lid", "open"), "close lid": ("lid", "closed"), _DISCARD: ("green", WASTE)}
        super().__init__([*_VIALS, "lid"], results, loose=_VIALS, weights={_DISCARD: 0.3})

    def random_state(self, rng: np.random.Generator) -> State:
        return *(pick(rng, _PLACES) for _ in _VIALS), pick(rng, ("open", "closed"))

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        now = self.value(state, thing)
        return now != WASTE and ("spinner" not in (now, value) or self.value(state, "lid") == "open")

    def room(self, thing: str, value: str) -> Box | None:
        return None if thing == "lid" else inset(_ZONES[value][0], 15)

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        for name, (box, floor) in _ZONES.items():
            pen.rounded_rectangle(box, 5, floor, (64, 64, 64), 2)
            pen.text((box[0] + 4, box[3] + 1), name, INK)
        for vial, (_, (x, y)) in layout.items():
            paint_shape(pen, (x, y), 12, 0, COLOURS[vial])
            pen.ellipse(around((x - 3, y - 4), 2.5), (255, 255, 255, 150))
        paint_lid(pen, _ZONES["spinner"][0], self.value(state, "lid") == "closed")
