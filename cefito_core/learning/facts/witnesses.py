"""A second opinion on things of two values that show in two places, such as a mug on a shelf or a counter.

The reader may take the empty shelf for "on the counter", and then cannot tell that the mug is missing. So
each place gets a linear classifier that sees nothing else, and a fact holds only if none of them objects.
"""

from __future__ import annotations

import numpy as np
import torch
from scipy import ndimage
from sklearn.linear_model import Ridge
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.facts.discovery import Discovery
from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.steps import Flags, Ints, Steps

_PLACE = 0.1  # of the largest change, from which a cell belongs to a place
_MOST_CELLS = 24
_MOST_FRAMES = 500
_FEWEST_FRAMES = 8  # of each value, to learn from and again to check on
_ACCURATE = 0.99
_PENALTY = 100.0
_OBJECTION = 60.0  # logits that a fact loses to a classifier that is as sure of the other value as it gets


class Witnesses(nn.Module):
    """weights: [grid values, 2 * places], bias: [2 * places], positive where a place bears out a fact.

    fact: [2 * places, facts], 1 at that fact.
    """

    weights: Tensor
    bias: Tensor
    fact: Tensor

    def __init__(self, weights: Tensor, bias: Tensor, fact: Tensor) -> None:
        super().__init__()
        self.register_buffer("weights", weights.contiguous())
        self.register_buffer("bias", bias)
        self.register_buffer("fact", fact)

    @classmethod
    def fit(cls, found: Discovery, grids: Grids, steps: Steps) -> Witnesses:
        rows: list[tuple[Tensor, float, int]] = []
        for part in found.parts:
            if len(part.all_facts) != 2:
                continue
            side = found.holds[:, part.all_facts] @ np.array([-1, 1])
            places = _places(side, grids, steps)
            fitted = [_classifier(place, side, grids, steps) for place in places] if places[1:] else []
            if len(sound := [one for one in fitted if one]) > 1:
                for sign, fact in zip((-1, 1), part.all_facts, strict=True):
                    rows += [(sign * weights, sign * bias, fact) for weights, bias in sound]
        weights, about = torch.zeros(grids.shape.numel(), len(rows)), torch.zeros(len(rows), len(found.facts))
        for number, row in enumerate(rows):
            weights[:, number], about[number, row[2]] = row[0], 1
        return cls(weights, torch.tensor([row[1] for row in rows]), about)

    def forward(self, logits: Tensor, grids: Tensor) -> Tensor:
        """The reader's logits [n, facts], lowered where a place objects."""
        if not len(self.bias):
            return logits
        return logits - _OBJECTION * F.relu(-(grids.flatten(1) @ self.weights + self.bias)) @ self.fact


def _places(side: Ints, grids: Grids, steps: Steps) -> list[Flags]:
    """The patches [cameras, side, side] that change with the thing. side: [frames], -1, 1, or 0 if unknown.

    They come from the steps that change it. What only goes along with it in the recording is left out.
    """
    moved = np.flatnonzero((side[steps.before] * side[steps.after] < 0) & ~steps.validation)[:_MOST_FRAMES]
    if len(moved) < _FEWEST_FRAMES:
        return []
    change = grids.recorded[steps.after[moved]].float() - grids.recorded[steps.before[moved]]
    size = torch.tensordot(torch.from_numpy(side[steps.after[moved]]).float(), change, 1).square().sum(-1)
    touching = np.zeros((3, 3, 3), bool)
    touching[1] = True  # within one camera
    labels, count = ndimage.label((size > _PLACE * size.max()).numpy(), touching)
    inside = (np.where(labels == number + 1, size.numpy(), 0) for number in range(count))
    return [(own > 0) & (own >= np.sort(own, axis=None)[-_MOST_CELLS:][0]) for own in inside]


def _classifier(place: Flags, side: Ints, grids: Grids, steps: Steps) -> tuple[Tensor, float] | None:
    """Weights over the whole grid and a bias, if this place alone tells the value in validation."""
    cells = torch.from_numpy(np.flatnonzero(place))
    samples = []
    for chosen in (~steps.validation, steps.validation):
        frames = steps.frames_in(chosen)
        groups = [frames[side[frames] == value] for value in (-1, 1)]
        if min(map(len, groups)) < _FEWEST_FRAMES:
            return None
        rows = [grids.all_views(group[:: -(-len(group) // _MOST_FRAMES)]) for group in groups]
        seen = grids.values.flatten(1, 3)[torch.cat(rows)[:, None], cells].flatten(1).float()
        samples.append((seen.numpy(), np.repeat((-1.0, 1.0), [len(some) for some in rows])))
    model = Ridge(_PENALTY).fit(*samples[0])
    checked, value = samples[1]
    if np.mean(model.predict(checked) * value > 0) < _ACCURATE:
        return None
    weights = torch.zeros(place.size, grids.shape[-1])
    weights[cells] = torch.tensor(model.coef_, dtype=torch.float32).reshape(len(cells), -1)
    return weights.flatten(), float(model.intercept_)
