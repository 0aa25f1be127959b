"""The frozen encoder's output for each picture, on disk, so that a picture is encoded only once."""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor

from cefito_core.files import atomic_file, cache_folder
from cefito_core.learning.encoders.augment import augment
from cefito_core.learning.encoders.image_encoder import Backbone, flatness
from cefito_core.settings import Settings

# Part of the folder's name, so releases keep their caches side by side. Raise it when `augment` changes.
FORMAT_VERSION = 1


class FeatureCache:
    """Entries are keyed by pixels and by the encoder's weights, so an edited file is never stale."""

    def __init__(self, backbone: Backbone, settings: Settings, device: torch.device) -> None:
        grid = f"/{backbone.grid}" if backbone.grid else ""
        identity = hashlib.sha256(f"{settings.features}/{backbone.depth}/{backbone.size}{grid}".encode())
        for weights in backbone.state_dict().values():
            identity.update(weights.cpu().numpy().tobytes())
        self._folder = cache_folder() / f"features-v{FORMAT_VERSION}" / identity.hexdigest()[:20]
        self._backbone, self._device = backbone.to(device), device

    def ensure(self, picture: NDArray[np.uint8], views: int) -> Path:
        """The entry of a prepared picture, with at least `views` views of which the first is clean."""
        digest = hashlib.sha256(picture.tobytes())
        path = self._folder / f"{digest.hexdigest()[:32]}.safetensors"
        try:
            if len(load_file(path)["flatness"]) >= views:
                return path
        except (OSError, SafetensorError):
            pass  # missing or damaged: the picture gives it back
        rng = np.random.default_rng(list(digest.digest()))
        pictures = torch.from_numpy(np.stack([picture, *(augment(picture, rng) for _ in range(views - 1))]))
        with torch.no_grad():
            features = self._backbone(pictures.to(self._device)).clamp(-6e4, 6e4).half().cpu().contiguous()
        with atomic_file(path) as draft:
            entry = {"features": features, "flatness": flatness(pictures)}
            save_file(entry, draft, metadata={"format_version": str(FORMAT_VERSION)})
        return path

    @staticmethod
    def read(path: Path, views: int) -> tuple[Tensor, Tensor]:
        """Features [views, cells, channels] and flatness [views]."""
        entry = load_file(path)
        return entry["features"][:views].clone(), entry["flatness"][:views].clone()
