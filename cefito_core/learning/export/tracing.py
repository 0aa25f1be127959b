"""Any PyTorch module as an ONNX graph that is known to give the same answers."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from cefito_core.console import console
from cefito_core.errors import BundleError
from cefito_core.planning.graphs import SIGNATURES, Signature, file_of
from cefito_core.planning.runtime import OnnxGraphs

Inputs = Sequence[NDArray[Any]]
Axes = Mapping[str, Mapping[int, str]]

_OPSET = 20
_IR_VERSION = 9  # what opset 20 needs, so that older runtimes on robots open it
_TOLERANCE = 1e-3  # of an output's largest value
_DIFFERS = (
    ", so no bundle was written. Upgrade torch, onnx and onnxruntime, then repeat the command with --resume."
)


def export_module(name: str, module: nn.Module, samples: Sequence[Inputs], axes: Axes | None = None) -> bytes:
    """`module`, which is on the CPU, as the graph `name` of `SIGNATURES`.

    samples: the first is traced, and all are compared with PyTorch. Give at least two that differ,
    and in size too where there are `axes`: one alone cannot show that the trace froze a value.
    axes: for each input whose shape varies, a label for each axis that does.
    """
    module = module.eval()
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = [module(*map(torch.tensor, inputs)) for inputs in samples]
        given = len(expected[0]) if isinstance(expected[0], tuple) else 1  # the last ones may be optional
        signature = Signature(SIGNATURES[name].inputs, SIGNATURES[name].outputs[:given])
        traced = tuple(map(torch.tensor, samples[0]))
        # TorchScript's exporter is up to 40 times quicker, but deprecated, and fails on some encoders.
        try:
            return _checked(name, _by_torchscript(module, traced, signature, axes or {}), samples, expected)
        except (RuntimeError, BundleError) as error:  # it has no translation, or a wrong one
            cause = str(error).strip().partition("\n")[0].partition(_DIFFERS)[0][:200]
            console.print(f"Exporting {file_of(name)} by the slower exporter. The quick one gave: {cause}")
        return _checked(name, _by_dynamo(module, traced, signature, axes or {}), samples, expected)


def to_array(value: Any) -> NDArray[Any]:
    """An output of either runtime, wherever it lies."""
    if isinstance(value, np.ndarray):
        return value
    return np.asarray((value.cpu() if isinstance(value, Tensor) else value).numpy())


def _by_torchscript(
    module: nn.Module, inputs: tuple[Tensor, ...], signature: Signature, axes: Axes
) -> onnx.ModelProto:
    file: Any = io.BytesIO()
    torch.onnx.export(
        module,
        inputs,
        file,
        input_names=signature.inputs,
        output_names=signature.outputs,
        dynamic_axes=axes,
        opset_version=_OPSET,
        dynamo=False,
    )
    return onnx.load_from_string(file.getvalue())


def _by_dynamo(
    module: nn.Module, inputs: tuple[Tensor, ...], signature: Signature, axes: Axes
) -> onnx.ModelProto:
    for library in ("torch.onnx", "onnxscript", "onnx_ir"):
        logging.getLogger(library).setLevel(logging.ERROR)
    program: Any = torch.onnx.export(
        module,
        inputs,
        input_names=signature.inputs,
        output_names=signature.outputs,
        dynamic_shapes=[
            dict.fromkeys(axes.get(key, ()), torch.export.Dim.DYNAMIC) for key in signature.inputs
        ],
        opset_version=_OPSET,
        dynamo=True,
        verbose=False,
    )
    return program.model_proto


def _checked(name: str, model: onnx.ModelProto, samples: Sequence[Inputs], expected: Sequence[Any]) -> bytes:
    model.ir_version = _IR_VERSION
    # Stack traces in the metadata would carry this machine's paths to every robot.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
        part.ClearField("doc_string")
    content = bytes(model.SerializeToString())
    exported = OnnxGraphs({name: content}, "cpu", 1, fp16=False, tensorrt=False)
    for inputs, results in zip(samples, expected, strict=True):
        wanted = results if isinstance(results, tuple) else (results,)
        for output, *pair in zip(graph.output, wanted, exported.run(name, *inputs), strict=True):
            _compare(f"{file_of(name)}, output {output.name!r}", *map(to_array, pair))
    return content


def _compare(what: str, expected: NDArray[Any], got: NDArray[Any]) -> None:
    scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=1))
    if expected.shape != got.shape or not np.allclose(got, expected, rtol=0, atol=_TOLERANCE * scale):
        raise BundleError(f"{what} differs from PyTorch's{_DIFFERS}")
