"""The benchmarks' feature files, which are often pickles, read without running what they name."""

from __future__ import annotations

import pickle
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import DataError

_KEY = "frames_features"
# NumPy's rebuilding functions are taken from its objects, because their module moved in NumPy 2.
_ALLOWED: dict[tuple[str, str], Any] = {
    # Called with a buffer, the real class would turn a file's bytes into object pointers.
    ("numpy", "ndarray"): "ndarray",
    ("numpy", "dtype"): np.dtype,
    ("numpy.core.multiarray", "_reconstruct"): lambda *_: np.empty(0),
    ("numpy.core.multiarray", "scalar"): np.float32().__reduce__()[0],
    ("numpy.core.numeric", "_frombuffer"): np.zeros(1).__reduce_ex__(5)[0],
    ("collections", "OrderedDict"): dict,
    ("_codecs", "encode"): lambda text, _encoding: text.encode("latin-1"),
}


def read_frames_features(path: Path) -> NDArray[np.float32]:
    """[rows, values] from a pickled dict, an `.npz`, a `numpy.save`d dict, or a plain or structured array."""
    try:
        with path.open("rb") as file:
            content = _load(file)
            if not isinstance(content, np.ndarray) or content.dtype.names:
                content = content[_KEY]
            features = np.asarray(content, np.float32)
    except Exception as error:  # Unpickling raises nearly any type for a damaged file.
        raise DataError(
            f"'{path}' has no readable {_KEY!r} ({type(error).__name__}: {error}). "
            "Save the features alone with numpy.save."
        ) from error
    if features.ndim != 2 or features.size == 0 or not np.isfinite(features).all():
        raise DataError(f"'{path}': {_KEY!r} must be rows of finite values; its shape is {features.shape}.")
    return features


def _load(file: IO[bytes]) -> Any:
    magic = file.read(6)
    file.seek(0)
    if magic.startswith(b"PK"):
        return np.load(file, allow_pickle=False)
    if magic != np.lib.format.MAGIC_PREFIX:
        return _Unpickler(file, encoding="latin-1").load()
    is_first_version = np.lib.format.read_magic(file) == (1, 0)
    header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    if header(file)[2].hasobject:
        content = _Unpickler(file, encoding="latin-1").load()
        return content.item() if content.dtype == object else content
    file.seek(0)
    return np.load(file, allow_pickle=False)


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        found = _ALLOWED.get((module.replace("numpy._core", "numpy.core"), name))
        if found is None:
            raise pickle.UnpicklingError(f"it asks for {module}.{name}, and only NumPy arrays are loaded")
        return found
