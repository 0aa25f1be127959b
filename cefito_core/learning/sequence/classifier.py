"""The task classifier, which narrows the search to the actions A(c) of a task."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class TaskClassifier(nn.Module):
    """A four-layer MLP on (x_s, x_g). It shares no weights with the other networks."""

    def __init__(self, latent_size: int, width: int, tasks: int) -> None:
        super().__init__()
        hidden = (nn.Linear(2 * latent_size, width), nn.Linear(width, width), nn.Linear(width, width))
        self.layers = nn.Sequential(
            *(part for layer in hidden for part in (layer, nn.ReLU())), nn.Linear(width, tasks)
        )

    def forward(self, start: Tensor, goal: Tensor) -> Tensor:
        """Two latents [batch, latent] to logits [batch, tasks]."""
        return self.layers(torch.cat([start, goal], dim=-1))
