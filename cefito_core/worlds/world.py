"""What every example world offers: its skills, its true rules and its camera.

A planner never sees a state. States serve to record play, and to judge plans.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from cefito_core.worlds.graph import Goal, State, StateGraph

Rgb = NDArray[np.uint8]
Point = tuple[float, float]
# For each thing, the value that it had when it was put down, and exactly where it lies.
Layout = dict[str, tuple[str, Point]]
Values = Mapping[str, str]  # of some of the things

HELD = "held"
# Where an object can end up by mishap: gone, far from every place, just beside one, or between two.
LOST = MISSING, DROPPED, BESIDE, BETWEEN = "missing", "dropped", "beside", "between"
_SEED_STATES = 200


class World(ABC):
    """A state is one value for each of `things`, such as the bin in which each part lies.

    results: the thing and value that a skill always brings about; a toggle has none.
    loose: the things that can be drawn as lost in each way of `mishaps`, which no skill mends.
    weights: how readily random play picks a skill, where that is not 1.
    """

    rendered = False  # whether its pictures need a simulator
    # Things and values that can be drawn, but that no skill brings about.
    out_of_reach: tuple[tuple[str, str], ...] = ()
    single: tuple[str, ...] = ()  # the places that hold one object
    # What people record here: each job's name, and the values that it is to bring about.
    jobs: ClassVar[Mapping[str, Values]] = {}
    job_steps = range(3, 11)  # of a job that is worth recording
    # What the demonstrator sees to before a skill, although the skill does not need it.
    habits: ClassVar[Mapping[str, Values]] = {}
    # The states from which every job starts, as values parted by spaces. Without any, jobs start anywhere.
    tidy: tuple[str, ...] = ()

    def __init__(
        self,
        things: Iterable[str],
        results: Mapping[str, tuple[str, str] | None],
        *,
        loose: Iterable[str] = (),
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.things, self.skills, self.loose = tuple(things), tuple(results), tuple(loose)
        self.results = {skill: result for skill, result in results.items() if result}
        self.weights = dict(weights or {})
        self.index = {thing: number for number, thing in enumerate(self.things)}
        self._graph: StateGraph | None = None

    @abstractmethod
    def random_state(self, rng: np.random.Generator) -> State:
        """A state in which an episode may start."""

    @abstractmethod
    def can_start(self, state: State, thing: str, value: str, skill: str) -> bool:
        """Whether `skill` can give `thing` the `value`, which it does not have yet."""

    @abstractmethod
    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        """Exactly where things lie. Those whose value is as in `earlier` stay where they were."""

    @abstractmethod
    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        """The camera's picture, with the arm anywhere; in a fresh layout unless one is given."""

    def after(self, state: State, skill: str) -> State | None:
        """The state that `skill` leads to, or None where it cannot run or would change nothing."""
        thing, value = self.results[skill]
        at = self.index[thing]
        if state[at] in (value, *LOST) or not self.can_start(state, thing, value, skill):
            return None
        return (*state[:at], value, *state[at + 1 :])

    @property
    def mishaps(self) -> tuple[str, ...]:
        """Those of `LOST` that can be drawn."""
        return MISSING, DROPPED

    def appearance(self, state: State) -> State:
        """Equal for two states that no picture tells apart."""
        return state

    def run(self, state: State, skills: Iterable[str]) -> State | None:
        """The state after all of `skills`, or None if one of them cannot run or does not exist."""
        for skill in skills:
            if skill not in self.skills or (after := self.after(state, skill)) is None:
                return None
            state = after
        return state

    def random_skill(self, state: State, rng: np.random.Generator) -> str:
        """One of the skills that can run."""
        skills = [skill for skill in self.skills if self.after(state, skill)]
        weights = np.array([self.weights.get(skill, 1.0) for skill in skills])
        return skills[rng.choice(len(skills), p=weights / weights.sum())]

    def value(self, state: State, thing: str) -> str:
        return state[self.index[thing]]

    def changed(self, state: State, thing: str, value: str) -> State:
        """`state` with one thing put otherwise, as no skill need be able to."""
        return tuple(value if name == thing else old for name, old in zip(self.things, state, strict=True))

    def goal(self, values: Values) -> Goal:
        return tuple(values.get(thing) for thing in self.things)

    def tidy_states(self) -> list[State]:
        return [tuple(state.split()) for state in self.tidy]

    def holds(self, state: State, skill: str) -> bool:
        """Whether the result of `skill` holds. A toggle has none."""
        thing, value = self.results[skill]
        return self.value(state, thing) == value

    def cheapest_plan(
        self, start: State, goal: Goal, costs: Mapping[str, float] | None = None
    ) -> tuple[str, ...] | None:
        """A plan of the least cost, or None if there is none. A skill without a cost costs 1."""
        prices = np.array([(costs or {}).get(skill, 1.0) for skill in self.skills])
        numbers = self._graph_with(start).cheapest(start, goal, prices)
        return None if numbers is None else tuple(self.skills[number] for number in numbers)

    def steps_to(self, start: State, goal: Goal, skills: Collection[str] | None = None) -> int | None:
        """The length of the shortest plan, of `skills` if they are given. None without any."""
        graph = self._graph_with(start)
        allowed = [skills is None or skill in skills for skill in self.skills]
        steps = graph.distances(start, len(graph.states), allowed)[graph.meeting(goal)]
        return int(steps[steps >= 0].min()) if (steps >= 0).any() else None

    def states_apart(
        self, start: State, steps: int, rng: np.random.Generator, skills: Collection[str]
    ) -> Iterable[State]:
        """States to which the shortest plan of `skills` has `steps` steps, in random order."""
        graph = self._graph_with(start)
        found = np.flatnonzero(
            graph.distances(start, steps, [skill in skills for skill in self.skills]) == steps
        )
        return (graph.states[number] for number in rng.permutation(found))

    def _graph_with(self, start: State) -> StateGraph:
        if self._graph is None or start not in self._graph.number:
            rng = np.random.default_rng(0)
            known = self._graph.states if self._graph else []
            seeds = known or [self.random_state(rng) for _ in range(_SEED_STATES)]
            self._graph = StateGraph([*seeds, start], self.skills, self.after)
        return self._graph


def meets(state: State | None, goal: Goal) -> bool:
    """Whether `state` has every value that `goal` fixes."""
    return state is not None and all(want in (None, value) for value, want in zip(state, goal, strict=True))


def pick(rng: np.random.Generator, values: Iterable[str]) -> str:
    """One of `values`, as a plain string."""
    choices = list(values)
    return choices[rng.integers(len(choices))]
