"""Write the networks as ONNX graphs, and compare each with PyTorch before the bundle appears."""

from __future__ import annotations

import logging
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save
from torch import Tensor, nn

from cefito_core.errors import BundleError
from cefito_core.learning.encoders.image_encoder import EncoderGraph
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.sequence.model import Model
from cefito_core.planning.bundle import seal
from cefito_core.planning.graphs import SIGNATURES
from cefito_core.planning.manifest import Manifest
from cefito_core.planning.runtime import OnnxGraphs
from cefito_core.planning.sequence.tree import visibility
from cefito_core.settings import Settings

WEIGHTS = "weights.safetensors"
_TOLERANCE = 1e-3  # of an output's largest value
_DYNAMIC: dict[str, dict[str, tuple[str | None, ...]]] = {
    "proposal": {"hidden": ("known",), "parents": ("n",), "actions": ("n",)},
    "predictor": {
        "older": ("older",),
        "newer": ("newer",),
        "rows": ("parents", "past"),
        "actions": ("distinct",),
        "picks": ("parents", "fan"),
        "visible": ("fan", None, "seen"),
        "cost": ("children",),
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
    model = _trace(name, graphs.modules[name].eval(), _sample_inputs(name, graphs, manifest, 3, 4))
    exported = OnnxGraphs({name: model}, "cpu", None, fp16=False, tensorrt=False)
    for parents, fan in ((1, 1), (5, 2)):
        inputs = _sample_inputs(name, graphs, manifest, parents, fan)
        names = (*SIGNATURES[name].fetched, *SIGNATURES[name].kept)
        for output, expected, got in zip(
            names, graphs.run(name, *inputs), exported.run(name, *inputs), strict=True
        ):
            _compare(f"{name}.onnx, output {output!r}", _to_array(expected), _to_array(got))
    return model


def _trace(name: str, module: nn.Module, inputs: list[NDArray[Any]]) -> bytes:
    signature = SIGNATURES[name]
    axes = [_DYNAMIC.get(name, {}).get(key, ()) for key in signature.inputs]
    dynamic = [
        {axis: torch.export.Dim.DYNAMIC for axis, label in enumerate(labels) if label} for labels in axes
    ]
    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        program: Any = torch.onnx.export(
            module,
            tuple(map(torch.tensor, inputs)),
            input_names=signature.inputs,
            output_names=(*signature.fetched, *signature.kept),
            dynamic_shapes=dynamic,
            opset_version=20,
            dynamo=True,
            verbose=False,
        )
    model = program.model_proto
    model.ir_version = 9  # what opset 20 needs, so that older runtimes on robots open it
    # Stack traces in the metadata would carry this machine's paths to every robot.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return bytes(model.SerializeToString())


def _sample_inputs(
    name: str, graphs: TorchGraphs, manifest: Manifest, parents: int, fan: int
) -> list[NDArray[Any]]:
    rng, size, settings = np.random.default_rng(parents), manifest.input_size, Settings(**manifest.settings)

    def normal(*shape: int) -> NDArray[np.float32]:
        return rng.standard_normal(shape, dtype=np.float32)

    if name == "encoder":
        return [
            normal(1, size)
            if manifest.kind == "features"
            else rng.integers(256, size=(1, size, size, 3), dtype=np.uint8)
        ]
    ends, actions = [normal(1, manifest.latent_size) for _ in range(2)], len(manifest.actions)
    if name == "proposal":
        symbols = np.append(rng.integers(actions, size=parents - 1), actions)
        return [*ends, normal(fan, settings.width), rng.integers(fan, size=parents), symbols]
    if name != "predictor":
        return ends
    _, cache, target = map(_to_array, graphs.run("predictor_start", *ends))
    past, older, newer = 2 * parents - 1, 2 * fan + 1, 2 * fan + 3
    return [
        normal(older, cache.shape[1]),
        normal(newer, cache.shape[1]),
        rng.integers(older + newer, size=(parents, past)),
        rng.integers(actions, size=fan + 2),
        rng.integers(fan + 2, size=(parents, fan)),
        np.array([parents % settings.max_steps]),
        visibility(past, fan),
        target,
        100 * rng.permutation(parents * fan).astype(np.float32),  # far apart, so no tie decides the order
        np.ones(1, np.float32),
    ]


def _to_array(value: Any) -> NDArray[Any]:
    return (
        value
        if isinstance(value, np.ndarray)
        else np.asarray((value.cpu() if isinstance(value, Tensor) else value).numpy())
    )


def _compare(what: str, expected: NDArray[Any], got: NDArray[Any]) -> None:
    scale = max(1.0, float(np.abs(expected[np.isfinite(expected)]).max()))
    if expected.shape != got.shape or not np.allclose(got, expected, rtol=0, atol=_TOLERANCE * scale):
        raise BundleError(
            f"{what} differs from PyTorch's, so no bundle was written. Upgrade torch, onnx and "
            "onnxruntime, then repeat the command with --resume."
        )
