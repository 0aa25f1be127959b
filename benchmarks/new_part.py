"""What five steps with a new part teach a bundle. One line for each world and seed.

    python benchmarks/new_part.py WORK [--worlds bins,trays] [--seeds 3] [--pairs-seed 1]

A bundle is trained on 30 jobs without the world's last loose part. One episode of five steps that move the
part is added, and `--from` goes on. Goals that move the part are judged, and goals without it before and
after. `time_ratio` is the CPU time of that command over the first one's; `without_imports` leaves out what
any training takes to import its libraries.
"""

from __future__ import annotations

import copy
import itertools
import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import typer

from cefito_core import Planner
from cefito_core.worlds import make_world
from cefito_core.worlds.demonstrator import demonstrate
from cefito_core.worlds.judge import Score, ask
from cefito_core.worlds.pairs import Pairing
from cefito_core.worlds.recording import Played, film, read_truth, write_dataset
from cefito_core.worlds.world import MISSING, World

_JOBS, _STEPS = 30, 5


def without(world: World, part: str) -> World:
    """The world before anyone brought `part`."""
    earlier = copy.copy(world)
    earlier.random_state = lambda rng: world.changed(world.random_state(rng), part, MISSING)
    earlier.tidy = tuple(" ".join(world.changed(state, part, MISSING)) for state in world.tidy_states())
    earlier.jobs = {
        job: {thing: value for thing, value in wanted.items() if thing != part}
        for job, wanted in world.jobs.items()
    }
    return earlier


def lesson(world: World, part: str, seed: int) -> Played:
    """The part goes round its places, from a state in which nothing hinders that."""
    rng = np.random.default_rng([seed, 9])
    own = [skill for skill, (thing, _) in world.results.items() if thing == part]
    skills = list(itertools.islice(itertools.cycle(own), _STEPS))
    while not world.run(start := world.random_state(rng), skills):
        pass
    return film(world, start, skills, rng, "a new part")


def cpu_seconds(cache: Path, *arguments: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    env = os.environ | {"CEFITO_CACHE": str(cache), "OMP_NUM_THREADS": "1"}
    with (cache.parent / "log.txt").open("a") as log:
        subprocess.run([sys.executable, *arguments], env=env, stdout=log, stderr=log, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(name: str, seed: int, work: Path, count: int, pairs_seed: int) -> dict[str, object]:
    world = make_world(name)
    part = world.loose[-1]
    earlier = without(world, part)
    jobs = list(demonstrate(earlier, _JOBS, seed))
    write_dataset(jobs, work / "jobs")
    write_dataset([*jobs, lesson(world, part, seed)], work / "all")
    train = work / "cache", "-m", "cefito_core", "train", f"--set=seed={seed}"
    first = cpu_seconds(*train, work / "jobs", "--out", work / "old")
    second = cpu_seconds(*train, work / "all", "--out", work / "new", "--from", work / "old")
    imports = cpu_seconds(work / "cache", "-c", "import timm, cefito_core.learning.training")

    old_goals = Pairing(earlier, read_truth(work / "jobs"), pairs_seed).demonstrated()
    old = list(itertools.islice(old_goals, count))
    goals = Pairing(world, read_truth(work / "all"), pairs_seed).demonstrated()
    moving = (pair for pair in goals if world.value(pair.start, part) != pair.goal[world.index[part]])
    rows = {"old_goals_before": ("old", old), "old_goals_after": ("new", old)}
    rows["new_goals"] = "new", list(itertools.islice(moving, count))
    line: dict[str, object] = {"world": name, "seed": seed}
    for row, (bundle, pairs) in rows.items():
        planner = Planner.load(work / bundle, "cpu", threads=1)
        line[row] = str(Score(world, [ask(world, planner, pair) for pair in pairs]))
    ratios = {"time_ratio": second / first, "without_imports": (second - imports) / (first - imports)}
    return line | {"first_s": round(first, 1)} | {key: round(ratio, 2) for key, ratio in ratios.items()}


def main(
    work: Path, worlds: str = "bins,trays", seeds: int = 3, pairs: int = 104, pairs_seed: int = 0
) -> None:
    for name, seed in itertools.product(worlds.split(","), range(seeds)):
        print(json.dumps(measure(name, seed, work / f"{name}-{seed}", pairs, pairs_seed)), flush=True)


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
