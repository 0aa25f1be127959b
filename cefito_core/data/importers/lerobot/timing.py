"""Which frame of its video each row of a LeRobot episode shows."""

from __future__ import annotations

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cefito_core.data.importers.frame_times import nearest

Times = NDArray[np.float64]

# An encoder may drop an episode's last frames, and a hardware clock may run a little past them.
OVERHANG_S = 0.5


def numbers_in(rows: pa.Table, column: str) -> Times | None:
    """[rows] of a column of ascending numbers; None if it is missing or holds anything else."""
    try:
        values = np.array(rows[column].to_pylist(), np.float64).reshape(len(rows))
    except (KeyError, TypeError, ValueError):
        return None
    ascending = np.isfinite(values).all() and (np.diff(values) >= 0).all()
    return values if ascending and (values[-1] > values[0] or len(values) == 1) else None


def row_times(rows: pa.Table, frames: Times, fps: float) -> Times | None:
    """[rows] of seconds into the video, given those of the episode's `frames`; None if it is too short.

    With as many frames as rows they pair off, whatever clock stamped either. Otherwise rows were deleted or
    frames dropped, and a row takes the frame nearest to its timestamp, as in LeRobot.
    """
    if len(frames) in (0, len(rows)):
        return frames if len(frames) else None
    stamps, numbers = numbers_in(rows, "timestamp"), numbers_in(rows, "frame_index")
    counted = np.arange(len(rows)) / fps
    span = frames[-1] - frames[0] + OVERHANG_S
    # A tool that deletes rows may count either column anew, and the other then tells what is gone.
    recounted = stamps is None or np.allclose(stamps, counted, rtol=0, atol=0.25 / fps)
    if recounted and numbers is not None and len(rows) <= numbers[-1] < len(frames):
        return frames.take(numbers.astype(np.intp))
    stamps = counted if stamps is None else stamps
    if stamps[0] > span or stamps[0] < -OVERHANG_S:  # By the wall clock, or counted through the dataset.
        stamps = stamps - stamps[0]
    for per_second in (1e3, 1e6, 1e9):
        if 0.5 < stamps[-1] / per_second / max(counted[-1], 1 / fps) < 2:
            stamps = stamps / per_second
    return frames[nearest(frames, frames[0] + stamps)] if stamps[-1] <= span else None
