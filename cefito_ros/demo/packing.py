"""A bundle as it is committed: what planning reads, less the encoder's weights, and ours in fp16."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from cefito_core.bundle.folder import read_manifest, read_part, seal
from cefito_core.files import atomic_folder
from cefito_ros.demo import borrowed

_READ_BY_PLANNING = (".onnx", ".npz")
_LARGE = 4096  # values; smaller tensors, such as limits and scales, keep their precision


def pack(bundle: Path, folder: Path) -> None:
    with atomic_folder(folder, overwrite=True) as draft:
        borrowed.strip(bundle, draft)
        _complete(draft, bundle, np.float32, np.float16)


def unpack(folder: Path, bundle: Path) -> None:
    """Make a bundle that plans from what `pack` wrote."""
    with atomic_folder(bundle, overwrite=True) as draft:
        borrowed.join(folder, draft)
        _complete(draft, folder, np.float16, np.float32)


def _complete(draft: Path, source: Path, old: type[np.floating], new: type[np.floating]) -> None:
    """Add the files of `source` that the draft lacks, change the large tensors' type, and seal it."""
    manifest = read_manifest(source)
    for name in manifest.checksums:
        if name.endswith(_READ_BY_PLANNING) and not (draft / name).exists():
            (draft / name).write_bytes(read_part(source, manifest, name))
    for path in draft.glob("*.onnx"):
        model = onnx.load(path)
        for tensor in model.graph.initializer:
            if (
                tensor.raw_data
                and (values := numpy_helper.to_array(tensor)).dtype == old
                and values.size >= _LARGE
            ):
                tensor.CopyFrom(numpy_helper.from_array(values.astype(new), tensor.name))
        onnx.save(model, path)
    seal(draft, manifest)
