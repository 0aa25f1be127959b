"""A dataset's frames as grids of features. Each is encoded once, and kept on disk for `--from`."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from rich.progress import track
from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from cefito_core.bundle.preprocess import in_camera_order
from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Frame
from cefito_core.data.media.frames import read_frames
from cefito_core.files import atomic_file, cache_folder
from cefito_core.learning.perception.encoder import GridEncoder, VectorEncoder
from cefito_core.learning.perception.steps import at_most
from cefito_core.perception.alignment import View
from cefito_core.perception.palette import shrunk
from cefito_core.perception.reader import cropped
from cefito_core.perception.scene import CELL, Crop
from cefito_core.settings import Settings

FORMAT_VERSION = 1  # part of the cache folder's name
_SIDES = 128, 224  # the least and the most, of a square with as many pixels as each camera's picture gets
_SAMPLE = 48  # frames from which the views and the principal components are fitted


@dataclass(frozen=True)
class Optics:
    """The way from the cameras' frames to a grid. Feature vectors have no `views`."""

    views: Sequence[View]
    encoder: GridEncoder | VectorEncoder
    rows: int
    widths: tuple[int, ...]
    crop: Crop | None = None

    @property
    def vector_size(self) -> int:
        """0 for pictures."""
        return self.encoder.values if isinstance(self.encoder, VectorEncoder) else 0

    def strip(self, frames: Sequence[NDArray[Any]]) -> Tensor:
        """The encoder's input."""
        if not self.views:
            return torch.from_numpy(np.concatenate(frames))[None].float()
        pairs = zip(self.views, frames, strict=True)
        return torch.from_numpy(
            np.hstack([view.align(cropped(rgb, self.crop)).picture for view, rgb in pairs])
        )[None]


class Footage:
    """`names` gives each frame the name of its content, which `take` takes."""

    @torch.no_grad()
    def __init__(
        self,
        dataset: Dataset,
        frames: Sequence[Frame],
        settings: Settings,
        device: torch.device,
        optics: Optics | None = None,
    ) -> None:
        self.names: dict[Frame, str] = {}
        self._entries: dict[str, dict[str, Tensor]] = {}
        if optics is None:
            chosen = [frames[n] for n in at_most(np.arange(len(frames)), _SAMPLE)]
            sample = [in_camera_order(seen, dataset.cameras) for _, seen in read_frames(dataset, chosen)]
            optics = _unfitted(sample, settings, dataset.kind == "pictures")
            optics.encoder.to(device)
            strips = [optics.strip(views) for views in sample]
            raw = torch.cat([optics.encoder.raw(strip.to(device)) for strip in strips])
            optics.encoder.fit(raw)
            self._entries = dict(
                zip(map(_name, sample), map(_entry, strips, optics.encoder.reduce(raw)), strict=True)
            )
        self.optics, self._folder = optics, _cache_of(optics)
        optics.encoder.to(device)
        contents = read_frames(dataset, frames)
        for frame, seen in track(contents, f"Encoding {len(frames)} frames", len(frames), console=console):
            views = in_camera_order(seen, dataset.cameras)
            name = self.names[frame] = _name(views)
            if not self.has(name):
                strip = optics.strip(views)
                self._entries[name] = _entry(strip, optics.encoder(strip.to(device))[0])
            if optics.views and name in self._entries:  # small tensors among large ones fragment the heap
                with atomic_file(self._folder / name) as draft:
                    draft.write_bytes(save(self._entries.pop(name)))
        optics.encoder.cpu()

    def has(self, name: str) -> bool:
        """Whether the frame is encoded, here or in the cache. A damaged entry is encoded again."""
        try:
            return bool(self._load(name))
        except (OSError, SafetensorError):
            return False

    def take(self, names: Sequence[str], part: str) -> Tensor:
        """The frames' `grid` or small `picture`."""
        first = self._load(names[0])[part]
        stacked = first.new_empty(len(names), *first.shape)
        for row, name in zip(stacked, names, strict=True):
            row.copy_(self._load(name)[part])
        return stacked

    def _load(self, name: str) -> dict[str, Tensor]:
        return self._entries.get(name) or load((self._folder / name).read_bytes())


def _entry(strip: Tensor, grid: Tensor) -> dict[str, Tensor]:
    picture = {"picture": torch.from_numpy(shrunk(strip[0].numpy()))} if strip.ndim == 4 else {}
    return {"grid": grid.half().cpu().contiguous()} | picture


def _unfitted(sample: Sequence[Sequence[NDArray[Any]]], settings: Settings, pictures: bool) -> Optics:
    if not pictures:
        encoder = VectorEncoder(sum(map(len, sample[0])))
        return Optics((), encoder, 1, (encoder.size,))
    left, top, right, bottom = settings.crop or (0, 0, 1, 1)
    shapes = [rgb.shape[1] * (right - left) / rgb.shape[0] / (bottom - top) for rgb in sample[0]]
    pixels = max(rgb.size / 3 for rgb in sample[0]) * (right - left) * (bottom - top)
    rows = _even(
        (settings.image_size or np.clip(math.sqrt(pixels), *_SIDES)) / CELL / math.sqrt(np.mean(shapes))
    )
    widths = tuple(_even(rows * shape) for shape in shapes)
    views = [
        View.fit([cropped(views[camera], settings.crop) for views in sample], (CELL * width, CELL * rows))
        for camera, width in enumerate(widths)
    ]
    return Optics(views, GridEncoder(settings), rows, widths, settings.crop)


def _even(cells: float) -> int:
    return max(4, 2 * round(cells / 2))


def _name(views: Sequence[NDArray[Any]]) -> str:
    return hashlib.sha256(b"".join(view.tobytes() for view in views)).hexdigest()[:32]


def _cache_of(optics: Optics) -> Path:
    identity = hashlib.sha256()
    for weights in optics.encoder.state_dict().values():
        identity.update(weights.cpu().numpy().tobytes())
    for view in optics.views:
        for _, array in sorted(view.to_arrays().items()):
            identity.update(array.tobytes())
    return cache_folder() / f"grids-v{FORMAT_VERSION}" / identity.hexdigest()[:20]
