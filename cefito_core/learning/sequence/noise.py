"""How much to blur the latents in training, chosen on validation episodes without training anything.

Small or noisy data needs far more than a clean camera does, where too much wipes out small objects.
For a linear probe that names a step from the frames around it, training with noise of deviation s is
ridge regression with penalty s², so every level can be tried in closed form.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.sequence.batches import Examples
from cefito_core.settings import Settings

_LEVELS = (0.2, 0.25, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0, 1.25, 1.5)
_MAX_BLEND = 0.5  # beyond it, the other frame would outweigh the real one


def choose_noise(settings: Settings, train: Examples, val: Examples) -> Settings:
    """`settings` with `latent_noise` and `latent_blend` filled in where they were left open."""
    noise = _best_level(train, val) if settings.latent_noise is None else settings.latent_noise
    blend = min(noise / 2, _MAX_BLEND) if settings.latent_blend is None else settings.latent_blend
    return settings.model_copy(update={"latent_noise": noise, "latent_blend": blend})


def _best_level(train: Examples, val: Examples) -> float:
    (inputs, targets), (val_inputs, val_targets) = _probe_data(train), _probe_data(val)
    prior = targets.mean(dim=0)
    covariance, cross = inputs.T @ inputs / len(inputs), inputs.T @ (targets - prior) / len(inputs)

    def error(level: float) -> float:
        weights = torch.linalg.solve(covariance + level**2 * torch.eye(len(covariance)), cross)
        return float(F.mse_loss(val_inputs @ weights + prior, val_targets))

    return min(_LEVELS, key=error)


def _probe_data(examples: Examples) -> tuple[Tensor, Tensor]:
    before, after, actions = examples.single_steps()
    targets = F.one_hot(actions, examples.task_actions.shape[1]).float()
    return torch.cat([before, after], dim=-1).flatten(0, 1), targets.repeat_interleave(before.shape[1], dim=0)
