"""Someone who records jobs as people do: each with a purpose, the shortest way, in a favourite order."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from cefito_core.errors import CefitoError
from cefito_core.worlds.graph import State, StateGraph
from cefito_core.worlds.recording import Played, film
from cefito_core.worlds.world import HELD, World, meets

_TRIES = 100


def demonstrate(world: World, jobs: int, seed: int) -> Iterator[Played]:
    """The world's jobs in turn, each from a tidy state if the world has any, and else from any state."""
    for number, (task, start, skills) in enumerate(plan_jobs(world, jobs, seed)):
        yield film(world, start, skills, np.random.default_rng([seed, 4, number]), task)


def plan_jobs(world: World, jobs: int, seed: int) -> Iterator[tuple[str, State, list[str]]]:
    """The name, the start and the skills of each job. The favourite order is that of `world.skills`."""
    if not world.jobs:
        raise CefitoError("This world has no jobs. Leave out --jobs to record random play.")

    def by_habit(state: State, skill: str) -> State | None:
        habit = world.habits.get(skill)
        return None if habit and not meets(state, world.goal(habit)) else world.after(state, skill)

    rng = np.random.default_rng([seed, 3])
    starts = world.tidy_states() or [world.random_state(rng) for _ in range(_TRIES * len(world.jobs))]
    starts = [start for start in starts if HELD not in start]
    graph = StateGraph(starts, world.skills, by_habit)
    left = {task: graph.distances_to(world.goal(wanted)) for task, wanted in world.jobs.items()}
    tasks = rng.permutation(list(world.jobs)).tolist()
    for number in range(jobs):
        task = tasks[number % len(tasks)]
        fitting = [start for start in starts if left[task][graph.number[start]] in world.job_steps]
        start = fitting[rng.integers(len(fitting))]
        yield task, start, [world.skills[skill] for skill in graph.descend(start, left[task])]
