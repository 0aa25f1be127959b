"""A world's true states as traces, to try the operator learner without pictures."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.manifest import Manifest
from cefito_core.data.knowledge import Knowledge, Relation
from cefito_core.domain.amend import amend
from cefito_core.domain.questions import Question, questions
from cefito_core.domain.schema import Schema
from cefito_core.domain.variables import HAND, Variable
from cefito_core.learning.domain.traces import Traces, Transition
from cefito_core.perception.belief import Belief
from cefito_core.planning.plan import Plan, Status
from cefito_core.planning.planner import Planner
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import HELD, World

Episode = tuple[str, State, Sequence[str]]  # a task, a start and skills
Request = tuple[State, State, int]  # a start, a goal and the fewest steps between them
Meanings = Mapping[str, Sequence[str]]  # for a statement, a thing and then the values for which it holds
_LEAST_CONFIDENCE = 0.8  # as training sets it
_SAMPLES = 300


def random_play(world: World, episodes: int, steps: int, seed: int) -> Iterator[Episode]:
    rng = np.random.default_rng([seed, 0])
    for _ in range(episodes):
        start = state = world.random_state(rng)
        skills = []
        for _ in range(steps):
            skills.append(world.random_skill(state, rng))
            state = world.after(state, skills[-1]) or ()
        yield "", start, skills


class TrueStates:
    """Fixtures' values have meaningless names, as when they are found in pictures."""

    def __init__(self, world: World) -> None:
        self.world = world
        rng = np.random.default_rng(0)
        self._states = [
            state for episode in random_play(world, _SAMPLES, 8, 0) for state in self._visited(episode)
        ]
        self._values = [sorted(set(column)) for column in zip(*self._states, strict=True)]
        places = {value for thing in world.loose for value in self._values[world.index[thing]]}
        for number, thing in enumerate(world.things):
            if thing in getattr(world, "piles", ()):
                self._values[number].sort(key=int)
            elif thing in world.loose:
                self._values[number] = sorted(places - {thing})
            else:
                rng.shuffle(self._values[number])
        self.variables = tuple(map(self._variable, world.things, self._values))
        self._first = np.cumsum([0, *map(len, self._values)])[:-1]

    def numbers(self, state: State) -> tuple[int, ...]:
        return tuple(values.index(value) for values, value in zip(self._values, state, strict=True))

    def facts(self, state: State) -> tuple[int, ...]:
        """The state in the ground form."""
        return tuple((self._first + self.numbers(state)).tolist())

    def traces(
        self, episodes: Iterable[Episode], seed: int = 0, wrong_labels: float = 0.0, misread: float = 0.0
    ) -> Traces:
        """wrong_labels: the share of steps with another skill's name. misread: that of wrong states."""
        episodes, rng = list(episodes), np.random.default_rng([seed, 1])
        names = sorted({skill for *_, skills in episodes for skill in skills})
        transitions: list[Transition] = []
        for number, episode in enumerate(episodes):
            states = [list(self.numbers(state)) for state in self._visited(episode)]
            for state in (state for state in states if rng.random() < misread):
                thing = rng.integers(len(state))
                state[thing] = int(state[thing] + rng.integers(1, len(self._values[thing]))) % len(
                    self._values[thing]
                )
            for skill, (before, after) in zip(episode[2], itertools.pairwise(states), strict=True):
                if rng.random() < wrong_labels:
                    skill = names[(names.index(skill) + rng.integers(1, len(names))) % len(names)]
                line = len(transitions) + 2
                transitions.append(
                    Transition(f"job {number}", episode[0], line, skill, tuple(before), tuple(after))
                )
        return Traces(self.variables, transitions)

    def requests(self, traces: Traces, skills: Collection[str], seed: int) -> Iterator[Request]:
        """Endless, for goals that `skills` reach in 1 to 12 steps; in unseen states where there are some."""
        world, rng = self.world, np.random.default_rng([seed, 2])
        seen = {state for step in traces.transitions for state in (step.before, step.after)}
        if len({self.numbers(state) for state in self._states} - seen) < 12:
            seen = set()
        for steps in itertools.cycle(range(1, 13)):
            if self.numbers(start := world.random_state(rng)) not in seen:
                goals = (
                    one
                    for one in world.states_apart(start, steps, rng, skills)
                    if self.numbers(one) not in seen
                )
                yield from ((start, goal, steps) for goal in itertools.islice(goals, 1))

    def outcomes(
        self, schema: Schema, requests: Iterable[Request], min_confidence: float = _LEAST_CONFIDENCE
    ) -> Iterator[tuple[str, Plan]]:
        """`solved`, `refused` or `wrong` for each request, as the world judges, and the planner's answer."""
        actions = tuple(dict.fromkeys(action.name for _, action in schema.actions if action.demonstrated))
        manifest = Manifest(
            model="facts",
            kind="features",
            input_size=len(self.variables),
            latent_size=sum(map(len, self._values)),
            actions=actions,
            tasks={"default": actions},
            cell=schema,
            episodes={},
        )
        planner = Planner(manifest, cast(Any, SimpleNamespace(device="cpu")), perceiver=cast(Any, self))
        for start, goal, _ in requests:
            ends = (np.array(self.facts(state), np.float32) for state in (start, goal))
            plan = planner.plan(next(ends), next(ends), min_confidence=min_confidence)
            if plan.status not in (Status.PLANNED, Status.GOAL_REACHED):
                yield "refused", plan
            else:
                yield "solved" if self.world.run(start, plan.actions) == goal else "wrong", plan

    def perceive(self, views: Sequence[NDArray[Any]]) -> Belief:
        """The one view is the facts that hold."""
        holds = np.isin(np.arange(sum(map(len, self._values))), views[0])
        return Belief(holds.astype(np.float64), np.zeros_like(holds))

    def answer(self, question: Question, meanings: Meanings | None = None) -> bool:
        """Whether the skill runs only where the fact holds, or only where it does not.

        meanings: of the statements, where they are not those of `variables`.
        """
        world = self.world
        if question.fact in world.results:
            thing, *values = world.results[question.fact]
        else:
            thing, *values = meanings[question.fact] if meanings else question.fact.rsplit(" is ", 1)
        starts = (one for one in self._states if world.run(one, [question.skill]))
        return all((world.value(one, thing) in values) == question.holds for one in starts)

    def interview(
        self, schema: Schema, knowledge: Knowledge, count: int, meanings: Meanings | None = None
    ) -> Knowledge:
        """`knowledge` with the world's answer to the first open question, `count` times over."""
        for _ in range(count):
            for question in questions(amend(schema, knowledge))[:1]:
                yes: Relation = "needs" if question.holds else "not_while"
                relation = yes if self.answer(question, meanings) else "regardless_of"
                entries = knowledge.entries(relation)
                facts = (*entries.get(question.skill, ()), question.fact)
                knowledge = knowledge.model_copy(update={relation: entries | {question.skill: facts}})
        return knowledge

    def _variable(self, thing: str, values: list[str]) -> Variable:
        names = tuple(f"look {number}" for number in range(len(values)))
        statements = tuple(f"{thing} is {value}" for value in values)
        variable = Variable(name=thing, kind="fixture", values=names, statements=statements)
        if thing in getattr(self.world, "piles", ()):
            return variable.model_copy(
                update={"kind": "count", "values": tuple(values), "place": thing.split()[-1]}
            )
        if thing in self.world.loose:
            names = tuple(HAND if value == HELD else value for value in values)
            return variable.model_copy(update={"kind": "object", "values": names})
        return variable

    def _visited(self, episode: Episode) -> list[State]:
        states = [episode[1]]
        for skill in episode[2]:
            states.append(self.world.after(states[-1], skill) or ())
        return states
