"""From the frames of the training and validation episodes to latents in memory."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cefito_core.bundle.preprocess import in_camera_order
from cefito_core.data.episodes import Dataset, Episode, Frame, frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.errors import DataError
from cefito_core.learning.encoders.feature_cache import FeatureCache
from cefito_core.learning.encoders.image_encoder import Backbone, EncoderGraph, join_cameras
from cefito_core.learning.encoders.reduction import Reduction
from cefito_core.learning.sequence.batches import seeded
from cefito_core.learning.sequence.transfer import Earlier
from cefito_core.planning.observation import Observation
from cefito_core.settings import Settings

_VIEW_BUDGET = 12_000  # augmentation matters most, and costs least, where pictures are few
_PCA_VALUES = 150_000_000  # bounds the memory that fitting takes
_Reader = Callable[[Frame], tuple[Tensor, Tensor]]  # features [views, cells, channels], flatness [views]


@dataclass(frozen=True)
class Latents:
    values: Tensor  # [frames, views, latent]; view 0 is the picture as recorded
    strangeness: Tensor  # [frames, views, 3]
    rows: dict[Frame, int]
    encoder: EncoderGraph
    input_size: int
    checksum: str  # of the pixels or feature values
    read: _Reader

    def seen(self, frame: Frame, view: int = 0) -> Observation:
        return Observation(self.values[self.rows[frame], view].numpy(), True)

    def grid(self, frame: Frame) -> Tensor:
        """[views, cells, channels]: the encoder's own, or where it has no grid the latent as one cell."""
        features = self.read(frame)[0]
        return features.float() if features.shape[1] > 1 else self.values[self.rows[frame], :, None]


def make_latents(
    dataset: Dataset,
    train: Sequence[Episode],
    val: Sequence[Episode],
    settings: Settings,
    device: torch.device,
    earlier: Earlier | None = None,
) -> Latents:
    """Encode every frame of `train` and `val`. The reduction is `earlier`'s, or fitted on `train` alone."""
    frames = frames_of([*train, *val])
    backbone = Backbone(settings) if dataset.kind == "pictures" else None
    read, content = (
        _encode(dataset, frames, backbone, settings, device) if backbone else _load(dataset, frames)
    )
    size = backbone.size if backbone else read(frames[0])[0].shape[-1]
    if earlier and earlier.manifest.input_size != size:
        raise DataError(
            f"{dataset.path} has {size} values a frame, but the --from bundle learned from "
            f"{earlier.manifest.input_size}. Use the same features, or train without --from."
        )
    reduction = earlier.reduction if earlier else _fit_reduction(read, frames_of(train), settings)
    values, strangeness = [], []
    for offset in range(0, len(frames), 64):
        features, flatness = zip(*map(read, frames[offset : offset + 64]), strict=True)
        latent, scores = reduction(torch.cat(features).float())
        values.append(latent.unflatten(0, (len(features), -1)))
        strangeness.append(
            torch.column_stack([scores, torch.cat(flatness)]).unflatten(0, (len(features), -1))
        )
    encoder = EncoderGraph(backbone, reduction).cpu().eval()
    rows = {frame: row for row, frame in enumerate(frames)}
    return Latents(torch.cat(values), torch.cat(strangeness), rows, encoder, size, content, read)


def _fit_reduction(read: _Reader, frames: list[Frame], settings: Settings) -> Reduction:
    if not settings.latent_size:
        return Reduction.layer_norm()
    most = max(1, _PCA_VALUES // read(frames[0])[0].numel())
    chosen = torch.randperm(len(frames), generator=seeded(settings.seed))[:most].tolist()
    torch.manual_seed(settings.seed)
    return Reduction.fit(torch.cat([read(frames[i])[0] for i in chosen]), settings.latent_size)


def _load(dataset: Dataset, frames: list[Frame]) -> tuple[_Reader, str]:
    vectors = {
        frame: torch.tensor(np.concatenate(in_camera_order(content, dataset.cameras)))
        for frame, content in read_frames(dataset, frames)
    }
    digest = hashlib.sha256()
    for frame in frames:
        digest.update(vectors[frame].numpy().tobytes())
    return lambda frame: (vectors[frame][None, None], torch.zeros(1)), digest.hexdigest()


def _encode(
    dataset: Dataset, frames: list[Frame], backbone: Backbone, settings: Settings, device: torch.device
) -> tuple[_Reader, str]:
    views = settings.views or min(12, max(2, _VIEW_BUDGET // len(frames)))
    entries = FeatureCache(backbone, settings, device).encode(dataset, frames, lambda _: views)

    def read(frame: Frame) -> tuple[Tensor, Tensor]:
        features, flatness = zip(*(FeatureCache.read(path, views) for path in entries[frame]), strict=True)
        return join_cameras(torch.stack(features, dim=1)), torch.stack(flatness).amax(dim=0)

    names = "".join(path.stem for frame in frames for path in entries[frame])  # each is a hash of pixels
    return read, hashlib.sha256(names.encode()).hexdigest()
