#!/usr/bin/env python3
"""Search on written domains: time against an encoder call, and plans against Dijkstra's.

    benchmarks/facts_search.py [BUNDLE] [--pairs 200] [--only NAME]... [--costs]

BUNDLE is any facts bundle trained on pictures; only its encoder is used, as the unit of time. Times are CPU
times on one thread of the whole of `Planner.plan` on encoded pictures, explanation included.
"""

from __future__ import annotations

import argparse
import json
import math
import random
import time
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from cefito_core import Observation, Planner
from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.migrations import schema_of
from cefito_core.domain.ground import Domain, State
from cefito_core.worlds import domains, factory

Maker = Callable[[], tuple[Domain, State]]


def started(make: Callable[[random.Random], factory.Job]) -> tuple[Domain, State]:
    job = make(random.Random(0))
    return job.domain, job.state


SMALL: dict[str, Maker] = {
    "bins": domains.bins,
    "blocks": domains.blocks,
    "blocks-gripper": partial(started, partial(factory.stacking, 6, mats=4, gripper=True)),
    "lathe": partial(started, partial(factory.machining, 8, gripper=True)),
    "lights-3x4": partial(domains.lights, 3, 4),
    "lights-4x4": domains.lights,
    "hanoi": domains.hanoi,
    "hanoi-4-pegs": partial(domains.hanoi, 7, 4),
}
LARGE: dict[str, Maker] = {"tokens": domains.tokens, "sliding-tokens": partial(domains.tokens, sliding=True)}
_LONGEST, _LONG_PLAN, _STARTS = 12, 30, 4

Pair = tuple[State, State, float | None]  # start, goal, and the cheapest plan's cost where it is known


def small_pairs(domain: Domain, first: State, count: int, rng: random.Random, costs: bool) -> list[Pair]:
    """Evenly 1 to 12 steps apart, or anywhere where costs differ."""
    referee, pairs = domains.Referee(domain), list[Pair]()
    for _ in range(_STARTS):
        start, apart = referee.wander(first, 100, rng), defaultdict(list)
        for state, cost in referee.cheapest(start, math.inf if costs else _LONGEST).items():
            if cost:
                apart[0 if costs else cost].append((start, state, cost))
        pairs += [rng.choice(rng.choice(list(apart.values()))) for _ in range(count // _STARTS)]
    return pairs


def large_pairs(name: str, domain: Domain, first: State, count: int, rng: random.Random) -> list[Pair]:
    """Sliding tokens wander for 30 moves. Free ones swap in pairs, which takes exactly 30."""
    referee, pairs = domains.Referee(domain), list[Pair]()
    fact_of = {skill.arguments: skill.sets[0] for skill in domain.skills}
    for _ in range(count):
        first = start = referee.wander(first, _LONG_PLAN, rng)
        if name == "tokens":
            order = rng.sample([domain.skills[fact].arguments for fact in start], len(start))
            swapped = sorted(fact_of[token, order[i ^ 1][1]] for i, (token, _) in enumerate(order))
            pairs.append((start, tuple(swapped), _LONG_PLAN if domain.skills[0].cost == 1 else None))
        else:
            pairs.append((start, referee.wander(start, 2 * _LONG_PLAN, rng), None))
    return pairs


def measure(domain: Domain, pairs: list[Pair], encode: Callable[[], Any] | None) -> dict[str, float]:
    names = tuple(skill.name for skill in domain.skills)
    sizes: dict[str, Any] = {"input_size": 1, "latent_size": len(domain.facts), "episodes": {}}
    manifest = Manifest(
        model="facts", kind="features", actions=names, tasks={"all": names}, cell=schema_of(domain), **sizes
    )
    no_graphs: Any = SimpleNamespace(device="cpu")
    planner, load_s = _timed(lambda: Planner(manifest, no_graphs))
    referee, times, encoder, steps, ratios, beyond = domains.Referee(domain), [], [], [], [], []
    longest = []
    for number, (start, goal, best) in enumerate(pairs):
        ends = [np.isin(range(len(domain.facts)), state).astype(np.float32) for state in (start, goal)]
        seen = [Observation(end, True) for end in ends]
        plan, seconds = _timed(partial(planner.plan, *seen))
        times.append(seconds)
        if best == _LONGEST:
            longest.append(seconds)
        if encode and number % 5 == 0:
            encoder.append(_timed(encode)[1])
        if referee.follow(start, plan.actions) == goal:
            steps.append(len(plan.actions))
            if best:
                ratios.append(plan.cost / best)
                beyond.append(plan.cost - best)
    figures: dict[str, Any] = {
        "skills": len(names),
        "solved": len(steps) / len(pairs),
        "mean_steps": np.mean(steps),
        "load_ms": 1e3 * load_s,
        "median_ms": 1e3 * np.median(times),
        "p99_ms": 1e3 * np.percentile(times, 99),
    }
    if longest:
        figures["12_steps_ms"] = 1e3 * np.median(longest)
    if encoder:
        unit = figures["encoder_ms"] = 1e3 * np.median(encoder)
        for key in ("median", "p99", "12_steps")[: 2 + bool(longest)]:
            figures[f"{key}_over_encoder"] = figures[f"{key}_ms"] / unit
    if ratios:
        cheapest = np.mean(np.array(beyond) < 1e-6)
        figures |= {"cheapest": cheapest, "mean_beyond": np.mean(beyond), "mean_ratio": np.mean(ratios)}
    return {name: round(float(value), 3) for name, value in figures.items()}


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle", nargs="?")
    parser.add_argument("--pairs", type=int, default=200)
    parser.add_argument("--only", action="append", choices=[*SMALL, *LARGE])
    parser.add_argument("--costs", action="store_true", help="Give each skill a random cost from 1 to 10.")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    encode = None
    if arguments.bundle:
        reader = Planner.load(arguments.bundle, "cpu", threads=1)
        frame = np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8)
        encode = partial(reader.encode, dict.fromkeys(reader.cameras, frame) or frame)
    small_ms = []
    for name in arguments.only or (*SMALL, *LARGE):
        rng, (domain, first) = random.Random(arguments.seed), (SMALL | LARGE)[name]()
        domain = domains.with_costs(domain, rng) if arguments.costs else domain
        if name in SMALL:
            figures = measure(
                domain, small_pairs(domain, first, arguments.pairs, rng, arguments.costs), encode
            )
            small_ms.append(figures["median_ms"])
        else:
            figures = measure(domain, large_pairs(name, domain, first, arguments.pairs // 4, rng), encode)
            if small_ms:
                figures["over_small_worlds"] = round(figures["median_ms"] / float(np.median(small_ms)), 1)
        print(json.dumps({"domain": name} | figures), flush=True)


if __name__ == "__main__":
    main()
