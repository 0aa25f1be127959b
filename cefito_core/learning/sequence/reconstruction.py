"""Auxiliary action reconstruction: name each action from the states that the predictor imagined."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from cefito_core.learning.sequence.predictor import Predictor


class Reconstruction(nn.Module):
    """A second pass through the predictor's transformer, over  x_s, ŝ_1, m', ŝ_2, m', …

    Each action's slot m' comes after the state it led to. In the first pass's order it would come
    before, where the causal mask hides that state and the action could only be guessed.
    """

    def __init__(self, width: int, actions: int) -> None:
        super().__init__()
        self.mask = nn.Parameter(0.5 * torch.randn(width))
        self.head = nn.Linear(width, actions)

    def forward(self, predictor: Predictor, start: Tensor, states: Tensor) -> Tensor:
        """start: [batch, state]. states: [batch, steps, state]. Returns logits [batch, steps, actions]."""
        return self.head(predictor.transform(start, predictor.state_in(states), self.mask)[:, 1:])
