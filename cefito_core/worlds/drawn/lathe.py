"""A machine that turns identical blanks into shafts, counted in an infeed and an outfeed. 7 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import INK, Box, Pen, around, inset, paint_shape
from cefito_core.worlds.drawn.piles import Piles, parts_of
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout, Point, pick

_FEEDS: dict[str, Box] = {"infeed": (6, 24, 84, 206), "outfeed": (236, 24, 314, 206)}
_WINDOW: Box = (102, 62, 218, 140)
_MOST = 6  # parts in the cell
_LOAD, _UNLOAD, _CYCLE = "load the chuck", "unload the chuck", "run the cycle"


class Lathe(Piles):
    """The door has a window. No skill needs the coolant valve, but the operator always tends to it."""

    table = (170, 176, 172)
    gap = 28.0
    reach = (120, 200, 215, 224)
    piles: ClassVar = {feed: inset(box, 18) for feed, box in _FEEDS.items()}
    habits: ClassVar = {_LOAD: {"valve": "closed"}, _CYCLE: {"valve": "open"}}
    jobs: ClassVar = {
        "make the first shaft": {"outfeed": "1", "chuck": "empty", "valve": "closed"},
        "fill an order of three": {"outfeed": "3", "chuck": "empty", "door": "closed"},
        "finish the batch": {"infeed": "0", "chuck": "empty", "door": "closed", "valve": "closed"},
        "set up the next part": {"chuck": "blank", "door": "closed", "valve": "open"},
        "turn a part for measuring": {"chuck": "shaft", "door": "open", "valve": "closed"},
    }
    job_steps = range(3, 19)  # one shaft takes eight
    tidy = (
        "5 0 empty closed closed",
        "3 1 empty closed closed",
        "2 2 empty open closed",
        "1 4 empty closed open",
    )

    def __init__(self) -> None:
        results: dict[str, tuple[str, str] | None] = {
            _UNLOAD: ("chuck", "empty"),
            _LOAD: ("chuck", "blank"),
            _CYCLE: ("chuck", "shaft"),
            "open the door": ("door", "open"),
            "close the door": ("door", "closed"),
            "open the coolant valve": ("valve", "open"),
            "close the coolant valve": ("valve", "closed"),
        }
        super().__init__([*_FEEDS, "chuck", "door", "valve"], results)

    def random_state(self, rng: np.random.Generator) -> State:
        chuck, infeed = pick(rng, ("empty", "blank", "shaft")), rng.integers(_MOST)
        outfeed = rng.integers(_MOST - infeed + (chuck == "empty"))
        return str(infeed), str(outfeed), chuck, *(pick(rng, ("open", "closed")) for _ in range(2))

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        infeed, _, chuck, door, _ = state
        return {
            _LOAD: (chuck, door) == ("empty", "open") and infeed != "0",
            _CYCLE: (chuck, door) == ("blank", "closed"),
            _UNLOAD: (chuck, door) == ("shaft", "open"),
        }.get(skill, True)

    def after(self, state: State, skill: str) -> State | None:
        after = super().after(state, skill)
        if after and skill in (_LOAD, _UNLOAD):
            return self.added(after, "infeed", -1) if skill == _LOAD else self.added(after, "outfeed", 1)
        return after

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        _, _, chuck, door, valve = state
        for (feed, box), part in zip(_FEEDS.items(), ("blank", "shaft"), strict=True):
            pen.rounded_rectangle(box, 5, (64, 92, 128), INK, 2)
            for centre in parts_of(layout, feed):
                _paint_part(pen, part, centre)
        pen.rounded_rectangle((92, 10, 228, 186), 6, (222, 224, 220), INK, 2)
        pen.rectangle(_WINDOW, (58, 60, 66))
        pen.rectangle((106, 80, 132, 122), (128, 132, 140), INK)
        for y in (90, 112):
            pen.rectangle(around((137, y), 6, 3), (170, 174, 180), INK)
        if chuck != "empty":
            _paint_part(pen, chuck, (150, 101))
        if door == "closed":
            pen.rectangle(_WINDOW, (140, 190, 200, 70), (40, 110, 80), 5)
        pen.rectangle((140, 134, 180, 142) if door == "closed" else (140, 52, 180, 60), INK)
        if door == "open":
            pen.rectangle((102, 18, 218, 52), (176, 206, 208), (40, 110, 80), 5)
        pen.line((100, 166, 220, 166), (110, 114, 120), 6)
        pen.line((190, 166, 212, 166) if valve == "open" else (190, 166, 190, 146), (215, 45, 40), 7)
        paint_shape(pen, (190, 166), 6, 0, (200, 170, 70))


def _paint_part(pen: Pen, part: str, centre: Point) -> None:
    if part == "blank":
        pen.rectangle(around(centre, 12, 7), (176, 140, 104), INK)
    else:
        pen.rectangle(around(centre, 12, 3), (226, 230, 236), INK)
        pen.rectangle(around((centre[0] - 8, centre[1]), 4, 7), (226, 230, 236), INK)
