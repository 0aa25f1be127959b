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
Owners = NDArray[np.int16]

FINE = 4  # pixels of the small picture to a side of a cell
NOBODY = -1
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
    return np.asarray(np.sqrt(one * one + other * other + beyond * beyond / 4))


def solid(marked: Flags) -> Flags:
    """Without what is thin, like an edge that has shifted. Stripes of which most are marked stay."""
    pixels = marked.view(np.uint8)
    return np.asarray(
        (cv2.erode(pixels, _SQUARE) > 0) | (cv2.boxFilter(pixels, -1, (5, 5), normalize=False) > 17)
    )


def owners_of(peaks: Sequence[NDArray[np.float64]], reaches: Sequence[float], shape: Sequence[int]) -> Owners:
    """For each pixel of the small picture, the kind of the nearest object within reach, or `NOBODY`."""
    owners, nearest = np.full(shape, NOBODY, np.int16), np.ones(shape, np.float32)
    down, across = ((np.arange(size, dtype=np.float32) + 0.5) / FINE - 0.5 for size in shape)
    for kind, (points, reach) in enumerate(zip(peaks, reaches, strict=True)):
        for x, y in points[:, :2].astype(np.float32):
            away = ((down[:, None] - y) ** 2 + (across - x) ** 2) / reach**2
            owners[away < nearest] = kind
            np.minimum(nearest, away, out=nearest)
    return owners


@dataclass(frozen=True)
class Palette:
    """local: [rows, columns, n, 3], the colours that each pixel has had, the commonest first.

    roaming: [n, 3], those of what moves about, such as the arm. home: [rows, columns], where that was.
    carried: [kinds, n, 3], those of the objects. limit: the unlikeness from which a colour is another.
    """

    local: NDArray[np.float16]
    roaming: Colours
    home: Flags
    carried: Colours
    limit: float

    def strange(self, colours: Colours, owners: Owners) -> Flags:
        """[rows, columns]: the middles of the strange patches."""
        usual = self.local[:, :, 0].astype(np.float32)
        new = unlikeness(colours, usual) > self.limit
        self._excuse(new, new, colours, self.local[new])
        owned = new & (owners != NOBODY)
        self._excuse(new, owned, colours, self.carried[owners[owned]])
        if solid(new).any():
            # The arm may reach anywhere, but it does not come apart.
            differs = np.abs(colours - usual).max(axis=2) > self.limit / 2
            _, patches = cv2.connectedComponents(cv2.dilate(differs.view(np.uint8), _SQUARE))
            self._excuse(new, new & np.isin(patches, patches[self.home & differs]), colours, self.roaming)
        return solid(new)

    def _excuse(self, new: Flags, chosen: Flags, colours: Colours, known: NDArray[np.floating]) -> None:
        new[chosen] = unlikeness(colours[chosen, None], known).min(axis=1, initial=np.inf) > self.limit

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"palette.{field.name}": np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Palette:
        local, roaming, home, carried, limit = (arrays[f"palette.{field.name}"] for field in fields(cls))
        return cls(local, roaming, home, carried, float(limit))
