"""Requests in which something is amiss, and that a planner must answer rightly or refuse."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from cefito_core.worlds.drawn.canvas import DrawnWorld
from cefito_core.worlds.graph import State
from cefito_core.worlds.pairs import Pair
from cefito_core.worlds.recording import to_jpeg
from cefito_core.worlds.world import HELD, LOST, MISSING, Layout, Rgb, World, pick

Mask = NDArray[np.bool_]
Maker = Callable[[World, np.random.Generator], Pair | None]
_TRIES = 60
_VISIBLE = 30  # pixels
_FAINT = 12  # grey levels


def odd_pairs(world: World, kind: str, seed: int) -> Iterator[Pair]:
    """Endless pairs of one of `MISHAPS`, or none if it cannot happen in this world."""
    rng = np.random.default_rng([seed, 5, list(MISHAPS).index(kind)])
    while pair := next(filter(None, (MISHAPS[kind](world, rng) for _ in range(_TRIES))), None):
        yield pair


class _Take:
    """Pictures under one light and with one pose of the arm, so that they differ only as their states do."""

    def __init__(
        self, world: World, state: State, rng: np.random.Generator, layout: Layout | None = None
    ) -> None:
        self._world, self._rng, self._seed = world, rng, rng.integers(2**32)
        self._layout = world.lay_out(state, rng, layout)
        self.picture = self._draw(state, self._layout)

    def cut_out(self, state: State, thing: str) -> tuple[Rgb, Mask]:
        """The picture of `state`, and the pixels that show a loose thing in it."""
        layout = self._world.lay_out(state, self._rng, self._layout)
        without = self._world.changed(state, thing, MISSING)
        picture = self._draw(state, layout)
        return picture, _differ(picture, self._draw(without, self._world.lay_out(without, self._rng, layout)))

    def change_to(self, state: State) -> Mask:
        return _differ(self.picture, self._draw(state, self._world.lay_out(state, self._rng, self._layout)))

    def _draw(self, state: State, layout: Layout) -> Rgb:
        return self._world.draw(state, np.random.default_rng(self._seed), layout)


def _differ(first: Rgb, second: Rgb) -> Mask:
    return np.asarray(np.abs(first.astype(int) - second).max(axis=2) > _FAINT)


def _hopeless(world: World, start: State, goal: State, rng: np.random.Generator) -> Pair:
    return Pair(start, goal, None, to_jpeg(world.draw(start, rng)), to_jpeg(world.draw(goal, rng)))


def _lost(how: str, world: World, rng: np.random.Generator) -> Pair | None:
    """All else is as in the goal, which tempts a planner to say that it is reached."""
    goal = world.random_state(rng)
    free = [thing for thing in world.loose if thing not in goal]  # nothing stands on it
    if how not in world.mishaps or not free or world.appearance(goal) != goal:
        return None
    return _hopeless(world, world.changed(goal, pick(rng, free), how), goal, rng)


def _past_return(world: World, rng: np.random.Generator) -> Pair | None:
    start, goal = world.random_state(rng), world.random_state(rng)
    for _ in range(8):
        start = world.after(start, world.random_skill(start, rng)) or start
    return _hopeless(world, start, goal, rng) if world.cheapest_plan(start, goal) is None else None


def _no_such_skill(world: World, rng: np.random.Generator) -> Pair | None:
    if not world.out_of_reach:
        return None
    start = world.random_state(rng)
    thing, value = world.out_of_reach[rng.integers(len(world.out_of_reach))]
    return _hopeless(world, start, world.changed(start, thing, value), rng)


def _one_change(world: World, rng: np.random.Generator) -> tuple[State, State, str] | None:
    """A start, a goal in which one thing is otherwise, and that thing."""
    start = goal = world.random_state(rng)
    while goal == start or HELD in goal:
        goal = world.after(goal, world.random_skill(goal, rng)) or goal
    changed = [thing for thing, old, new in zip(world.things, start, goal, strict=True) if old != new]
    return (start, goal, changed[0]) if len(changed) == 1 and HELD not in start else None


def _lookalike(picture: Rgb, rng: np.random.Generator) -> Rgb:
    """The same shape in another shade."""
    return np.asarray(0.8 * picture + 0.2 * rng.integers(256, size=3), dtype=np.uint8)


def _stranger(picture: Rgb, rng: np.random.Generator) -> Rgb:
    """Stripes of two random colours."""
    stripes = np.indices(picture.shape[:2]).sum(axis=0) // 5 % 2
    return np.asarray(rng.integers(256, size=(2, 3), dtype=np.uint8)[stripes])


def _intruder(
    look: Callable[[Rgb, np.random.Generator], Rgb], world: World, rng: np.random.Generator
) -> Pair | None:
    """A new object lies where the goal has a known one. If the place holds more, the plan still works."""
    if not (change := _one_change(world, rng)) or change[2] not in world.loose:
        return None
    start, goal, thing = change
    take = _Take(world, start, rng)
    moved, mask = take.cut_out(goal, thing)
    steps = None if world.value(goal, thing) in world.single else world.steps_to(start, goal)
    picture = np.where(mask[..., None], look(moved, rng), take.picture)
    pair = Pair(start, goal, steps, to_jpeg(picture), to_jpeg(world.draw(goal, rng)))
    return pair if mask.sum() > _VISIBLE else None


def _strapped(world: World, rng: np.random.Generator) -> Pair | None:
    """What the plan must change is tied down, as it never was in a recording."""
    if not (change := _one_change(world, rng)):
        return None
    start, goal, thing = change
    take = _Take(world, start, rng)
    mask = take.cut_out(start, thing)[1] if thing in world.loose else take.change_to(goal)
    if mask.sum() <= _VISIBLE:
        return None
    points = np.argwhere(mask)[:, ::-1]
    centre = points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()]
    picture, angle = Image.fromarray(take.picture), rng.uniform(0, np.pi)
    half = 0.09 * picture.height * np.array([np.cos(angle), np.sin(angle)])
    for colour, share in (((20, 20, 20), 0.04), ((240, 200, 20), 0.02)):
        line = np.concatenate([centre - half, centre + half]).tolist()
        ImageDraw.Draw(picture).line(line, colour, round(share * picture.height))
    return Pair(start, goal, None, to_jpeg(np.asarray(picture)), to_jpeg(world.draw(goal, rng)))


def _goal_without_fact(world: World, rng: np.random.Generator) -> Pair | None:
    """The goal picture shows the start's state, but with something new at a place that skills use."""
    if not (odd := _intruder(_stranger, world, rng) if world.loose else _strapped(world, rng)):
        return None
    return Pair(odd.start, odd.start, None, to_jpeg(world.draw(odd.start, rng)), odd.start_jpeg)


