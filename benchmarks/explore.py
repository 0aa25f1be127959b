"""What a bundle gains from its own runs, in a drawn world. One JSON line for each bundle, then the means.

    python benchmarks/explore.py WORK [--world bins] [--seeds 3] [--rows explore,from] [--device cuda]

explore  `base` is trained on 30 episodes. Each of three ways then adds the same number of skills, in episodes
         of 8 from random states, and is trained with `--from base`:
           explored  the executor's explore mode, saved as its runs are
           played    random play among the skills that can run, which takes a person who knows the rules
           blind     any skill at random, with its failures marked
         Here a skill that cannot run does nothing and reports that it failed.
from     `base` is trained on 300 episodes. With 10% more, `continued` uses `--from base` and `afresh` does
         not. Both find the old pictures in their feature cache. `training_s` is the whole command's time.

All bundles of a seed get the same pairs, of states that `base` never saw. What WORK holds is reused.
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from cefito_core import Planner
from cefito_core.data.table.reading import read_dataset
from cefito_core.data.table.writing import append_steps
from cefito_core.execution.journal import Journal
from cefito_core.execution.robot import Order
from cefito_core.execution.settings import PolicySettings
from cefito_core.execution.simulation import PlannedSimulation, SkillError
from cefito_core.worlds import make_world
from cefito_core.worlds.cases import Cases
from cefito_core.worlds.judge import Score, ask
from cefito_core.worlds.recording import from_jpeg, play, to_jpeg, write_dataset
from cefito_core.worlds.world import Rgb, World, pick

STEPS = 8
Line = dict[str, Any]


class Episode:
    """The world from a random state on."""

    def __init__(self, world: World, rng: np.random.Generator) -> None:
        self._world, self._rng = world, rng
        self.state = world.random_state(rng)
        self._layout = world.lay_out(self.state, rng)

    def picture(self) -> Rgb:
        """Through JPEG, as the recorded pictures are."""
        return from_jpeg(to_jpeg(self._world.draw(self.state, self._rng, self._layout)))

    def perform(self, skill: str) -> None:
        if (after := self._world.after(self.state, skill)) is None:
            raise SkillError("it cannot run here")
        self.state, self._layout = after, self._world.lay_out(after, self._rng, self._layout)


@dataclass
class Study:
    """One row for one seed, in a folder of its own."""

    folder: Path
    world: World
    seed: int
    device: str
    pairs: int
    changes: list[str]

    def explore(self, episodes: int, skills: int) -> Iterator[Line]:
        yield self._base(episodes)
        for name in ("explored", "played", "blind"):
            if not (data := self.folder / name).exists():
                shutil.rmtree(draft := self.folder / "draft", ignore_errors=True)
                shutil.copytree(self.folder / "base", draft)
                rng = np.random.default_rng([self.seed, 4])
                if name == "explored":
                    self._let_explore(draft, skills, rng)
                else:
                    self._play(draft, skills, rng, blind=name == "blind")
                draft.rename(data)
            yield self._measure(name, "--from", self.folder / "base.bundle")

    def go_on(self, episodes: int) -> Iterator[Line]:
        yield self._base(episodes)
        if not (self.folder / "grown").exists():
            self._play(self.folder / "base", STEPS * (episodes // 10), np.random.default_rng([self.seed, 4]))
            (self.folder / "grown").touch()
        yield self._measure("continued", "--from", self.folder / "base.bundle", data="base")
        yield self._measure("afresh", data="base")

    def _base(self, episodes: int) -> Line:
        if not (data := self.folder / "base").exists():
            write_dataset(play(self.world, episodes, STEPS, self.seed), data, seed=self.seed)
        self._pairs = Cases(self.world, data, self.seed + 1).get("ordinary", self.pairs)
        return self._measure("base")

    def _let_explore(self, data: Path, skills: int, rng: np.random.Generator) -> None:
        """A bundle that refuses most scenes may get fewer skills in: `steps` in its line shows that."""
        planner, left = Planner.load(self.folder / "base.bundle", "cpu", threads=1), skills
        tries, journal = Counter[str](), Journal(data)
        for _ in range(skills):
            episode = Episode(self.world, rng)
            robot = PlannedSimulation(planner, None, episode.picture, episode.perform)
            robot.tries = tries
            robot.settings = PolicySettings(allow_exploring=True, clear_view_timeout_s=2)
            left -= len(robot.pursue(Order(min(left, STEPS), explore=True), journal).started)
            if not left:
                return

    def _play(self, data: Path, skills: int, rng: np.random.Generator, *, blind: bool = False) -> None:
        rows: list[dict[str, str | Path]] = []
        for number in range(0, skills, STEPS):
            episode, count = Episode(self.world, rng), min(STEPS, skills - number)
            files = [data / "frames" / f"more-{number}-{step}.jpg" for step in range(count + 1)]
            files[0].write_bytes(to_jpeg(episode.picture()))
            for before, after in pairwise(files):
                skill = pick(rng, self.world.skills) if blind else self.world.random_skill(episode.state, rng)
                if runs := self.world.after(episode.state, skill):
                    episode.perform(skill)
                after.write_bytes(to_jpeg(episode.picture()))
                step: dict[str, str | Path] = {
                    "action": skill,
                    "before": before,
                    "after": after,
                    "outcome": "" if runs else "failed",
                }
                rows.append({"episode": f"more-{number}", **step})
        append_steps(data, rows)

    def _measure(self, name: str, *options: str | Path, data: str = "") -> Line:
        bundle, stored = self.folder / f"{name}.bundle", self.folder / f"{name}.json"
        if not stored.exists():
            dataset = self.folder / (data or name)
            seconds = self._train(name, dataset, "--out", bundle, *options)
            planner = Planner.load(bundle, "cpu", threads=1)
            score = Score(self.world, [ask(self.world, planner, pair) for pair in self._pairs])
            steps = [step for episode in read_dataset(dataset).episodes for step in episode.steps]
            line = {"pairs": len(self._pairs)} | {
                key: getattr(score, key) for key in ("solved", "wrong", "refused")
            }
            line |= {"steps": len(steps), "failed": sum(step.failed for step in steps), "training_s": seconds}
            stored.write_text(json.dumps(line))
        return {"seed": self.seed, "bundle": name, **json.loads(stored.read_text())}

    def _train(self, name: str, *arguments: str | Path) -> float:
        cache = self.folder / f"{name}.cache"
        if name != "base" and (self.folder / "base.cache").exists():
            shutil.copytree(self.folder / "base.cache", cache, dirs_exist_ok=True)
        options = ["--recipe=facts", f"--device={self.device}", "--overwrite", f"--set=seed={self.seed}"]
        command = [sys.executable, "-m", "cefito_core", "train", *arguments, *options]
        log, began = self.folder / f"{name}.log", time.monotonic()
        with log.open("w") as output:
            ended = subprocess.run(
                [*command, *(f"--set={change}" for change in self.changes)],
                stdout=output,
                stderr=output,
                env=os.environ | {"CEFITO_CACHE": str(cache)},
            )
        if ended.returncode:
            raise SystemExit(f"Training {name} failed. {log} ends:\n{log.read_text()[-2000:]}")
        return round(time.monotonic() - began, 1)


def main(
    work: Path,
    world: str = "bins",
    seeds: int = 3,
    rows: str = "explore,from",
    episodes: Annotated[int, typer.Option(help="Before exploring.")] = 30,
    skills: Annotated[int, typer.Option(help="Added by exploring, and by each kind of play.")] = 240,
    from_episodes: Annotated[int, typer.Option(min=10, help="Before a tenth is added.")] = 300,
    pairs: int = 104,
    device: Annotated[str, typer.Option(help="For training.")] = "auto",
    processes: Annotated[
        int, typer.Option(help="Rows and seeds at once. They disturb each other's times.")
    ] = 1,
    changes: Annotated[list[str] | None, typer.Option("--set", help="Passed on to training.")] = None,
) -> None:
    if unknown := set(rows.split(",")) - {"explore", "from"}:
        raise typer.BadParameter(f"There is no row {unknown.pop()!r}. There are: explore, from.")

    def run(row: str, seed: int) -> list[Line]:
        (folder := work.resolve() / f"{world}-{row}-{seed}").mkdir(parents=True, exist_ok=True)
        study, lines = Study(folder, make_world(world), seed, device, pairs, changes or []), []
        for line in study.explore(episodes, skills) if row == "explore" else study.go_on(from_episodes):
            lines.append({"world": world, "row": row} | line)
            print(json.dumps(lines[-1]), flush=True)
        return lines

    groups: dict[tuple[str, str], list[Line]] = defaultdict(list)
    with ThreadPoolExecutor(processes) as pool:
        for job in [pool.submit(run, row, seed) for row in rows.split(",") for seed in range(seeds)]:
            for line in job.result():
                groups[line["row"], line["bundle"]].append(line)
    for (row, bundle), lines in groups.items():
        keys = ("solved", "wrong", "steps", "failed", "training_s")
        means = {key: round(float(np.mean([line[key] for line in lines])), 1) for key in keys}
        print(json.dumps({"world": world, "row": row, "seed": "mean", "bundle": bundle} | means))


if __name__ == "__main__":
    typer.run(main)
