"""The frozen encoder's features for the frames of some episodes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cefito_core.bundle.preprocess import in_camera_order
from cefito_core.data.episodes import Dataset, Episode, Frame, frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.learning.encoders.feature_cache import FeatureCache
from cefito_core.learning.encoders.image_encoder import Backbone
from cefito_core.settings import Settings

_VIEW_BUDGET = 6000  # augmentation matters most, and costs least, where pictures are few
_MOST_VIEWS = 8


class Features:
    """A frame's key is its cache entries, one for each camera, or for a vector the frame itself."""

    def __init__(
        self,
        dataset: Dataset,
        episodes: Sequence[Episode],
        settings: Settings,
        device: torch.device,
        earlier: int,
    ) -> None:
        """earlier: the steps of a bundle to go on from. Beside those, a few new frames need few views."""
        frames = frames_of(episodes)
        self.keys: dict[Frame, Hashable] = {}
        self.backbone = Backbone(settings) if dataset.kind == "pictures" else None
        self._vectors: dict[Hashable, Tensor] = {}
        self._folder, self.views = Path(), 1
        if self.backbone is None:
            for frame, content in read_frames(dataset, frames):
                self.keys[frame] = frame
                self._vectors[frame] = torch.tensor(np.concatenate(in_camera_order(content, dataset.cameras)))
            return
        self.views = settings.views or min(_MOST_VIEWS, max(2, _VIEW_BUDGET // max(len(frames), earlier)))
        # In a large dataset, only some frames get an augmented view.
        share = 1.0 if settings.views else _VIEW_BUDGET / 2 / len(frames)
        cache = FeatureCache(self.backbone, settings, device)
        encoded = cache.encode(dataset, frames, lambda n: self.views if n * share % 1 < share else 1)
        for frame, entries in encoded.items():
            self.keys[frame], self._folder = tuple(entry.name for entry in entries), entries[0].parent
        self.backbone.cpu()

    def has(self, key: Hashable) -> bool:
        return isinstance(key, tuple) and all((self._folder / name).is_file() for name in key)

    def read(self, key: Hashable) -> Tensor:
        """[views, cameras, side, side, channels]. A vector is a grid of one cell."""
        if not isinstance(key, tuple):
            return self._vectors[key].reshape(1, 1, 1, 1, -1)
        cameras = [FeatureCache.read(self._folder / name, self.views)[0] for name in key]
        grids = torch.stack([views[: min(map(len, cameras))] for views in cameras], dim=1)
        return grids.unflatten(2, (math.isqrt(grids.shape[2]), -1))
