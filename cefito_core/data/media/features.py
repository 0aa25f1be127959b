"""Feature vectors in `.npy` files."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.limits import MAX_FEATURE_VALUES
from cefito_core.errors import DataError


def read_vector(path: Path) -> NDArray[np.float32]:
    """A file that holds one vector, as [values]."""
    array = _open(path)
    if array.ndim == 0 or array.size != array.shape[-1]:
        raise DataError(f"'{path}' has shape {array.shape}. Save one vector, of shape (values,).")
    vector = _finite(array.reshape(-1), f"'{path}'")
    if isinstance(vector, DataError):
        raise vector
    return vector


def read_feature_rows(
    path: Path, rows: Iterable[float]
) -> Iterator[tuple[float, NDArray[np.float32] | DataError]]:
    """Each of `rows` with its vector, or with what is wrong with it. No other row is read."""
    array = _open(path)
    if array.ndim != 2:
        raise DataError(f"'{path}' has shape {array.shape}. Save an array of shape (rows, values).")
    for row in rows:
        if row < len(array):
            yield row, _finite(array[int(row)], f"row {row:.0f} of '{path}'")
        else:
            yield row, DataError(f"'{path}' has {len(array)} rows, so no row {row:.0f}. Rows count from 0.")


def _open(path: Path) -> NDArray[Any]:
    if not path.is_file():
        raise DataError(f"feature file '{path}' does not exist. Check the path.")
    try:
        array: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except Exception as error:  # The header's parser raises nearly any type for a damaged file.
        raise DataError(
            f"'{path}' is not a plain .npy array ({error}). Save the numbers with numpy.save; "
            "pickled objects are not loaded."
        ) from error
    if array.dtype.kind not in "fiub" or array.size == 0:
        raise DataError(f"'{path}' holds no real numbers ({array.dtype}, {array.shape}). Save it as float32.")
    if array.ndim and array.shape[-1] > MAX_FEATURE_VALUES:
        raise DataError(
            f"'{path}' has {array.shape[-1]:,} values a row; the limit is {MAX_FEATURE_VALUES:,}."
        )
    return array


def _finite(values: NDArray[Any], name: str) -> NDArray[np.float32] | DataError:
    with np.errstate(over="ignore", invalid="ignore"):
        vector = np.array(values, dtype=np.float32)
    if np.isfinite(vector).all():
        return vector
    return DataError(f"{name} holds NaN or infinite values. Compute these features again.")
