"""Bring a camera's frame to the view and the light of training, or say what is wrong with the camera."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

Rgb = NDArray[np.uint8]


@dataclass(frozen=True)
class Aligned:
    picture: Rgb
    visible: NDArray[np.bool_]
    fault: str = ""

    def to_frame(self, xy: ArrayLike) -> NDArray[np.float64]:
        """Points [..., 2] in shares of `picture`'s width and height, as shares of the frame's."""
        return np.asarray(xy, np.float64)


@dataclass(frozen=True)
class View:
    reference: Rgb

    @classmethod
    def fit(cls, pictures: Sequence[Rgb], size: tuple[int, int]) -> View:
        small = [cv2.resize(rgb, size, interpolation=cv2.INTER_AREA) for rgb in pictures]
        return cls(np.median(small, axis=0).astype(np.uint8))

    @property
    def size(self) -> tuple[int, int]:
        return self.reference.shape[1], self.reference.shape[0]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {"reference": self.reference}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> View:
        return cls(arrays["reference"])

    def align(self, rgb: Rgb) -> Aligned:
        small = cv2.resize(rgb, self.size, interpolation=cv2.INTER_AREA)
        gain = np.median((self.reference[::4, ::4] + 1.0) / (small[::4, ::4] + 1.0), axis=(0, 1))
        return Aligned(np.rint(small * gain).clip(0, 255).astype(np.uint8), np.ones(small.shape[:2], bool))
