"""How unlike training each cell of a picture is: a hand, a new object, another camera."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.perception.steps import at_most

_LOCAL, _ROAMING = 4, 384  # looks of each cell's own, and looks that may turn up anywhere
_FITTED_FRAMES, _CHECKED_FRAMES = 96, 400
_ROUNDS = 5
_TOLERANCE = 1.5  # times what the strangest frames of training reach


class Strangeness(nn.Module):
    """Grids [n, rows, columns, channels] to [n, rows, columns], where more than 1 is strange.

    A cell is familiar if it looks as it did at times, or like something that moves about, such as the arm.
    """

    local: Tensor
    roaming: Tensor
    limit: Tensor

    def __init__(self, grids: Tensor) -> None:
        super().__init__()
        frames = np.arange(len(grids))
        if grids.shape[1] == 1:  # a feature vector is judged whole
            grids = grids.flatten(1)[:, None, None]
        cells = grids[at_most(frames, _FITTED_FRAMES)].float().flatten(1, 2).transpose(0, 1)
        self.register_buffer("local", _centres(cells, _LOCAL))
        off = _distances(cells, self.local).flatten()
        moving = cells.flatten(0, 1)[off.topk(max(1, len(off) // 6)).indices]
        self.register_buffer("roaming", _centres(moving[None], min(_ROAMING, 1 + len(moving) // 8))[0])
        self.register_buffer("limit", torch.ones(()))
        worst = [self(part.float()).amax(dim=(1, 2)) for part in grids[at_most(frames, _CHECKED_FRAMES)].split(8)]
        self.limit.copy_(_TOLERANCE * torch.cat(worst).quantile(0.99) + 1e-6)

    def forward(self, grids: Tensor) -> Tensor:
        if grids.shape[1] == 1:
            grids = grids.flatten(1)[:, None, None]
        cells = grids.flatten(1, 2)
        off = torch.minimum(_distances(cells.transpose(0, 1), self.local).T, _distances(cells, self.roaming[None]))
        smooth = F.avg_pool2d(off.reshape(-1, 1, *grids.shape[1:3]), 3, 1, 1, count_include_pad=True)
        return smooth[:, 0] / self.limit


def _squares(points: Tensor, centres: Tensor) -> Tensor:
    """[groups, points, channels] and [groups, centres, channels] to [groups, points, centres]."""
    lengths = points.square().sum(dim=2)[..., None] + centres.square().sum(dim=2)[:, None]
    return lengths - 2 * points @ centres.transpose(1, 2)


def _distances(points: Tensor, centres: Tensor) -> Tensor:
    return _squares(points, centres).amin(dim=2)


def _centres(points: Tensor, count: int) -> Tensor:
    """k-means, in each group of points at once."""
    groups = torch.arange(len(points))
    centres, off = [], torch.ones(points.shape[:2])
    for _ in range(count):
        centres.append(points[groups, torch.multinomial(off.clamp(min=1e-9), 1)[:, 0]])
        to_new = (points - centres[-1][:, None]).square().sum(dim=2)
        off = to_new if len(centres) == 1 else torch.minimum(off, to_new)
    found = torch.stack(centres, dim=1)
    for _ in range(_ROUNDS):
        members = F.one_hot(_squares(points, found).argmin(dim=2), count).float().transpose(1, 2)
        found = (members @ points + 1e-3 * found) / (members.sum(dim=2, keepdim=True) + 1e-3)
    return found