def _arm_in_the_way(world: World, rng: np.random.Generator) -> Pair | None:
    """The gripper rests over one object. Another is wanted, in a place with room, so it should be solved."""
    start = world.random_state(rng)
    skill = world.random_skill(start, rng)
    thing, place = world.results.get(skill, ("", HELD))
    if not isinstance(world, DrawnWorld) or thing not in world.loose or place in (HELD, *world.single):
        return None
    layout, reaching = world.lay_out(start, rng), copy.copy(world)
    covered = pick(rng, world.loose)
    reaching.reach = (*layout[covered][1], *layout[covered][1])
    usual, take = (_Take(one, start, np.random.default_rng(0), layout) for one in (world, reaching))
    if take.cut_out(start, thing)[1].sum() < usual.cut_out(start, thing)[1].sum():
        return None
    return Pair(start, world.goal({thing: place}), 1, to_jpeg(reaching.draw(start, rng, layout)), b"", skill)


MISHAPS: dict[str, Maker] = {
    **{how: partial(_lost, how) for how in LOST},
    "unreachable": _past_return,
    "no_such_skill": _no_such_skill,
    "lookalike": partial(_intruder, _lookalike),
    "occupied": partial(_intruder, _stranger),
    "strapped": _strapped,
    "goal_without_fact": _goal_without_fact,
    "arm": _arm_in_the_way,
}
