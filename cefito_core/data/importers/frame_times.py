"""When each frame of a video appears, for labels that count frames."""

from __future__ import annotations

from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import DataError


def frame_times(path: Path) -> NDArray[np.float64]:
    """[frames], ascending seconds from the first frame. Nothing is decoded."""
    try:
        with av.open(
            str(path), options={"protocol_whitelist": "file"}, metadata_errors="ignore"
        ) as container:
            stream = container.streams.best("video")
            packets = (p for p in container.demux(stream) if p.size and not p.is_discard) if stream else ()
            # AVI stores only the times of decoding, which are as regular as those of display.
            stamps = [p.dts if container.format.name == "avi" else p.pts for p in packets]
            if not stream or not stamps or None in stamps:
                raise DataError(f"'{path}' has no frames with time stamps. Save it as .mp4 or .mkv.")
            ticks = np.sort(np.array(stamps, np.int64))
            return np.asarray((ticks - ticks[0]) * float(stream.time_base or 1), np.float64)
    except av.FFmpegError as error:
        raise DataError(
            f"video '{path}' is damaged, unfinished or no video ({error.strerror}). "
            "Copy it again; with git, run `git lfs pull`."
        ) from error


def nearest(times: NDArray[np.float64], wanted: NDArray[np.float64]) -> NDArray[np.intp]:
    """For each of `wanted`, the index of the closest of the ascending `times`."""
    return np.searchsorted((times[:-1] + times[1:]) / 2, wanted)
