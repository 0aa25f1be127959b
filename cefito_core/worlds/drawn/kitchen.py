"""Skill names without a pattern, with preconditions; three cannot be undone. 3,072 states, 22 skills."""

from __future__ import annotations

from typing import ClassVar

import numpy as np

from cefito_core.worlds.drawn.canvas import INK, Box, DrawnWorld, Pen, around, paint_shape
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import BESIDE, DROPPED, Layout, pick

# Name: the thing, its new value, and what must hold before.
_SKILLS: dict[str, tuple[str, str, dict[str, str]]] = {
    "open the fridge": ("fridge", "open", {}),
    "push door shut": ("fridge", "shut", {}),
    "fetch milk": ("milk", "counter", {"fridge": "open"}),
    "keep dairy products cold": ("milk", "fridge", {"fridge": "open"}),
    "let water run": ("tap", "on", {}),
    "stop dripping": ("tap", "off", {}),
    "fill up a jug": ("jug", "full", {"tap": "on"}),
    "pour everything away": ("jug", "empty", {"tap": "off"}),
    "ignite": ("flame", "on", {"pan": "stove"}),
    "gas off": ("flame", "off", {}),
    "get ready for frying": ("pan", "stove", {}),
    "hang it back": ("pan", "hook", {"flame": "off"}),
    "soak dirty cookware": ("pan", "sink", {"flame": "off"}),
    "cook breakfast": ("egg", "fried", {"flame": "on"}),
    "slice one loaf": ("bread", "sliced", {"drawer": "open", "bread": "loaf"}),
    "toast": ("bread", "toasted", {"bread": "sliced"}),
    "pull out cutlery tray": ("drawer", "open", {}),
    "tidy knives": ("drawer", "shut", {}),
    "sunshine please": ("blind", "up", {}),
    "darken this room": ("blind", "down", {}),
    "serve coffee": ("mug", "counter", {}),
    "clear all crockery": ("mug", "shelf", {}),
}
_FIRST = {"egg": "whole", "bread": "loaf"}  # values that no skill brings back
_ROOMS: dict[tuple[str, str], Box] = {
    ("milk", "fridge"): (24, 50, 42, 110),
    ("milk", "counter"): (20, 180, 40, 215),
    ("pan", "hook"): (100, 34, 108, 38),
    ("pan", "stove"): (107, 106, 113, 112),
    ("pan", "sink"): (184, 112, 196, 120),
    ("mug", "shelf"): (250, 30, 300, 31),
    ("mug", "counter"): (66, 180, 80, 218),
}


class Kitchen(DrawnWorld):
    """The fridge has a glass door, so that the milk always shows."""

    table = (206, 196, 178)
    reach = (170, 208, 270, 226)
    strays: ClassVar = {DROPPED: [(296, 205, 306, 225)], BESIDE: [(296, 66, 304, 70)]}
    jobs: ClassVar = {
        "fry an egg": {"egg": "fried", "flame": "off", "pan": "sink"},
        "make toast": {"bread": "toasted", "drawer": "shut", "blind": "up"},
        "set out drinks": {
            "milk": "counter",
            "fridge": "shut",
            "mug": "counter",
            "jug": "full",
            "tap": "off",
        },
        "tidy up": {
            "fridge": "shut",
            "milk": "fridge",
            "jug": "empty",
            "pan": "hook",
            "mug": "shelf",
            "blind": "down",
        },
        "get breakfast going": {
            "blind": "up",
            "mug": "counter",
            "bread": "sliced",
            "pan": "stove",
            "flame": "on",
        },
    }
    tidy = (
        "shut fridge off empty off hook whole loaf shut down shelf",
        "shut fridge off full off sink whole loaf shut up shelf",
        "shut counter off full off sink fried toasted shut up counter",
    )

    def __init__(self) -> None:
        results = {skill: (thing, value) for skill, (thing, value, _) in _SKILLS.items()}
        self._values: dict[str, list[str]] = {}
        for thing, value in [*results.values(), *_FIRST.items()]:
            self._values.setdefault(thing, []).append(value)
        super().__init__(self._values, results, loose=("mug",))

    def random_state(self, rng: np.random.Generator) -> State:
        state = tuple(pick(rng, values) for values in self._values.values())
        return state if self.value(state, "pan") == "stove" else self.changed(state, "flame", "off")

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return all(self.value(state, other) == needed for other, needed in _SKILLS[skill][2].items())

    def room(self, thing: str, value: str) -> Box | None:
        return _ROOMS.get((thing, value))

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        now = dict(zip(self.things, state, strict=True))
        _paint_fittings(pen, now)
        _paint_food(pen, now)
        x, y = layout["pan"][1]
        pen.line((x, y, x + 30, y - 8), (90, 50, 30), 5)
        paint_shape(pen, (x, y), 16, 0, (176, 98, 58))
        pen.rectangle(around(layout["milk"][1], 8, 14), (250, 250, 250), (40, 90, 200), 3)
        if "mug" in layout:
            pen.rounded_rectangle(around(layout["mug"][1], 9, 11), 3, (200, 45, 60), INK)
        if now["fridge"] == "shut":
            pen.rectangle((6, 20, 60, 140), (110, 150, 170, 90), INK, 4)
        else:
            pen.polygon(((60, 20), (72, 10), (72, 150), (60, 140)), (150, 165, 175), INK)


def _paint_fittings(pen: Pen, now: dict[str, str]) -> None:
    pen.rectangle((6, 20, 60, 140), (214, 230, 238), INK)
    pen.rectangle((80, 80, 140, 140), (62, 62, 66), INK)
    if now["flame"] == "on":
        pen.ellipse(around((110, 110), 26), (70, 140, 255))
    pen.rounded_rectangle((160, 78, 222, 142), 8, (170, 178, 184), INK)
    if now["tap"] == "on":
        pen.polygon(((186, 78), (196, 78), (206, 100), (176, 100)), (80, 190, 235))
    pen.rectangle((185, 66, 197, 80), (95, 100, 108), INK)
    pen.rectangle((156, 6, 226, 56), (150, 205, 250), INK)
    pen.rectangle((156, 6, 226, 54 if now["blind"] == "down" else 13), (120, 140, 90), INK)
    pen.rectangle((236, 42, 314, 47), (120, 85, 50))
    pen.rectangle((240, 76, 266, 116), (235, 240, 240), INK, 2)
    if now["jug"] == "full":
        pen.rectangle((242, 84, 264, 114), (70, 160, 225))
    pen.rectangle((160, 154, 230, 190 if now["drawer"] == "open" else 162), (135, 95, 58), INK)
    for x in (176, 194, 212) if now["drawer"] == "open" else ():
        pen.line((x, 160, x, 184), (225, 228, 232), 4)


def _paint_food(pen: Pen, now: dict[str, str]) -> None:
    paint_shape(pen, (120, 182), 22, 0, (120, 160, 150))
    if now["egg"] == "fried":
        pen.ellipse(around((120, 182), 17, 14), (252, 252, 248))
        pen.ellipse(around((120, 182), 7), (250, 190, 30))
    else:
        pen.ellipse(around((120, 182), 8, 11), (222, 180, 135), INK)
    if now["bread"] == "loaf":
        pen.rounded_rectangle((254, 140, 308, 170), 12, (196, 140, 70), INK)
    for x in () if now["bread"] == "loaf" else (254, 273, 292):
        crumb = (244, 226, 176) if now["bread"] == "sliced" else (112, 66, 30)
        pen.rounded_rectangle((x, 138, x + 15, 172), 4, crumb, INK)
