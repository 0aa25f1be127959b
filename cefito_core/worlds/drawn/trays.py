"""Names of several words: five parts in two trays and a box with a clear lid. 486 states, 17 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import INK, Box, DrawnWorld, Pen, around, inset, paint_lid, paint_shape
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import BESIDE, BETWEEN, DROPPED, Layout, Point, pick

_PLACES: dict[str, tuple[str, Box]] = {
    "left": ("left tray", (8, 30, 100, 156)),
    "right": ("right tray", (108, 30, 200, 156)),
    "box": ("box", (218, 36, 312, 156)),
}
_PARTS = {
    "brass": "small brass washer",
    "steel": "large steel washer",
    "cap": "red plastic cap",
    "bolt": "long hex bolt",
    "ring": "black rubber ring",
}


class Trays(DrawnWorld):
    """Nothing enters or leaves the closed box."""

    table = (186, 170, 146)
    gap = 27.0
    reach = (160, 192, 295, 218)
    strays: ClassVar = {
        DROPPED: [(25, 205, 115, 222)],
        BESIDE: [(25, 171, 85, 174), (120, 171, 140, 174)],
        BETWEEN: [(103, 50, 105, 140), (208, 50, 210, 140)],
    }
    jobs: ClassVar = {
        "Pack the washers.": {"brass": "box", "steel": "box", "lid": "closed"},
        "Pack the seal kit.": {"cap": "box", "ring": "box", "bolt": "right", "lid": "closed"},
        "Lay out the assembly.": {"bolt": "right", "steel": "right", "ring": "right", "brass": "right"},
        "Return the parts to stock.": dict.fromkeys(_PARTS, "left"),
        "Pack the bolt for the customer.": {"bolt": "box", "brass": "box", "cap": "right", "lid": "closed"},
    }
    tidy = (
        "left left left left left closed",
        "right right right right right open",
        "box box left right box closed",
    )

    def __init__(self) -> None:
        results = {
            f"Put the {name} in the {called}.": (part, place)
            for part, name in _PARTS.items()
            for place, (called, _) in _PLACES.items()
        }
        results |= {
            "Open the lid of the box.": ("lid", "open"),
            "Close the lid of the box.": ("lid", "closed"),
        }
        super().__init__([*_PARTS, "lid"], results, loose=_PARTS)

    def random_state(self, rng: np.random.Generator) -> State:
        return *(pick(rng, _PLACES) for _ in _PARTS), pick(rng, ("open", "closed"))

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return "box" not in (self.value(state, thing), value) or self.value(state, "lid") == "open"

    def room(self, thing: str, value: str) -> Box | None:
        return inset(_PLACES[value][1], 16) if thing in _PARTS else None

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        for place, (_, box) in _PLACES.items():
            floor = (196, 160, 112) if place == "box" else (96, 128, 150)
            pen.rounded_rectangle(box, 7, floor, (58, 62, 68), 3)
        for part, (_, centre) in layout.items():
            _paint_part(pen, part, centre)
        paint_lid(pen, _PLACES["box"][1], self.value(state, "lid") == "closed")


def _paint_part(pen: Pen, part: str, centre: Point) -> None:
    x, y = centre
    if part == "cap":
        paint_shape(pen, centre, 10, 0, (205, 48, 44))
        pen.ellipse(around(centre, 6), outline=(150, 30, 30))
    elif part == "bolt":
        pen.rectangle(around((x + 2, y), 11, 3), (188, 192, 198), INK)
        paint_shape(pen, (x - 8, y), 7, 6, (160, 165, 172))
    else:
        radius, width, colour = {
            "brass": (9, 5, (226, 184, 66)),
            "steel": (13, 7, (214, 218, 224)),
            "ring": (12, 4, (22, 22, 24)),
        }[part]
        pen.ellipse(around(centre, radius + 1), outline=(60, 60, 60), width=width + 2)
        pen.ellipse(around(centre, radius), outline=colour, width=width)
