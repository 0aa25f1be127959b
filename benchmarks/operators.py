"""The operator learner alone, on the worlds' true states: solved and wrong goals, in % for each seed.

python benchmarks/operators.py [WORLD]... [--case 30]... [--first 0] [--seeds 3] [--goals 100]
"""

from __future__ import annotations

import argparse
import itertools
import time
from collections import Counter
from typing import NamedTuple

import numpy as np

from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.amend import amend
from cefito_core.learning.domain.learn import learn_schema
from cefito_core.learning.domain.verdict import give_verdict
from cefito_core.worlds import DRAWN, make_world
from cefito_core.worlds.demonstrator import plan_jobs
from cefito_core.worlds.true_states import TrueStates, random_play
from cefito_core.worlds.world import World


class Case(NamedTuple):
    """Without jobs, the data is 300 episodes of random play. anywhere: goals need not be reachable."""

    jobs: int = 0
    any_arguments: bool = False
    wrong_labels: float = 0.0
    misread: float = 0.0
    answers: int = 0
    anywhere: bool = False


CASES = {
    "30": Case(30),
    "any": Case(30, any_arguments=True),
    "10": Case(10),
    "answers": Case(10, answers=10),
    "5": Case(5),
    "3": Case(3),
    "labels": Case(30, wrong_labels=0.05),
    "misread": Case(30, misread=0.02),
    "anywhere": Case(30, anywhere=True),
    "play": Case(),
    "play-anywhere": Case(anywhere=True),
}


def measure(world: World, truth: TrueStates, case: Case, seed: int, goals: int) -> tuple[Counter[str], float]:
    """The outcomes, and the CPU seconds that learning and the verdict took."""
    episodes = list(plan_jobs(world, case.jobs, seed) if case.jobs else random_play(world, 300, 8, seed))
    traces = truth.traces(episodes, seed, case.wrong_labels, case.misread)
    began, knowledge = time.process_time(), Knowledge(any_arguments=case.any_arguments)
    schema = learn_schema(traces, knowledge)
    usable = give_verdict(schema, traces).usable
    seconds = time.process_time() - began
    if not usable:
        return Counter(refused=goals), seconds
    shown = {skill for *_, skills in episodes for skill in skills}
    requests = truth.requests(traces, world.skills if case.any_arguments else shown, seed)
    rng = np.random.default_rng(seed)
    asked = [(world.random_state(rng), world.random_state(rng), 0) for _ in range(goals * case.anywhere)]
    asked = asked or list(itertools.islice(requests, goals))
    outcomes: Counter[str] = Counter()
    schema = amend(schema, truth.interview(schema, knowledge, case.answers))
    for (*_, steps), (outcome, plan) in zip(asked, truth.outcomes(schema, asked), strict=True):
        outcomes[outcome] += 1
        if outcome == "solved" and steps:
            outcomes.update(steps=len(plan.actions), fewest=steps)
    return outcomes, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("worlds", nargs="*", default=(*DRAWN, "packing", "franka"))
    parser.add_argument("--case", action="append", choices=CASES)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--goals", type=int, default=100)
    given = parser.parse_args()
    seeds = range(given.first, given.first + given.seeds)
    for name in given.worlds:
        world = make_world(name)
        truth = TrueStates(world)
        for case in given.case or CASES:
            if world.jobs or not CASES[case].jobs:
                runs = [measure(world, truth, CASES[case], seed, given.goals) for seed in seeds]
                shares = [
                    f"{100 * n['solved'] / given.goals:3.0f}/{100 * n['wrong'] / given.goals:<4.1f}"
                    for n, _ in runs
                ]
                total, seconds = sum((n for n, _ in runs), Counter[str]()), max(time for _, time in runs)
                length = f"{total['steps'] / total['fewest']:.2f} x shortest" if total["fewest"] else ""
                print(f"{name:8} {case:13} {'  '.join(shares)}  {seconds:.1f} s  {length}", flush=True)


if __name__ == "__main__":
    main()
