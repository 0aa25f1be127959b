"""From a facts bundle's files to what reads its pictures."""

from __future__ import annotations

import functools
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.fact_reader import FactReading
from cefito_core.bundle.folder import read_part
from cefito_core.bundle.manifest import PERCEPTION, Manifest
from cefito_core.errors import BundleError
from cefito_core.perception.belief import Perceiver


class StoredPerceiver(Perceiver, Protocol):
    def blank(self) -> list[NDArray[Any]]:
        """Views to warm up with."""
        ...


def open_perceiver(folder: Path, manifest: Manifest, run: Callable[..., list[Any]]) -> StoredPerceiver:
    """`run` takes the name of one of the bundle's graphs, and its inputs."""
    (graph,) = manifest.graphs
    if manifest.fact_reader:
        return FactReading(manifest, functools.partial(run, graph))
    from cefito_core.perception.reader import Reader  # here, so that importing the package loads no OpenCV

    return Reader(manifest.perception, read_arrays(folder, manifest), functools.partial(run, graph))


def read_arrays(folder: Path, manifest: Manifest) -> dict[str, NDArray[Any]]:
    content = read_part(folder, manifest, PERCEPTION)
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as stored:
            return dict(stored)
    except (ValueError, OSError, TypeError) as error:
        raise BundleError(f"{folder / PERCEPTION} holds more than plain arrays. Train it again.") from error
