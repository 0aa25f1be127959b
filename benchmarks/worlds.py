"""Plans between states that training never showed, judged by the world. One JSON line for each row.

    python benchmarks/worlds.py WORLD BUNDLE DATA [--rows ordinary,odd,...|all] [--pairs-seed 1]

DATA is the recording that BUNDLE was trained on, from `python -m cefito_core.worlds record`. Choose
settings with the default `--pairs-seed 0`, and take final figures with 1. Pairs that are stored in DATA
for that seed are used in place of new ones. The rows:

ordinary  pairs evenly over the shortest plans of 0 to 12 steps that the world has
baseline  the same pairs by the nearest recorded state, then graph search
odd       a hand, a missing or dropped object, a goal that cannot be reached: these should be refused
robust    the start from a knocked camera, in side light, with a new object: right or refused
words     goals as wants, and as what a picture says about one or two things (recipe facts)
costs     random costs from 1 to 5, against Dijkstra's algorithm on the true world (recipe facts)
pddl      Fast Downward on the files of `cefito pddl` (recipe facts; needs `up-fast-downward`)
"""

from __future__ import annotations

import json
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import typer
from worlds_peers import NearestState, fast_downward

from cefito_core import Plan, Planner, Status
from cefito_core.bundle.folder import read_manifest, seal
from cefito_core.worlds import cameras, make_world
from cefito_core.worlds.graph import Goal
from cefito_core.worlds.pairs import COUNT, ORDINARY, Pair, draw_cases, load_cases, stored_at
from cefito_core.worlds.recording import from_jpeg, read_truth
from cefito_core.worlds.world import Rgb, World, meets, pick

ROWS = ("ordinary", "baseline", "odd", "robust", "words", "costs", "pddl")
_FACTS_ONLY = ROWS[-3:]
_SIDE_PAIRS = 104
_PDDL_PAIRS = 39
Row = tuple[str, dict[str, Any]]
Disturbance = Callable[[Rgb, np.random.Generator], Rgb]


class Judged(NamedTuple):
    """steps: of the shortest plan, None without one. seconds: from the start picture to the answer.

    search_seconds: the part of those after the picture was encoded.
    """

    plan: Plan
    solved: bool
    steps: int | None
    seconds: float = 0.0
    search_seconds: float = 0.0

    @property
    def refused(self) -> bool:
        return self.plan.status not in (Status.PLANNED, Status.GOAL_REACHED)


def judge(world: World, pair: Pair, plan: Plan, seconds: float = 0.0, goal: Goal | None = None) -> Judged:
    """Every skill must be able to run in turn, and the last must leave `goal`, by default the pair's."""
    steps = pair.steps if goal is None else len(world.cheapest_plan(pair.start, goal) or ())
    acts = plan.status in (Status.PLANNED, Status.GOAL_REACHED)
    return Judged(
        plan, acts and meets(world.run(pair.start, plan.actions), goal or pair.goal), steps, seconds
    )


def mean(values: Sequence[float], scale: float = 1.0) -> float | None:
    return round(scale * float(np.mean(values)), 3) if len(values) else None


def figures(answers: Sequence[Judged]) -> dict[str, Any]:
    """Rates are in percent of all pairs."""
    right = [answer for answer in answers if answer.solved]
    wrong = [answer for answer in answers if not answer.solved and not answer.refused]
    lengths = sorted({answer.steps for answer in answers if answer.steps is not None})
    return {
        "pairs": len(answers),
        "solved": round(100 * len(right) / len(answers), 1),
        "wrong": round(100 * len(wrong) / len(answers), 1),
        "refused": round(100 * sum(answer.refused for answer in answers) / len(answers), 1),
        "extra_steps": mean([len(answer.plan.actions) - (answer.steps or 0) for answer in right]),
        "confidence_right": mean([answer.plan.confidence for answer in right]),
        "confidence_wrong": mean([answer.plan.confidence for answer in wrong]),
        "wrong_goal_reached": sum(answer.plan.status == Status.GOAL_REACHED for answer in wrong),
        "causes": Counter(answer.plan.cause for answer in answers if answer.refused),
        "solved_by_steps": {
            n: round(100 * np.mean([a.solved for a in answers if a.steps == n])) for n in lengths
        },
        "median_ms": round(1000 * float(np.median([answer.seconds for answer in answers])), 1),
        "search_ms": round(1000 * float(np.median([answer.search_seconds for answer in answers])), 2),
    }


