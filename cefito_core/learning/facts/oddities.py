"""A Gaussian for each cell of the grid: it finds a hand, a new object or another camera, and says where."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.steps import Ints
from cefito_core.planning.facts.reading import worst_patches

_CHANNELS = 48
_MOST_VIEWS = 5000
_BORROWED_VIEWS = 10  # each cell's spread leans on that of all cells, as if it had this many views of theirs
_MARGIN = 1.35


class Strangeness(nn.Module):
    """mean: [cameras, side, side, channels]. whitening: [cameras, side, side, channels, channels]."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, mean: Tensor, whitening: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean.contiguous())
        self.register_buffer("whitening", whitening.contiguous())

    @classmethod
    def fit(cls, grids: Grids, frames: Ints) -> Strangeness:
        rows = grids.all_views(frames)
        rows = rows[torch.randperm(len(rows))[:_MOST_VIEWS]]
        mean = sum(grids.values[part][..., :_CHANNELS].float().sum(dim=0) for part in rows.split(256))
        mean = torch.as_tensor(mean / len(rows))
        spread = torch.zeros(*mean.shape, mean.shape[-1])
        for part in rows.split(256):
            centred = (grids.values[part][..., :_CHANNELS].float() - mean).movedim(0, -1)
            spread += centred @ centred.mT
        everywhere = spread.mean(dim=(0, 1, 2)) / len(rows)
        spread = (spread + _BORROWED_VIEWS * everywhere) / (len(rows) + _BORROWED_VIEWS)
        factor = torch.linalg.cholesky(spread + 1e-3 * torch.eye(len(everywhere)))
        return cls(mean, torch.linalg.inv(factor).mT)

    def forward(self, grids: Tensor) -> Tensor:
        """[n, cameras, side, side, channels] to the Mahalanobis distances [n, cameras, side, side]."""
        centred = (grids[..., : self.mean.shape[-1]] - self.mean).movedim(0, -2)
        return (centred @ self.whitening).square().mean(dim=-1).sqrt().movedim(-1, 0)

    def limit(self, grids: Grids, frames: Ints) -> float:
        """The score above which a picture is strange, from frames that it was not fitted on."""
        parts = grids.all_views(frames)[:_MOST_VIEWS].split(256)
        scores = np.concatenate(
            [worst_patches(self(grids.values[part].float()).numpy()).max(axis=1) for part in parts]
        )
        # The recorded pictures come first. Augmented ones are harsh, so they get no margin.
        return float(max(_MARGIN * np.quantile(scores[: len(frames)], 0.99), np.quantile(scores, 0.99)))
