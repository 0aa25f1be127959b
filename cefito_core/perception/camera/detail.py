"""Bring a picture's noise and sharpness to those of training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array

_SHARPENING = (0.4, 0.8, 1.3, 2.0)
# Blind to ramps and straight edges; it multiplies the deviation of noise by 6.
_NOISE = np.array([[1, -2, 1], [-2, 4, -2], [1, -2, 1]], np.float32)


@dataclass(frozen=True)
class Detail:
    """edges: the mask of the edges that last. Frames as noisy or soft as training's are left alone."""

    edges: Array
    most_noise: float = np.inf
    sharpness: float = 0.0
    least_sharpness: float = 0.0

    @classmethod
    def fit(cls, pictures: Sequence[Array]) -> Detail:
        strengths = np.stack([arrays.local_range(arrays.grey(rgb), 7) for rgb in pictures])
        lasting = np.sort(strengths, axis=0)[len(pictures) // 5]
        detail = cls(lasting >= np.quantile(lasting, 0.85))
        sharpness = [detail._sharpness(rgb, detail.edges) for rgb in pictures]
        return replace(
            detail,
            most_noise=0.5 + 1.3 * max(map(_noise, pictures)),
            sharpness=float(np.median(sharpness)),
            least_sharpness=0.97 * min(sharpness),
        )

    def restore(self, rgb: Array, visible: Array) -> Array:
        if (noise := _noise(rgb)) > self.most_noise:
            rgb = cv2.bilateralFilter(rgb, 7, 9 * noise, 2)
        where = self.edges & visible
        if (sharpness := self._sharpness(rgb, where)) >= self.least_sharpness:
            return rgb
        soft, best = arrays.blur(rgb, 1.0), rgb
        square = np.ones((5, 5), np.uint8)
        low, high = cv2.erode(rgb, square), cv2.dilate(rgb, square)  # beyond these, an edge would get a halo
        for amount in _SHARPENING:
            sharper = cv2.addWeighted(rgb, 1 + amount, soft, -amount, 0).clip(low, high)
            reached = self._sharpness(sharper, where)
            if abs(reached - self.sharpness) >= abs(sharpness - self.sharpness):
                break
            best, sharpness = sharper, reached
        return best

    def _sharpness(self, rgb: Array, where: Array) -> float:
        """How much of an edge's height one pixel climbs. It hardly depends on what the edge belongs to."""
        grey = arrays.grey(rgb)
        climb = cv2.dilate(arrays.local_range(grey, 2), np.ones((5, 5), np.uint8))
        return float(climb[where].sum() / (arrays.local_range(grey, 7)[where].sum() + 1))


def _noise(rgb: Array) -> float:
    """The deviation of noise in grey levels, which objects and their edges hardly change."""
    response = np.abs(cv2.filter2D(rgb[..., 1], cv2.CV_16S, _NOISE)[::3, ::3])
    return float(np.median(response)) / (6 * 0.6745)
