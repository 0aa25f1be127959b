"""Frames of a video file at given times."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from cefito_core.data.limits import END_TOLERANCE_S, MAX_PIXELS, TIME_ROUNDING_S
from cefito_core.data.media.hdr import frame_rgb
from cefito_core.data.media.timing import Warn, gap_message, past_the_end, print_warning, stale_after
from cefito_core.errors import DataError

# Keeps a mistyped time within the integers that FFmpeg seeks by.
_LONGEST_S = 1e6
# Sound often leads by a few hundredths, for its encoder's sake.
_NOTICEABLE_DELAY_S = 0.2


def read_video_frames(
    path: Path, times: Sequence[float], warn: Warn = print_warning
) -> Iterator[tuple[float, NDArray[np.uint8] | DataError]]:
    """For each of the ascending `times`, in seconds from the first frame, what a player shows, as RGB.

    `warn` hears of every frame that is far from its time, or may be spoilt.
    """
    with _playing(path) as player:
        _warn_of_delay(path, player, warn)
        for time in times:
            frame = player.frame_at(time)
            if player.ended and time > player.end_s() + END_TOLERANCE_S:
                yield time, past_the_end(path, time, f"which lasts {player.end_s():.2f} s")
            elif player.lost(time):
                yield (
                    time,
                    DataError(f"video '{path}' is damaged at {time:g} s. Move that time, or copy it again."),
                )
            else:
                if doubt := player.doubt(time):
                    warn(time, doubt)
                yield time, _upright_rgb(frame)


def video_duration(path: Path) -> float:
    """In seconds."""
    with _playing(path) as player:
        player.frame_at(_LONGEST_S)
        return player.end_s()


def picture_delay(path: Path) -> float:
    """By how many seconds the first frame follows the sound. A player's clock is that far ahead of ours."""
    with _playing(path) as player:
        return player.delay_s


def _warn_of_delay(path: Path, player: _Player, warn: Warn) -> None:
    if player.delay_s > _NOTICEABLE_DELAY_S:
        warn(
            None,
            f"In video '{path}' the picture starts {player.delay_s:.2f} s after the sound. Times count from "
            "the first frame, so subtract that offset from times that were read off a player.",
        )


class _Decoded(NamedTuple):
    frame: av.VideoFrame
    spoilt: bool  # It is damaged, or builds on a frame that is.

    @property
    def time(self) -> float:
        return self.frame.time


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

    _shown: _Decoded
    _next: _Decoded | None

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lost_s: set[float] = set()  # when the frames that could not be decoded were due
        self._rewind()
        # A damaged first frame must not move all times.
        self._origin_s = min([self._shown.time, *self._lost_s])
        self._stale_s = stale_after(1 / float(self._stream.average_rate or 30))
        sounds = self._container.streams.audio
        starts = [
            float(s.start_time * s.time_base) for s in sounds if s.start_time is not None and s.time_base
        ]
        self.delay_s = max(self._origin_s - min(starts, default=self._origin_s), 0.0)
        # Seeking restarts at a key frame, so it pays only across gaps wider than their spacing.
        self._key_spacing_s = 0.5

    @property
    def ended(self) -> bool:
        return self._next is None

    def end_s(self) -> float:
        """When the frame on show ends."""
        frame = self._shown.frame
        return frame.time - self._origin_s + float(frame.duration * (frame.time_base or 0))

    def frame_at(self, time: float) -> av.VideoFrame:
        target_s = self._origin_s + time + TIME_ROUNDING_S
        if self._next is not None and target_s - self._next.time > self._key_spacing_s:
            self._seek(target_s)
        while self._next is not None and self._next.time <= target_s:
            self._shown, self._next = self._next, next(self._frames, None)
        return self._shown.frame

    def lost(self, time: float) -> bool:
        """Whether the frame on show only stands in for one that could not be decoded."""
        target_s = self._origin_s + time + TIME_ROUNDING_S
        early = target_s < self._shown.time
        return any(lost_s <= target_s and (early or self._shown.time < lost_s) for lost_s in self._lost_s)

    def doubt(self, time: float) -> str | None:
        """Why the frame on show may not be the scene at `time`."""
        source, shown_s = f"video '{self._path}'", self._shown.time - self._origin_s
        if self._shown.spoilt:
            return f"{source} is damaged shortly before {time:g} s, which may spoil that frame. Look at it."
        if abs(time - shown_s) > self._stale_s + END_TOLERANCE_S * self.ended:
            return gap_message(
                source, time, shown_s, self._next.time - self._origin_s if self._next else None
            )
        return None

    def close(self) -> None:
        self._container.close()

    def _rewind(self) -> None:
        # A playlist could otherwise make FFmpeg open network addresses.
        options = {"protocol_whitelist": "file"}
        self._container = av.open(str(self._path.absolute()), options=options, metadata_errors="ignore")
        stream = self._container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise DataError(f"'{self._path}' has no video that can be decoded. Convert it to H.264.")
        if stream.width * stream.height > MAX_PIXELS:
            raise DataError(f"'{self._path}' has more than {MAX_PIXELS // 10**6} megapixels, the limit.")
        self._stream = stream
        if not self._restart(float("inf")):
            if self._lost_s:
                raise DataError(f"video '{self._path}' is damaged throughout. Copy or convert it again.")
            raise DataError(f"'{self._path}' has no frames with time stamps. Save it as .mp4 or .mkv.")

    def _restart(self, latest_s: float) -> bool:
        """Decode from where the file is; False unless a frame no later than `latest_s` comes first."""
        self._frames = self._stamped_frames()
        first = next(self._frames, None)
        if first is None or first.time > latest_s:
            return False
        self._shown, self._next = first, next(self._frames, None)
        return True

    def _stamped_frames(self) -> Iterator[_Decoded]:
        following, spoilt_from_s = None, None
        for packet in self._container.demux(self._stream):
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError:
                stamp = packet.dts if packet.pts is None else packet.pts
                if stamp is not None and not packet.is_discard:
                    lost_s = float(stamp * (self._stream.time_base or 0))
                    self._lost_s.add(lost_s)
                    spoilt_from_s = lost_s if spoilt_from_s is None else spoilt_from_s
                continue
            for frame in frames:
                if self._container.format.name == "avi":
                    # AVI stores no display times, and FFmpeg's guesses are out of order around B-frames.
                    frame.pts = following if frame.dts is None else frame.dts
                if frame.pts is None:
                    continue
                following = frame.pts + frame.duration
                if frame.key_frame and spoilt_from_s is not None and frame.time > spoilt_from_s:
                    spoilt_from_s = None
                if frame.is_corrupt and spoilt_from_s is None:
                    spoilt_from_s = frame.time
                yield _Decoded(frame, spoilt_from_s is not None and frame.time >= spoilt_from_s)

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
    rgb = frame_rgb(frame)
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        (x_from_x, y_from_x, _), (x_from_y, y_from_y, _), _ = np.frombuffer(matrix, np.int32).reshape(3, 3)
        x_sign, y_sign = x_from_x, y_from_y
        if abs(y_from_x) > abs(x_from_x):
            rgb, x_sign, y_sign = rgb.swapaxes(0, 1), x_from_y, y_from_x
        rgb = rgb[:: -1 if y_sign < 0 else 1, :: -1 if x_sign < 0 else 1]
    return np.ascontiguousarray(rgb, np.uint8)