class Bench:
    """One method for each of `ROWS`."""

    def __init__(
        self, world: World, bundle: Path, data: Path, cases: dict[str, list[Pair]], **load: Any
    ) -> None:
        self._world, self._bundle, self._data, self._cases, self._load = world, bundle, data, cases, load
        self.planner = Planner.load(bundle, **load)
        self._pairs, self._few = cases[ORDINARY], cases[ORDINARY][:_SIDE_PAIRS]

    def ordinary(self) -> Iterator[Row]:
        seen = read_truth(self._data).seen()
        unseen = mean([not seen.intersection(pair[:2]) for pair in self._pairs], 100)
        yield "ordinary", figures([self._ask(pair) for pair in self._pairs]) | {"unseen": unseen}

    def baseline(self) -> Iterator[Row]:
        nearest = NearestState(self._data)
        plans = (nearest.plan(*map(self._view, map(from_jpeg, pair[3:]))) for pair in self._pairs)
        answers = [judge(self._world, pair, plan) for pair, plan in zip(self._pairs, plans, strict=True)]
        yield "baseline", figures(answers)

    def odd(self) -> Iterator[Row]:
        yield "hand", self._disturbed(cameras.with_hand)
        for name, pairs in self._cases.items():
            if name != ORDINARY:
                yield name, figures([self._ask(pair) for pair in pairs])

    def robust(self) -> Iterator[Row]:
        yield "knocked_20", self._disturbed(cameras.knocked)
        yield "side_light", self._disturbed(cameras.side_lit)
        yield "new_object", self._disturbed(cameras.with_new_object)

    def words(self) -> Iterator[Row]:
        world, rng = self._world, np.random.default_rng(0)
        known = [skill for skill in world.results if skill in self.planner.actions]
        named = [thing for thing in world.loose if any(thing in skill.split() for skill in known)]
        wanted, about = [], []
        for pair in self._few:
            if holding := [skill for skill in known if world.holds(pair.goal, skill)]:
                wants = sorted({pick(rng, holding) for _ in range(rng.integers(1, 4))})
                wanted.append(self._ask(pair, only=[world.results[want][0] for want in wants], wants=wants))
            if named:
                things = sorted({pick(rng, named) for _ in range(rng.integers(1, 3))})
                about.append(self._ask(pair, only=things, about=things))
        yield from ((name, figures(some)) for name, some in (("wants", wanted), ("about", about)) if some)

    def costs(self) -> Iterator[Row]:
        prices = np.random.default_rng(0).uniform(1, 5, len(self._world.skills)).round(2)
        costs = dict(zip(self._world.skills, prices.tolist(), strict=True))
        planner = with_costs(self._bundle, costs, **self._load)
        answers, ratios = [self._ask(pair, planner=planner) for pair in self._few], []
        for pair, answer in zip(self._few, answers, strict=True):
            if answer.solved:
                plans = answer.plan.actions, self._world.cheapest_plan(pair.start, pair.goal, costs) or ()
                ours, best = (sum(costs[skill] for skill in plan) for plan in plans)
                ratios.append((ours + 1e-9) / (best + 1e-9))
        cheapest = round(100 * sum(ratio < 1 + 1e-6 for ratio in ratios) / len(answers), 1)
        yield "costs", figures(answers) | {"as_cheap_as_dijkstra": cheapest, "cost_ratio": mean(ratios)}

    def pddl(self) -> Iterator[Row]:
        pairs = self._pairs[:_PDDL_PAIRS]
        runs = [(fast_downward(self._bundle, *pair[3:]), self._ask(pair)) for pair in pairs]
        theirs = [
            judge(self._world, p, run.plan, run.whole_s) for p, (run, _) in zip(pairs, runs, strict=True)
        ]
        timed = [(run.whole_s, run.search_s, ours.seconds) for run, ours in runs if run.whole_s]
        medians = (1000 * np.median(timed, axis=0)).round(2).tolist() if timed else [None] * 3
        times = dict(zip(("whole_ms", "search_ms", "our_picture_to_plan_ms"), medians, strict=True))
        yield "fast_downward", figures(theirs) | times

    def _disturbed(self, disturb: Disturbance) -> dict[str, Any]:
        rng = np.random.default_rng(0)
        return figures([self._ask(pair, disturb(from_jpeg(pair.start_jpeg), rng)) for pair in self._few])

    def _view(self, rgb: Rgb) -> Rgb | dict[str, Rgb]:
        return cameras.two_views(rgb) if self.planner.cameras else rgb

    def _ask(
        self,
        pair: Pair,
        start: Rgb | None = None,
        *,
        only: Sequence[str] = (),
        planner: Planner | None = None,
        **options: Any,
    ) -> Judged:
        """only: the things of the goal that count, if not all do. The goal is encoded before timing."""
        planner, world = planner or self.planner, self._world
        now = self._view(from_jpeg(pair.start_jpeg) if start is None else start)
        goal = None if "wants" in options else planner.encode(self._view(from_jpeg(pair.goal_jpeg)))
        began = time.perf_counter()
        seen, encoded = planner.encode(now), time.perf_counter()
        plan, ended = planner.plan(seen, goal, **options), time.perf_counter()
        part = tuple(world.value(pair.goal, thing) if thing in only else None for thing in world.things)
        judged = judge(world, pair, plan, ended - began, part if only else None)
        return judged._replace(search_seconds=ended - encoded)


