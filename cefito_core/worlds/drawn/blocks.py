"""Stacking: six blocks stand in towers on four spots. 60,480 states, 54 skills."""

from __future__ import annotations

from typing import ClassVar

from cefito_core.worlds.drawn.canvas import COLOURS, INK, Box, DrawnWorld, Pen, around
from cefito_core.worlds.graph import State
from cefito_core.worlds.towers import Towers
from cefito_core.worlds.world import BESIDE, BETWEEN, DROPPED, LOST, Layout

_SPOTS = {"a": 46, "b": 122, "c": 198, "d": 274}
_GROUND, _HEIGHT, _HALF_WIDTH, _SLIP = 172, 27, 19, 5


class Blocks(Towers, DrawnWorld):
    table = (178, 186, 192)
    reach = (150, 200, 295, 222)
    strays: ClassVar = {
        DROPPED: [(30, 205, 110, 222)],
        BESIDE: [(30, 194, 125, 196)],
        BETWEEN: [(x, _GROUND - 12, x, _GROUND - 12) for x in (84, 160, 236)],
    }
    jobs: ClassVar = {
        "build the flag": {"blue": "a", "white": "blue", "red": "white"},
        "build the traffic light": {"green": "d", "yellow": "green", "red": "yellow"},
        "build two pairs": {"purple": "b", "yellow": "purple", "white": "c", "green": "white"},
        "spread the bright ones": {"red": "a", "green": "b", "blue": "c", "yellow": "d"},
        "build the dark tower": {"blue": "c", "purple": "blue", "green": "purple"},
    }
    tidy = ("a b c red green blue", "a red green d yellow purple", "yellow purple white b c d")

    def __init__(self) -> None:
        super().__init__(COLOURS, _SPOTS)

    def room(self, thing: str, value: str) -> Box:
        """A block slips sideways in its tower."""
        return -_SLIP, 0, _SLIP, 0

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        pen.rectangle((0, _GROUND, 320, 240), (150, 125, 95))
        for x in _SPOTS.values():
            pen.rectangle((x - 27, _GROUND, x + 27, _GROUND + 7), (60, 55, 50))
        centres = {block: point for block, (value, point) in layout.items() if value in LOST}
        for block, (spot, level) in self.positions(state).items():
            centres[block] = _SPOTS[spot] + layout[block][1][0], _GROUND - _HEIGHT * (level + 0.5)
        for block, centre in centres.items():
            pen.rectangle(around(centre, _HALF_WIDTH, _HEIGHT / 2), COLOURS[block], INK)
