"""Skills without a fixed result: find what they toggle, before any network is trained.

In one cell of the grid, with whitened features x, a lamp is a direction along which the correlation of x
before and after a step is -1 for the skills that toggle it and +1 for the others. An arm that rests
anywhere has 0. So lamps are eigenvectors of each skill's correlation matrix.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.steps import Flags, Steps

_COMPONENTS = 12
_MOST_STEPS = 3000
_FEWEST_EXAMPLES = 8
_LEAST_ACCURACY = 0.88
_LEAST_EXPLAINED = 0.1  # flips by the toggling skills, for each step that is not predictable
_SAME = 0.7  # two bits that correlate this much are one


@dataclass(frozen=True)
class Toggle:
    """on: [frames], a first reading. skills: those that flip it."""

    on: Flags
    skills: tuple[int, ...]


def find_toggles(grids: Grids, steps: Steps) -> list[Toggle]:
    """Each part of the scene that some skill switches both on and off."""
    chosen = np.flatnonzero(~steps.validation & ~steps.failed)
    chosen = np.random.default_rng(0).permutation(chosen)[:_MOST_STEPS]
    skill = torch.tensor(steps.skill[chosen])
    member = F.one_hot(skill, len(steps.skills)).float()
    common = (member.sum(dim=0) >= _FEWEST_EXAMPLES).nonzero()[:, 0]
    found = []
    for cell in np.ndindex(*grids.shape[:3]) if len(common) else ():
        raw = grids.recorded[(slice(None), *cell)].float()
        features = _whiten(raw)
        before, after = features[steps.before[chosen]], features[steps.after[chosen]]
        moments = (member.T @ (before[:, :, None] * after[:, None]).flatten(1)).unflatten(
            1, (len(before.T), -1)
        )
        for direction in _directions((moments + moments.mT) / 2, member.sum(dim=0), common).T:
            values = features @ direction
            on = (values > _midpoint(values)).numpy()
            flipping, accuracy = _flips(on, steps)
            # Where a cell sees two lids, whether they are alike is flipped by the skills of both.
            if (
                accuracy >= _LEAST_ACCURACY
                and flipping
                and not any(_sets(before, after, skill == s) for s in flipping)
            ):
                clarity = float(
                    (values - torch.where(torch.tensor(on), values[on].mean(), values[~on].mean())).std()
                )
                found.append((clarity - accuracy, Toggle(on ^ _is_dimmer(raw, on), flipping)))
    kept: list[Toggle] = []
    for _, toggle in sorted(found, key=lambda entry: entry[0]):
        if _is_new(toggle.on, [other.on for other in kept]):
            kept.append(toggle)
    return sorted(kept, key=lambda toggle: toggle.skills)


def _is_new(on: Flags, known: list[Flags]) -> bool:
    """A cell among up to four lamps may show whether an odd number of them is on, which adds nothing."""
    own, *others = (1 - 2 * bits[:_MOST_STEPS].astype(np.float32) for bits in (on, np.zeros_like(on), *known))
    if np.abs(np.array(others) @ own).max() > _SAME * len(own):
        return False
    pairs = np.array([a * b for place, a in enumerate(others) for b in others[: place + 1]])
    return bool(np.abs((pairs * own) @ pairs.T).max() <= _SAME * len(own))


def _whiten(features: Tensor) -> Tensor:
    centred = features - features.mean(dim=0)
    variance, vectors = torch.linalg.eigh(centred.T @ centred / len(centred))
    return centred @ (vectors / (variance + 1e-3 * variance[-1] + 1e-9).sqrt())[:, -_COMPONENTS:]


def _directions(moments: Tensor, counts: Tensor, common: Tensor) -> Tensor:
    """[components, n]. Each starts as a direction that one skill reverses, and is refined on all skills."""
    values, vectors = torch.linalg.eigh(moments[common] / counts[common, None, None])
    directions = vectors.mT[values < -0.5]
    for _ in range(3 if len(directions) else 0):
        signs = torch.einsum("ni,sij,nj->ns", directions, moments, directions).sign().unique(dim=0)
        values, vectors = torch.linalg.eigh(torch.einsum("ns,sij->nij", signs, moments) / counts.sum())
        directions = vectors[values[:, -1] > 0.5][:, :, -1]
    return directions.T


def _sets(before: Tensor, after: Tensor, own: Tensor) -> bool:
    """Whether the `own` steps all lead from one look of the cell to another, which outlasts other steps."""
    first, last = before[own].mean(dim=0), after[own].mean(dim=0)
    held, holds = ((features - (first + last) / 2) @ (last - first) > 0 for features in (before, after))
    return bool((holds & ~held)[own].float().mean() > 0.85 and holds[held & ~own].float().mean() > 0.5)


def _is_dimmer(raw: Tensor, on: Flags) -> bool:
    """Which state is which is arbitrary, but has to stay the same when training goes on with more data."""
    return bool(raw.numpy()[on].mean() < raw.numpy()[~on].mean())


def _midpoint(values: Tensor) -> Tensor:
    """Between the two clusters of `values`."""
    middle = values.mean()
    for _ in range(4):
        middle = (values[values > middle].mean() + values[values <= middle].mean()) / 2
    return middle


def _flips(on: Flags, steps: Steps) -> tuple[tuple[int, ...], float]:
    """The skills that switch the bit both ways, and the share of steps in which it is predictable."""
    counts, worked = np.zeros((len(steps.skills), 2, 2)), ~steps.failed
    np.add.at(counts, (steps.skill[worked], 1 * on[steps.before[worked]], 1 * on[steps.after[worked]]), 1)
    rises, falls, total = counts[:, 0, 1], counts[:, 1, 0], counts.sum(axis=(1, 2))
    flipping = (np.minimum(rises, falls) >= np.maximum(3, 0.1 * total)) & (rises + falls >= 0.8 * total)
    errors = counts.min(axis=2).sum()
    # Among hundreds of rare skills, one may flip a bit of noise in nearly all of its few steps by chance.
    flipping &= (rises + falls)[flipping].sum() >= _LEAST_EXPLAINED * errors
    return tuple(flipping.nonzero()[0].tolist()), float(1 - errors / total.sum())
