"""Toggles: each of twelve buttons switches its own lamp and those beside it. 4,096 states, 12 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import INK, DrawnWorld, Pen, around
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout, World, pick

_OTHER = {"on": "off", "off": "on"}


class Toggles(World):
    """The rules of a grid of buttons, `a1` at the top left. No skill has a fixed result."""

    def __init__(self, rows: int = 3, columns: int = 4) -> None:
        self.cells = {f"{chr(97 + r)}{c + 1}": (r, c) for r in range(rows) for c in range(columns)}
        self._switched = {
            f"press button {name}": [abs(row - r) + abs(column - c) <= 1 for r, c in self.cells.values()]
            for name, (row, column) in self.cells.items()
        }
        super().__init__(self.cells, dict.fromkeys(self._switched))

    def random_state(self, rng: np.random.Generator) -> State:
        return tuple(pick(rng, _OTHER) for _ in self.things)

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return True

    def after(self, state: State, skill: str) -> State:
        pairs = zip(state, self._switched[skill], strict=True)
        return tuple(_OTHER[value] if switched else value for value, switched in pairs)


def _pattern(rows: str) -> dict[str, str]:
    """1 is on and 0 is off. A lamp with a dot may be either."""
    marks = zip((row + column for row in "abc" for column in "1234"), rows.replace(" ", ""), strict=True)
    return {lamp: "on" if mark == "1" else "off" for lamp, mark in marks if mark != "."}


class Lamps(Toggles, DrawnWorld):
    reach = (150, 204, 295, 224)
    jobs: ClassVar = {
        "switch everything off": _pattern("0000 0000 0000"),
        "light the border": _pattern("1111 1001 1111"),
        "light the top row": _pattern("1111 0000 ...."),
        "light the left half": _pattern("110. 110. 110."),
        "light the corners": _pattern("1001 0..0 1001"),
    }

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        pen.rounded_rectangle((22, 8, 298, 190), 8, (78, 84, 94), INK, 2)
        for value, (row, column) in zip(state, self.cells.values(), strict=True):
            centre = 61 + 66 * column, 41 + 58 * row
            if value == "on":
                pen.ellipse(around(centre, 24), (255, 225, 110, 70))
            pen.ellipse(around(centre, 17), (255, 222, 90) if value == "on" else (48, 46, 42), INK, 2)
