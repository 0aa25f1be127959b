"""Picking and placing apart: four blocks in towers on four mats, or held. 1,320 states, 12 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import COLOURS, INK, Box, DrawnWorld, Pen, around, point_in
from cefito_core.worlds.graph import State
from cefito_core.worlds.gripping import Gripping
from cefito_core.worlds.towers import Towers
from cefito_core.worlds.world import BESIDE, BETWEEN, DROPPED, HELD, LOST, Layout

_BLOCKS = ("red", "green", "blue", "yellow")
_MATS = {
    "grey": (44, (120, 122, 126)),
    "brown": (121, (104, 66, 40)),
    "pink": (198, (232, 150, 176)),
    "black": (275, (32, 32, 36)),
}
_GROUND, _HEIGHT, _HALF_WIDTH, _SLIP = 190, 26, 15, 6


class Gripper(Gripping, Towers, DrawnWorld):
    """The name of a placing skill leaves the block out. The gripper stops anywhere above the towers."""

    table = (196, 204, 210)
    reach = (30, 26, 290, 62)
    strays: ClassVar = {
        DROPPED: [(30, 222, 290, 225)],
        BESIDE: [(x - 20, 211, x + 20, 213) for x, _ in _MATS.values()],
        BETWEEN: [(x, _GROUND - 10, x + 1, _GROUND - 10) for x in (82, 159, 236)],
    }
    jobs: ClassVar = {
        "build the traffic light": {"green": "black", "yellow": "green", "red": "yellow"},
        "sort the blocks": {"red": "grey", "green": "brown", "blue": "pink", "yellow": "black"},
        "make two pairs": {"blue": "grey", "yellow": "blue", "red": "pink", "green": "red"},
        "put blue on top": {"red": "brown", "blue": "red"},
        "hand over the yellow block": {"yellow": "pink", "green": "grey"},
    }

    def __init__(self) -> None:
        Towers.__init__(self, _BLOCKS, _MATS)
        targets = {f"place it on the {block} block": block for block in _BLOCKS}
        targets |= {f"place it on the {mat} mat": mat for mat in _MATS}
        Gripping.__init__(self, {f"pick up the {block} block": block for block in _BLOCKS}, targets)

    def random_state(self, rng: np.random.Generator) -> State:
        return self.perhaps_holding(super().random_state(rng), rng)

    def room(self, thing: str, value: str) -> Box:
        return -_SLIP, 0, _SLIP, 0

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        pen.rectangle((0, _GROUND, 320, 240), (176, 152, 116))
        for x, colour in _MATS.values():
            pen.rectangle((x - 24, _GROUND, x + 24, _GROUND + 8), colour)
        centres = {block: point for block, (value, point) in layout.items() if value in LOST}
        for block, (mat, level) in self.positions(state).items():
            centres[block] = _MATS[mat][0] + layout[block][1][0], _GROUND - _HEIGHT * (level + 0.5)
        for block, centre in centres.items():
            pen.rectangle(around(centre, _HALF_WIDTH, _HEIGHT / 2), COLOURS[block], INK)

    def paint_arm(self, pen: Pen, state: State, rng: np.random.Generator) -> None:
        x, y = point_in(self.reach, rng)
        spread = _HALF_WIDTH + (2 if HELD in state else 8)
        pen.rectangle((x - 6, 0, x + 6, y - 20), (238, 135, 25))
        pen.rectangle(around((x, y - 20), _HALF_WIDTH + 10, 4), (55, 55, 58))
        if HELD in state:
            pen.rectangle(around((x, y), _HALF_WIDTH, _HEIGHT / 2), COLOURS[_BLOCKS[state.index(HELD)]], INK)
        for finger in (x - spread, x + spread):
            pen.rectangle((finger - 2, y - 18, finger + 2, y + 6), (55, 55, 58))
