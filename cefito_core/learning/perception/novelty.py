"""Where a fixture may have any colour, a hand shows as a patch that no mixture of training frames has."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.perception.steps import Flags, Ints, at_most

_COMPONENTS, _MOST_FRAMES, _FOLDS = 24, 400, 4
_PATCH = 5  # cells a side
_USUAL = 0.98  # the share of other episodes' frames that stay clearly under the limit
_ROOM = 1.15
_LEAST = 0.25  # of the variance of the features; other light leaves less unexplained, a hand more


class Novelty(nn.Module):
    """Grids [n, rows, columns, channels] to [n, rows, columns]: above 1 in the middle of a strange patch."""

    cells: Tensor
    mean: Tensor
    basis: Tensor

    def __init__(self, grids: Tensor, watched: Flags) -> None:
        """From the principal components of `grids` in the `watched` cells [rows, columns]."""
        super().__init__()
        self.limit = 1.0
        self.register_buffer("cells", torch.from_numpy(watched).float())
        values = self._values(grids)
        self.register_buffer("mean", values.mean(dim=0))
        centred = values - self.mean
        mixtures = torch.linalg.eigh(centred @ centred.T)[1][:, -min(_COMPONENTS, len(grids) // 2 + 1) :]
        self.register_buffer("basis", F.normalize(mixtures.T @ centred))

    def forward(self, grids: Tensor) -> Tensor:
        rest = self._values(grids) - self.mean
        rest = (rest - rest @ self.basis.T @ self.basis).unflatten(1, (grids.shape[3], *self.cells.shape))
        patches = F.avg_pool2d(rest.square().sum(dim=1, keepdim=True), _PATCH, 1, _PATCH // 2)
        return patches[:, 0] / self.limit

    def _values(self, grids: Tensor) -> Tensor:
        smooth = F.avg_pool2d(grids.float().permute(0, 3, 1, 2), 3, 1, 1, count_include_pad=False)
        return (smooth * self.cells).flatten(1)


def fit_novelty(grids: Tensor, episode: Ints, watched: Flags) -> Novelty | None:
    """episode: [frames]. None if nothing is watched, or no episode can be left out to set the limit."""
    frames = at_most(np.arange(len(grids)), _MOST_FRAMES)
    grids, fold = grids[frames], np.unique(episode[frames], return_inverse=True)[1] % _FOLDS
    if not watched.any() or not fold.any():
        return None
    scores = [Novelty(grids[fold != one], watched)(grids[fold == one]) for one in np.unique(fold)]
    novelty = Novelty(grids, watched)
    usual = float(torch.cat(scores).amax(dim=(1, 2)).quantile(_USUAL))
    novelty.limit = max(_ROOM * usual, _LEAST * grids.shape[3])
    return novelty
