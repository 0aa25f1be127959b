"""Whether a camera has swapped red and blue.

On a grey table that looks like cold light. But once the light is brought to that of training, such a frame
has hues that training never showed, or shows them in the wrong places, and swapping back mends it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array

_SIDE = 96
_BINS, _BIN = 64, 0.08  # of the logarithm of red over blue, and of green over both
_LEAST = np.array([0.001, 0.004])  # differences that noise and compression make


@dataclass(frozen=True)
class Colours:
    """The hues of training.

    known: [bins, bins], the hues that occur. warmth, steadiness: each pixel's red over blue, and its weight.
    most: the `oddness` that training frames reach. swapped: the least with red and blue swapped.
    """

    known: Array
    warmth: Array
    steadiness: Array
    most: Array
    swapped: Array

    @classmethod
    def fit(cls, pictures: Sequence[Array], swapped: Sequence[Array]) -> Colours:
        """`swapped` are the same pictures from a camera that sends BGR, also in the light of training."""
        everywhere, right, wrong = np.ones(pictures[0].shape[:2], bool), [], []
        for fitted, tried in arrays.halves(range(len(pictures))):
            half = cls._of([pictures[at] for at in fitted])
            right += [half.oddness(pictures[at], everywhere) for at in tried]
            wrong += [half.oddness(swapped[at], everywhere) for at in tried]
        most = _LEAST + 1.5 * np.quantile(right, 0.9, axis=0)
        return replace(cls._of(pictures), most=most, swapped=np.quantile(wrong, 0.1, axis=0))

    @classmethod
    def _of(cls, pictures: Sequence[Array]) -> Colours:
        hues = [_hues(rgb) for rgb in pictures]
        counts = sum(np.bincount(bins[clear], minlength=_BINS**2) for _, bins, clear in hues)
        known = arrays.grown(np.reshape(counts, (_BINS, _BINS)) > len(pictures) / 4, 1)
        warmth = np.stack([warmth for warmth, _, _ in hues])
        steadiness = 1 / (warmth.var(0) + 0.03**2)
        return cls(known, np.median(warmth, axis=0), steadiness / steadiness.sum(), _LEAST, _LEAST)

    def oddness(self, rgb: Array, visible: Array) -> Array:
        """The share of the picture that has a new hue, and how far its steady parts are from their own."""
        warmth, bins, clear = _hues(rgb)
        seen = arrays.resize(visible.astype(np.uint8), arrays.size_of(warmth)).astype(bool)
        new = np.mean(clear & seen & ~self.known.ravel()[bins])
        return np.array([new, np.vdot(np.abs(warmth - self.warmth) * seen, self.steadiness)])

    def suspects(self, oddness: Array) -> Array:
        """For each measure, whether it is as swapped channels would make it."""
        return np.asarray(
            (oddness > np.maximum(self.most, 0.3 * self.swapped)) & (self.swapped > 1.5 * self.most)
        )

    def mended(self, oddness: Array, swapped_back: Array) -> bool:
        """Whether a frame is odd, and swapping its channels makes it as ordinary as training frames."""
        ordinary = swapped_back < np.minimum(np.maximum(self.most, 0.3 * self.swapped), 0.5 * oddness)
        return bool((self.suspects(oddness) & ordinary).any() and (swapped_back < oddness + _LEAST).all())


def _hues(rgb: Array) -> tuple[Array, Array, Array]:
    """Red over blue, the bin of the hue, and where that is clear: bright enough, and not at an edge."""
    small = arrays.resize(rgb, arrays.with_side(arrays.size_of(rgb), _SIDE))
    red, green, blue = cv2.split(np.log(small.astype(np.float32) + 16))
    warmth, tint = red - blue, green - (red + blue) / 2
    across, down = ((value / _BIN + _BINS / 2).clip(0, _BINS - 1).astype(np.intp) for value in (warmth, tint))
    flat = np.hypot(*arrays.slopes(warmth)) + np.hypot(*arrays.slopes(tint)) < 2 * _BIN
    return warmth, down * _BINS + across, flat & (arrays.brightest(small) > 50)
