"""A planner's answers, judged by the world: solved, wrong, or refused."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cefito_core import CefitoError, Plan, Planner, Status
from cefito_core.worlds import cameras
from cefito_core.worlds.cases import COUNT, Cases
from cefito_core.worlds.graph import Goal
from cefito_core.worlds.pairs import Pair
from cefito_core.worlds.recording import from_jpeg
from cefito_core.worlds.world import Rgb, World, meets


class Answer(NamedTuple):
    """seconds: from the start picture to the answer. search_seconds: those after the picture was encoded."""

    pair: Pair
    plan: Plan
    solved: bool
    seconds: float = 0.0
    search_seconds: float = 0.0

    @property
    def refused(self) -> bool:
        return self.plan.status not in (Status.PLANNED, Status.GOAL_REACHED)

    @property
    def wrong(self) -> bool:
        return not self.solved and not self.refused


@dataclass(frozen=True)
class Score:
    """Rates are in percent of all answers."""

    world: World
    answers: Sequence[Answer]

    @property
    def solved(self) -> float:
        return self._rate(answer.solved for answer in self.answers)

    @property
    def wrong(self) -> float:
        return self._rate(answer.wrong for answer in self.answers)

    @property
    def refused(self) -> float:
        return self._rate(answer.refused for answer in self.answers)

    @property
    def causes(self) -> dict[str, int]:
        """How many refusals had each cause."""
        return dict(Counter(answer.plan.cause for answer in self.answers if answer.refused).most_common())

    def failures(self, count: int = 5) -> str:
        """The first few wrong answers, and as many refusals of requests that have a plan."""
        wrong = [answer for answer in self.answers if answer.wrong]
        refused = [answer for answer in self.answers if answer.refused and answer.pair.steps is not None]
        return "\n".join(self._describe(answer) for answer in wrong[:count] + refused[:count])

    def __str__(self) -> str:
        rates = f"solved {self.solved}%, wrong {self.wrong}%, refused {self.refused}%"
        return f"{rates} of {len(self.answers)} {self.causes or ''}".strip()

    def _rate(self, flags: Iterable[bool]) -> float:
        return round(100 * sum(flags) / max(len(self.answers), 1), 1)

    def _describe(self, answer: Answer) -> str:
        world, pair, plan = self.world, answer.pair, answer.plan
        state, outcome = pair.start, f"REFUSED ({plan.cause}): {plan.reason}"
        if answer.wrong:
            outcome = f"WRONG at confidence {plan.confidence:.2f}: {plan.actions}"
            for number, skill in enumerate(plan.actions, 1):
                if not (after := world.run(state, [skill])):
                    outcome += f"; step {number} cannot run"
                    break
                state = after
            else:
                outcome += f"; it ends with {self._say(state, pair.start) or 'no change'}"
        goal = f"{pair.task} {self._say(pair.goal, pair.start) or 'the same'}".strip()
        return (
            f"  #{self.answers.index(answer)} start: {self._say(pair.start)}\n    goal: {goal}\n    {outcome}"
        )

    def _say(self, state: Goal, but: Goal | None = None) -> str:
        values = zip(self.world.things, state, but or (None,) * len(state), strict=True)
        return ", ".join(f"{thing}={value}" for thing, value, known in values if value not in (None, known))


def judge(
    world: World, planner: Planner, data: Path, case: str = "demonstrated", count: int = COUNT, seed: int = 0
) -> Score:
    """Ask for `count` pairs of one of `CASES`. data: the recording that the planner was trained on."""
    return Score(world, [ask(world, planner, pair) for pair in Cases(world, data, seed).get(case, count)])


def solves(world: World, pair: Pair, plan: Plan) -> bool:
    """Every skill must be able to run in turn, and the last must leave all that the goal shows or names."""
    end = world.run(pair.start, plan.actions)
    if end is None or pair.steps is None or plan.status not in (Status.PLANNED, Status.GOAL_REACHED):
        return False
    pictured = tuple(filter(None, pair.goal))
    if pair.goal_jpeg and pictured == pair.goal:
        return world.appearance(end) == world.appearance(pictured)
    return meets(end, pair.goal)


def ask(
    world: World, planner: Planner, pair: Pair, disturb: Callable[[Rgb], Rgb] | None = None, **options: Any
) -> Answer:
    """disturb: what happens to the start picture. options: as for `Planner.plan`."""
    start = from_jpeg(pair.start_jpeg)
    now = as_cameras_see(planner, disturb(start) if disturb else start)
    goal = planner.encode(as_cameras_see(planner, from_jpeg(pair.goal_jpeg))) if pair.goal_jpeg else None
    options |= {"wants": [pair.task]} if pair.task else {}
    began = time.perf_counter()
    seen, encoded = planner.encode(now), time.perf_counter()
    try:
        plan = planner.plan(seen, goal, **options)
    except CefitoError as error:
        plan = Plan(Status.UNCERTAIN, reason=str(error), cause="error")
    ended = time.perf_counter()
    return Answer(pair, plan, solves(world, pair, plan), ended - began, ended - encoded)


def as_cameras_see(planner: Planner, rgb: Rgb) -> Rgb | dict[str, Rgb]:
    return cameras.two_views(rgb) if planner.cameras else rgb
