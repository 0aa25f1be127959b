"""Telling a frozen camera from a still scene, where stamps do not.

A sensor's noise makes each frame differ from the last, so once a camera has shown noise, equal frames mean
that it has frozen. A simulator without noise sends equal frames whenever nothing moves.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import DataError
from cefito_core.execution.stillness import is_still

CameraNoise = Literal["auto", "always", "none"]
Picture = Callable[[], NDArray[np.uint8]]

_FIRST_RUN = 5  # differing frames in a row, after which they are examined
_LATER_RUN = 30  # the same for a camera that has stood still, as a simulator does between its motions
_COPIES = 2  # a driver that publishes faster than its sensor reads sends frames this often
_SAMPLES, _TILES = 128, 8  # along each side


class NoiseDetector:
    """noisy: this camera's frames are known to differ even where nothing moves."""

    def __init__(self, setting: CameraNoise) -> None:
        self.noisy, self._learning = setting == "always", setting == "auto"
        self._recent: deque[Picture] = deque(maxlen=3)
        self._run = self._copies = 0
        self._stood_still = False

    def add(self, picture: Picture, *, repeated: bool) -> None:
        """picture: decodes the newest frame. repeated: it has the bytes of the one before."""
        if not self._learning:
            return
        self._copies = self._copies + 1 if repeated else 1
        if self._copies > _COPIES:
            self._run, self._stood_still = 0, True
        if repeated:
            return
        self._recent.append(picture)
        self._run += 1
        if self._run % (_LATER_RUN if self._stood_still or self._run > _LATER_RUN else _FIRST_RUN):
            return
        try:
            frames = [decode() for decode in self._recent]
        except DataError:
            return
        if _flickers(frames) and (not self._stood_still or is_still(frames[0], frames[-1])):
            self.noisy, self._learning = True, False
            self._recent.clear()


def _flickers(frames: Sequence[NDArray[np.uint8]]) -> bool:
    """Whether, over most of three frames, values go up and down again. Motion mostly carries them on."""
    if len({frame.shape for frame in frames}) > 1:
        return False
    sampled = [cv2.resize(frame, (_SAMPLES, _SAMPLES), interpolation=cv2.INTER_NEAREST) for frame in frames]
    first, second = np.sign(np.diff(np.array(sampled, np.int16), axis=0))
    turns = (first * second).reshape(_TILES, _SAMPLES // _TILES, _TILES, -1).sum(axis=(1, 3))
    return bool((turns < 0).mean() > 0.5)
