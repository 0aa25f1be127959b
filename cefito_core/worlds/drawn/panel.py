"""Names as calls: a dial, its distant lock, a toggle and a socket for one fuse. 240 states, 15 skills."""

from __future__ import annotations

import math
from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import COLOURS, INK, Box, DrawnWorld, Pen, around, inset, paint_shape
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import BESIDE, BETWEEN, DROPPED, Layout, pick

_FUSES = ("red", "blue", "green")
_PLACES: dict[str, Box] = {
    "socket": (122, 34, 164, 80),
    "tray": (10, 122, 112, 186),
    "spares_box": (124, 122, 226, 186),
}
_ANGLES = {"low": 215, "medium": 270, "high": 325}
_DIAL, _LOCK, _LIGHT = (58, 64), (286, 160), (206, 56)
_TOGGLE = "toggle_light()"


class Panel(DrawnWorld):
    """The dial turns only while the button at the other end of the bench is unlocked."""

    gap = 26.0
    reach = (150, 208, 295, 226)
    single = ("socket",)
    strays: ClassVar = {
        DROPPED: [(20, 218, 110, 224)],
        BESIDE: [(108, 50, 110, 66), (30, 200, 90, 202)],
        BETWEEN: [(117, 140, 119, 170)],
    }
    jobs: ClassVar = {
        "run_at_full_power": {"red": "socket", "dial": "high", "lock": "locked", "light": "on"},
        "run_at_half_power": {"blue": "socket", "dial": "medium", "lock": "locked"},
        "prepare_service": {
            "green": "socket",
            "red": "tray",
            "dial": "low",
            "lock": "unlocked",
            "light": "on",
        },
        "shut_down": {**dict.fromkeys(_FUSES, "spares_box"), "dial": "low", "lock": "locked", "light": "off"},
        "lay_out_fuses": {**dict.fromkeys(_FUSES, "tray"), "light": "on"},
    }

    def __init__(self) -> None:
        results: dict[str, tuple[str, str] | None] = {"unlock_panel()": ("lock", "unlocked")}
        results |= {f"move({fuse}_fuse, {place})": (fuse, place) for fuse in _FUSES for place in _PLACES}
        results |= {f"set_dial({position})": ("dial", position) for position in _ANGLES}
        results |= {_TOGGLE: None, "lock_panel()": ("lock", "locked")}
        super().__init__([*_FUSES, "dial", "lock", "light"], results, loose=_FUSES)

    def random_state(self, rng: np.random.Generator) -> State:
        fuses: list[str] = []
        for _ in _FUSES:
            fuses.append(pick(rng, (place for place in _PLACES if place != "socket" or place not in fuses)))
        fixtures = pick(rng, _ANGLES), pick(rng, ("locked", "unlocked")), pick(rng, ("on", "off"))
        return *rng.permutation(fuses).tolist(), *fixtures

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return "unlocked" in state if thing == "dial" else value != "socket" or value not in state

    def after(self, state: State, skill: str) -> State | None:
        if skill == _TOGGLE:
            return self.changed(state, "light", "off" if "on" in state else "on")
        return super().after(state, skill)

    def room(self, thing: str, value: str) -> Box | None:
        return inset(_PLACES[value], 20 if value == "socket" else 16) if thing in _FUSES else None

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        *_, dial, lock, light = state
        pen.rounded_rectangle((10, 10, 240, 104), 6, (92, 98, 108), INK, 2)
        for place, box in _PLACES.items():
            pen.rounded_rectangle(box, 4, (40, 40, 44) if place == "socket" else (226, 222, 208), INK, 2)
        paint_shape(pen, _DIAL, 26, 0, (36, 36, 40))
        for position, angle in _ANGLES.items():
            x, y = math.cos(math.radians(angle)), math.sin(math.radians(angle))
            paint_shape(pen, (_DIAL[0] + 35 * x, _DIAL[1] + 35 * y), 3, 0, (230, 230, 230))
            if position == dial:
                pen.line((*_DIAL, _DIAL[0] + 25 * x, _DIAL[1] + 25 * y), (240, 240, 240), 6)
        paint_shape(pen, _LIGHT, 14, 0, (255, 226, 110) if light == "on" else (70, 64, 48))
        pen.rounded_rectangle(around(_LOCK, 22), 4, (232, 196, 40), INK, 2)
        paint_shape(pen, _LOCK, 12, 0, (200, 30, 30) if lock == "locked" else (236, 236, 236))
        for fuse, (_, centre) in layout.items():
            pen.rectangle(around(centre, 6, 12), (196, 200, 206), INK)
            pen.rectangle(around(centre, 7, 7), COLOURS[fuse], INK)
