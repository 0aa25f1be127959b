"""Write the networks as ONNX graphs, and compare each with PyTorch before the bundle appears."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.torch import save

from cefito_core.bundle.folder import seal
from cefito_core.bundle.manifest import Manifest
from cefito_core.learning.encoders.image_encoder import EncoderGraph
from cefito_core.learning.export.tracing import Axes, export_module, to_array
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.sequence.model import Model
from cefito_core.planning.sequence.scorer import visibility
from cefito_core.settings import Settings

WEIGHTS = "weights.safetensors"
_AXES: dict[str, Axes] = {
    "proposal": {"hidden": {0: "known"}, "parents": {0: "n"}, "skills": {0: "n"}},
    "predictor": {
        "inherited": {0: "inherited"},
        "added": {0: "added"},
        "rows": {0: "parents", 1: "past"},
        "skills": {0: "distinct"},
        "skill_index": {0: "parents", 1: "siblings"},
        "visible": {0: "siblings", 2: "seen"},
        "cost": {0: "children"},
    },
}


def write_bundle(folder: Path, manifest: Manifest, model: Model, encoder: EncoderGraph) -> None:
    """Fill a draft folder with the graphs, our own weights, and last the manifest."""
    graphs = TorchGraphs(model.cpu().eval(), encoder)
    for name in manifest.graphs:
        path = folder / f"{name}.onnx"
        path.write_bytes(export_graph(name, graphs, manifest))
    own = model.state_dict() | encoder.reduction.state_dict(prefix="reduction.")
    (folder / WEIGHTS).write_bytes(save({name: value.contiguous() for name, value in own.items()}))
    seal(folder, manifest)


def export_graph(name: str, graphs: TorchGraphs, manifest: Manifest) -> bytes:
    """One graph as ONNX, checked at batch sizes other than the one it was traced with."""
    samples = [_sample_inputs(name, graphs, manifest, *batch) for batch in ((3, 4), (1, 1), (5, 2))]
    return export_module(name, graphs.modules[name], samples, _AXES.get(name))


def _sample_inputs(
    name: str, graphs: TorchGraphs, manifest: Manifest, parents: int, siblings: int
) -> list[NDArray[Any]]:
    rng, size, settings = np.random.default_rng(parents), manifest.input_size, Settings(**manifest.settings)

    def normal(*shape: int) -> NDArray[np.float32]:
        return rng.standard_normal(shape, dtype=np.float32)

    if name == "encoder":
        return [
            normal(1, size)
            if manifest.kind == "features"
            else rng.integers(256, size=(max(1, len(manifest.cameras)), size, size, 3), dtype=np.uint8)
        ]
    ends, actions = [normal(1, manifest.latent_size) for _ in range(2)], len(manifest.actions)
    if name == "proposal":
        symbols = np.append(rng.integers(actions, size=parents - 1), actions)
        return [*ends, normal(siblings, settings.width), rng.integers(siblings, size=parents), symbols]
    if name != "predictor":
        return ends
    _, cache, target = map(to_array, graphs.run("predictor_start", *ends))
    past, inherited, added = 2 * parents - 1, 2 * siblings + 1, 2 * siblings + 3
    return [
        normal(inherited, cache.shape[1]),
        normal(added, cache.shape[1]),
        rng.integers(inherited + added, size=(parents, past)),
        rng.integers(actions, size=siblings + 2),
        rng.integers(siblings + 2, size=(parents, siblings)),
        np.array([parents % settings.max_steps]),
        visibility(past, siblings),
        target,
        100
        * rng.permutation(parents * siblings).astype(np.float32),  # far apart, so no tie decides the order
        np.ones(1, np.float32),
    ]
