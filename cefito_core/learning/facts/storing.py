"""What reads a cell's pictures as the files of a bundle, and back again to go on from it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import load, save
from torch import Tensor

from cefito_core.bundle.folder import read_manifest, read_part, seal
from cefito_core.bundle.manifest import PERCEPTION, Manifest
from cefito_core.bundle.perceivers import read_arrays
from cefito_core.errors import BundleError, SettingsError
from cefito_core.learning.export.tracing import export_module
from cefito_core.learning.perception.encoder import GridEncoder, VectorEncoder
from cefito_core.learning.perception.footage import Optics
from cefito_core.learning.perception.network import Network
from cefito_core.learning.perception.steps import Recorded
from cefito_core.perception.reader import views_of
from cefito_core.perception.scene import Scene
from cefito_core.planning.graphs import file_of
from cefito_core.settings import Settings

_WEIGHTS, _MEMORY = "weights.safetensors", "training.json"
_FORMAT_VERSION = 2
_OF_THE_VIEW = "image_encoder", "image_size", "feature_depth", "crop"


@dataclass(frozen=True)
class Stored:
    """arrays: for `perception.reader`. recorded: names the frames by their entries in the feature cache."""

    network: Network
    optics: Optics
    arrays: Mapping[str, NDArray[Any]]
    recorded: Sequence[Recorded]

    def write(self, folder: Path, manifest: Manifest) -> None:
        """Fill a draft folder with the graph, what `--from` needs, and last the manifest."""
        views, rng = self.optics.views, np.random.default_rng(0)
        shape = 1, manifest.input_size, sum(view.size[0] for view in views), 3
        samples: list[list[Any]] = [
            [rng.integers(256, size=shape, dtype=np.uint8) if views else rng.random(shape[:2], np.float32)]
            for _ in range(2)
        ]
        (folder / file_of("detector")).write_bytes(export_module("detector", self.network.cpu(), samples))
        np.savez_compressed(folder / PERCEPTION, **self.arrays)  # type: ignore[arg-type]
        weights = self.network.state_dict().items()
        own = {
            name: value.contiguous()
            for name, value in weights
            if not name.startswith(("encoder.backbone.", "fixtures.", "novelty."))
        }
        (folder / _WEIGHTS).write_bytes(save(own))
        memory = {"format_version": _FORMAT_VERSION, "steps": self.recorded if views else []}
        (folder / _MEMORY).write_text(json.dumps(memory), encoding="utf-8")
        seal(folder, manifest)


@dataclass(frozen=True)
class Earlier:
    """What `--from` goes on from. Of a bundle that has no detector, only the manifest is of use."""

    manifest: Manifest
    optics: Optics | None = None
    detector: Mapping[str, Tensor] = field(default_factory=dict)
    kinds: Sequence[str] = ()
    recorded: Sequence[Recorded] = ()


def read_earlier(bundle: Path, settings: Settings) -> Earlier:
    """settings: of the training that goes on."""
    manifest = read_manifest(bundle)
    if not manifest.perception:
        return Earlier(manifest)
    stored = Settings(**manifest.settings)
    if changed := [key for key in _OF_THE_VIEW if getattr(settings, key) != getattr(stored, key)]:
        raise SettingsError(f"--from keeps the {changed[0]} of {bundle}. To change it, train without --from.")
    memory = json.loads(read_part(bundle, manifest, _MEMORY))
    if memory["format_version"] > _FORMAT_VERSION:
        raise BundleError(f"{bundle} was trained by a newer release. Upgrade CEFITO to go on from it.")
    weights, scene = load(read_part(bundle, manifest, _WEIGHTS)), Scene.model_validate(manifest.perception)
    encoder, detector = (
        {name.removeprefix(part): value for name, value in weights.items() if name.startswith(part)}
        for part in ("encoder.", "detector.")
    )
    module = VectorEncoder(scene.vector_size) if scene.vector_size else GridEncoder(stored)
    module.load_state_dict(encoder, strict=False)
    optics = Optics(views_of(read_arrays(bundle, manifest)), module, scene.rows, scene.widths, scene.crop)
    return Earlier(
        manifest,
        optics,
        detector,
        [kind.name for kind in scene.kinds],
        list(map(Recorded._make, memory["steps"])),
    )
