"""Every loss of one batch."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.sequence.batches import Batch
from cefito_core.learning.sequence.losses import (
    Term,
    adaptive_margin,
    masked_term,
    softmax_loss,
    triplet_loss,
)
from cefito_core.learning.sequence.model import Model
from cefito_core.learning.sequence.predictor import energy
from cefito_core.learning.sequence.splicing import UNKNOWN
from cefito_core.settings import Settings

_SHARPNESS = 10.0  # of the softmax; energies in the learned space lie between 0 and about 4
_PULL = 3.0  # on the true sequence's energy, which a softmax alone would let drift from zero


def loss_weights(settings: Settings) -> dict[str, float]:
    """By term; 1 where a term is not listed. `misranked` is only watched."""
    pull = _PULL if settings.loss == "softmax" else float(settings.loss == "regression")
    return {
        "distance": pull,
        "reconstruction": settings.reconstruction_weight,
        "misranked": 0.0,
    }


def loss_terms(model: Model, batch: Batch, settings: Settings, all_goals: Tensor) -> dict[str, Term]:
    """`all_goals` [n, latent] are the goals of the whole batch, of which `batch` is one process's share."""
    start, goals, supervised = model.state(batch.start), model.state(batch.goals), batch.supervised
    sequences = torch.cat([batch.actions[:, None], batch.negatives], dim=1)
    predicted = model.predictor(start.repeat_interleave(sequences.shape[1], dim=0), sequences.flatten(0, 1))
    predicted = predicted.unflatten(0, sequences.shape[:2])  # [batch, 1 + n, steps + 1, state]
    positive = energy(predicted[:, 0], goals)
    rivals, counted = _rivals(batch, predicted, goals, settings)

    terms = {
        "distance": masked_term(positive, supervised),
        "misranked": masked_term(((rivals <= positive[..., None]) & counted).any(dim=-1).float(), supervised),
    }
    if settings.loss == "triplet":
        low = settings.margin_min if settings.adaptive_margin else settings.margin_max
        margin = adaptive_margin(
            batch.actions, batch.negatives, low, settings.margin_max, settings.position_blend
        )
        negative = energy(predicted[:, 1:, -1], goals[:, None, -1])
        violated_only = settings.triplet_average == "violated"
        terms["triplet"] = triplet_loss(positive[:, -1], negative, margin, batch.counted, violated_only)
    if settings.loss == "softmax":
        terms["softmax"] = masked_term(softmax_loss(positive, rivals, counted, _SHARPNESS), supervised)
        # Against other frames too, so that the learned space keeps apart whatever the actions change.
        to_all = _energies(predicted[:, 0], model.state(all_goals))
        terms["frames"] = masked_term(
            _SHARPNESS * positive + (-_SHARPNESS * to_all).logsumexp(dim=-1), supervised
        )
    if model.reconstruction is not None:
        logits = model.reconstruction(model.predictor, start, predicted[:, 0, 1:])
        demonstrated = supervised.flip(1).cummax(dim=1).values.flip(1)[:, 1:]
        wrong = F.cross_entropy(logits.transpose(1, 2), batch.actions, reduction="none")
        terms["reconstruction"] = masked_term(wrong, demonstrated)

    example, length = supervised.nonzero(as_tuple=True)
    count = supervised.sum()
    if model.proposal is not None:
        # A predicted state holds nothing that the actions do not explain, such as where the arm
        # rests. Using it for some goals stops the proposal from reading the plan off such things.
        ends = torch.where(batch.imagined[..., None], predicted[:, 0].detach(), goals)
        cost = model.proposal(start[example], ends[example, length], batch.actions[example], length)
        terms["proposal"] = Term(cost.sum(), count)
    logits = model.classifier(batch.start[example], batch.goals[example, length])
    terms["classifier"] = Term(F.cross_entropy(logits, batch.task[example], reduction="sum"), count)
    return terms


def _energies(predicted: Tensor, goals: Tensor) -> Tensor:
    """The energy of every pair: [..., m, state] and [..., n, state] to [..., m, n]."""
    with torch.autocast(predicted.device.type, enabled=False):
        a, b = predicted.float(), goals.float()
        squares = a.square().sum(dim=-1)[..., :, None] + b.square().sum(dim=-1)[..., None, :]
        return (squares - 2 * a @ b.mT) / a.shape[-1]


def _rivals(batch: Batch, predicted: Tensor, goals: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """For each goal, the energies of all prefixes of all sequences, and which of them are wrong plans.

    Both are [batch, steps + 1, (1 + n)·(steps + 1)].
    """
    taken = torch.arange(goals.shape[1], device=goals.device)
    departed = F.pad((batch.negatives != batch.actions[:, None]).cummax(dim=-1).values, (1, 0))
    wrong = (departed & batch.counted[..., None])[:, None].expand(-1, len(taken), -1, -1)
    other_length = (taken[:, None] != taken)[None, :, None].expand(len(goals), -1, -1, -1)
    counted = torch.cat([other_length, wrong], dim=2) & (taken >= settings.min_steps)
    # A rival that is known to reach the same state, by another order or a shorter way, is not wrong.
    true_end = batch.reached[:, 0, :, None, None]
    counted &= (batch.reached[:, None] != true_end) | (true_end == UNKNOWN)
    return _energies(goals, predicted.flatten(1, 2)), counted.flatten(2)
