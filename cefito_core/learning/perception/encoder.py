"""A picture as a grid of whitened features: a frozen encoder's early layers, and the colours."""

from __future__ import annotations

import contextlib

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.encoders.image_encoder import Backbone
from cefito_core.perception.scene import CELL
from cefito_core.settings import Settings

_DEPTHS = (0.4, 0.6)  # ResNet-18's first two stages; the third reads no better, and ties objects to places
_CHANNELS = 96
_LONGEST_VECTOR = 4096
_COLOUR_WEIGHT = 0.5  # beside 1 for each layer


class GridEncoder(nn.Module):
    """uint8 RGB [n, height, width, 3] to [n, rows, columns, channels]."""

    mean: Tensor
    basis: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self.backbone = Backbone(settings.model_copy(update={"image_size": None, "features": "spatial"}))
        self._depths = (settings.feature_depth,) if settings.feature_depth else _DEPTHS
        self._any_shape = False
        with contextlib.suppress(AssertionError, RuntimeError, ValueError), torch.no_grad():
            probe = self.backbone.layers(torch.zeros(1, 32, 64, 3, dtype=torch.uint8), self._depths)[0]
            self._any_shape = probe.shape[3] == 2 * probe.shape[2]
        with torch.no_grad():
            self._widths = [
                len(part[0]) for part in self._parts(torch.zeros(1, 32, 32, 3, dtype=torch.uint8))
            ]
        width = sum(self._widths)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("basis", torch.zeros(width, min(width, _CHANNELS)))

    def raw(self, pictures: Tensor) -> Tensor:
        """The features before `reduce`."""
        return torch.cat(self._parts(pictures), dim=1).permute(0, 2, 3, 1)

    def reduce(self, raw: Tensor) -> Tensor:
        return (raw - self.mean) @ self.basis

    def forward(self, pictures: Tensor) -> Tensor:
        return self.reduce(self.raw(pictures))

    def fit(self, raw: Tensor) -> None:
        """Find the principal components of a sample's `raw` features."""
        cells = raw.flatten(0, 2)
        self.mean.copy_(cells.mean(dim=0))
        weights = [1.0] * len(self._depths) + [_COLOUR_WEIGHT]
        variances = cells.var(dim=0).split(self._widths)
        scales = (
            w / (part.sum() + 1e-9).sqrt().expand(len(part))
            for w, part in zip(weights, variances, strict=True)
        )
        scale = torch.cat(list(scales))
        centred = (cells - self.mean) * scale
        values, vectors = torch.linalg.eigh(centred.T @ centred / len(cells))
        kept = self.basis.shape[1]
        self.basis.copy_(
            scale[:, None] * vectors[:, -kept:] / (values[-kept:] + 1e-4 * values[-1] + 1e-9).sqrt()
        )

    def _parts(self, pictures: Tensor) -> list[Tensor]:
        shape = int(pictures.shape[1]) // CELL, int(pictures.shape[2]) // CELL
        planes = pictures.float().permute(0, 3, 1, 2)
        if not self._any_shape:  # a transformer knows one size only
            pictures = F.interpolate(planes, self.backbone.size, mode="bilinear").permute(0, 2, 3, 1)
        layers = [_resized(layer, shape) for layer in self.backbone.layers(pictures, self._depths)]
        return [*layers, F.pixel_unshuffle(F.avg_pool2d(planes, CELL // 2), 2)]


def _resized(layer: Tensor, shape: tuple[int, int]) -> Tensor:
    rows, columns = map(int, layer.shape[2:])
    if (times := rows // shape[0]) and (rows, columns) == (times * shape[0], times * shape[1]):
        return F.avg_pool2d(layer, times) if times > 1 else layer
    return F.interpolate(layer, shape, mode="bilinear")


class VectorEncoder(nn.Module):
    """Feature vectors [n, values] as a grid of one row and one channel. Long ones are averaged down."""

    mean: Tensor
    spread: Tensor

    def __init__(self, values: int) -> None:
        super().__init__()
        self.values, self._pool = values, -(-values // _LONGEST_VECTOR)
        self.size = -(-values // self._pool)
        self.register_buffer("mean", torch.zeros(self.size))
        self.register_buffer("spread", torch.ones(()))

    def raw(self, vectors: Tensor) -> Tensor:
        return F.avg_pool1d(vectors[:, None], self._pool, ceil_mode=True)[:, 0]

    def reduce(self, raw: Tensor) -> Tensor:
        return ((raw - self.mean) / self.spread)[:, None, :, None]

    def forward(self, vectors: Tensor) -> Tensor:
        return self.reduce(self.raw(vectors))

    def fit(self, raw: Tensor) -> None:
        self.mean.copy_(raw.mean(dim=0))
        self.spread.copy_((raw - self.mean).square().mean().sqrt() + 1e-12)
