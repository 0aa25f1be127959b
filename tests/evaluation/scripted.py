"""A planner whose answers a test writes down, so that every figure can be worked out by hand."""

from types import SimpleNamespace

import numpy as np

from cefito_core import Candidate, Observation, Plan
from cefito_core.data.table.reading import read_dataset
from cefito_core.evaluation.scoring import evaluate_bundle
from tests.data.files import number_of, write_pictures, write_table


class ScriptedPlanner:
    """answers: (start picture, goal picture) -> (actions, confidence). Otherwise it plans "a"."""

    bundle_id, device = "scripted", "cpu"

    def __init__(self, answers=None, actions="abc", train=("learned",), steps=(0, 8)):
        self.answers, self.actions, self.asked = answers or {}, tuple(actions), []
        self.manifest = SimpleNamespace(
            kind="pictures",
            model="sequence",
            cameras=(),
            domain=None,
            verdict=None,
            min_steps=steps[0],
            max_steps=steps[1],
            needs_steps=steps[0] == steps[1],
            episodes={"train": list(train), "val": [], "test": []},
        )

    def encode(self, rgb):
        return Observation(np.array([number_of(rgb)], np.float32), familiar=True)

    def rank(self, start, goal, steps):
        pair = int(start.latent[0]), int(goal.latent[0])
        self.asked.append((*pair, steps))
        actions, confidence = self.answers.get(pair, ("a" * (steps or 1), 1.0))
        return [Candidate("default", list(actions), 0.0, 0.0, confidence)], confidence == 1

    def decide(self, start, goal, candidates, optimal):
        best = candidates[0]
        return Plan.doubted(best, optimal, 0.5) if best.confidence < 0.5 else Plan.of(candidates, optimal)


def evaluate(folder, planner, episodes, steps=None):
    """episodes: name -> (number of the first picture, actions, split)."""
    rows = [
        f"{name},{action},{first + index}.png,{first + index + 1}.png,{split}"
        for name, (first, actions, split) in episodes.items()
        for index, action in enumerate(actions)
    ]
    write_pictures(write_table(folder, "episode,action,before,after,split", *rows), 60)
    return evaluate_bundle(planner, read_dataset(folder), steps)
