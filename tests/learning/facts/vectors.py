"""The drawn worlds as feature vectors, which train in seconds."""

import csv

import numpy as np
import torch

from cefito_core import Planner
from cefito_core.data.splits import split_episodes
from cefito_core.data.table.reading import read_dataset
from cefito_core.learning.facts.training import train_facts
from cefito_core.settings import Settings
from cefito_core.worlds import make_world


class Cell:
    """A world whose camera gives one noisy value for each value of each thing."""

    def __init__(self, name, rename=lambda skill: skill):
        self.world, self.rng = make_world(name), np.random.default_rng(0)
        self.real = {rename(skill): skill for skill in self.world.skills}
        self.rename, self.seen, self.rows = rename, set(), []
        values = {pair for _ in range(200) for pair in enumerate(self.world.random_state(self.rng))}
        values |= {(self.world.index[thing], value) for thing, value in self.world.results.values()}
        self._values = sorted(values)

    def look(self, state):
        shown = np.array([state[thing] == value for thing, value in self._values], np.float32)
        return shown + self.rng.normal(0, 0.05, len(shown)).astype(np.float32)

    def record(self, folder, episodes, steps=8, choose=None, label=lambda skill: skill):
        """Add episodes. A skill that cannot run is recorded as failed."""
        folder.mkdir(exist_ok=True)
        for _ in range(episodes):
            states, name = [self.world.random_state(self.rng)], f"run-{len(self.rows)}"
            for step in range(steps):
                skill = (choose or self.world.random_skill)(states[-1], self.rng)
                after = self.world.after(states[-1], skill) if skill in self.world.skills else states[-1]
                states.append(after or states[-1])
                outcome = "" if after else "failed"
                self.rows.append((name, self.rename(label(skill)), f"{name}.npy", step, step + 1, outcome))
            self.seen.update(states)
            np.save(folder / f"{name}.npy", [self.look(state) for state in states])
        with (folder / "steps.csv").open("w", newline="") as file:
            header = ("episode", "action", "recording", "start", "end", "outcome")
            csv.writer(file).writerows([header, *self.rows])
        return folder

    def judge(self, planner, pairs=30):
        """How many pairs of unseen states are solved, and how many get a wrong answer."""
        solved = wrong = 0
        for _ in range(pairs):
            start, goal = self.unseen(), self.unseen()
            plan = planner.plan(self.look(start), self.look(goal))
            if plan.status in ("planned", "goal_reached"):
                right = self.world.run(start, map(self.real.get, plan.actions)) == goal
                solved, wrong = solved + right, wrong + (not right)
        return solved, wrong

    def unseen(self):
        while (state := self.world.random_state(self.rng)) in self.seen:
            pass
        return state


def train(data, bundle, base=None, device="cpu"):
    dataset = read_dataset(data)
    settings = Settings(model="facts", min_confidence=0.8)
    trained = train_facts(dataset, split_episodes(dataset, 0), settings, torch.device(device), base)
    bundle.mkdir()
    trained.write(bundle)
    return trained, Planner.load(bundle, device)
