"""Bring a picture's noise and sharpness to those of training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array

_MOST_SHARPENING = 2.5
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
        strengths = np.stack([np.abs(_bands(arrays.grey(rgb))[1]) for rgb in pictures])
        lasting = np.sort(strengths, axis=0)[len(pictures) // 5]
        detail = cls(arrays.grown(lasting >= np.quantile(lasting, 0.97), 1))
        sharpness = [detail._sharpness(rgb, detail.edges) for rgb in pictures]
        return replace(
            detail,
            most_noise=0.5 + 1.3 * max(map(_noise, pictures)),
            sharpness=float(np.median(sharpness)),
            least_sharpness=0.95 * min(sharpness),
        )

    def restore(self, rgb: Array, visible: Array) -> Array:
        if (noise := _noise(rgb)) > self.most_noise:
            rgb = cv2.bilateralFilter(rgb, 7, 9 * noise, 2)
        where = self.edges & visible
        if (sharpness := self._sharpness(rgb, where)) >= self.least_sharpness:
            return rgb
        soft = arrays.blur(rgb, 1.0)
        gain = self._sharpness(cv2.addWeighted(rgb, 2, soft, -1, 0), where) - sharpness
        amount = min(_MOST_SHARPENING, (self.sharpness - sharpness) / max(gain, 1e-6))
        sharp = cv2.addWeighted(rgb, 1 + amount, soft, -amount, 0)
        return sharp

    def _sharpness(self, rgb: Array, where: Array) -> float:
        fine, coarse = (band[where] for band in _bands(arrays.grey(rgb)))
        return float(np.vdot(fine, coarse) / (np.vdot(coarse, coarse) + 1e-6))


def _bands(grey: Array) -> tuple[Array, Array]:
    values = grey.astype(np.float32)
    soft = arrays.blur(values, 0.8)
    return values - soft, soft - arrays.blur(soft, 1.2)


def _noise(rgb: Array) -> float:
    """The deviation of noise in grey levels, which objects and their edges hardly change."""
    response = np.abs(cv2.filter2D(rgb[..., 1], cv2.CV_16S, _NOISE)[::3, ::3])
    return float(np.median(response)) / (6 * 0.6745)
