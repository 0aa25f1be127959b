"""HDR video frames as sRGB. Read as they are stored, they are grey and washed out."""

from __future__ import annotations

from functools import cache

import av
import cv2
import numpy as np
from numpy.typing import NDArray

# The codes of ITU-T H.273 for transfer curves and primaries.
_PQ, _HLG = 16, 18
_BT709, _DISPLAY_P3 = 1, 12
_FROM_BT2020 = [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]]
_FROM_OTHERS = {
    _BT709: [[1.0, 0, 0], [0, 1.0, 0], [0, 0, 1.0]],
    _DISPLAY_P3: [[1.2249, -0.2249, 0], [-0.0421, 1.0421, 0], [-0.0196, -0.0786, 1.0983]],
}
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_WHITE_NITS = 203  # of white paper in an HDR picture (ITU-R BT.2408)
_HLG_PEAK_NITS = 1000
_KNEE = 0.8  # Brighter values are squeezed into what is left, so that highlights keep some detail.


def frame_rgb(frame: av.VideoFrame) -> NDArray[np.uint8]:
    """A decoded frame as sRGB, [height, width, 3].

    The curve is fixed, so one scene has the same colours in every frame.
    """
    if frame.color_trc not in (_PQ, _HLG):
        return np.asarray(frame.to_ndarray(format="rgb24"), np.uint8)
    light = _light_of_codes(frame.color_trc)[frame.to_ndarray(format="rgb48le").astype(np.uint16)]
    if frame.color_trc == _HLG:  # HLG stores the scene's light, to which a display adds a gamma of 1.2.
        light *= (light @ _LUMINANCE)[..., None] ** 0.2 * (_HLG_PEAK_NITS / _WHITE_NITS)
    to_srgb = np.array(_FROM_OTHERS.get(frame.color_primaries, _FROM_BT2020), np.float32)
    linear = np.maximum(np.asarray(cv2.transform(light, to_srgb), np.float32), 0)
    bright = linear > _KNEE
    linear[bright] = _KNEE + (1 - _KNEE) * np.tanh((linear[bright] - _KNEE) / (1 - _KNEE))
    srgb = np.where(linear < 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
    return np.asarray(np.rint(255 * srgb), np.uint8)


@cache
def _light_of_codes(curve: int) -> NDArray[np.float32]:
    """For each 16-bit code (ITU-R BT.2100): HLG's scene light from 0 to 1, or PQ's with white at 1."""
    signal = np.linspace(0, 1, 2**16)
    if curve == _HLG:
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).astype(np.float32)
    root = signal ** (1 / 78.84375)
    nits = 10_000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    return np.asarray(nits / _WHITE_NITS, np.float32)
