"""The frozen encoder's grids of all frames, with their channels reduced, in memory."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from sklearn.decomposition import PCA
from torch import Tensor, nn

from cefito_core.learning.facts.steps import Ints, Steps

_CHANNELS = 64
_PCA_FRAMES = 100


class Projection(nn.Module):
    """PCA over channels. It is half whitened: small objects count for more, and noise stays small."""

    mean: Tensor
    basis: Tensor

    def __init__(self, mean: Tensor, basis: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean.float().contiguous())
        self.register_buffer("basis", basis.float().contiguous())

    @classmethod
    def fit(cls, read: Callable[[int], Tensor], frames: Ints) -> Projection:
        """`read` gives a frame's features [views, cameras, side, side, channels]."""
        wanted = _PCA_FRAMES * max(1, 196 // read(0)[0, ..., 0].numel())
        samples = torch.cat(
            [read(frame)[:2].flatten(0, -2) for frame in frames[:: -(-len(frames) // wanted)]]
        )
        pca = PCA(min(_CHANNELS, *samples.shape), random_state=0).fit(samples.float().numpy())
        variance = torch.tensor(pca.explained_variance_).nan_to_num().clamp(min=1e-12)
        basis = torch.tensor(pca.components_).T / variance.clamp(min=1e-6 * variance[0]) ** 0.25
        return cls(torch.tensor(pca.mean_), basis / variance.sqrt().mean().sqrt())

    def forward(self, features: Tensor) -> Tensor:
        return (features.float() - self.mean) @ self.basis


@dataclass(frozen=True)
class Grids:
    """values: [views of all frames, cameras, side, side, channels], the recorded pictures first.

    first, count: [frames], where a frame's augmented views lie in `values`.
    """

    values: Tensor
    first: Tensor
    count: Tensor

    @classmethod
    def load(
        cls, read: Callable[[int], Tensor], frames: int, most_views: int, projection: Projection
    ) -> Grids:
        # Rows that are never written take no memory.
        values = torch.empty(frames * most_views, *projection(read(0)).shape[1:], dtype=torch.float16)
        ends = [frames]
        for frame in range(frames):
            grids = projection(read(frame))
            ends.append(ends[-1] + len(grids) - 1)
            values[frame], values[ends[-2] : ends[-1]] = grids[0], grids[1:]
        return cls(values[: ends[-1]], torch.tensor(ends[:-1]), torch.tensor(ends).diff())

    @property
    def shape(self) -> torch.Size:
        """Cameras, side, side, channels."""
        return self.values.shape[1:]

    @property
    def recorded(self) -> Tensor:
        return self.values[: len(self.first)]

    def change(self, steps: Steps, chosen: Ints) -> Tensor:
        """[chosen, cameras, side, side]: how much these steps changed each place."""
        difference = self.recorded[steps.after[chosen]].float() - self.recorded[steps.before[chosen]]
        return difference.square().mean(dim=-1)

    def all_views(self, frames: Ints) -> Tensor:
        """The rows of `values` that show these frames."""
        extra = [torch.arange(int(self.count[frame])) + self.first[frame] for frame in frames]
        return torch.cat([torch.tensor(frames), *extra])

    def frame_of(self, rows: Tensor) -> Tensor:
        """The frame that each of these rows of `values` shows."""
        return torch.where(rows < len(self.first), rows, torch.searchsorted(self.first, rows, right=True) - 1)

    def random_views(self, frames: Ints) -> Tensor:
        view = (torch.rand(len(frames)) * (self.count[frames] + 1)).long()
        return self.values[torch.where(view == 0, torch.tensor(frames), self.first[frames] + view - 1)]
