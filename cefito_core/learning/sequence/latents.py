"""From the frames of the training and validation episodes to latents in memory."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from rich.progress import track
from torch import Tensor

from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Frame, frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.learning.encoders.feature_cache import FeatureCache
from cefito_core.learning.encoders.image_encoder import Backbone, EncoderGraph
from cefito_core.learning.encoders.reduction import Reduction
from cefito_core.learning.sequence.batches import seeded
from cefito_core.planning.preprocess import prepare_picture
from cefito_core.settings import Settings

_VIEW_BUDGET = 12_000  # augmentation matters most, and costs least, where pictures are few
_PCA_VALUES = 150_000_000  # bounds the memory that fitting takes
_Reader = Callable[[Frame], tuple[Tensor, Tensor]]


@dataclass(frozen=True)
class Latents:
    values: Tensor  # [frames, views, latent]; view 0 is the picture as recorded
    strangeness: Tensor  # [frames, views, 3]
    rows: dict[Frame, int]
    encoder: EncoderGraph
    input_size: int


def make_latents(
    dataset: Dataset,
    train: Sequence[Episode],
    val: Sequence[Episode],
    settings: Settings,
    device: torch.device,
) -> Latents:
    """Encode every frame of `train` and `val`; the reduction is fitted on `train` alone."""
    frames = frames_of([*train, *val])
    backbone = Backbone(settings) if dataset.kind == "pictures" else None
    read = _encode(dataset, frames, backbone, settings, device) if backbone else _load(dataset, frames)
    first = read(frames[0])[0]
    reduction = Reduction.layer_norm()
    if settings.latent_size:
        candidates, most = frames_of(train), max(1, _PCA_VALUES // first.numel())
        chosen = torch.randperm(len(candidates), generator=seeded(settings.seed))[:most].tolist()
        torch.manual_seed(settings.seed)
        reduction = Reduction.fit(torch.cat([read(candidates[i])[0] for i in chosen]), settings.latent_size)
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
    size = backbone.size if backbone else first.shape[-1]
    return Latents(torch.cat(values), torch.cat(strangeness), rows, encoder, size)


def _load(dataset: Dataset, frames: list[Frame]) -> _Reader:
    vectors = {frame: torch.tensor(vector) for frame, vector in read_frames(dataset, frames)}
    return lambda frame: (vectors[frame][None, None], torch.zeros(1))


def _encode(
    dataset: Dataset, frames: list[Frame], backbone: Backbone, settings: Settings, device: torch.device
) -> _Reader:
    views = settings.views or min(12, max(2, _VIEW_BUDGET // len(frames)))
    cache, title = (
        FeatureCache(backbone, settings, device),
        f"Encoding {len(frames)} pictures x {views} views",
    )
    entries = {
        frame: cache.ensure(prepare_picture(picture, backbone.size, settings.crop), views)
        for frame, picture in track(read_frames(dataset, frames), title, total=len(frames), console=console)
    }
    return lambda frame: cache.read(entries[frame], views)
