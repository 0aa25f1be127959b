"""Frames of a video file at given times."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from cefito_core.data.limits import END_TOLERANCE_S, MAX_PIXELS, TIME_ROUNDING_S
from cefito_core.errors import DataError

# Keeps a mistyped time within the integers that FFmpeg seeks by.
_LONGEST_S = 1e6


def read_video_frames(
    path: Path, times: Sequence[float]
) -> Iterator[tuple[float, NDArray[np.uint8] | DataError]]:
    """For each of the ascending `times`, in seconds from the first frame, what a player shows, as RGB."""
    with _playing(path) as player:
        for time in times:
            frame = player.frame_at(time)
            if player.ended and time > player.end_s() + END_TOLERANCE_S:
                message = f"{time:g} s is past the end of '{path}', which lasts {player.end_s():.2f} s."
                yield time, DataError(f"{message} Times are seconds from the recording's beginning.")
            else:
                yield time, _upright_rgb(frame)


def video_duration(path: Path) -> float:
    """In seconds."""
    with _playing(path) as player:
        player.frame_at(_LONGEST_S)
        return player.end_s()


@contextmanager
def _playing(path: Path) -> Iterator[_Player]:
    try:
        with closing(_Player(path)) as player:
            yield player
    except av.FFmpegError as error:
        raise DataError(
            f"video '{path}' is damaged, unfinished or no video ({error.strerror}). Copy or convert it again."
        ) from error


class _Player:
    """Moves forward through a video by its own time stamps, and skips from key frame to key frame."""

    _shown: av.VideoFrame
    _next: av.VideoFrame | None

    def __init__(self, path: Path) -> None:
        self._path = path
        self._rewind()
        self._origin_s = self._shown.time
        # Seeking restarts at a key frame, so it pays only across gaps wider than their spacing.
        self._key_spacing_s = 0.5

    @property
    def ended(self) -> bool:
        return self._next is None

    def end_s(self) -> float:
        """When the frame on show ends."""
        return self._shown.time - self._origin_s + float(self._shown.duration * (self._shown.time_base or 0))

    def frame_at(self, time: float) -> av.VideoFrame:
        target_s = self._origin_s + time + TIME_ROUNDING_S
        if self._next is not None and target_s - self._next.time > self._key_spacing_s:
            self._seek(target_s)
        while self._next is not None and self._next.time <= target_s:
            self._shown, self._next = self._next, next(self._frames, None)
        return self._shown

    def close(self) -> None:
        self._container.close()

    def _rewind(self) -> None:
        # A playlist could otherwise make FFmpeg open network addresses.
        options = {"protocol_whitelist": "file"}
        self._container = av.open(str(self._path), options=options, metadata_errors="ignore")
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise DataError(f"'{self._path}' has no video that can be decoded. Convert it to H.264.")
        if stream.width * stream.height > MAX_PIXELS:
            raise DataError(f"'{self._path}' has more than {MAX_PIXELS // 10**6} megapixels, the limit.")
        self._stream = stream
        if not self._restart(float("inf")):
            raise DataError(f"'{self._path}' has no frames with time stamps. Save it as .mp4 or .mkv.")

    def _restart(self, latest_s: float) -> bool:
        """Decode from where the file is; False unless a frame no later than `latest_s` comes first."""
        self._frames = self._stamped_frames()
        first = next(self._frames, None)
        if first is None or first.time > latest_s:
            return False
        self._shown, self._next = first, next(self._frames, None)
        return True

    def _stamped_frames(self) -> Iterator[av.VideoFrame]:
        following = None
        for frame in self._container.decode(self._stream):
            if self._container.format.name == "avi":
                # AVI stores no display times, and FFmpeg's guesses are out of order around B-frames.
                frame.pts = following if frame.dts is None else frame.dts
            if frame.pts is not None:
                following = frame.pts + frame.duration
                yield frame

    def _seek(self, target_s: float) -> None:
        # Containers that index by decoding time, or not at all, may land too late: then aim earlier.
        duration_s = self._container.duration / av.time_base if self._container.duration else _LONGEST_S
        aim_s, back_s = min(target_s, self._origin_s + duration_s), 1.0
        while aim_s > self._origin_s:
            self._container.seek(int(aim_s / (self._stream.time_base or 1)), stream=self._stream)
            if self._restart(target_s):
                self._key_spacing_s = max(self._key_spacing_s, target_s - self._shown.time)
                return
            aim_s, back_s = aim_s - back_s, 2 * back_s
        self.close()
        self._rewind()


def _upright_rgb(frame: av.VideoFrame) -> NDArray[np.uint8]:
    """Phones store frames as the sensor lies, with a matrix that turns or mirrors them for display."""
    rgb = frame.to_ndarray(format="rgb24")
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        (x_from_x, y_from_x, _), (x_from_y, y_from_y, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3)
        x_sign, y_sign = x_from_x, y_from_y
        if abs(y_from_x) > abs(x_from_x):
            rgb, x_sign, y_sign = rgb.swapaxes(0, 1), x_from_y, y_from_x
        rgb = rgb[:: -1 if y_sign < 0 else 1, :: -1 if x_sign < 0 else 1]
    return np.ascontiguousarray(rgb, np.uint8)
