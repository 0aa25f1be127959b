"""From an encoder's output to a short latent, and how unlike the training data that output is."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_CHANNELS = 32  # kept for each cell of a grid; this keeps the second, joint PCA small
_OVERSAMPLING = 32
_EMBEDDING_SIZE = 64


def _level(features: Tensor) -> Tensor:
    """Layer-normalise an embedding, whose length says little. A grid or a short vector is left as it is."""
    _, cells, depth = features.shape
    return F.layer_norm(features.float(), (depth,)) if cells == 1 and depth >= _EMBEDDING_SIZE else features


def _mix(centred: Tensor, channels: Tensor) -> Tensor:
    """[n, cells, channels] to [n, values]. A single cell has no channel PCA, only a scale."""
    return (centred * channels if channels.numel() == 1 else centred @ channels).flatten(1)


class Reduction(nn.Module):
    """PCA over channels, then over the whole grid, partly whitened. Unfitted, it only layer-normalises."""

    mean: Tensor
    channels: Tensor
    basis: Tensor
    spread: Tensor

    def __init__(self, mean: Tensor, channels: Tensor, basis: Tensor, spread: Tensor) -> None:
        super().__init__()
        for name, value in {"mean": mean, "channels": channels, "basis": basis, "spread": spread}.items():
            self.register_buffer(name, value.contiguous())

    @classmethod
    def layer_norm(cls) -> Reduction:
        return cls(*(torch.zeros(0) for _ in range(4)))

    @classmethod
    def fit(cls, samples: Tensor, size: int) -> Reduction:
        """Fit on training features [n, cells, channels], keeping at most `size` values."""
        samples = _level(samples)
        count, cells, _ = samples.shape
        mean = sum(part.float().sum(dim=0) for part in samples.split(256)) / torch.tensor(count)
        channels = torch.ones(1, 1)
        if cells > 1:
            # The covariance is added up in parts, since a library's PCA would copy all cells in float32.
            rows = ((part.float() - mean).flatten(0, 1) for part in samples.split(256))
            values, vectors = torch.linalg.eigh(sum(part.T @ part for part in rows) / (count * cells))
            channels = (
                vectors[:, -_CHANNELS:] / values[-_CHANNELS:].clamp(min=1e-6 * values[-1] + 1e-12) ** 0.25
            )
        flat = torch.cat([_mix(part.float() - mean, channels) for part in samples.split(256)])
        scale = flat.square().mean().sqrt().clamp(min=1e-12)
        # With nearly as many components as samples, the last ones would describe single samples.
        size = max(1, min(size, flat.shape[1], count // 4))
        _, singular, basis = torch.pca_lowrank(
            flat / scale, q=min(size + _OVERSAMPLING, *flat.shape), center=False, niter=2
        )
        spread = (singular[:size] / count**0.5).clamp(min=1e-3 * singular[0] / count**0.5 + 1e-6)
        return cls(mean, channels / scale, basis[:, :size], spread)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """[n, cells, channels] to the latent [n, size], of about unit variance, and strangeness [n, 2].

        Strangeness is what the components leave unexplained, and how far out along them the input lies.
        """
        if not self.basis.numel():
            flat = features.flatten(1)
            return F.layer_norm(flat, flat.shape[1:]), flat[:, :1].expand(-1, 2) * 0
        flat = _mix(_level(features) - self.mean, self.channels)
        along = flat @ self.basis
        unexplained = flat.square().mean(dim=1) - (along / flat.shape[1] ** 0.5).square().sum(dim=1)
        strangeness = torch.stack(
            [unexplained.clamp(min=0), (along / self.spread).square().mean(dim=1)], dim=1
        )
        return along / (self.spread * self.spread.mean()).sqrt(), strangeness.sqrt()
