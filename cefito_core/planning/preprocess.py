"""The one way from a picture to the encoder's input, for training, evaluation and the node."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cefito_core.errors import RequestError

Crop = tuple[float, float, float, float]


def prepare_picture(rgb: NDArray[np.uint8], size: int, crop: Crop | None) -> NDArray[np.uint8]:
    """Scale the whole frame, or its `crop`, to [size, size, 3] RGB.

    crop: left, top, right and bottom as shares of the frame, so it holds at any resolution.
    """
    if rgb.dtype != np.uint8 or rgb.ndim != 3 or rgb.shape[2] != 3 or rgb.size == 0:
        raise RequestError(
            f"A picture must be a uint8 RGB array of shape (height, width, 3), not {rgb.dtype} "
            f"of shape {rgb.shape}."
        )
    height, width = rgb.shape[:2]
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
