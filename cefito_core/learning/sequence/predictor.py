"""The predictor: a causal transformer over  x_s, a_1, m, a_2, m, …  whose masks predict the states."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.settings import Settings


def sinusoids(length: int, width: int) -> Tensor:
    """Position codes [length, width]: sine and cosine alternate, with wavelengths up to 10,000·2π."""
    angles = torch.arange(length)[:, None] * torch.exp(torch.arange(0, width, 2) * (-math.log(1e4) / width))
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)


class Block(nn.Module):
    """A pre-norm block, in two halves so that search can put cached keys between them."""

    def __init__(self, width: int, heads: int, mlp_ratio: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)
        self.mix = nn.Linear(width, width)
        hidden = mlp_ratio * width
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width)
        )

    def split_heads(self, tokens: Tensor) -> Tensor:
        """[batch, tokens, width] to [batch, heads, tokens, width / heads]."""
        return tokens.unflatten(-1, (self.heads, tokens.shape[-1] // self.heads)).transpose(1, 2)

    def finish(self, tokens: Tensor, attended: Tensor) -> Tensor:
        """Everything after attention. Both arguments are [..., width]."""
        tokens = tokens + self.mix(attended)
        return tokens + self.mlp(tokens)

    def forward(self, tokens: Tensor) -> Tensor:
        normed = self.norm(tokens)
        parts = (self.query(normed), *self.key_value(normed).chunk(2, dim=-1))
        query, key, value = map(self.split_heads, parts)
        attended = F.scaled_dot_product_attention(query, key, value, is_causal=True)
        return self.finish(tokens, attended.transpose(1, 2).flatten(2))


class Predictor(nn.Module):
    """`names` holds each action's frozen text embedding, [actions, size]."""

    names: Tensor
    positions: Tensor

    def __init__(self, settings: Settings, state_size: int, names: Tensor) -> None:
        super().__init__()
        width = settings.width
        self.register_buffer("names", names)
        self.register_buffer("positions", sinusoids(2 * settings.max_steps + 1, width), persistent=False)
        self.state_in = nn.Linear(state_size, width)
        self.name_in = nn.Linear(names.shape[1], width)
        self.offsets = nn.Parameter(0.5 * torch.randn(len(names), width)) if settings.action_offsets else None
        self.mask = nn.Parameter(0.5 * torch.randn(width))
        self.blocks = nn.ModuleList(
            Block(width, settings.heads, settings.mlp_ratio) for _ in range(settings.blocks)
        )
        self.norm = nn.LayerNorm(width)
        self.head = nn.Linear(width, state_size)

    def action_tokens(self) -> Tensor:
        """[actions, width]."""
        tokens: Tensor = self.name_in(self.names)
        if self.offsets is None:
            return tokens
        # At full strength the names would blur skills that differ by one word, such as left and right.
        return self.offsets + tokens * self.names.shape[1] ** -0.5

    def transform(self, start: Tensor, first: Tensor, second: Tensor) -> Tensor:
        """Run  start, first_1, second_1, …  and return the normed outputs at start and at each second.

        start: [batch or 1, state]. first: [batch, steps, width]. second: [width].
        Returns [batch, steps + 1, width].
        """
        pairs = torch.stack([first, second.to(first.dtype).expand_as(first)], dim=2).flatten(1, 2)
        tokens = torch.cat([self.state_in(start)[:, None].expand(len(pairs), -1, -1), pairs], dim=1)
        tokens = tokens + self.positions[: tokens.shape[1]]
        for block in self.blocks:
            tokens = block(tokens)
        return self.norm(tokens[:, ::2])

    def forward(self, start: Tensor, actions: Tensor) -> Tensor:
        """The states predicted after 0, 1, … steps of `actions` [batch, steps]: [batch, steps + 1, state]."""
        return self.head(self.transform(start, F.embedding(actions, self.action_tokens()), self.mask))


def energy(predicted: Tensor, goal: Tensor) -> Tensor:
    """The mean squared difference over the last axis. It ranks plans as the L2 norm does."""
    return (predicted.float() - goal.float()).square().mean(dim=-1)
