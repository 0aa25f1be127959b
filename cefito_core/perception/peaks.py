"""Where a map of the network shows its object."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray

SHOWS = 0.4  # the height, of 1, at which a peak is as likely an object as not
EXPECTED = 0.3  # the same for a single object, which is known to be somewhere
_LOWEST = 0.15
_AROUND = np.ones((3, 3), np.uint8)
_MERGE = 1.5  # cells within which two peaks are one


def find_peaks(heat: NDArray[np.float32], lowest: float = _LOWEST) -> NDArray[np.float64]:
    """A map [rows, columns] to [peaks, 3]: x, y and height, the highest first."""
    rows, columns = np.nonzero((heat >= lowest) & (heat >= cv2.dilate(heat, _AROUND)))
    peaks: list[tuple[float, float, float]] = []
    for number in np.argsort(-heat[rows, columns]):
        row, column = int(rows[number]), int(columns[number])
        x, y = column + _offset(heat[row], column), row + _offset(heat[:, column], row)
        if all((x - other[0]) ** 2 + (y - other[1]) ** 2 > _MERGE**2 for other in peaks):
            peaks.append((x, y, float(heat[row, column])))
    return np.array(peaks).reshape(-1, 3)


def best_of_each_camera(peaks: NDArray[np.float64], camera_of: NDArray[np.int64]) -> NDArray[np.float64]:
    """peaks: the best first. camera_of: [columns]."""
    return peaks[np.unique(camera_of[np.rint(peaks[:, 0]).astype(int)], return_index=True)[1]]


def _offset(line: NDArray[np.float32], at: int) -> float:
    """From the highest cell to the top of the bell through it and its neighbours."""
    if not 0 < at < len(line) - 1:
        return 0.0
    before, top, after = np.log(line[at - 1 : at + 2] + 0.02)
    return float((after - before) / (2 * (2 * top - before - after) + 1e-9))
