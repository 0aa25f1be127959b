"""How much to blur the latents in training, chosen on validation episodes without training anything.

Small or noisy data needs far more than a clean camera does, where too much wipes out small objects.
For a linear probe that names a step from the frames around it, training with noise of deviation s is
ridge regression with penalty s², so every level can be tried in closed form.
"""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.sequence.batches import Demonstrations, seeded
from cefito_core.settings import Settings

_LEVELS = (0.2, 0.25, 0.3, 0.4, 0.5, 0.65, 0.8, 1.0, 1.25, 1.5)
_MAX_BLEND = 0.5  # beyond it, the other frame would outweigh the real one
# These bound memory and time, whatever the number of steps, views and skills and the latent's size.
_MAX_VALUES = 2**24
_MAX_WIDTH = 1024


def choose_noise(settings: Settings, train: Demonstrations, val: Demonstrations) -> Settings:
    """`settings` with `latent_noise` and `latent_blend` filled in where they were left open."""
    noise = _best_level(train, val) if settings.latent_noise is None else settings.latent_noise
    blend = min(noise / 2, _MAX_BLEND) if settings.latent_blend is None else settings.latent_blend
    return settings.model_copy(update={"latent_noise": noise, "latent_blend": blend})


def _best_level(train: Demonstrations, val: Demonstrations) -> float:
    (inputs, targets), (val_inputs, val_targets) = _probe_data(train), _probe_data(val)
    if inputs.shape[1] > _MAX_WIDTH:  # the penalty would silence the weak directions anyway
        torch.manual_seed(0)
        basis = torch.pca_lowrank(inputs, q=min(_MAX_WIDTH, len(inputs)), center=False, niter=1)[2]
        inputs, val_inputs = inputs @ basis, val_inputs @ basis
    prior = targets.mean(dim=0)
    covariance, cross = inputs.T @ inputs / len(inputs), inputs.T @ (targets - prior) / len(inputs)

    def error(level: float) -> float:
        weights = torch.linalg.solve(covariance + level**2 * torch.eye(len(covariance)), cross)
        return float(F.mse_loss(val_inputs @ weights + prior, val_targets))

    return min(_LEVELS, key=error)


def _probe_data(examples: Demonstrations) -> tuple[Tensor, Tensor]:
    """Inputs [n, 2·latent] and one-hot skills [n, skills], for a sample of the steps in each view."""
    (before, after, actions), (_, views, size) = examples.single_steps(), examples.latents.shape
    skills = examples.task_actions.shape[1]
    drawn = torch.randperm(len(actions) * views, generator=seeded(0))[: _MAX_VALUES // (2 * size + skills)]
    step, view = drawn // views, drawn % views
    inputs = examples.latents[torch.column_stack([before[step], after[step]]), view[:, None]].flatten(1)
    return inputs, torch.zeros(len(step), skills).scatter_(1, actions[step, None], 1.0)