def with_costs(bundle: Path, costs: Mapping[str, float], **load: Any) -> Planner:
    """The bundle as it would be had `skills.yaml` given these costs, on which training does not depend."""
    manifest = read_manifest(bundle)
    assert manifest.domain is not None
    skills = tuple(skill.model_copy(update={"cost": costs[skill.name]}) for skill in manifest.domain.skills)
    domain = manifest.domain.model_copy(update={"skills": skills})
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(bundle, folder, dirs_exist_ok=True)
        seal(Path(folder), manifest.model_copy(update={"domain": domain}))
        return Planner.load(folder, **load)


def main(
    world: str,
    bundle: Path,
    data: Path,
    rows: str = "ordinary",
    pairs_seed: int = 0,
    pairs: int = COUNT,
    shortest: int = 0,
    longest: int = 12,
    device: str = "auto",
    threads: int | None = None,
) -> None:
    asked = ROWS if rows == "all" else rows.split(",")
    if unknown := set(asked).difference(ROWS):
        raise typer.BadParameter(f"There is no row {min(unknown)!r}. There are: {', '.join(ROWS)}.")
    rules, distances = make_world(world), range(shortest, longest + 1)
    if (stored := stored_at(data, pairs_seed)).exists():
        cases = load_cases(stored)
        cases[ORDINARY] = [pair for pair in cases[ORDINARY] if pair.steps in distances]
    else:
        cases = draw_cases(rules, read_truth(data).seen(), pairs_seed, pairs, distances, odd="odd" in asked)
    if not cases[ORDINARY]:
        raise typer.BadParameter(f"{world} has no pairs that are {shortest} to {longest} steps apart.")
    cases = {name: some[:pairs] for name, some in cases.items()}
    bench = Bench(rules, bundle, data, cases, device=device, threads=threads)
    model = bench.planner.model
    for name in asked:
        lacking = (name, world) == ("costs", "tokens") or (name == "pddl" and bench.planner.cameras)
        if lacking or (name in _FACTS_ONLY and model != "facts"):
            typer.echo(f"Left out {name}, which this bundle or world cannot serve.", err=True)
            continue
        for row, values in getattr(bench, name)():
            print(json.dumps({"world": world, "model": model, "row": row} | values), flush=True)


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
