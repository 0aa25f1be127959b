"""The one way from a picture to the encoder's input, for training, evaluation and the node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cefito_core.bundle.manifest import Manifest
from cefito_core.data.names import name_key
from cefito_core.errors import RequestError

Crop = tuple[float, float, float, float]


def checked_views(scene: NDArray[Any] | Mapping[str, NDArray[Any]], manifest: Manifest) -> list[NDArray[Any]]:
    """A caller's frames in the bundle's order of cameras, or its features as one float32 vector."""
    views = [np.asarray(view) for view in in_camera_order(scene, manifest.cameras)]
    if manifest.kind == "features":
        return [prepare_features(np.concatenate(views, -1) if views[1:] else views[0], manifest.input_size)]
    return [_checked_picture(view) for view in views]


def prepare_views(views: Sequence[NDArray[Any]], manifest: Manifest) -> NDArray[Any]:
    """From `checked_views` to a square encoder's input: uint8 [cameras, size, size, 3], or [1, size]."""
    if manifest.kind == "features":
        return np.stack(views)
    return np.stack([prepare_picture(view, manifest.input_size, manifest.planning.crop) for view in views])


def blank_views(manifest: Manifest) -> list[NDArray[Any]]:
    """Something for `prepare_views` to warm up with."""
    size = manifest.input_size
    if manifest.kind == "features":
        return [np.zeros(size, np.float32)]
    return [np.zeros((size, size, 3), np.uint8)] * (len(manifest.cameras) or 1)


def in_camera_order(
    scene: NDArray[Any] | Mapping[str, NDArray[Any]], cameras: tuple[str, ...]
) -> list[NDArray[Any]]:
    """One picture for each of a bundle's cameras. A bundle's only camera needs no name."""
    given = dict(scene) if isinstance(scene, Mapping) else {"": scene}
    if len(given) == 1 and (not cameras or (len(cameras) == 1 and "" in given)):
        return list(given.values())
    if not cameras:
        raise RequestError(
            f"This bundle was trained with one camera, but got {len(given)} pictures. Give one."
        )
    by_key = {name_key(str(name)): view for name, view in given.items()}
    if len(by_key) != len(given) or set(by_key) != set(map(name_key, cameras)):
        got = ", ".join(map(str, given)) or ("one picture without a name" if given else "none")
        raise RequestError(
            f"This bundle needs a picture from each camera, by name: {', '.join(cameras)}. It got: {got}."
        )
    return [by_key[name_key(camera)] for camera in cameras]


def prepare_picture(rgb: NDArray[np.uint8], size: int, crop: Crop | None) -> NDArray[np.uint8]:
    """Scale the whole frame, or its `crop`, to [size, size, 3] RGB.

    crop: left, top, right and bottom as shares of the frame, so it holds at any resolution.
    """
    height, width = _checked_picture(rgb).shape[:2]
    left, top, right, bottom = crop or (0, 0, 1, 1)
    box = (left * width, top * height, right * width, bottom * height)
    return np.array(Image.fromarray(rgb).resize((size, size), Image.Resampling.BILINEAR, box=box))


def prepare_features(vector: NDArray[Any], size: int) -> NDArray[np.float32]:
    """Check a feature vector of `size` values, which may come as one row."""
    if vector.shape not in ((size,), (1, size)) or vector.dtype.kind not in "fiu":
        raise RequestError(
            f"This bundle was trained on feature vectors of {size} numbers, but got {vector.dtype} "
            f"of shape {vector.shape}."
        )
    if not np.isfinite(vector).all():
        raise RequestError("The feature vector holds NaN or infinite values. Extract it again.")
    return vector.astype(np.float32).reshape(size)


def _checked_picture(rgb: NDArray[Any]) -> NDArray[np.uint8]:
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise RequestError(
            f"A picture must be a uint8 RGB array of shape (height, width, 3), not {rgb.dtype} "
            f"of shape {rgb.shape}."
        )
    return rgb
