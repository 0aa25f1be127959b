"""Pictures to frozen features, and the whole way from a picture to a latent as one graph."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cefito_core.learning.encoders.pretrained import load_hugging_face, load_open_clip, loading
from cefito_core.learning.encoders.reduction import Reduction
from cefito_core.settings import Settings

DEFAULT_DEPTH = 0.6  # ResNet-18's second stage
_MAX_GRID = 16  # cells a side, unless `feature_grid` is set; a finer grid is averaged down


class _Source(NamedTuple):
    """A model with the preprocessing of its weights. `read` gives [n, channels] or [n, channels, h, w]."""

    model: nn.Module
    read: Callable[[Any, Tensor], Tensor]
    size: int
    mean: Sequence[float]
    std: Sequence[float]


class Backbone(nn.Module):
    """The frozen `image_encoder`, pooled or as a grid from a middle layer."""

    mean: Tensor
    std: Tensor

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        library, _, name = settings.image_encoder.partition(":")
        self.depth, self.grid = settings.feature_depth or DEFAULT_DEPTH, settings.feature_grid
        with loading("image_encoder", settings.image_encoder), torch.no_grad():
            if library not in _LOADERS:
                raise ValueError("it must begin with open_clip:, timm: or hf:")
            source = _LOADERS[library](name, self.depth if settings.features == "spatial" else None)
            self.model, self._read, self.size = source.model.requires_grad_(False), source.read, source.size
            self.register_buffer("mean", 255 * torch.tensor(source.mean).reshape(-1, 1, 1))
            self.register_buffer("std", 255 * torch.tensor(source.std).reshape(-1, 1, 1))
            self.eval()(torch.zeros(1, self.size, self.size, 3, dtype=torch.uint8))

    def forward(self, pictures: Tensor) -> Tensor:
        """uint8 RGB [n, size, size, 3] to [n, cells, channels]; pooled features are one cell."""
        features = self._read(self.model, (pictures.float().permute(0, 3, 1, 2) - self.mean) / self.std)
        if features.ndim == 2:
            return features[:, None]
        return pool_grid(features, self.grid).flatten(2).transpose(1, 2)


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


def _stage(depth: float, stages: int) -> int:
    return max(1, round(depth * stages)) - 1


def _timm(name: str, depth: float | None) -> _Source:
    import timm

    model: Any = timm.create_model(name, pretrained=True, num_classes=0)
    config = timm.data.config.resolve_model_data_config(model)

    def read(model: Any, pixels: Tensor) -> Tensor:
        if depth is None:
            return model(pixels)
        stage = _stage(depth, len(model.feature_info))
        return model.forward_intermediates(pixels, indices=[stage], stop_early=True, intermediates_only=True)[
            0
        ]

    return _Source(model, read, config["input_size"][-1], config["mean"], config["std"])


def _open_clip(name: str, depth: float | None) -> _Source:
    visual = load_open_clip(name)[0].visual
    config = visual.preprocess_cfg
    size = int(torch.tensor(config["size"]).max())
    if depth is None:
        return _Source(visual, lambda model, pixels: model(pixels), size, config["mean"], config["std"])
    stages = visual.forward_intermediates(torch.zeros(1, 3, size, size), intermediates_only=True)
    stage = _stage(depth, len(stages["image_intermediates"]))

    def read(model: Any, pixels: Tensor) -> Tensor:
        found = model.forward_intermediates(pixels, indices=[stage], stop_early=True, intermediates_only=True)
        return found["image_intermediates"][0]

    return _Source(visual, read, size, config["mean"], config["std"])


def _hugging_face(name: str, depth: float | None) -> _Source:
    import transformers

    model, processor = load_hugging_face(name), transformers.AutoImageProcessor.from_pretrained(name)
    size = processor(torch.zeros(3, 64, 64, dtype=torch.uint8), return_tensors="pt")["pixel_values"].shape[-1]

    def read(model: Any, pixels: Tensor) -> Tensor:
        output = model(pixel_values=pixels, output_hidden_states=depth is not None)
        if depth is None:
            last = output.last_hidden_state
            return last.mean(dim=(2, 3) if last.ndim == 4 else 1)
        states = output.hidden_states[_stage(depth, len(output.hidden_states))]
        if states.ndim == 4:
            return states
        side = math.isqrt(states.shape[1])  # class and register tokens come first
        return states[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))

    return _Source(
        getattr(model, "vision_model", model), read, size, processor.image_mean, processor.image_std
    )


_LOADERS = {"timm": _timm, "open_clip": _open_clip, "hf": _hugging_face}
