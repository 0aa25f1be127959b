"""Start and goal pictures to test a planner on, with the true states behind them."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cefito_core.worlds.graph import Goal, State
from cefito_core.worlds.recording import Truth, to_jpeg
from cefito_core.worlds.world import World

DISTANCES = range(13)
_TRIES = 60
_SHOTS = 4  # of one state, after which they are used again
_ENOUGH_UNSEEN = 12


class Pair(NamedTuple):
    """The pictures are JPEG files like the recorded ones.

    steps: of the shortest plan; None where only a refusal is right.
    task: a job or a skill, if the goal is that name. The goal then leaves things free, and has no picture.
    """

    start: State
    goal: Goal
    steps: int | None
    start_jpeg: bytes
    goal_jpeg: bytes
    task: str = ""


class Pairing:
    """Draws endless pairs for a recording, in states that it never showed unless the world has few others."""

    def __init__(self, world: World, truth: Truth, seed: int, distances: Sequence[int] = DISTANCES) -> None:
        self._world, self._distances, self._rng = world, distances, np.random.default_rng([seed, 2])
        self._skills = {skill for skills in truth.skills.values() for skill in skills}
        self._shots: dict[State, list[bytes]] = defaultdict(list)
        unseen = {world.random_state(self._rng) for _ in range(20 * _TRIES)}.difference(truth.seen())
        self._avoided = truth.seen() if len(unseen) >= _ENOUGH_UNSEEN else set()

    def ordinary(self) -> Iterator[Pair]:
        """Any goal that the world's skills reach."""
        return self._pictured(self._world.skills)

    def demonstrated(self) -> Iterator[Pair]:
        """Goals that the recorded skills reach."""
        return self._pictured(self._skills)

    def jobs(self) -> Iterator[Pair]:
        """The world's jobs by name, from starts where the recorded skills can do them."""
        while pairs := list(filter(None, map(self._job, self._world.jobs))):
            yield from pairs

    def _job(self, task: str) -> Pair | None:
        goal = self._world.goal(self._world.jobs[task])
        for start in self._starts():
            if (steps := self._world.steps_to(start, goal, self._skills)) is not None:
                return Pair(start, goal, steps, self._shoot(start), b"", task)
        return None

    def _pictured(self, skills: Collection[str]) -> Iterator[Pair]:
        """Start and goal are drawn apart: nothing lies in one exactly where it does in the other."""
        for start, goal, steps in self._ends(skills):
            pair = Pair(start, goal, steps, self._shoot(start), self._shoot(goal))
            yield pair
            # Rendering is slow, so its pictures also serve for the way back.
            if self._world.rendered and (back := self._world.steps_to(goal, start, skills)) is not None:
                yield Pair(goal, start, back, pair.goal_jpeg, pair.start_jpeg)

    def _ends(self, skills: Collection[str]) -> Iterator[tuple[State, State, int]]:
        """Evenly over those of the distances that the world has."""

        def find(steps: int) -> tuple[State, State, int] | None:
            for start in self._starts():
                for goal in self._world.states_apart(start, steps, self._rng, skills):
                    if goal not in self._avoided:
                        return start, goal, steps
            return None

        first = list(filter(None, map(find, self._distances)))
        yield from first
        yield from filter(None, (find(steps) for *_, steps in itertools.cycle(first)))

    def _starts(self) -> Iterator[State]:
        starts = (self._world.random_state(self._rng) for _ in itertools.count())
        return itertools.islice((start for start in starts if start not in self._avoided), _TRIES)

    def _shoot(self, state: State) -> bytes:
        taken = self._shots[state]
        taken.append(taken[-_SHOTS] if len(taken) >= _SHOTS else to_jpeg(self._world.draw(state, self._rng)))
        return taken[-1]
