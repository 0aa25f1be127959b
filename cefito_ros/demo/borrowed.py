"""A bundle's graph without the encoder's third-party weights, and with them again. Needs no PyTorch.

A tensor that was taken out keeps its place and shape, and its `doc_string` says what to put back.
"""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import numpy_helper
from safetensors.numpy import load

from cefito_core.bundle.folder import read_manifest, read_part, seal
from cefito_core.errors import BundleError, CefitoError
from cefito_core.files import atomic_folder

ENCODER = "timm/resnet18.a1_in1k"
_GRAPH = "encoder.onnx"
_OURS = ("detector.", "reader.")  # the prefixes of the networks that CEFITO trains
_NORM_EPSILON = 1e-5

Weights = dict[str, NDArray[np.float32]]


def strip(bundle: Path, folder: Path) -> None:
    """Write a bundle's manifest and encoder graph, less every tensor that equals one of the encoder's."""
    manifest = read_manifest(bundle)
    model = onnx.load_from_string(read_part(bundle, manifest, _GRAPH))
    checksum, weights = _download()
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        alike = (name for name, known in weights.items() if known.shape == values.shape)
        tensor.doc_string = next(
            (name for name in alike if np.allclose(weights[name], values, 1e-4, 1e-6)), ""
        )
        if tensor.doc_string:
            tensor.ClearField("raw_data")
            tensor.ClearField("float_data")
    convolved = {name for node in model.graph.node if node.op_type == "Conv" for name in node.input}
    kept = [tensor.name for tensor in model.graph.initializer if not tensor.doc_string]
    foreign = [name for name in kept if name in convolved and not name.startswith(_OURS)]
    if foreign or len(kept) == len(model.graph.initializer):
        raise BundleError(f"The encoder in {bundle} is not {ENCODER} in fp32. Train it with that one.")
    onnx.helper.set_model_props(model, {ENCODER: checksum})
    with atomic_folder(folder, overwrite=True) as draft:
        (draft / _GRAPH).write_bytes(model.SerializeToString())
        seal(draft, manifest)


def join(folder: Path, bundle: Path) -> None:
    """Make a bundle that plans from what `strip` wrote."""
    manifest = read_manifest(folder)
    model = onnx.load_from_string(read_part(folder, manifest, _GRAPH))
    checksum, weights = _download()
    if checksum not in (entry.value for entry in model.metadata_props):
        raise BundleError(
            f"The weights of {ENCODER} are not those that the demo was trained on. Upgrade CEFITO."
        )
    for tensor in model.graph.initializer:
        if tensor.doc_string:
            tensor.raw_data = weights[tensor.doc_string].astype("<f4").tobytes()
    with atomic_folder(bundle, overwrite=True) as draft:
        (draft / _GRAPH).write_bytes(model.SerializeToString())
        seal(draft, manifest)


def _download() -> tuple[str, Weights]:
    """The checkpoint's SHA-256, and its tensors both as they are and as an export folds them."""
    try:
        content = Path(hf_hub_download(ENCODER, "model.safetensors")).read_bytes()
    except OSError as error:
        raise CefitoError(
            f"The demo needs the 47 MB of {ENCODER} from Hugging Face once. Check the network. {error}"
        ) from error
    weights = {name: values for name, values in load(content).items() if values.ndim}
    for name in [name for name, values in weights.items() if values.ndim == 4]:
        # A ResNet's batch norm follows each convolution: conv2 has bn2, and downsample.0 has downsample.1.
        norm = (
            re.sub(r"conv(\d)", r"bn\1", name).replace("downsample.0", "downsample.1").removesuffix("weight")
        )
        scale = weights[f"{norm}weight"] / np.sqrt(weights[f"{norm}running_var"] + _NORM_EPSILON)
        weights[f"folded {name}"] = weights[name] * scale[:, None, None, None]
        weights[f"folded {norm}bias"] = weights[f"{norm}bias"] - weights[f"{norm}running_mean"] * scale
    return hashlib.sha256(content).hexdigest(), weights
