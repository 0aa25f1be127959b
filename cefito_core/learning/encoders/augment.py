"""What ordinary cameras do to a picture: a bump, other light, blur, noise and JPEG."""

from __future__ import annotations

import cv2
import numpy as np
from numpy.typing import NDArray


def augment(rgb: NDArray[np.uint8], rng: np.random.Generator) -> NDArray[np.uint8]:
    """A random ordinary variation of a square uint8 RGB picture."""
    size = len(rgb)
    turn_degrees, zoom = rng.normal(0, 1), 1 + rng.normal(0, 0.015)
    bump = np.asarray(cv2.getRotationMatrix2D((size / 2, size / 2), turn_degrees, zoom), np.float64)
    bump[:, 2] += rng.uniform(-0.04, 0.04, 2) * size
    border = rng.choice([cv2.BORDER_REPLICATE, cv2.BORDER_REFLECT, cv2.BORDER_CONSTANT, cv2.BORDER_WRAP])
    picture = cv2.warpAffine(rgb, bump, (size, size), borderMode=int(border))
    if rng.random() < 0.3:
        coarse = int(size * rng.uniform(0.45, 0.9))
        picture = cv2.resize(
            cv2.resize(picture, (coarse, coarse), interpolation=cv2.INTER_AREA), (size, size)
        )
    light = picture.astype(np.float32) * (rng.uniform(0.6, 1.2) * rng.uniform(0.95, 1.05, 3)).astype(
        np.float32
    )
    if rng.random() < 0.4:
        light += rng.uniform(0, 12) * rng.standard_normal(light.shape, dtype=np.float32)
    picture = light.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.5:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(40, 96))]
        jpeg = cv2.imencode(".jpg", picture[..., ::-1], quality)[1]
        picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))[..., ::-1]
    return np.ascontiguousarray(picture, dtype=np.uint8)
