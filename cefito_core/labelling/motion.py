"""Where and when the picture moves, and where the arm stops. No model is needed for this."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Spot = Sequence[float]  # the camera's number, and x and y as shares of its frame

REACH = 0.1  # of the frame; a gripper that is nearer to a thing may be at work on it

_EXTENT = 0.4  # of the frame, from the middle of a lid or a bin
_COMPARED = 12  # thumbnails of each time, at most
_CELLS = 48  # along each side; a cell's mean evens out the sensor's noise
_CHANGE = 10  # of 255, in one colour of one cell
# In ticks.
_SWING = 8  # within which a movement gathers its speed
_SETTLED = 7  # longer than a gripper takes to close
_SLOWEST_FRAME = 5
# Shares of the speed: on both sides of a turn, and on one side of a standstill.
_TURNING, _STANDING = 0.5, 0.15


class Stir(NamedTuple):
    """The change between two pictures. cells: for each camera, a bit for each cell that changed."""

    amount: float
    cells: NDArray[np.uint8]
    identical: bool


def thumbnail(views: Sequence[NDArray[Any]]) -> NDArray[np.uint8]:
    """[cameras, rows, columns, 3], of uint8 RGB frames."""
    return np.array([cv2.resize(view, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA) for view in views])


def stir_between(earlier: NDArray[np.uint8], later: NDArray[np.uint8]) -> Stir:
    """Of two thumbnails. What changes everywhere alike is the exposure."""
    first, second = earlier.astype(np.float32) + 1, later.astype(np.float32) + 1
    exposure = np.median((second / first)[:, ::4, ::4], axis=(1, 2), keepdims=True)
    beyond = np.maximum(np.abs(second - exposure * first).max(axis=3) - _CHANGE, 0)
    return Stir(float(beyond.sum()), np.packbits(beyond > 0, axis=2), np.array_equal(earlier, later))


def footprint(
    before: Sequence[NDArray[np.uint8]], after: Sequence[NDArray[np.uint8]], spot: Spot
) -> list[Spot]:
    """The cells around `spot` in which each thumbnail of one time differs from each of another."""
    first, second = (np.array(some[:: 1 + len(some) // _COMPARED], np.int16) for some in (before, after))
    changed = np.abs(first[:, None] - second).max(axis=5).min(axis=(0, 1)) > _CHANGE
    cells = (
        [camera, (x + 0.5) / _CELLS, (y + 0.5) / _CELLS] for camera, y, x in np.argwhere(changed).tolist()
    )
    return [cell for cell in cells if math.dist(cell, spot) <= _EXTENT]


def cut(cameras: int, changed: bool) -> Stir:
    """Between picture files or rows of features, anything may have moved, or nothing."""
    return Stir(float(changed), np.full((cameras, _CELLS, _CELLS // 8), 255 * changed, np.uint8), not changed)


class Motion:
    """stirs: for each tick, since the one before. stops: the ticks of each standstill or turn, in order."""

    def __init__(self, stirs: Sequence[Stir]) -> None:
        self._stirs = _without_repeats(stirs)
        amounts = np.array([stir.amount for stir in self._stirs])
        fastest = sliding_window_view(np.pad(amounts, _SWING), _SWING + 1).max(axis=1)
        sides = np.array([fastest[:-_SWING], fastest[_SWING:]])
        slow = amounts <= np.maximum(_TURNING * sides.min(axis=0), _STANDING * sides.max(axis=0))
        slow[1:-1] |= slow[:-2] & slow[2:]  # a twitch parts no stop
        runs = (list(run) for stopped, run in groupby(range(len(slow)), slow.__getitem__) if stopped)
        # The picture that a slow tick is compared with belongs to the stop too.
        self.stops = [range(max(run[0] - 1, 0), run[-1] + 1) for run in runs]

    def clearance(self, ticks: range, spots: Sequence[Spot]) -> float:
        """How far from all `spots` the arm is during a stop, as it shows on coming or on going."""
        coming, going = (ticks.start, ticks.start + 1), (ticks.stop - 1, ticks.stop)
        sides = (min(self.distance(tick, spots) for tick in side) for side in (coming, going))
        return max((side for side in sides if side < math.inf), default=math.inf)

    def distance(self, tick: int, spots: Sequence[Spot]) -> float:
        """From the nearest of `spots` to anything that moves; infinite if nothing does."""
        if not 0 <= tick < len(self._stirs) or not self._stirs[tick].amount:
            return math.inf
        cameras, rows, columns = np.unpackbits(self._stirs[tick].cells, axis=2).nonzero()
        camera, x, y = np.reshape(spots, (-1, 3)).T[..., None]
        apart = np.hypot((columns + 0.5) / _CELLS - x, (rows + 0.5) / _CELLS - y)
        return float(apart[cameras == camera].min(initial=math.inf))

    def is_settled(self, tick: int, spot: Spot | None) -> bool:
        """Whether the picture around `spot`, or all of it, is left alone for a while at that time."""

        def quiet(ticks: range) -> int:
            for count, one in enumerate(ticks):
                if not 0 <= one < len(self._stirs):
                    return count
                if self._stirs[one].amount and (spot is None or self.distance(one, [spot]) < REACH):
                    return count
            return len(ticks)

        before = quiet(range(tick, tick - _SETTLED, -1))
        return before + quiet(range(tick + 1, tick + 1 + _SETTLED - before)) >= _SETTLED


def _without_repeats(stirs: Sequence[Stir]) -> list[Stir]:
    """A slow camera shows each frame for several ticks, which is no standstill."""
    gaps = np.diff([tick for tick, stir in enumerate(stirs) if not stir.identical])
    period = int(np.quantile(gaps, 0.75)) if len(gaps) else 1
    filled = list(stirs)
    for tick, stir in enumerate(stirs if period <= _SLOWEST_FRAME else ()):
        if stir.identical:
            filled[tick] = next((later for later in stirs[tick : tick + period] if not later.identical), stir)
    return filled
