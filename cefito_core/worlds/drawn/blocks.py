"""Stacking: six blocks stand in towers on four spots. 60,480 states, 54 skills."""

from __future__ import annotations

import numpy as np

from cefito_core.worlds.drawn.canvas import COLOURS, INK, Box, DrawnWorld, Pen, around
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import DROPPED, Layout, pick

_SPOTS = {"a": 46, "b": 122, "c": 198, "d": 274}
_GROUND, _HEIGHT, _HALF_WIDTH, _SLIP = 172, 27, 19, 5


class Blocks(DrawnWorld):
    """A block's value is what it stands on. It moves only if nothing stands on it or on its target."""

    table = (178, 186, 192)
    reach = (150, 200, 295, 222)

    def __init__(self) -> None:
        results = {f"put {top} on {base}": (top, base) for top in COLOURS for base in COLOURS if base != top}
        results |= {f"put {top} on spot {spot}": (top, spot) for top in COLOURS for spot in _SPOTS}
        super().__init__(COLOURS, results, loose=COLOURS)

    def random_state(self, rng: np.random.Generator) -> State:
        return random_towers(self.things, list(_SPOTS), rng)

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return thing not in state and value not in state

    def room(self, thing: str, value: str) -> Box:
        """Only a dropped block has a place of its own; the others slip sideways in their tower."""
        return (30, 205, 110, 222) if value == DROPPED else (-_SLIP, 0, _SLIP, 0)

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        pen.rectangle((0, _GROUND, 320, 240), (150, 125, 95))
        above = dict(zip(state, self.things, strict=True))
        centres = {block: point for block, (value, point) in layout.items() if value == DROPPED}
        for spot, x in _SPOTS.items():
            pen.rectangle((x - 27, _GROUND, x + 27, _GROUND + 7), (60, 55, 50))
            top, y = spot, _GROUND - _HEIGHT / 2
            while top in above:
                top = above[top]
                centres[top] = x + layout[top][1][0], y
                y -= _HEIGHT
        for block, centre in centres.items():
            pen.rectangle(around(centre, _HALF_WIDTH, _HEIGHT / 2), COLOURS[block], INK)


def random_towers(blocks: tuple[str, ...], spots: list[str], rng: np.random.Generator) -> State:
    """What each block stands on, when each in turn is put on any of the towers."""
    tops, bases = list(spots), {}
    for number in rng.permutation(len(blocks)):
        base = bases[blocks[number]] = pick(rng, tops)
        tops[tops.index(base)] = blocks[number]
    return tuple(bases[block] for block in blocks)
