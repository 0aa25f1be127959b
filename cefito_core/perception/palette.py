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
_SMALLEST = np.ones((3, 3), np.uint8)  # what is thinner is an edge that shifted
_SHADE = 0.55, 0.25  # how much darker, and brighter, a surface may be; as logarithms
_LOGARITHM = np.log(np.arange(256, dtype=np.float32) + 32)
# To brightness and two axes of hue.
_AXES = np.array([[1 / 3, 0.707, 0.408], [1 / 3, -0.707, 0.408], [1 / 3, 0, -0.816]], np.float32)


def shrunk(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    return np.asarray(
        cv2.resize(picture, None, fx=FINE / CELL, fy=FINE / CELL, interpolation=cv2.INTER_AREA), np.uint8
    )


def colours_of(small: NDArray[np.uint8]) -> Colours:
    return np.asarray(_LOGARITHM[small] @ _AXES)


def unlikeness(colours: Colours, known: Colours) -> Colours:
    """[..., 3] against [..., 3]."""
    light, one, other = np.moveaxis(colours - known, -1, 0)
    beyond = np.maximum(np.maximum(-light - _SHADE[0], light - _SHADE[1]), 0)
    return np.asarray(np.sqrt(one * one + other * other + beyond * beyond / 4))


def solid(values: NDArray[Any]) -> NDArray[Any]:
    """Each value lowered to the least around it, so that only whole patches keep theirs."""
    return np.asarray(cv2.erode(values.astype(np.float32), _SMALLEST))


def around(points: Sequence[tuple[NDArray[np.float64], float]], shape: Sequence[int]) -> Flags:
    """The pixels of the small picture within a radius of any point. Both are in cells."""
    marked = np.zeros(shape, np.uint8)
    for at, radius in points:
        cv2.circle(
            marked,
            tuple(np.rint((at + 0.5) * FINE - 0.5).astype(int).tolist()),
            round(radius * FINE),
            (1,),
            -1,
        )
    return marked > 0


@dataclass(frozen=True)
class Palette:
    """local: [rows, columns, n, 3], the colours that each pixel has had, the commonest first.

    roaming: [n, 3], those of what moves anywhere, such as the arm. carried: [n, 3], those of the objects.
    limit: the unlikeness from which a patch is strange.
    """

    local: NDArray[np.float16]
    roaming: Colours
    carried: Colours
    limit: float

    def strangeness(self, colours: Colours, objects: Flags, least: float) -> Colours:
        """[rows, columns]; exact where it is above `least`. objects: the pixels near a known object."""
        off = unlikeness(colours, self.local[:, :, 0].astype(np.float32))
        for known in (self.local, self.roaming, self.carried):
            # Only pixels that could be part of a strange patch are compared further.
            open_ = cv2.dilate((solid(off) > least).view(np.uint8), _SMALLEST) > 0
            open_ &= objects if known is self.carried else True
            rivals = known[open_].astype(np.float32) if known is self.local else known
            off[open_] = np.minimum(
                off[open_], unlikeness(colours[open_, None], rivals).min(axis=1, initial=9)
            )
        return solid(off)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"palette.{field.name}": np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Palette:
        return cls(
            *(arrays[f"palette.{name}"] for name in ("local", "roaming", "carried")),
            float(arrays["palette.limit"]),
        )
