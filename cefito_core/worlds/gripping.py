"""The rules of a gripper that picks an object up with one skill and places it with another."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from cefito_core.worlds.graph import State
from cefito_core.worlds.world import HELD, LOST, World

_HOLDING = 0.25  # the share of random states with an object in the gripper


class Gripping(World):
    """picks: the object that each skill takes. targets: where each other skill puts whatever is held."""

    def __init__(self, picks: Mapping[str, str], targets: Mapping[str, str]) -> None:
        self._targets = targets
        results = {skill: (thing, HELD) for skill, thing in picks.items()} | dict.fromkeys(targets)
        World.__init__(self, picks.values(), results, loose=picks.values())

    def perhaps_holding(self, state: State, rng: np.random.Generator) -> State:
        """`state`, whose gripper is empty, or now and then the one after a pick."""
        skill = self.random_skill(state, rng)
        return (self.after(state, skill) or state) if rng.random() < _HOLDING else state

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return HELD not in state and thing not in state

    def after(self, state: State, skill: str) -> State | None:
        if skill not in self._targets:
            return super().after(state, skill)
        base = self._targets[skill]
        away = base in self.things and self.value(state, base) in (HELD, *LOST)
        if HELD not in state or away or (base in self.single and base in state):
            return None
        return tuple(base if value == HELD else value for value in state)
