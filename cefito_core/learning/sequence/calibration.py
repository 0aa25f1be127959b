"""What is fitted on validation episodes after training: β, confidence and the unfamiliarity limits."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import Tensor

from cefito_core.bundle.calibration import Calibration
from cefito_core.bundle.confidence import evidence
from cefito_core.learning.sequence.batches import Demonstrations, seeded
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.negatives import near_misses
from cefito_core.learning.sequence.predictor import energy

_MAX_WINDOWS = 4000
_WRONG_PER_WINDOW = 6
_TRUE_PLAN_NATS = 2.5
_MAX_ENERGY_WEIGHT = 32.0  # beyond it, jitter among right plans would outweigh their length
_LIMIT_MARGIN = 1.5  # beyond the 99th percentile, in units of its distance from the median


class _Trials(NamedTuple):
    """Each is [windows, 1 + wrong], the true sequence first."""

    energy: Tensor
    surprise: Tensor
    steps: Tensor
    counted: Tensor


def calibrate(model: Model, val: Demonstrations, strangeness: Tensor) -> Calibration:
    """`strangeness` [n, 3] is of the validation frames, augmented views included."""
    settings, trials = val.settings, _score_trials(model, val)
    weight = _fit_energy_weight(trials) if settings.energy_weight is None else settings.energy_weight
    limits = _limits(strangeness) if settings.refuse_unfamiliar and settings.latent_size else None
    return Calibration(energy_weight=weight, confidence=_fit_confidence(trials), strangeness_limits=limits)


@torch.no_grad()
def _score_trials(model: Model, val: Demonstrations) -> _Trials:
    settings, device = val.settings, next(model.parameters()).device
    generator, parts, windows = seeded(settings.seed, 3), [], 0
    for paths in val.epoch(val.paths, generator):
        batch = val.batch(paths, generator)
        example, length = batch.supervised.nonzero(as_tuple=True)
        allowed, lengths = val.task_actions[batch.task[example]], (settings.min_steps, settings.max_steps)
        actions, steps, counted = near_misses(
            batch.actions[example], length, allowed, _WRONG_PER_WINDOW, lengths, generator
        )
        actions, flat_steps = actions.flatten(0, 1).to(device), steps.flatten().to(device)
        start, goal = (
            model.state(latents.to(device)).repeat_interleave(steps.shape[1], dim=0)
            for latents in (batch.start[example], batch.goals[example, length])
        )
        energies = energy(model.predictor(start, actions)[torch.arange(len(actions)), flat_steps], goal)
        costs = (
            model.proposal(start, goal, actions, flat_steps) if model.proposal else torch.zeros(len(goal), 1)
        )
        scores = (energies, costs.amax(dim=1))
        parts.append((*(score.cpu().view_as(steps) for score in scores), steps, counted))
        if (windows := windows + len(example)) >= _MAX_WINDOWS:
            break
    return _Trials(*map(torch.cat, zip(*parts, strict=True)))


def _fit_energy_weight(trials: _Trials) -> float:
    """The better the predictor, the more a miss counts: true sequences pay `_TRUE_PLAN_NATS` on average."""
    return min(_MAX_ENERGY_WEIGHT, _TRUE_PLAN_NATS / max(float(trials.energy[:, 0].mean()), 1e-9))


def _fit_confidence(trials: _Trials) -> tuple[float, float, float, float]:
    is_true = torch.zeros_like(trials.counted)
    is_true[:, 0] = True
    if is_true[trials.counted].all():  # one action and one length: there is no wrong plan
        return 0, 0, 0, math.log(99)
    columns = (column[trials.counted].tolist() for column in (trials.energy, trials.surprise, trials.steps))
    values = np.array([evidence(*row) for row in zip(*columns, strict=True)])
    scale = values.std(axis=0) + 1e-6
    centre = values.mean(axis=0)
    fit = LogisticRegression(class_weight="balanced").fit(
        (values - centre) / scale, is_true[trials.counted].numpy()
    )
    weights = fit.coef_[0] / scale
    return (
        float(weights[0]),
        float(weights[1]),
        float(weights[2]),
        float(fit.intercept_[0] - weights @ centre),
    )


def _limits(strangeness: Tensor) -> tuple[float, float, float]:
    median, high = np.quantile(strangeness.numpy(), (0.5, 0.99), axis=0)
    # The floor covers few validation frames, and scores that are zero but for rounding.
    first, second, third = np.maximum(high + _LIMIT_MARGIN * (high - median), 1.25 * high + 0.01).tolist()
    return first, second, third
