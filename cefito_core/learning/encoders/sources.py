"""The image encoders of timm, open_clip and Hugging Face behind one interface."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from cefito_core.learning.encoders.pretrained import hugging_face_source, load_hugging_face, load_open_clip


class Source(NamedTuple):
    """A model with the preprocessing of its weights.

    pooled: (model, pixels) to [n, channels].
    grids: (model, pixels, depths) to [n, channels, side, side] for each depth, in one pass.
    """

    model: nn.Module
    pooled: Callable[[Any, Tensor], Tensor]
    grids: Callable[[Any, Tensor, Sequence[float]], list[Tensor]]
    size: int
    mean: Sequence[float]
    std: Sequence[float]


def load_source(encoder: str) -> Source:
    """By the setting `image_encoder`."""
    library, _, name = encoder.partition(":")
    if library not in _LOADERS:
        raise ValueError("it must begin with open_clip:, timm: or hf:")
    return _LOADERS[library](name)


def _stages(depths: Sequence[float], count: int) -> list[int]:
    return [max(1, round(depth * count)) - 1 for depth in depths]


def _each(stages: list[int], run: Callable[[list[int]], Sequence[Tensor]]) -> list[Tensor]:
    """`run` takes distinct stages in rising order, while two depths may fall on one stage."""
    distinct = sorted(set(stages))
    found = run(distinct)
    return [found[distinct.index(stage)] for stage in stages]


def _timm(name: str) -> Source:
    import timm

    model: Any = timm.create_model(name, pretrained=True, num_classes=0)
    config = timm.data.config.resolve_model_data_config(model)

    def grids(model: Any, pixels: Tensor, depths: Sequence[float]) -> list[Tensor]:
        run = partial(model.forward_intermediates, pixels, stop_early=True, intermediates_only=True)
        return _each(_stages(depths, len(model.feature_info)), lambda stages: run(indices=stages))

    return Source(model, _call, grids, config["input_size"][-1], config["mean"], config["std"])


def _open_clip(name: str) -> Source:
    visual = load_open_clip(name)[0].visual
    config = visual.preprocess_cfg
    size = int(torch.tensor(config["size"]).max())

    @cache
    def count() -> int:
        found = visual.forward_intermediates(torch.zeros(1, 3, size, size), intermediates_only=True)
        return len(found["image_intermediates"])

    def grids(model: Any, pixels: Tensor, depths: Sequence[float]) -> list[Tensor]:
        run = partial(model.forward_intermediates, pixels, stop_early=True, intermediates_only=True)
        return _each(_stages(depths, count()), lambda stages: run(indices=stages)["image_intermediates"])

    return Source(visual, _call, grids, size, config["mean"], config["std"])


def _hugging_face(name: str) -> Source:
    import transformers

    model = load_hugging_face(name)
    processor = transformers.AutoImageProcessor.from_pretrained(hugging_face_source(name))
    size = processor(torch.zeros(3, 64, 64, dtype=torch.uint8), return_tensors="pt")["pixel_values"].shape[-1]

    def run(model: Any, pixels: Tensor, **options: Any) -> Any:
        if model.config.model_type == "vit_mae":  # it sorts its patches by this noise, and drops the last
            order = torch.arange(model.embeddings.patch_embeddings.num_patches, device=pixels.device)
            options["noise"] = order.float().expand(len(pixels), -1)
        return model(pixel_values=pixels, **options)

    def pooled(model: Any, pixels: Tensor) -> Tensor:
        last = run(model, pixels).last_hidden_state
        return last.mean(dim=(2, 3) if last.ndim == 4 else 1)

    def grids(model: Any, pixels: Tensor, depths: Sequence[float]) -> list[Tensor]:
        states = run(model, pixels, output_hidden_states=True).hidden_states
        return [_as_grid(states[stage]) for stage in _stages(depths, len(states))]

    model = getattr(model, "vision_model", model)
    return Source(model, pooled, grids, size, processor.image_mean, processor.image_std)


def _call(model: Any, pixels: Tensor) -> Tensor:
    return model(pixels)


def _as_grid(states: Tensor) -> Tensor:
    if states.ndim == 4:
        return states
    side = math.isqrt(states.shape[1])  # class and register tokens come first
    return states[:, -side * side :].transpose(1, 2).unflatten(2, (side, side))


_LOADERS = {"timm": _timm, "open_clip": _open_clip, "hf": _hugging_face}
