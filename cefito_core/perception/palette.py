"""Patches of a colour that training never showed there: a hand, or an object that nobody named.

Colour is compared pixel by pixel, so a known object in new company is not strange. Shadows do not count.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cefito_core.perception.scene import CELL

Colours = NDArray[np.float32]
Flags = NDArray[np.bool_]

FINE = 4  # pixels of the small picture to a side of a cell
_SHARED = 1.4  # a pixel may belong to any object that is at most so many times as far as the nearest
_PART = 12 * FINE**2  # pixels; a hand has more
_SQUARE = np.ones((3, 3), np.uint8)
_SHADE = 0.5, 0.2  # how much darker, and brighter, a surface may be; as logarithms
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 32)
# To brightness and two axes of hue.
_AXES = np.array([[1 / 3, 0.707, 0.408], [1 / 3, -0.707, 0.408], [1 / 3, 0, -0.816]], np.float32)


def shrunk(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    scale = FINE / CELL
    return np.asarray(cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), np.uint8)


def colours_of(small: NDArray[np.uint8]) -> Colours:
    return np.asarray(_LOGARITHM[small] @ _AXES)


def unlikeness(colours: Colours, known: NDArray[np.floating]) -> Colours:
    """[..., 3] against [..., 3]."""
    light, one, other = np.moveaxis(colours - known, -1, 0)
    beyond = np.maximum(np.maximum(-light - _SHADE[0], light - _SHADE[1]), 0)
    # A camera's tone curve and compression change a vivid colour more than a dull one.
    vivid = 1 + 2 * (np.square(known[..., 1], dtype=np.float32) + np.square(known[..., 2], dtype=np.float32))
    return np.asarray(np.sqrt((one * one + other * other) / vivid + beyond * beyond / 4))


def solid(marked: Flags) -> Flags:
    """Without what is thin, like an edge that has shifted. Stripes stay."""
    pixels = marked.view(np.uint8)
    return np.asarray(
        (cv2.erode(pixels, _SQUARE) > 0) | (cv2.boxFilter(pixels, -1, (7, 7), normalize=False) > 24)
    )


def owners_of(peaks: Sequence[NDArray[np.float64]], reaches: Sequence[float], shape: Sequence[int]) -> Flags:
    """[kinds, rows, columns]: the pixels of the small picture that may show an object of each kind."""
    away = np.full((len(peaks), *shape), np.inf, np.float32)
    down, across = ((np.arange(size, dtype=np.float32) + 0.5) / FINE - 0.5 for size in shape)
    for squares, points, reach in zip(away, peaks, reaches, strict=True):
        for x, y in points[:, :2].astype(np.float32):
            np.minimum(squares, ((down[:, None] - y) ** 2 + (across - x) ** 2) / reach**2, out=squares)
    return np.asarray(away <= np.minimum(_SHARED**2 * away.min(axis=0, initial=np.inf), 1))


@dataclass(frozen=True)
class Palette:
    """local: [rows, columns, n, 3], the colours that each pixel has had, the commonest first.

    roaming: [n, 3], those of what moves about, such as the arm. home: [rows, columns], where that was.
    carried: [kinds, n, 3], those of the objects. limit: the unlikeness from which a colour is another.
    varied: [rows, columns], where any colour may come, as in a bay that holds another crate each time.
    """

    local: NDArray[np.float16]
    roaming: Colours
    home: Flags
    carried: Colours
    varied: Flags
    limit: float

    def strange(self, colours: Colours, owners: Flags) -> Flags:
        """[rows, columns]: the middles of the strange patches."""
        usual = self.local[:, :, 0].astype(np.float32)
        new = (unlikeness(colours, usual) > self.limit) & ~self.varied
        self._excuse(new, new, colours, self.local[new])
        for owned, known in zip(owners, self.carried, strict=True):
            self._excuse(new, new & owned, colours, known)
        if solid(new).any():
            # The arm may reach anywhere, but it does not come apart.
            differs = np.abs(colours - usual).max(axis=2) > self.limit / 2
            _, patches = cv2.connectedComponents(cv2.dilate(differs.view(np.uint8), _SQUARE))
            joined = np.isin(patches, patches[self.home & differs])
            self._excuse(new, new & joined, colours, self.roaming)
            if (new & joined).sum() < _PART:  # of an object that it half covers, and that is not found
                self._excuse(
                    new, new & joined, colours, self.carried[~owners.any(axis=(1, 2))].reshape(-1, 3)
                )
        return solid(new)

    def _excuse(self, new: Flags, chosen: Flags, colours: Colours, known: NDArray[np.floating]) -> None:
        new[chosen] = unlikeness(colours[chosen, None], known).min(axis=1, initial=np.inf) > self.limit

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"palette.{field.name}": np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Palette:
        stored = {field.name: arrays[f"palette.{field.name}"] for field in fields(cls)}
        return cls(limit=float(stored.pop("limit")), **stored)
