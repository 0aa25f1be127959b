"""Many skills and long plans: twenty tokens on 25 cells that hold one each. 500 skills, up to 30 steps."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Mapping
from typing import ClassVar

import numpy as np

from cefito_core.errors import CefitoError
from cefito_core.worlds.drawn.canvas import COLOURS, Box, DrawnWorld, Pen, around, paint_shape
from cefito_core.worlds.graph import Goal, State
from cefito_core.worlds.world import DROPPED, Layout, Point, pick

_NAMES = (
    "ruby garnet coral poppy jade fern moss lime sapphire cobalt navy sky "
    "amber lemon gold straw violet plum lilac iris"
)
_LOOKS = dict(zip(_NAMES.split(), itertools.product(list(COLOURS)[:5], (0, 3, 4, -1)), strict=True))
_CELLS: dict[str, Point] = {
    f"{'abcde'[r]}{c + 1}": (44 + 58 * c, 24 + 40 * r) for r in range(5) for c in range(5)
}
_TRIES = 200


class Tokens(DrawnWorld):
    """A token moves to any free cell. There are too many states to list, so plans are worked out directly."""

    reach = (150, 218, 295, 230)
    single = tuple(_CELLS)
    strays: ClassVar = {DROPPED: [(25, 222, 110, 225)]}

    def __init__(self) -> None:
        results = {f"move {token} to {cell}": (token, cell) for token in _LOOKS for cell in _CELLS}
        super().__init__(_LOOKS, results, loose=_LOOKS)

    def random_state(self, rng: np.random.Generator) -> State:
        return tuple(rng.permutation(list(_CELLS))[: len(self.things)].tolist())

    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        return value not in state

    def cheapest_plan(
        self, start: State, goal: Goal, costs: Mapping[str, float] | None = None
    ) -> tuple[str, ...] | None:
        """Each token goes straight to its cell. Only one of a ring, or one in the way, steps aside first."""
        if costs:
            raise CefitoError("The tokens have too many states for a true cheapest plan with costs.")
        state, plan = list(start), []
        wanted = [cell for cell in goal if cell]
        while astray := [i for i, cell in enumerate(goal) if cell not in (None, state[i])]:
            if len(set(wanted)) < len(wanted) or any({state[i], goal[i]} - set(_CELLS) for i in astray):
                return None
            moves = [(i, str(goal[i])) for i in astray if goal[i] not in state]
            blocking = sorted(
                (state.index(str(goal[i])) for i in astray if not moves), key=lambda i: bool(goal[i])
            )
            token, cell = moves[0] if moves else (blocking[0], min(set(_CELLS) - {*state, *wanted}))
            state[token] = cell
            plan.append(f"move {self.things[token]} to {cell}")
        return tuple(plan)

    def steps_to(self, start: State, goal: Goal, skills: Collection[str] | None = None) -> int | None:
        """Only the plan of `cheapest_plan` is tried."""
        plan = self.cheapest_plan(start, goal)
        return len(plan) if plan is not None and (skills is None or all(s in skills for s in plan)) else None

    def states_apart(
        self, start: State, steps: int, rng: np.random.Generator, skills: Collection[str]
    ) -> Iterable[State]:
        """A swap of two tokens takes three steps, and any other token that moves takes one."""
        for _ in range(_TRIES):
            swaps = max(steps - len(start), int(rng.integers(steps // 6 + 1)))
            if 3 * swaps > steps:
                return
            goal, order = list(start), rng.permutation(len(start))
            for first, second in order[: 2 * swaps].reshape(-1, 2):
                goal[first], goal[second] = goal[second], goal[first]
            for token in order[2 * swaps : steps - swaps]:
                goal[token] = pick(rng, (cell for cell in _CELLS if cell not in goal))
            if self.steps_to(start, tuple(goal), skills) == steps:
                yield tuple(goal)

    def room(self, thing: str, value: str) -> Box:
        return around(_CELLS[value], 9, 3)

    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        for centre in _CELLS.values():
            pen.rectangle(around(centre, 27, 19), (228, 226, 220), (120, 120, 120))
        for token, (_, centre) in layout.items():
            colour, corners = _LOOKS[token]
            if corners < 0:
                pen.ellipse(around(centre, 13), outline=COLOURS[colour], width=5)
            else:
                paint_shape(pen, centre, 15 if corners else 13, corners, COLOURS[colour])
