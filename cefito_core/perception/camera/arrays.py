"""What the parts of a view share: pictures at several sizes, calibration, and their stored form."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Size = tuple[int, int]  # width, height
_T = TypeVar("_T")

_LOG = np.log(np.arange(256, dtype=np.float32) + 4)  # the offset keeps noise in black from counting
CLIPPED = 250  # a value from here on may stand for any brighter one


def size_of(picture: Array) -> Size:
    return picture.shape[1], picture.shape[0]


def with_side(size: Size, side: float) -> Size:
    """The shape of `size` with the area of a square of that side; never larger than `size`."""
    factor = min(1.0, side / (size[0] * size[1]) ** 0.5)
    return max(2, round(size[0] * factor)), max(2, round(size[1] * factor))


def resize(picture: Array, size: Size) -> Array:
    if size == size_of(picture):
        return picture
    shrinks = size[0] * size[1] < picture.shape[0] * picture.shape[1]
    return cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def grey(rgb: Array) -> Array:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def log(picture: Array) -> Array:
    """Of uint8 values. A change of light adds to it."""
    return cv2.LUT(picture, _LOG)


def brightest(rgb: Array) -> Array:
    return np.asarray(np.maximum(np.maximum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]))


def darkest(rgb: Array) -> Array:
    return np.asarray(np.minimum(np.minimum(rgb[..., 0], rgb[..., 1]), rgb[..., 2]))


def blur(picture: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)


def slopes(picture: Array) -> tuple[Array, Array]:
    """The change from pixel to pixel, across and down."""
    across = cv2.Sobel(picture, cv2.CV_32F, 1, 0, scale=1 / 8, borderType=cv2.BORDER_REPLICATE)
    return across, cv2.Sobel(picture, cv2.CV_32F, 0, 1, scale=1 / 8, borderType=cv2.BORDER_REPLICATE)


def local_range(picture: Array, side: int) -> Array:
    return cv2.morphologyEx(picture, cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))


def grown(mask: Array, pixels: int) -> Array:
    return cv2.dilate(mask.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).astype(bool)


def weighted_quantiles(values: Array, weights: Array, shares: Sequence[float]) -> Array:
    order = np.argsort(values, axis=None)
    total = np.cumsum(weights.ravel()[order])
    return np.asarray(values.ravel()[order[np.searchsorted(total, total[-1] * np.array(shares))]])


def weighted_median(values: Array, weights: Array) -> float:
    return float(weighted_quantiles(values, weights, [0.5])[0])


def halves(items: Sequence[_T]) -> Iterator[tuple[Sequence[_T], Sequence[_T]]]:
    """Each half to fit on, with the other to try it on. Neighbours are alike, so they stay together."""
    middle = len(items) // 2
    yield items[:middle] or items, items[middle:]
    if middle:
        yield items[middle:], items[:middle]


def stored(part: Any, prefix: str) -> dict[str, Array]:
    """The fields of a dataclass of arrays and numbers."""
    return {f"{prefix}.{one.name}": np.asarray(getattr(part, one.name)) for one in dataclasses.fields(part)}


def restored(kind: type[_T], arrays: Mapping[str, Array], prefix: str) -> _T:
    values = {key.removeprefix(f"{prefix}."): arrays[key] for key in arrays if key.startswith(f"{prefix}.")}
    return kind(**{name: value if value.ndim else value.item() for name, value in values.items()})
