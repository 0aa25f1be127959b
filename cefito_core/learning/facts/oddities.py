"""How strange each cell of the grid is. That finds a hand, a new object or another camera, and says where.

A Gaussian for each cell alone would refuse a known object in a place where it seldom was, such as the top
of a tall tower. So a cell is excused by looking like a kind of patch that occurs anywhere. Nothing excuses
a picture in which most cells are off, as they are when the camera has moved.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from sklearn.cluster import MiniBatchKMeans
from torch import Tensor, nn

from cefito_core.bundle.fact_reader import worst_patches
from cefito_core.learning.facts.grids import Grids
from cefito_core.learning.facts.steps import Floats, Ints

_CHANNELS = 48
_MOST_VIEWS = 5000
_BORROWED = 10  # each Gaussian leans on the spread of all, as if it had this many samples of theirs
_KINDS, _KIND_VIEWS, _KIND_PATCHES = 16, 800, 500  # the last is the fewest patches for each kind, on average
_ELSEWHERE, _ELSEWHERE_AFAR = 1.5, 2.0  # how much farther a patch counts from its kind than from its own cell
_MARGIN = 1.35


class Gaussians(nn.Module):
    """mean: [..., channels]. whitening: [..., channels, channels]."""

    mean: Tensor
    whitening: Tensor

    def __init__(self, mean: Tensor, scatter: Tensor, count: Tensor) -> None:
        """scatter: the sum of outer products of each one's `count` centred samples."""
        super().__init__()
        count = count.expand(mean.shape[:-1])[..., None, None]
        pooled = scatter.flatten(0, -3).sum(dim=0) / count.sum()
        spread = (scatter + _BORROWED * pooled) / (count + _BORROWED) + 1e-3 * torch.eye(len(pooled))
        self.register_buffer("mean", mean.contiguous())
        self.register_buffer("whitening", torch.linalg.inv(torch.linalg.cholesky(spread)).mT.contiguous())

    def forward(self, samples: Tensor) -> Tensor:
        """[..., n, channels] to the Mahalanobis distances [..., n], for each channel."""
        return ((samples - self.mean[..., None, :]) @ self.whitening).square().mean(dim=-1).sqrt()


class Strangeness(nn.Module):
    """It is fitted on `frames`. `limit`, above which a picture is strange, comes from `other_frames`.

    near: [cameras, side, side], the cells around which facts show. The others are excused less readily.
    """

    _elsewhere: Tensor

    def __init__(self, grids: Grids, frames: Ints, other_frames: Ints, near: Tensor) -> None:
        super().__init__()
        self.register_buffer("_elsewhere", torch.where(near, _ELSEWHERE, _ELSEWHERE_AFAR))
        rows = grids.all_views(frames)
        rows = rows[torch.randperm(len(rows))[:_MOST_VIEWS]]
        self.cells, self.kinds = _of_cells(grids, rows), _of_kinds(grids, rows[:_KIND_VIEWS])
        self._overall = 0.0
        self.limit = _limit(lambda some: worst_patches(self(some).numpy()), grids, other_frames)
        typical = _limit(lambda some: _median(self._in_place(some)).flatten(1).numpy(), grids, other_frames)
        self._overall = self.limit / max(typical, 1e-6)

    def forward(self, grids: Tensor) -> Tensor:
        """[n, cameras, side, side, channels] to the scores [n, cameras, side, side]."""
        in_place = self._in_place(grids)
        anywhere = self.kinds(grids.flatten(0, -2)).amin(dim=0).reshape(in_place.shape)
        return in_place.minimum(self._elsewhere * anywhere).maximum(self._overall * _median(in_place))

    def _in_place(self, grids: Tensor) -> Tensor:
        distances: Tensor = self.cells(grids[..., :_CHANNELS].movedim(0, -2))
        return distances.movedim(-1, 0)


def _of_cells(grids: Grids, rows: Tensor) -> Gaussians:
    total = sum(grids.values[part][..., :_CHANNELS].float().sum(dim=0) for part in rows.split(256))
    mean = torch.as_tensor(total / len(rows))
    scatter = torch.zeros(*mean.shape, mean.shape[-1])
    for part in rows.split(256):
        centred = (grids.values[part][..., :_CHANNELS].float() - mean).movedim(0, -1)
        scatter += centred @ centred.mT
    return Gaussians(mean, scatter, torch.tensor(len(rows)))


def _of_kinds(grids: Grids, rows: Tensor) -> Gaussians:
    patches = grids.values[rows].flatten(0, -2).float()
    kinds = max(1, min(_KINDS, len(patches) // _KIND_PATCHES))
    kind = torch.from_numpy(MiniBatchKMeans(kinds, n_init=1, random_state=0).fit_predict(patches.numpy()))
    groups = [patches[kind == number] for number in kind.unique()]
    mean = torch.stack([group.mean(dim=0) for group in groups])
    scatter = [(group - centre).T @ (group - centre) for group, centre in zip(groups, mean, strict=True)]
    return Gaussians(mean, torch.stack(scatter), torch.tensor([len(group) for group in groups]))


def _median(scores: Tensor) -> Tensor:
    """[n, cameras, side, side] to [n, cameras, 1, 1], in operators that ONNX has."""
    flat = scores.flatten(2)
    return flat.topk(flat.shape[2] // 2 + 1).values[..., -1:, None]


def _limit(score: Callable[[Tensor], Floats], grids: Grids, frames: Ints) -> float:
    """`score` gives [n, cameras]."""
    parts = grids.all_views(frames)[:_MOST_VIEWS].split(64)
    scores = np.concatenate([score(grids.values[part].float()).max(axis=1) for part in parts])
    # The recorded pictures come first. Augmented ones are harsh, so they get no margin.
    return float(max(_MARGIN * np.quantile(scores[: len(frames)], 0.99), np.quantile(scores, 0.99)))
