"""Whether anything has moved between two frames of one camera, judged without a model."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

_CELLS = 48  # along each side; a cell's mean evens out the sensor's noise
_CHANGE = 12.0  # of 255, in one colour of one cell
_EXPOSURE = 1.25  # the most that a camera's gain is taken to drift
_NEAR = 0.15  # of the width and height, to each side of a point


def is_still(
    earlier: NDArray[np.uint8], later: NDArray[np.uint8], near: tuple[float, float] | None = None
) -> bool:
    """Both are uint8 RGB. near: only the surroundings of this x and y count, as shares of the frame."""
    if earlier.shape != later.shape:
        return False
    first, second = (
        cv2.resize(rgb, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA).astype(np.float32) + 1
        for rgb in (earlier, later)
    )
    exposure = np.median(second / first, axis=(0, 1)).clip(1 / _EXPOSURE, _EXPOSURE)
    moved = np.abs(second - exposure * first).max(axis=2) > _CHANGE
    if near is not None:
        columns, rows = (np.abs((np.arange(_CELLS) + 0.5) / _CELLS - share) <= _NEAR for share in near)
        moved = moved[np.ix_(rows, columns)]
    return not moved.any()
