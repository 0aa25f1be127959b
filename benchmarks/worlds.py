"""Plans between states that training never showed, judged by the world. One line for each row.

    python benchmarks/worlds.py WORLD BUNDLE DATA [--rows demonstrated,odd,...|all] [--failures 5] [--json]

DATA is the recording that BUNDLE was trained on, from `python -m cefito_core.worlds record`. Choose
settings with the default `--pairs-seed 0`, and take final figures with 1. Pairs are drawn once and kept in
DATA. `--any-arguments` judges the bundle as amended with that declaration. The rows:

demonstrated  goals that the recorded skills reach, evenly over shortest plans of 0 to 12 steps
ordinary      the same for any goal that the world's skills reach
jobs          each job as a goal, by its name
closed_loop   one skill at a time with `planner.track()`, which remembers what gets hidden
baseline      the ordinary pairs by the nearest recorded state, then graph search
odd           right or refused; each also runs alone: missing, dropped, beside, between, unreachable,
              no_such_skill, lookalike, occupied, strapped, goal_without_fact, arm (see worlds/mishaps.py)
robust        the start picture on an ordinary day, which should be solved. Each disturbance of
              worlds/cameras.py also runs alone, as do those of the next two
covered       with a hand or something new anywhere: right or refused
camera        from a faulty camera: refused with the cause `camera`
words         goals as wants, and as what a picture says about one or two things
costs         random costs from 1 to 5, against Dijkstra's algorithm on the true world
pddl          Fast Downward on the files of `cefito pddl` (needs `up-fast-downward`)
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import typer
from worlds_peers import NearestState, fast_downward

from cefito_core import Planner, Status
from cefito_core.worlds import cameras, make_world
from cefito_core.worlds.cases import CASES, COUNT, Cases
from cefito_core.worlds.closed_loop import pursue
from cefito_core.worlds.judge import Answer, Score, as_cameras_see, ask, solves
from cefito_core.worlds.mishaps import MISHAPS
from cefito_core.worlds.pairs import Pair
from cefito_core.worlds.recording import from_jpeg, read_truth
from cefito_core.worlds.world import World, pick

_TABLES = {"robust": cameras.DISTURBANCES, "covered": cameras.OBSTRUCTIONS, "camera": cameras.CAMERA_FAULTS}
DISTURBANCES = {name: disturb for table in _TABLES.values() for name, disturb in table.items()}
_GROUPS = {"odd": tuple(MISHAPS)} | {group: tuple(table) for group, table in _TABLES.items()}
_FACTS_ONLY = ("jobs", "closed_loop", "words", "costs", "pddl")
ROWS = tuple(dict.fromkeys([*CASES, "baseline", *DISTURBANCES, *_FACTS_ONLY]))
_PDDL_PAIRS = 39
_OUT_OF_REACH = 1000.0  # the cost of a skill that the bundle does not have


class Row(NamedTuple):
    name: str
    answers: Sequence[Answer]
    extras: dict[str, Any] | None = None


def mean(values: Sequence[float], scale: float = 1.0) -> float | None:
    return round(scale * float(np.mean(values)), 3) if len(values) else None


def figures(score: Score) -> dict[str, Any]:
    """Rates are in percent of all pairs."""
    answers = score.answers
    right, wrong = [a for a in answers if a.solved], [a for a in answers if a.wrong]
    lengths = sorted({answer.pair.steps for answer in answers if answer.pair.steps is not None})
    return {
        "pairs": len(answers),
        **{key: getattr(score, key) for key in ("solved", "wrong", "refused", "causes")},
        "extra_steps": mean([len(answer.plan.actions) - (answer.pair.steps or 0) for answer in right]),
        "confidence_right": mean([answer.plan.confidence for answer in right]),
        "confidence_wrong": mean([answer.plan.confidence for answer in wrong]),
        "wrong_goal_reached": sum(answer.plan.status == Status.GOAL_REACHED for answer in wrong),
        "solved_by_steps": {n: mean([a.solved for a in answers if a.pair.steps == n], 100) for n in lengths},
        "median_ms": round(1000 * float(np.median([answer.seconds for answer in answers])), 1),
        "search_ms": round(1000 * float(np.median([answer.search_seconds for answer in answers])), 2),
    }


class Bench:
    """Each of `ROWS` for one bundle. load: as for `Planner.load`."""

    def __init__(self, world: World, bundle: Path, data: Path, cases: Cases, count: int, **load: Any) -> None:
        self._world, self._bundle, self._data, self._load = world, bundle, data, load
        self._get, self.planner = partial(cases.get, count=count), Planner.load(bundle, **load)
        self._ask = partial(ask, world, self.planner)

    def rows(self, name: str) -> Iterator[Row]:
        if name in CASES:
            pairs, seen = self._get(name), read_truth(self._data).seen()
            unseen = mean([not seen.intersection(pair[:2]) for pair in pairs], 100)
            yield Row(name, [self._ask(pair) for pair in pairs], {"unseen": unseen})
        elif name in DISTURBANCES:
            rng = np.random.default_rng(0)
            answers = [self._ask(pair, lambda rgb: DISTURBANCES[name](rgb, rng)) for pair in self._fair()]
            yield Row(name, answers)
        else:
            yield from getattr(self, f"_{name}")()

    def _fair(self) -> list[Pair]:
        return self._get("demonstrated") or self._get("ordinary")

    def _closed_loop(self) -> Iterator[Row]:
        rng = np.random.default_rng(0)
        yield Row("closed_loop", [pursue(self._world, self.planner, pair, rng) for pair in self._fair()])

    def _baseline(self) -> Iterator[Row]:
        nearest, answers = NearestState(self._data), []
        for pair in self._get("ordinary"):
            plan = nearest.plan(*(as_cameras_see(self.planner, from_jpeg(jpeg)) for jpeg in pair[3:5]))
            answers.append(Answer(pair, plan, solves(self._world, pair, plan)))
        yield Row("baseline", answers)

    def _words(self) -> Iterator[Row]:
        world, rng = self._world, np.random.default_rng(0)
        known = [skill for skill in world.results if skill in self.planner.actions]
        named = [thing for thing in world.loose if any(thing in skill.split() for skill in known)]
        wanted, about = [], []
        for pair in self._fair():
            if holding := [skill for skill in known if world.holds(tuple(map(str, pair.goal)), skill)]:
                wants = sorted({pick(rng, holding) for _ in range(rng.integers(1, 4))})
                part = self._only(pair, [world.results[want][0] for want in wants])
                wanted.append(self._ask(part._replace(goal_jpeg=b""), wants=wants))
            if named:
                things = sorted({pick(rng, named) for _ in range(rng.integers(1, 3))})
                about.append(self._ask(self._only(pair, things), about=things))
        yield from (Row("wants", wanted), Row("about", about))

    def _only(self, pair: Pair, things: Sequence[str]) -> Pair:
        goal = self._world.goal({thing: str(pair.goal[self._world.index[thing]]) for thing in things})
        return pair._replace(goal=goal, steps=self._world.steps_to(pair.start, goal))

    def _costs(self) -> Iterator[Row]:
        world, known = self._world, self.planner.actions
        prices = np.random.default_rng(0).uniform(1, 5, len(world.skills)).round(2)
        costs = dict(zip(world.skills, prices.tolist(), strict=True))
        costs |= {skill: _OUT_OF_REACH for skill in world.skills if skill not in known}
        with tempfile.TemporaryDirectory() as folder:
            declared = {"costs": {skill: cost for skill, cost in costs.items() if skill in known}}
            planner = Planner.load(amended(self._bundle, Path(folder), declared), **self._load)
        answers, ratios = [ask(world, planner, pair) for pair in self._fair()], []
        for pair, plan, *_ in (answer for answer in answers if answer.solved):
            plans = plan.actions, world.cheapest_plan(pair.start, pair.goal, costs) or ()
            ours, best = (sum(costs[skill] for skill in skills) for skills in plans)
            ratios.append((ours + 1e-9) / (best + 1e-9))
        cheapest = round(100 * sum(ratio < 1 + 1e-6 for ratio in ratios) / len(answers), 1)
        yield Row("costs", answers, {"as_cheap_as_dijkstra": cheapest, "cost_ratio": mean(ratios)})

    def _pddl(self) -> Iterator[Row]:
        answers, timed = [], []
        for pair in self._fair()[:_PDDL_PAIRS]:
            run = fast_downward(self._bundle, pair.start_jpeg, pair.goal_jpeg)
            answers.append(Answer(pair, run.plan, solves(self._world, pair, run.plan), run.whole_s))
            timed += [(run.whole_s, run.search_s, self._ask(pair).seconds)] if run.whole_s else []
        medians = (1000 * np.median(timed, axis=0)).round(2).tolist() if timed else [None] * 3
        times = dict(zip(("whole_ms", "search_ms", "our_picture_to_plan_ms"), medians, strict=True))
        yield Row("fast_downward", answers, times)


def amended(bundle: Path, folder: Path, declarations: dict[str, Any]) -> Path:
    """A copy of the bundle in `folder`, as if its `skills.yaml` had held `declarations`."""
    (file := folder / "skills.yaml").write_text(json.dumps(declarations))  # JSON is YAML
    command = [sys.executable, "-m", "cefito_core", "amend", bundle, file, "--out", folder / "bundle"]
    subprocess.run(list(map(str, command)), stdout=subprocess.DEVNULL, check=True)
    return folder / "bundle"


def main(
    world: str,
    bundle: Path,
    data: Path,
    rows: str = "demonstrated,ordinary",
    failures: Annotated[int, typer.Option(help="Show so many wrong answers, and as many refusals.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="All figures, as JSON lines.")] = False,
    any_arguments: bool = False,
    pairs_seed: int = 0,
    pairs: int = COUNT,
    shortest: int = 0,
    longest: int = 12,
    device: str = "auto",
    threads: int | None = None,
) -> None:
    asked = ROWS if rows == "all" else [row for name in rows.split(",") for row in _GROUPS.get(name, (name,))]
    if unknown := set(asked).difference(ROWS):
        raise typer.BadParameter(
            f"There is no row {min(unknown)!r}. There are: {', '.join([*_GROUPS, *ROWS])}."
        )
    rules = make_world(world)
    cases = Cases(rules, data, pairs_seed, range(shortest, longest + 1))
    with tempfile.TemporaryDirectory() as folder:
        bundle = amended(bundle, Path(folder), {"any_arguments": True}) if any_arguments else bundle
        bench = Bench(rules, bundle, data, cases, pairs, device=device, threads=threads)
        model = bench.planner.model
        for name in asked:
            lacking = (name, world) == ("costs", "tokens") or (name == "pddl" and bench.planner.cameras)
            lacking = (
                lacking
                or (name == "closed_loop" and rules.rendered)
                or (name in _FACTS_ONLY and model != "facts")
            )
            found = [] if lacking else [row for row in bench.rows(name) if row.answers]
            if not found:
                typer.echo(f"Left out {name}, which this bundle or world cannot serve.", err=True)
            for row in found:
                score = Score(rules, row.answers)
                line = {"world": world, "model": model, "row": row.name} | figures(score) | (row.extras or {})
                print(json.dumps(line) if as_json else f"{world} {row.name}: {score}", flush=True)
                if told := score.failures(failures):
                    typer.echo(told, err=as_json)


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
