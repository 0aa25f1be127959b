"""The two baselines that a bundle of one plan length is blended with, where they beat its networks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from cefito_core.data.episodes import Window
from cefito_core.learning.sequence.latents import Latents
from cefito_core.learning.sequence.recall import Probe, pair_inputs

_MAX_WINDOWS = 3000  # bounds the time of the fit, and the size of a bundle that keeps the windows
_STATE_WEIGHTS = (1.0, 0.3, 0.0)
_PENALTIES = (1000.0, 100.0, 10.0, 1.0)
_NEVER = -30.0  # the logit of a skill that was never taken at a step


class Cases(NamedTuple):
    """start, goal: [n, latent]. skills: [n, steps], -1 for one that training lacks."""

    start: Tensor
    goal: Tensor
    skills: Tensor

    @classmethod
    def of(cls, windows: Sequence[Window], latents: Latents, skills: Sequence[str]) -> Cases:
        numbers = {skill: number for number, skill in enumerate(skills)}
        kept = [windows[i] for i in np.random.default_rng(0).permutation(len(windows))[:_MAX_WINDOWS]]
        start, goal = torch.tensor([(latents.rows[w.start], latents.rows[w.goal]) for w in kept]).T
        taken = torch.tensor([[numbers.get(skill, -1) for skill in window.actions] for window in kept])
        return cls(latents.values[start, 0], latents.values[goal, 0], taken)


def fit_probes(train: Cases, val: Cases, skills: int) -> dict[str, Probe]:
    """Each baseline by its name, with the settings that do best on `val`."""

    def merit(probe: Probe) -> tuple[float, float]:
        hits = (probe(val.start, val.goal, skills).argmin(dim=-1) == val.skills).float()
        return float(hits.amin(dim=1).mean()), float(hits.mean())

    return {
        "logistic regression": max((_logistic(train, skills, penalty) for penalty in _PENALTIES), key=merit),
        "nearest neighbour": max((_neighbour(train, weight) for weight in _STATE_WEIGHTS), key=merit),
    }


def _logistic(train: Cases, skills: int, penalty: float) -> Probe:
    inputs, steps = pair_inputs(train.start, train.goal, 1.0).numpy(), train.skills.shape[1]
    weight, bias = torch.zeros(steps, skills, inputs.shape[1]), torch.full((steps, skills), _NEVER)
    for step, taken in enumerate(train.skills.T):
        seen = taken.unique()
        bias[step, seen] = 0
        if len(seen) > 1:
            fit = LogisticRegression(C=1 / penalty, tol=1e-3, max_iter=300).fit(inputs, taken.numpy())
            scored = seen[-len(fit.coef_) :]  # of two classes, only the second has weights
            weight[step, scored] = torch.tensor(fit.coef_).float()
            bias[step, scored] = torch.tensor(fit.intercept_).float()
    return Probe(weight.flatten(0, 1).T, bias.flatten(), torch.zeros(0), torch.ones(1), torch.ones(1))


def _neighbour(train: Cases, state_weight: float) -> Probe:
    # The nearest key to x has the largest x·key - |key|²/2.
    keys = pair_inputs(train.start, train.goal, state_weight)
    halves = keys.square().sum(dim=1) / 2
    return Probe(keys.T, -halves, train.skills, torch.tensor([state_weight]), torch.ones(1))
