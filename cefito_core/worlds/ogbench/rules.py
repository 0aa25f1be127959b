"""What each skill of the OGBench scene needs and does, for recording and for judging plans.

The planner never sees these states: it learns from pictures and skill names alone.
"""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterable
from typing import Any, NamedTuple

SPOTS = {"left": (0.37, -0.05), "middle": (0.35, 0.05), "right": (0.38, 0.15)}
IN_DRAWER = "drawer"
ASTRAY = "astray"


class State(NamedTuple):
    """`cube` is a key of `SPOTS`, `IN_DRAWER`, or `ASTRAY` after a skill dropped it."""

    drawer_locked: bool
    window_locked: bool
    drawer_open: bool
    window_open: bool
    cube: str


CUBE_SKILLS = {f"move cube to {spot}": spot for spot in SPOTS} | {"put cube in drawer": IN_DRAWER}
SKILLS = (
    *(f"{verb} {part}" for part in ("drawer", "window") for verb in ("lock", "unlock", "open", "close")),
    *CUBE_SKILLS,
)
STATES = tuple(
    State(a, b, c, d, cube)
    for a, b, c, d in itertools.product((False, True), repeat=4)
    for cube in CUBE_SKILLS.values()
)


def apply(state: State, skill: str) -> State | None:
    """The state after `skill`, or None where it cannot run or would change nothing."""
    if skill in CUBE_SKILLS:
        place = CUBE_SKILLS[skill]
        # OGBench's oracle cannot take the cube out of the drawer again.
        if state.cube in (place, IN_DRAWER) or (place == IN_DRAWER and not state.drawer_open):
            return None
        return state._replace(cube=place)
    verb, part = skill.split()
    values: dict[str, Any] = state._asdict()
    if verb in ("open", "close") and values[f"{part}_locked"]:
        return None
    field = f"{part}_locked" if verb in ("lock", "unlock") else f"{part}_open"
    values[field] = verb in ("lock", "open")
    after = State(**values)
    return None if after == state else after


def reaches(start: State, skills: Iterable[str], goal: State) -> bool:
    """Whether every skill can run in turn and the last one leaves the scene in `goal`."""
    state: State | None = start
    for skill in skills:
        state = apply(state, skill) if state else None
    return state == goal


def shortest_plan(start: State, goal: State) -> tuple[str, ...] | None:
    """A shortest plan by breadth-first search, or None if there is none."""
    plans: dict[State, tuple[str, ...]] = {start: ()}
    queue = deque([start])
    while queue and goal not in plans:
        state = queue.popleft()
        for skill in SKILLS:
            after = apply(state, skill)
            if after and after not in plans:
                plans[after] = (*plans[state], skill)
                queue.append(after)
    return plans.get(goal)
