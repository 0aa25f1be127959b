"""What the first answers to a bundle's questions are worth, with the world answering.

python benchmarks/answers.py [WORLD]... [--jobs 10] [--seeds 3]      on true states
python benchmarks/answers.py WORLD --bundle BUNDLE --data DATA      on pictures; see `worlds.py`
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np
from operators import Case, measure

from cefito_core import Planner
from cefito_core.bundle.amending import amended
from cefito_core.bundle.folder import copy_bundle
from cefito_core.worlds import DRAWN, make_world
from cefito_core.worlds.judge import as_cameras_see, judge
from cefito_core.worlds.true_states import Meanings, TrueStates
from cefito_core.worlds.world import World

_PICTURES = 60


def meanings_of(world: World, planner: Planner) -> Meanings:
    """For each of the bundle's facts, the thing whose values best predict its reading in new pictures."""
    rng = np.random.default_rng(0)
    states = [world.random_state(rng) for _ in range(_PICTURES)]
    read = np.array([planner.encode(as_cameras_see(planner, world.draw(one, rng))).latent for one in states])
    meanings = {}
    for fact, chances in zip(planner.domain.facts, read.T, strict=True):
        fits = []
        for thing, column in zip(world.things, np.array(states).T, strict=True):
            means = {str(value): chances[column == value].mean() for value in np.unique(column)}
            error = np.square(chances - [means[value] for value in column]).sum()
            fits.append(
                (error, [thing, *(value for value in means if 2 * means[value] > max(means.values()))])
            )
        meanings[fact.name] = min(fits)[1]
    return meanings


def on_pictures(world: World, given: argparse.Namespace) -> str:
    before = Planner.load(given.bundle, "cpu")
    manifest = before.manifest
    if manifest.cell is None:
        raise SystemExit(f"{given.bundle} asks no questions. Train it with `--recipe facts`.")
    meanings = meanings_of(world, before)
    knowledge = TrueStates(world).interview(manifest.cell, manifest.knowledge, given.answers, meanings)
    with tempfile.TemporaryDirectory() as folder:
        copy_bundle(given.bundle, amended(manifest, knowledge), Path(folder))
        after = Planner.load(folder, "cpu")
    scores = (
        judge(world, one, given.data, count=given.goals, seed=given.pairs_seed) for one in (before, after)
    )
    return "before: {}; after: {}".format(*scores)


def on_true_states(world: World, given: argparse.Namespace) -> str:
    """The worst of the seeds, and the plans' length over all of them."""
    truth, said = TrueStates(world), []
    for case in (Case(given.jobs), Case(given.jobs, answers=given.answers)):
        runs = [measure(world, truth, case, seed, given.goals)[0] for seed in range(given.seeds)]
        solved, wrong = min(run["solved"] for run in runs), max(run["wrong"] for run in runs)
        length = sum(run["steps"] for run in runs) / max(1, sum(run["fewest"] for run in runs))
        said.append(
            f"solved {solved / given.goals:.0%}, wrong {wrong / given.goals:.1%}, {length:.2f} x shortest"
        )
    return "before: {}; after: {}".format(*said)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=DRAWN)
    parser.add_argument("--bundle", type=Path)
    parser.add_argument("--data", type=Path)
    for name, default in {"answers": 10, "jobs": 10, "seeds": 3, "goals": 100, "pairs-seed": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given = parser.parse_args()
    if (given.bundle or given.data) and not (given.bundle and given.data and len(given.worlds) == 1):
        parser.error("Give --bundle and --data together, with the one world that they show.")
    for name in given.worlds:
        if (world := make_world(name)).jobs:
            print(f"{name:8} {(on_pictures if given.bundle else on_true_states)(world, given)}", flush=True)


if __name__ == "__main__":
    main()
