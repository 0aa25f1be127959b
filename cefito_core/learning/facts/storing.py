"""A trained reader as the files of a bundle, and back again to go on training it."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load, save
from torch import Tensor, nn

from cefito_core.bundle.folder import read_manifest, read_part, seal
from cefito_core.bundle.manifest import Manifest
from cefito_core.errors import BundleError
from cefito_core.learning.encoders.image_encoder import Backbone
from cefito_core.learning.export.tracing import export_module
from cefito_core.learning.facts.areas import Areas
from cefito_core.learning.facts.grids import Projection
from cefito_core.learning.facts.oddities import Strangeness
from cefito_core.learning.facts.reader import Reader, pool
from cefito_core.learning.facts.steps import Recorded
from cefito_core.learning.facts.witnesses import Witnesses
from cefito_core.planning.graphs import file_of

_WEIGHTS, _MEMORY = "weights.safetensors", "training.json"
_FORMAT_VERSION = 1


class ReaderGraph(nn.Module):
    """Prepared pictures [cameras, size, size, 3], or a vector [1, size], to logits, maps and strangeness."""

    def __init__(
        self,
        backbone: Backbone | None,
        projection: Projection,
        reader: Reader,
        areas: Areas,
        witnesses: Witnesses,
        strangeness: Strangeness,
    ) -> None:
        super().__init__()
        self.backbone, self.projection, self.reader = backbone, projection, reader
        self.areas, self.witnesses, self.strangeness = areas, witnesses, strangeness

    def forward(self, observation: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = observation if self.backbone is None else self.backbone(observation)
        grids = self.projection(features.reshape(1, *self.strangeness.cells.mean.shape[:3], -1))
        maps = self.areas(self.reader.maps(grids))
        return self.witnesses(pool(maps), grids)[0], maps[0].permute(3, 0, 1, 2), self.strangeness(grids)[0]


@dataclass(frozen=True)
class Earlier:
    """What `--from` goes on from. `recorded` names the frames by their entries in the feature cache."""

    manifest: Manifest
    projection: Projection
    reader: Reader
    recorded: list[Recorded]


def write_bundle(folder: Path, manifest: Manifest, graph: ReaderGraph, recorded: Sequence[Recorded]) -> None:
    """Fill a draft folder with the graph, what `--from` needs, and last the manifest."""
    size, rng = manifest.input_size, np.random.default_rng(0)
    samples: list[list[Any]] = [
        [rng.integers(256, size=(len(manifest.cameras) or 1, size, size, 3), dtype=np.uint8)]
        if graph.backbone
        else [graph.projection.mean.numpy()[None] * rng.random((1, size), dtype=np.float32)]
        for _ in range(2)
    ]
    (folder / file_of("reader")).write_bytes(export_module("reader", graph.cpu(), samples))
    own = graph.reader.state_dict(prefix="reader.") | graph.projection.state_dict(prefix="projection.")
    (folder / _WEIGHTS).write_bytes(save({name: value.contiguous() for name, value in own.items()}))
    memory = {
        "format_version": _FORMAT_VERSION,
        "side": graph.reader.position.shape[0],
        "parts": graph.reader.parts,
        "steps": recorded if graph.backbone else [],
    }
    (folder / _MEMORY).write_text(json.dumps(memory), encoding="utf-8")
    seal(folder, manifest)


def read_earlier(bundle: Path) -> Earlier:
    manifest = read_manifest(bundle)
    memory = json.loads(read_part(bundle, manifest, _MEMORY))
    if memory["format_version"] > _FORMAT_VERSION:
        raise BundleError(f"{bundle} was trained by a newer release. Upgrade CEFITO to go on from it.")
    weights = load(read_part(bundle, manifest, _WEIGHTS))
    projection = Projection(weights.pop("projection.mean"), weights.pop("projection.basis"))
    own = {name.removeprefix("reader."): value for name, value in weights.items()}
    reader = Reader(len(own["place"]), memory["side"], *reversed(own["look.weight"].shape))
    reader.vectors, reader.parts = nn.Parameter(torch.zeros_like(own["vectors"])), memory["parts"]
    reader.load_state_dict(own)
    steps = ((tuple(cell) if isinstance(cell, list) else cell for cell in step) for step in memory["steps"])
    return Earlier(manifest, projection, reader, [Recorded._make(step) for step in steps])
