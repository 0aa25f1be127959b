"""Hidden things: three parts on a table or in three opaque drawers. 512 states, 18 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import COLOURS, INK, Box, DrawnWorld, Pen, around, inset, paint_shape
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import DROPPED, Layout, pick

_PARTS = ("key", "tape", "battery")
# Where each drawer lies when it is pulled out of the cabinet, to the right.
_DRAWERS: dict[str, Box] = {
    "top": (70, 8, 180, 64),
    "middle": (70, 70, 180, 126),
    "bottom": (70, 132, 180, 188),
}
_TABLE: Box = (210, 16, 312, 176)


class Drawers(DrawnWorld):
    """A closed drawer shows nothing of what it holds, and nothing enters or leaves it."""

    gap = 26.0
    reach = (190, 202, 295, 224)
    strays: ClassVar = {DROPPED: [(25, 210, 130, 222)]}
    jobs: ClassVar = {
        "put everything away": {"key": "top", "tape": "middle", "battery": "bottom"}
        | dict.fromkeys(_DRAWERS, "closed"),
        "lay everything out": dict.fromkeys(_PARTS, "table") | dict.fromkeys(_DRAWERS, "closed"),
        "fetch the key": {"key": "table", "top": "closed", "middle": "closed"},
        "pack the repair kit": {"tape": "top", "battery": "top", "top": "closed"},
        "hide the key": {"key": "bottom", "battery": "middle", "middle": "closed", "bottom": "closed"},
    }
    tidy = (
        "table table table closed closed closed",
        "top middle bottom closed closed closed",
        "middle bottom table closed closed closed",
    )

    def __init__(self) -> None:
        results = {f"put the {part} on the table": (part, "table") for part in _PARTS}
        results |= {f"put the {part} in the {at} drawer": (part, at) for part in _PARTS for at in _DRAWERS}
        results |= {f"close the {drawer} drawer": (drawer, "closed") for drawer in _DRAWERS}
        results |= {f"open the {drawer} drawer": (drawer, "open") for drawer in _DRAWERS}
        super().__init__([*_PARTS, *_DRAWERS], results, loose=_PARTS)

    def random_state(self, rng: np.random.Generator) -> State:
        parts = [pick(rng, ("table", *_DRAWERS)) for _ in _PARTS]
        return *parts, *(pick(rng, ("open", "closed")) for _ in _DRAWERS)

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return not (self._shut(state, value) or self._shut(state, self.value(state, thing)))

    def appearance(self, state: State) -> State:
        return tuple("hidden" if self._shut(state, value) else value for value in state)

    def room(self, thing: str, value: str) -> Box | None:
        return inset(_DRAWERS.get(value, _TABLE), 15) if thing in _PARTS else None

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        pen.rounded_rectangle(_TABLE, 4, (226, 214, 186), (120, 100, 70), 2)
        pen.rectangle((4, 3, 70, 193), (128, 92, 58), INK)
        for drawer, (left, top, right, bottom) in _DRAWERS.items():
            front = left if self._shut(state, drawer) else right
            pen.rectangle((left, top, front, bottom), (190, 158, 116), INK)
            pen.rectangle((front, top, front + 7, bottom), (104, 72, 44), INK)
            pen.rectangle(around((front + 11, (top + bottom) / 2), 3, 9), (200, 202, 208), INK)
        for part, (place, (x, y)) in layout.items():
            if self._shut(state, place):
                continue
            if part == "key":
                pen.rectangle((x - 2, y - 2, x + 12, y + 3), COLOURS["red"], INK)
                paint_shape(pen, (x - 5, y), 8, 0, COLOURS["red"])
            elif part == "tape":
                pen.ellipse(around((x, y), 12), outline=COLOURS["blue"], width=6)
            else:
                pen.rectangle(around((x, y), 11, 6), COLOURS["green"], INK)
                pen.rectangle(around((x + 8, y), 3, 6), INK)

    def _shut(self, state: State, place: str) -> bool:
        return place in _DRAWERS and self.value(state, place) == "closed"
