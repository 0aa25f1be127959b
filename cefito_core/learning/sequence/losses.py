"""Contrastive losses. Each gives a sum and a count, so that processes can share one exact mean."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor


class Term(NamedTuple):
    """A loss is `total / size`, with both summed over all processes."""

    total: Tensor
    size: Tensor


def masked_term(values: Tensor, mask: Tensor) -> Term:
    return Term(torch.where(mask, values, 0).sum(), mask.sum())


def adaptive_margin(
    positive: Tensor, negatives: Tensor, low: float, high: float, blend: float = 0.0
) -> Tensor:
    """From `low` for a reordering to `high` for unrelated actions, by the share of foreign actions.

    positive: [batch, steps]. negatives: [batch, n, steps]. Returns [batch, n].
    blend: the weight given instead to the share of positions that differ.
    """
    distinct = ~(negatives[..., :, None] == negatives[..., None, :]).tril(diagonal=-1).any(dim=-1)
    foreign = (negatives[..., None] != positive[:, None, None]).all(dim=-1)
    share = (distinct & foreign).sum(dim=-1) / distinct.sum(dim=-1)
    moved = (negatives != positive[:, None]).float().mean(dim=-1)
    return low + (high - low) * ((1 - blend) * share + blend * moved)


def triplet_loss(
    positive: Tensor, negatives: Tensor, margin: Tensor, counted: Tensor, violated_only: bool
) -> Term:
    """max(E⁺ - E⁻ + τ, 0). positive: [batch]. negatives, margin and `counted`: [batch, n]."""
    hinge = (positive[:, None] - negatives + margin).clamp(min=0)
    return masked_term(hinge, counted & (hinge > 0) if violated_only else counted)


def softmax_loss(positive: Tensor, negatives: Tensor, counted: Tensor, sharpness: float) -> Tensor:
    """-log of the true sequence's share of exp(-sharpness·E). positive: [...]. Others: [..., n]."""
    logits = torch.cat([positive[..., None], negatives.masked_fill(~counted, torch.inf)], dim=-1) * -sharpness
    return -logits.log_softmax(dim=-1)[..., 0]
