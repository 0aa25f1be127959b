"""Train the reader on labelled frames."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.reader import Reader, pool
from cefito_core.learning.facts.steps import Flags, Floats, Ints, Steps

BATCH_STEPS = 16
_LEARNING_RATE = 6e-3
_WEIGHT_DECAY = 0.05
_GUIDANCE = 0.5
_ELSEWHERE = 5.0  # nats under its best place
_NOISE = 0.3  # in standard deviations of the features
_TINY = 1e-14


@dataclass(frozen=True)
class Labels:
    """holds, weight: [frames, facts]; a weight of 0 means unknown.

    may_appear: [skills, facts], what a skill can bring about. Any other fact that appears costs energy.
    results: [skills], the fact to look for where each one changes the picture, or -1.
    lost: the reader has already failed to find those results.
    """

    holds: Floats
    weight: Floats
    may_appear: Flags
    results: Ints | None = None
    lost: bool = False


def fit_reader(reader: Reader, grids: Grids, steps: Steps, labels: Labels, updates: int, fresh: bool) -> None:
    """`fresh`: the reader knows nothing yet. The energy then starts late, or facts die to satisfy it."""
    device = reader.vectors.device
    holds, weight, may_appear = (
        torch.from_numpy(array).to(device) for array in (labels.holds, labels.weight, labels.may_appear)
    )
    usable = np.flatnonzero(~steps.validation)
    # Rare skills are drawn more often, since their facts have few other frames to learn from.
    chance = torch.from_numpy(np.bincount(steps.skill[usable])[steps.skill[usable]] ** -0.5)
    draws = usable[torch.multinomial(chance, updates * BATCH_STEPS, replacement=True).numpy()]
    scale = 1 / float(weight.sum(dim=1)[steps.frames_in(~steps.validation)].mean().clamp(min=1e-6))
    optimizer = torch.optim.AdamW(
        reader.parameters(), betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True
    )
    noise = _NOISE * torch.randn(4 * BATCH_STEPS, *grids.shape, device=device)
    usual = _change(grids, steps, draws[:256]).mean(dim=0)
    usual = usual + usual.mean()
    for update, batch in enumerate(draws.reshape(updates, -1)):
        done = update / updates
        rate = _LEARNING_RATE * min(1, (update + 1) / 30) * (0.5 + 0.5 * math.cos(math.pi * done))
        optimizer.param_groups[0]["lr"] = rate
        frames = np.concatenate([steps.before[batch], steps.after[batch]])
        # Drawing new noise for each batch would take as long as the reader does.
        blur = noise[torch.randperm(len(noise))[: len(frames)]].roll(update, dims=-1)
        maps = reader.maps(grids.random_views(frames).to(device).float() + blur)
        logits = _without_tiny_gradients(pool(maps))
        misread = F.binary_cross_entropy_with_logits(logits, holds[frames], weight[frames], reduction="sum")
        loss = misread * scale / len(frames)
        if done > 0.3 or not fresh:
            before, after = logits.chunk(2)
            loss = loss + scale * _unexplained(before, after, may_appear[steps.skill[batch]])
        if labels.results is not None:
            result = torch.tensor(
                np.where(steps.failed[batch], -1, labels.results[steps.skill[batch]]), device=device
            )
            own = maps.unflatten(0, (2, -1)).take_along_dim(result.clamp(min=0).view(1, -1, 1, 1, 1, 1), -1)
            guide = _wherever_it_changed if labels.lost else _where_it_changed
            astray = guide(
                _without_tiny_gradients(own[..., 0]), (_change(grids, steps, batch) / usual).to(device)
            )
            loss = loss + _GUIDANCE * (astray * (result >= 0)).mean()
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(reader.parameters(), 1.0, foreach=True)
        optimizer.step()


@torch.no_grad()
def read_all(reader: Reader, grids: Grids) -> Floats:
    """The logits [frames, facts] of the pictures as they were recorded."""
    parts = grids.recorded.split(128)
    return torch.cat([reader(part.to(reader.vectors)).cpu() for part in parts]).numpy()


def _without_tiny_gradients(values: Tensor) -> Tensor:
    """They teach nothing, and further back they become denormal numbers, which slow a CPU severalfold."""
    values.register_hook(lambda gradient: F.hardshrink(gradient, _TINY))
    return values


def _change(grids: Grids, steps: Steps, chosen: Ints) -> Tensor:
    """Never zero, since it is divided by and its logarithm taken."""
    return grids.change(steps, chosen) + 1e-6


def _where_it_changed(own: Tensor, change: Tensor) -> Tensor:
    """[steps]: a result must rise among the places that its step changed more than steps usually do.

    own: [2, steps, cameras, side, side], its map before and after. Over the whole picture, a rare fact
    settles on some place that only goes along with it, and stays there.
    """
    before, after = (own + 2 * change.log()).flatten(2).logsumexp(dim=-1)
    return F.softplus(before - after)


def _wherever_it_changed(own: Tensor, change: Tensor) -> Tensor:
    """[steps]: lift a lost result at all those places. Through a maximum, the right one gets no gradient."""
    share, after = change.square().flatten(1), own[1].flatten(1)
    share = share / share.sum(dim=1, keepdim=True)
    # "Red on blue" is slow, but already looks at red. Lifting it would only make it "red anywhere".
    looks_elsewhere = (after + share.log()).amax(dim=1) < after.amax(dim=1) - _ELSEWHERE
    return (share * F.softplus(-after)).sum(dim=1) * looks_elsewhere


def _unexplained(before: Tensor, after: Tensor, may_appear: Tensor) -> Tensor:
    """The energy of a step: how many facts appear that its skill does not bring about.

    The labels alone cannot tell "red on blue" from "anything on blue", for blue is always free beforehand.
    """
    return (F.relu(after.sigmoid() - before.sigmoid()).square() * ~may_appear).sum(dim=1).mean()
