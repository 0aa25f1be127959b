"""The frozen encoder's output for each picture, on disk, so that a picture is encoded only once."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor

from cefito_core.bundle.preprocess import in_camera_order, prepare_picture
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Frame
from cefito_core.data.media.frames import read_frames
from cefito_core.files import atomic_file, cache_folder
from cefito_core.learning.encoders.augment import augment
from cefito_core.learning.encoders.image_encoder import Backbone, flatness
from cefito_core.settings import Settings

# Part of the folder's name, so releases keep their caches side by side. Raise it when `augment` changes.
FORMAT_VERSION = 1
_BATCH = {"cpu": 4, "cuda": 128}  # views in one call; a CPU is fastest while a batch fits its cache

_Picture = NDArray[np.uint8]


class FeatureCache:
    """Entries are keyed by pixels and by the encoder's weights, so an edited file is never stale."""

    def __init__(self, backbone: Backbone, settings: Settings, device: torch.device) -> None:
        grid = f"/{backbone.grid}" if backbone.grid else ""
        identity = hashlib.sha256(f"{settings.features}/{backbone.depth}/{backbone.size}{grid}".encode())
        for weights in backbone.state_dict().values():
            identity.update(weights.cpu().numpy().tobytes())
        self._folder = cache_folder() / f"features-v{FORMAT_VERSION}" / identity.hexdigest()[:20]
        self._backbone, self._device, self._crop = backbone.to(device), device, settings.crop
        self._waiting: dict[Path, list[_Picture]] = {}  # the views of entries that are still to be made

    def ensure(self, picture: _Picture, views: int) -> Path:
        """The entry of a prepared picture, with at least `views` views of which the first is clean."""
        path = self._request(picture, views)
        self._flush()
        return path

    def encode(
        self, dataset: Dataset, frames: Sequence[Frame], views: Callable[[int], int]
    ) -> dict[Frame, list[Path]]:
        """Each frame's entries, one for each camera. `views(n)` is how many the n-th frame read needs."""
        entries, title = {}, f"Encoding {len(frames)} frames"
        contents = track(read_frames(dataset, frames), title, total=len(frames), console=console)
        for number, (frame, content) in enumerate(contents):
            entries[frame] = [
                self._request(prepare_picture(picture, self._backbone.size, self._crop), views(number))
                for picture in in_camera_order(content, dataset.cameras)
            ]
            if sum(map(len, self._waiting.values())) >= _BATCH[self._device.type]:
                self._flush()
        self._flush()
        return entries

    @staticmethod
    def read(path: Path, views: int) -> tuple[Tensor, Tensor]:
        """Features [views, cells, channels] and flatness [views]."""
        entry = load_file(path)
        return entry["features"][:views].clone(), entry["flatness"][:views].clone()

    def _request(self, picture: _Picture, views: int) -> Path:
        digest = hashlib.sha256(picture.tobytes())
        path = self._folder / f"{digest.hexdigest()[:32]}.safetensors"
        if len(self._waiting.get(path, ())) < views and _stored_views(path) < views:
            rng = np.random.default_rng(list(digest.digest()))
            self._waiting[path] = [picture, *(augment(picture, rng) for _ in range(views - 1))]
        return path

    @torch.no_grad()
    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, {}
        if not waiting:
            return
        pictures = torch.from_numpy(np.stack([view for views in waiting.values() for view in views]))
        pictures = pictures.to(self._device)
        features = torch.cat([self._backbone(part) for part in pictures.split(_BATCH[self._device.type])])
        sizes = [len(views) for views in waiting.values()]
        parts = features.clamp(-6e4, 6e4).half().cpu().split(sizes), flatness(pictures).cpu().split(sizes)
        for path, grids, flat in zip(waiting, *parts, strict=True):
            entry = {"features": grids.contiguous(), "flatness": flat}
            with atomic_file(path) as draft:
                draft.write_bytes(save(entry, metadata={"format_version": str(FORMAT_VERSION)}))


def _stored_views(path: Path) -> int:
    try:
        with safe_open(path, "pt") as entry:
            return int(entry.get_slice("flatness").get_shape()[0])
    except (OSError, SafetensorError):
        return 0  # missing or damaged: the picture gives it back
