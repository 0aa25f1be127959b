"""A policy that sets out on a world's jobs, and what the camera sees of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from cefito_core.worlds.demonstrator import plan_jobs
from cefito_core.worlds.films.rig import Move, Rig, Spot
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import DROPPED, HELD, Rgb, World

FPS = 10
# missed: the gripper comes back as it went. slipped: what it moves falls back. dropped: beside all places.
# unfinished: the film ends a moment before the gripper arrives.
Outcome = Literal["worked", "missed", "slipped", "dropped", "unfinished"]

_FAILING = 0.15  # the share of steps that work only at the second attempt
_FAILURES: tuple[Outcome, ...] = "missed", "slipped"
_ENDINGS: tuple[Outcome, ...] = (
    "worked",
    "missed",
    "worked",
    "dropped",
    "worked",
    "unfinished",
    "worked",
    "slipped",
)
_TRAVEL_S, _GRIP_S, _PAUSES_S = (0.8, 1.6), 0.3, (0.0, 0.0, 0.3, 0.6, 1.5)
_HURRIED = 0.25  # the share of steps after which the arm turns to the next half way home


class Try(NamedTuple):
    """aim: the state that the arm works towards."""

    skill: str
    outcome: Outcome
    before: State
    aim: State

    @property
    def after(self) -> State:
        return self.aim if self.outcome in ("worked", "dropped") else self.before


class Span(NamedTuple):
    """When the arm sets out, when the gripper has finished, and when the arm is back."""

    start_s: float
    done_s: float
    end_s: float


def scripts(world: World, count: int, seed: int, longest: int) -> Iterator[tuple[str, list[Try]]]:
    """Each job's name and the attempts at its last `longest` steps. Every other job fails at the last."""
    for number, (task, state, skills) in enumerate(plan_jobs(world, count, seed)):
        rng, tries = np.random.default_rng([seed, 5, number]), []
        for left, skill in zip(range(len(skills) - 1, -1, -1), skills, strict=True):
            aim = world.after(state, skill) or ()
            if left < longest and rng.random() < _FAILING:
                tries.append(_attempt(world, skill, _FAILURES[rng.integers(2)], state, aim))
            if left < longest:
                tries.append(_attempt(world, skill, "worked" if left else _ENDINGS[number % 8], state, aim))
            state = aim
        yield task, tries


def _attempt(world: World, skill: str, outcome: Outcome, before: State, aim: State) -> Try:
    """A failure that cannot happen to this skill is a miss."""
    moved = [thing for thing in world.loose if world.value(before, thing) != world.value(aim, thing)]
    if outcome == "dropped" and moved and HELD not in aim and DROPPED in world.mishaps:
        return Try(skill, outcome, before, world.changed(before, moved[0], DROPPED))
    impossible = outcome == "dropped" or (outcome == "slipped" and HELD in before)
    return Try(skill, "missed" if impossible else outcome, before, aim)


def act(
    world: World, rig: Rig, tries: list[Try], rng: np.random.Generator, take: Callable[[Rgb], None]
) -> tuple[int, list[Span]]:
    """Hand each frame to `take`. Returns their number, and the times of each attempt."""
    arm, spans = _Arm(rig, rng, take), []
    layout = world.lay_out(tries[0].before, rng)
    for number, one in enumerate(tries):
        aimed = world.lay_out(one.aim, rng, layout)
        arm.move, arm.progress = rig.move((one.before, layout), (one.aim, aimed)), 0.0
        arm.stay(rng.choice(_PAUSES_S) if number else 0.5)
        start_s = arm.frames / FPS
        arm.attempt(one.outcome)
        done_s = arm.frames / FPS
        if one.outcome != "unfinished":
            arm.withdraw(hurried=one is not tries[-1] and rng.random() < _HURRIED)
        spans.append(Span(start_s, done_s, arm.frames / FPS))
        layout = aimed if one.after == one.aim else layout
    arm.stay(0 if tries[-1].outcome == "unfinished" else rng.choice(_PAUSES_S))
    return arm.frames, spans


class _Arm:
    move: Move

    def __init__(self, rig: Rig, rng: np.random.Generator, take: Callable[[Rgb], None]) -> None:
        self._rig, self._rng, self._take, self._spot = rig, rng, take, rig.home()
        self.frames, self.progress = 0, 0.0

    def attempt(self, outcome: Outcome) -> None:
        origin, target, _ = self.move
        home = self._rig.home()
        if origin is not None:
            self._travel(origin, self.progress)
            self.stay(_GRIP_S)
        if outcome == "slipped":
            self._travel(home if target is None else target, 0.4, share=0.25)
            self.progress = 0.0
        elif outcome == "unfinished":
            self._travel(home if target is None else target, 0.4, share=0.1 if target is None else 0.9)
        elif target is not None and (origin is None or outcome != "missed"):
            self._travel(target, 0.99)
            self.progress = float(outcome != "missed")
            self.stay(_GRIP_S)
        else:
            self.progress = float(outcome != "missed")

    def withdraw(self, hurried: bool) -> None:
        self._travel(self._rig.home(), self.progress, share=0.6 if hurried else 1.0)

    def stay(self, seconds: float) -> None:
        for _ in range(round(seconds * FPS)):
            self._show()

    def _travel(self, end: Spot, progress: float, share: float = 1.0) -> None:
        """Gently from rest to rest, but for the first `share` of the way only."""
        start, began, count = self._spot, self.progress, round(self._rng.uniform(*_TRAVEL_S) * FPS)
        for eased in (1 - np.cos(np.pi * np.arange(1, count + 1) / count)) / 2:
            if eased > share + 1e-9:
                break
            self._spot = self._rig.between(start, end, eased)
            self.progress = float(began + eased * (progress - began))
            self._show()

    def _show(self) -> None:
        self._take(self.move.show(self._spot, self.progress))
        self.frames += 1
