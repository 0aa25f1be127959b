"""The executor's closed loop, without ROS, in the drawn world of three opaque drawers.

    python -m cefito_core.worlds record drawers DATA --jobs 30
    cefito train DATA --out BUNDLE
    python benchmarks/drawers_loop.py BUNDLE [--goals 200] [--seed 0] [--idle-share 0.0]

Each run starts in a random state, knowing nothing of what the closed drawers hold. Its goal, in words,
puts one to three parts somewhere and closes every drawer. The world judges each ending. A goal that needs a
skill which the bundle lacks is drawn again, and counted. Prints one JSON object, and exits 1 under 95% or
after a false success.
"""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path

import numpy as np
import typer

from cefito_core import Planner
from cefito_core.console import console
from cefito_core.execution.endings import Ending
from cefito_core.execution.robot import Order
from cefito_core.execution.simulation import PlannedSimulation
from cefito_core.worlds import make_world
from cefito_core.worlds.graph import State
from cefito_core.worlds.recording import from_jpeg, to_jpeg
from cefito_core.worlds.world import Layout, Rgb, World

TARGET = 0.95


class Cell:
    """The camera and the skills. impossible: how many skills were started where they cannot run."""

    def __init__(self, world: World, state: State, rng: np.random.Generator, idle_share: float) -> None:
        self.state, self.impossible = state, 0
        self._world, self._rng, self._idle_share = world, rng, idle_share
        self._layout: Layout = world.lay_out(state, rng)

    def picture(self) -> Rgb:
        return from_jpeg(to_jpeg(self._world.draw(self.state, self._rng, self._layout)))

    def perform(self, skill: str) -> None:
        """Like many real skills, these report success whatever came of them."""
        after = self._world.after(self.state, skill)
        self.impossible += after is None
        if after and self._rng.random() >= self._idle_share:
            self.state, self._layout = after, self._world.lay_out(after, self._rng, self._layout)


def draw_wants(world: World, rng: np.random.Generator) -> list[str]:
    parts = rng.permutation(world.loose)[: rng.integers(1, len(world.loose) + 1)]
    moves = [[skill for skill, (thing, _) in world.results.items() if thing == part] for part in parts]
    closing = [skill for skill, (_, value) in world.results.items() if value == "closed"]
    return [*(skills[rng.integers(len(skills))] for skills in moves), *closing]


def main(bundle: Path, goals: int = 200, seed: int = 0, idle_share: float = 0.0) -> None:
    """idle-share: of the skills, those that do nothing."""
    world, planner = make_world("drawers"), Planner.load(bundle, "cpu", threads=1)
    rng, counts, endings = np.random.default_rng([seed, 5]), Counter[str](), Counter[str]()
    if not set(planner.actions) & set(world.skills):
        raise typer.BadParameter(f"{bundle} was not trained in the drawers world.")
    while endings.total() < goals:
        start, wants = world.random_state(rng), draw_wants(world, rng)
        if not set(wants) <= set(planner.actions):
            counts["drawn_again"] += 1
            continue
        cell = Cell(world, start, np.random.default_rng([seed, 6, endings.total()]), idle_share)
        summary = PlannedSimulation(planner, wants, cell.picture, cell.perform).pursue(Order())
        claimed, met = summary.ending is Ending.GOAL_REACHED, all(world.holds(cell.state, w) for w in wants)
        endings[summary.ending.name.lower()] += 1
        counts.update(reached=int(claimed and met), false_goal_reached=int(claimed and not met))
        counts.update(skills=len(summary.started), impossible_skills=cell.impossible)
        if not (claimed and met):
            console.print(f"From {start} to {wants}, after {summary.started}: {summary.message}")
    print(json.dumps({"goals": goals, **counts, "endings": endings}))
    raise typer.Exit(int(counts["reached"] < TARGET * goals or counts["false_goal_reached"] > 0))


if __name__ == "__main__":
    typer.run(main)
