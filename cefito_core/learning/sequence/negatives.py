"""Wrong action sequences for the contrastive losses, drawn for a whole batch at once."""

from __future__ import annotations

import torch
from torch import Generator, Tensor

_OVERDRAW = 4  # candidates per negative; repeats and true sequences are dropped


def draw_actions(allowed: Tensor, steps: int, generator: Generator) -> Tensor:
    """Uniform sequences [..., steps] from the action sets `allowed` [..., actions]."""
    drawn = torch.multinomial(allowed.flatten(0, -2).float(), steps, replacement=True, generator=generator)
    return drawn.unflatten(0, allowed.shape[:-1])


def task_negatives(
    positive: Tensor,
    task: Tensor,
    task_actions: Tensor,
    count: int,
    hard_share: float,
    permutation_share: float,
    generator: Generator,
) -> tuple[Tensor, Tensor]:
    """The paper's mix: hard negatives from the window's own task, easy ones from another task.

    positive: [batch, steps]. task: [batch]. task_actions: [tasks, actions], A(c).
    Returns [batch, count, steps], and [batch, count], False where a small task had no further
    distinct wrong sequence. A fixed number of draws makes sure that sampling ends.
    """
    (batch, steps), tasks, drawn = positive.shape, len(task_actions), _OVERDRAW * count
    hard = count if tasks == 1 else round(count * hard_share)
    reordered = min(hard, round(count * permutation_share))

    order = torch.rand(batch, drawn, steps, generator=generator).argsort(dim=-1)
    own = draw_actions(task_actions[task], drawn * steps, generator).unflatten(1, (drawn, steps))
    other = (task[:, None] + torch.randint(1, max(tasks, 2), (batch, drawn), generator=generator)) % tasks
    listed = task_actions.float().argsort(dim=1, descending=True, stable=True)  # each task's actions first
    choice = torch.rand(batch, drawn, steps, generator=generator) * task_actions.sum(dim=1)[other][..., None]
    pools = (
        positive[:, None].expand_as(order).gather(2, order),
        own,
        listed[other[..., None], choice.long()],
    )

    # Each pool fills up to its quota; what one cannot fill falls to the next.
    chosen, found = positive[:, None], torch.ones(batch, 1, dtype=torch.bool)
    for pool, quota in zip(pools, (reordered, hard, count), strict=True):
        chosen = torch.cat([chosen, pool], dim=1)
        found = _first_occurrences(
            chosen, torch.cat([found, torch.ones(batch, drawn, dtype=torch.bool)], dim=1)
        )
        keep = found.float().argsort(dim=1, descending=True, stable=True)[:, : quota + 1]
        chosen, found = chosen.gather(1, keep[..., None].expand(-1, -1, steps)), found.gather(1, keep)
    return chosen[:, 1:], found[:, 1:]


def _first_occurrences(sequences: Tensor, present: Tensor) -> Tensor:
    """[batch, n]: True for each present sequence that no earlier present one equals."""
    same = (sequences[:, :, None] == sequences[:, None]).all(dim=-1) & present[:, None]
    return present & ~same.tril(diagonal=-1).any(dim=-1)


_CHANGE, _ADD, _DROP, _SWAP, _OTHER, _RANDOM = range(6)
_EDIT_ODDS = torch.tensor([2.0, 2.0, 2.0, 2.0, 1.0, 1.0])


def edit_negatives(positive: Tensor, allowed: Tensor, others: Tensor, generator: Generator) -> Tensor:
    """One action changed, added or dropped, two swapped, another demonstration, or a random sequence.

    positive: [batch, steps]. allowed: [batch, actions]. others: [batch, n, steps], demonstrated.
    Returns [batch, n, steps]. An edit leaves a prefix, or by chance everything, unchanged; the loss
    leaves those prefixes out.
    """
    batch, count, steps = others.shape
    edit = torch.multinomial(_EDIT_ODDS.expand(batch, -1), count, replacement=True, generator=generator)[
        ..., None
    ]
    at, partner = torch.randint(steps, (2, batch, count, 1), generator=generator)
    partner = torch.where(partner == at, (at + 1) % steps, partner)
    return torch.where(edit == _OTHER, others, _edit(positive, allowed, edit, at, partner, generator))


def near_misses(
    actions: Tensor,
    length: Tensor,
    allowed: Tensor,
    count: int,
    lengths: tuple[int, int],
    generator: Generator,
) -> tuple[Tensor, Tensor, Tensor]:
    """The first `length` of `actions`, then `count` copies with a step changed, added or dropped.

    Reorderings are left out, since they often reach the goal too. Returns the sequences
    [batch, 1 + count, steps], their lengths, and which are counted: wrong, and of a length within `lengths`.
    """
    shape, length = (len(actions), count, 1), length[:, None, None]
    edit = torch.randint(_DROP + 1 if lengths[0] < lengths[1] else _CHANGE + 1, shape, generator=generator)
    at = (torch.rand(shape, generator=generator) * (length + (edit == _ADD))).long()
    edited = torch.cat([actions[:, None], _edit(actions, allowed, edit, at, at, generator)], dim=1)
    steps = torch.cat([length, length + (edit == _ADD).long() - (edit == _DROP).long()], dim=1)
    inside = torch.arange(actions.shape[1]) < steps
    differs = (steps != length)[..., 0] | ((edited != actions[:, None]) & inside).any(dim=-1)
    counted = differs & (steps[..., 0] >= lengths[0]) & (steps[..., 0] <= min(lengths[1], actions.shape[1]))
    counted[:, 0] = True
    return edited, steps[..., 0].clamp(0, actions.shape[1]), counted


def _edit(
    positive: Tensor, allowed: Tensor, edit: Tensor, at: Tensor, partner: Tensor, generator: Generator
) -> Tensor:
    """Apply `edit` at position `at`, each [batch, n, 1], and keep the length: [batch, n, steps]."""
    (batch, steps), count = positive.shape, edit.shape[1]
    place = torch.arange(steps).expand(batch, count, steps)
    source = place - ((edit == _ADD) & (place > at)).long() + ((edit == _DROP) & (place >= at)).long()
    source = torch.where((edit == _SWAP) & (place == at), partner, source)
    source = torch.where((edit == _SWAP) & (place == partner), at, source)
    kept = positive[:, None].expand_as(source).gather(2, source.clamp(max=steps - 1))
    new = (((edit == _CHANGE) | (edit == _ADD)) & (place == at)) | (source == steps) | (edit == _RANDOM)
    return torch.where(
        new, draw_actions(allowed, count * steps, generator).unflatten(1, (count, steps)), kept
    )
