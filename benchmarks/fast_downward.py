#!/usr/bin/env python3
"""Search at factory size beside Fast Downward's `lama-first`, in one run.

    benchmarks/fast_downward.py [--jobs 10] [--only NAME]... [--seed 0]

Fast Downward gets the plain domains in `benchmarks/pddl`, and its time is the "Search time" that it prints,
without translating or finding landmarks. Ours is the CPU time of the first `search` on newly built tables;
building them is `load_ms`. Every plan of ours is replayed by the domain's definition.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import random
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cefito_core.planning.facts.estimate import Distances
from cefito_core.planning.facts.search import Problem, search
from cefito_core.planning.facts.space import Space
from cefito_core.worlds import factory
from cefito_core.worlds.factory import Job, Values

_PEER_LIMIT_S, _TIMED_OUT = 30, 124
Atoms = Callable[[Job, Values, bool], Iterator[str]]  # of the start if the flag is set, or of the goal


def stack_atoms(job: Job, values: Values, start: bool) -> Iterator[str]:
    for thing, base in values.items():
        yield {"loose": f"loose {thing}", "table": f"on-table {thing}"}.get(base, f"on {thing} {base}")
    if start:
        bases = {fact.value for fact in job.domain.facts}
        yield from (f"clear {base}" for base in sorted(bases - {"loose", "table", "held", *values.values()}))
        yield from ["table"] * ("table" in bases) + ["hand-empty"] * ("held" in bases)


def bin_atoms(job: Job, values: Values, start: bool) -> Iterator[str]:
    for thing, value in values.items():
        yield f"in {thing} {value}" if thing.startswith("part") else f"{value} {thing}"
    if start and any(fact.value == "held" for fact in job.domain.facts):
        yield "hand-empty"


def lathe_atoms(job: Job, values: Values, start: bool) -> Iterator[str]:
    yield from ("chuck-empty", f"door-{values['door']}")
    yield from (f"in-{box} part{number}" for box in ("tray", "crate") for number in range(int(values[box])))


def counted_atoms(job: Job, values: Values, start: bool) -> Iterator[str]:
    yield from (
        "chuck-empty",
        f"door-{values['door']}",
        f"tray n{values['tray']}",
        f"crate n{values['crate']}",
    )
    if start:
        yield from (f"next n{number} n{number + 1}" for number in range(int(values["tray"])))


CASES: dict[str, tuple[Callable[[random.Random], Job], str, Atoms]] = {
    "assembly-16": (partial(factory.assembly, 16), "assembly", stack_atoms),
    "assembly-40": (partial(factory.assembly, 40), "assembly", stack_atoms),
    "blocks-15": (partial(factory.stacking, 15), "blocks", stack_atoms),
    "blocks-15-gripper": (partial(factory.stacking, 15, gripper=True), "blocks-gripper", stack_atoms),
    "blocks-15-on-5-mats": (partial(factory.stacking, 15, mats=5), "blocks", stack_atoms),
    "bins-30-in-8": (partial(factory.sorting, 30, 8), "bins", bin_atoms),
    "bins-30-in-8-gripper": (partial(factory.sorting, 30, 8, gripper=True), "bins-gripper", bin_atoms),
    "lathe-50": (partial(factory.machining, 50), "lathe", lathe_atoms),
    "lathe-50-peer-counts": (partial(factory.machining, 50), "lathe-counted", counted_atoms),
}


class Run(NamedTuple):
    """steps: None without a plan."""

    steps: int | None
    search_ms: float
    load_ms: float = 0.0
    proven: bool = False


def ours(job: Job) -> Run:
    domain, everything = job.domain, np.ones(len(job.domain.skills), bool)
    problem = Problem(job.state, job.accepted, everything)
    began = time.process_time()
    distances = Distances(Space(domain), everything)
    loaded = time.process_time()
    plans, proven = search(distances, problem, lambda: None)
    times = 1e3 * (time.process_time() - loaded), 1e3 * (loaded - began)
    if not plans:
        return Run(None, *times)
    state = problem.start
    for skill in (domain.skills[number] for number in plans[0][0]):
        if not domain.can_start(state, skill):
            sys.exit(f"Our plan runs {skill.name!r} where it cannot start.")
        state = domain.predict(state, skill)
    if not problem.accepted[list(state)].all():
        sys.exit("Our plan misses the goal.")
    return Run(len(plans[0][0]), *times, proven)


def peer(job: Job, domain: str, atoms: Atoms) -> Run:
    package = importlib.util.find_spec("up_fast_downward")
    if package is None or package.origin is None:
        sys.exit("This benchmark needs Fast Downward. Run: pip install up-fast-downward")
    start, goal = list(atoms(job, job.start, True)), list(atoms(job, job.goal, False))
    objects = sorted({word for atom in start + goal for word in atom.split()[1:]})
    init, wanted = (" ".join(f"({atom})" for atom in side) for side in (start, goal))
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.pddl").write_text(
            f"(define (problem job) (:domain {domain}) (:objects {' '.join(objects)})\n"
            f"(:init {init})\n(:goal (and {wanted})))"
        )
        driver = Path(package.origin).parent / "downward" / "fast-downward.py"
        files = [Path(__file__).resolve().parent / "pddl" / f"{domain}.pddl", "job.pddl"]
        # Its own time limit would make the kernel count its CPU time in ticks of 4 ms.
        command = ["timeout", _PEER_LIMIT_S, sys.executable, driver, "--alias", "lama-first", *files]
        done = subprocess.run(
            list(map(str, command)), cwd=folder, capture_output=True, text=True, check=False
        )
    if done.returncode == _TIMED_OUT:
        return Run(None, 1e3 * _PEER_LIMIT_S)
    steps, seconds = (re.search(f"] {key}: ([0-9.]+)", done.stdout) for key in ("Plan length", "Search time"))
    if not steps or not seconds:
        sys.exit(f"Fast Downward failed:\n{done.stdout[-2000:]}{done.stderr}")
    return Run(int(steps[1]), 1e3 * float(seconds[1]))


def compare(pairs: list[tuple[Run, Run]]) -> dict[str, object]:
    """Pairs of figures are ours, then the peer's. Steps are over the jobs that both solved."""
    both = [(one.steps, other.steps) for one, other in pairs if one.steps and other.steps]
    return {
        "solved": [sum(pair[side].steps is not None for pair in pairs) for side in (0, 1)],
        "mean_steps": np.mean(both, axis=0).round(1).tolist() if both else None,
        "median_ms": np.median([[run.search_ms for run in pair] for pair in pairs], axis=0).round(2).tolist(),
        "sooner": sum(one.steps is not None and one.search_ms < other.search_ms for one, other in pairs),
        "proven": sum(one.proven for one, _ in pairs),
        "load_ms": round(np.median([one.load_ms for one, _ in pairs])),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=10)
    parser.add_argument("--only", action="append", choices=CASES)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for name in arguments.only or CASES:
        (make, domain, atoms), rng = CASES[name], random.Random(arguments.seed)
        jobs = (make(rng) for _ in range(arguments.jobs))
        figures = compare([(ours(job), peer(job, domain, atoms)) for job in jobs])
        print(json.dumps({"case": name, "jobs": arguments.jobs} | figures), flush=True)


if __name__ == "__main__":
    main()
