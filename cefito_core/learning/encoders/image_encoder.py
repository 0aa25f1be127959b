"""Pictures to frozen features, and the whole way from a picture to a latent as one graph."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.encoders.pretrained import loading
from cefito_core.learning.encoders.reduction import Reduction
from cefito_core.learning.encoders.sources import load_source
from cefito_core.settings import Settings

DEFAULT_DEPTH = 0.6  # ResNet-18's second stage
_MAX_GRID = 16  # cells a side, unless `feature_grid` is set; a finer grid is averaged down


class Backbone(nn.Module):
    """The frozen `image_encoder`, pooled or as a grid from a middle layer."""

    mean: Tensor
    std: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.depth, self.grid = settings.feature_depth or DEFAULT_DEPTH, settings.feature_grid
        self._spatial = settings.features == "spatial"
        with loading("image_encoder", settings.image_encoder), torch.no_grad():
            source = load_source(settings.image_encoder)
            self.model, self._pooled, self._grids = (
                source.model.requires_grad_(False),
                source.pooled,
                source.grids,
            )
            self.size = settings.image_size or source.size
            self.register_buffer("mean", 255 * torch.tensor(source.mean).reshape(-1, 1, 1))
            self.register_buffer("std", 255 * torch.tensor(source.std).reshape(-1, 1, 1))
            self.eval()(torch.zeros(1, self.size, self.size, 3, dtype=torch.uint8))

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 RGB [n, size, size, 3] to [n, cells, channels]; pooled features are one cell."""
        if not self._spatial:
            return self._pooled(self.model, self._pixels(pictures))[:, None]
        return pool_grid(self.layers(pictures, [self.depth])[0], self.grid).flatten(2).transpose(1, 2)

    def layers(self, pictures: Tensor, depths: Sequence[float]) -> list[Tensor]:
        """[n, channels, side, side] at each depth, from one pass that ends at the deepest where it can."""
        return self._grids(self.model, self._pixels(pictures), depths)

    def _pixels(self, pictures: Tensor) -> Tensor:
        # The permutation leaves the channels last in memory, which convolutions prefer.
        return (pictures.float().permute(0, 3, 1, 2) - self.mean) / self.std


def pool_grid(features: Tensor, grid: int | None) -> Tensor:
    """Average [n, channels, side, side] down to at most `grid` cells a side."""
    side = features.shape[-1]
    if side <= (grid or _MAX_GRID):
        return features
    if grid is None or side % grid == 0:
        return F.avg_pool2d(features, math.ceil(side / (grid or _MAX_GRID)))
    # As two products, since ONNX has no pooling with uneven windows.
    shares = F.adaptive_avg_pool1d(torch.eye(side, device=features.device), grid)
    return shares.T @ features @ shares


def flatness(pictures: Tensor) -> Tensor:
    """[n]: the inverse of coarse contrast. A covered lens has tame features, but scores high here."""
    coarse = (
        F.avg_pool2d(pictures.float().mean(dim=-1)[:, None], max(1, pictures.shape[1] // 14)).flatten(1) / 255
    )
    return 1 / ((coarse - coarse.mean(dim=1, keepdim=True)).square().mean(dim=1).sqrt() + 0.004)


def join_cameras(features: Tensor) -> Tensor:
    """[n, cameras, cells, channels] as one grid [n, cells, channels]. Pooled features stay one cell."""
    return features.flatten(1)[:, None] if features.shape[2] == 1 else features.flatten(1, 2)


class EncoderGraph(nn.Module):
    """Prepared pictures [cameras, size, size, 3], or a vector [1, size], to latent and strangeness [1, 3]."""

    def __init__(self, backbone: Backbone | None, reduction: Reduction) -> None:
        super().__init__()
        self.backbone, self.reduction = backbone, reduction

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor]:
        if self.backbone is None:
            latent, strangeness = self.reduction(observation[:, None])
            return latent, F.pad(strangeness, (0, 1))
        latent, strangeness = self.reduction(join_cameras(self.backbone(observation)[None]))
        return latent, torch.cat([strangeness, flatness(observation).amax().reshape(1, 1)], dim=1)
