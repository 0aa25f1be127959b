"""Bring a camera's frame to the view and the light of training, or say what is wrong with the camera.

Every limit is calibrated on the training frames, so whatever varies among them is left alone. Where they
share no lasting edges, as with a camera on the wrist, frames are never warped and never called moved.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from cefito_core.perception.camera import arrays, faults
from cefito_core.perception.camera.arrays import Array, Size
from cefito_core.perception.camera.colours import Colours
from cefito_core.perception.camera.detail import Detail
from cefito_core.perception.camera.glare import Glare
from cefito_core.perception.camera.landmarks import Landmarks
from cefito_core.perception.camera.light import Light
from cefito_core.perception.camera.registration import UNMOVED, edges_of, in_pixels

Rgb = NDArray[np.uint8]

_ONE_VIEW = 0.92  # of the usual score, the lowest among frames of one view
_CLOSER = 0.2  # the gain in the lowest score that shows frames to have been out of line
_SAME_SHAPE = 1.03  # the ratio of two aspects that differ only by rounding


@dataclass(frozen=True)
class Aligned:
    """A frame as the camera of training would have seen it.

    picture: uint8 RGB at the view's size.
    visible: the pixels that the frame really shows. The others lie outside it, and are filled from the
        training view, or are so overexposed that different states would look alike.
    fault: a sentence on what is wrong with the camera, or empty. With one, do not trust `picture`.
    """

    picture: Rgb
    visible: NDArray[np.bool_]
    fault: str = ""
    pose: Array = field(default_factory=lambda: UNMOVED, repr=False)

    @property
    def moved(self) -> bool:
        return not np.array_equal(self.pose, UNMOVED)

    def to_frame(self, xy: ArrayLike) -> NDArray[np.float64]:
        """Points [..., 2] in shares of `picture`'s width and height, as shares of the frame's."""
        scale = np.array([1, self.picture.shape[0] / self.picture.shape[1]])
        points = (np.asarray(xy, np.float64) - 0.5) * scale @ self.pose[:, :2].T + self.pose[:, 2]
        return np.asarray(points[..., :2] / points[..., 2:] / scale + 0.5)


@dataclass(frozen=True)
class Signal:
    """What the camera sent in training: its size, the range of its aspects, its least contrast and colour."""

    width: int
    height: int
    aspects: Array
    contrast: float
    colour: float


@dataclass(frozen=True)
class View:
    """What one camera saw in training. It never changes, so threads may share it."""

    signal: Signal
    landmarks: Landmarks
    light: Light
    glare: Glare
    colours: Colours
    detail: Detail

    @classmethod
    def fit(cls, pictures: Sequence[Rgb], size: Size) -> View:
        """From some 40 to 60 uint8 RGB frames of different episodes, in their order.

        size: the width and height of aligned pictures.
        """
        if not len(pictures):
            raise ValueError("A view needs at least one training picture.")
        small = [arrays.resize(rgb, size) for rgb in pictures]
        aspects = [rgb.shape[1] / rgb.shape[0] for rgb in pictures]
        contrast, colour = np.min([_contrast_and_colour(rgb) for rgb in small], axis=0)
        signal = Signal(
            *arrays.size_of(pictures[0]), np.array([min(aspects), max(aspects)]), contrast, colour
        )

        edges = [edges_of(rgb) for rgb in small]
        landmarks, light = Landmarks.fit(edges), Light.fit(small)
        # The camera may have been knocked between two recordings. If so, undoing that makes frames alike.
        if landmarks.lowest < 0.9 * landmarks.usual:
            together = _brought_together(small, edges)
            steadier, closer = Light.fit(together), Landmarks.fit([edges_of(rgb) for rgb in together])
            one_view = closer.lowest > max(_ONE_VIEW * closer.usual, landmarks.lowest + _CLOSER)
            if steadier.steady or (one_view and closer.matchable):
                small, light, landmarks = together, steadier, closer

        everywhere = np.ones(size[::-1], bool)
        lit, swapped = (
            [light.measure(rgb, everywhere).undone(rgb) for rgb in one] for one in (small, map(_swap, small))
        )
        return cls(signal, landmarks, light, Glare.fit(lit), Colours.fit(lit, swapped), Detail.fit(lit))

    @property
    def size(self) -> Size:
        return arrays.size_of(self.glare.usual)

    def to_arrays(self) -> dict[str, Array]:
        """Plain arrays, as `numpy.savez` takes them."""
        return {
            key: array for name in _PARTS for key, array in arrays.stored(getattr(self, name), name).items()
        }

    @classmethod
    def from_arrays(cls, stored: Mapping[str, Array]) -> View:
        return cls(**{name: arrays.restored(kind, stored, name) for name, kind in _PARTS.items()})

    def align(self, rgb: Rgb) -> Aligned:
        """`rgb` is a uint8 RGB frame of any resolution."""
        small = arrays.resize(rgb, self.size)
        pose, fault = UNMOVED, self._signal_fault(small)
        if not fault:
            pose, fault = self._pose(rgb, small)
        if fault:
            return Aligned(small, np.ones(small.shape[:2], bool), fault)
        warped, visible = _warp(small if pose is UNMOVED else rgb, pose, self.size)
        picture, blind = self._relit(warped, visible)
        oddness = self.colours.oddness(picture, visible)
        if self.colours.suspects(oddness).any():
            swapped_back = self.colours.oddness(self._relit(_swap(warped), visible)[0], visible)
            fault = faults.BGR if self.colours.mended(oddness, swapped_back) else ""
        picture = self.detail.restore(picture, visible)
        if pose is not UNMOVED:
            picture = np.where(visible[..., None], picture, self.glare.usual)
        return Aligned(picture, visible & ~blind, fault, pose)

    def _relit(self, rgb: Rgb, visible: Array) -> tuple[Rgb, Array]:
        lighting = self.light.measure(rgb, visible)
        if not self.light.steady:
            return lighting.undone(rgb), np.zeros_like(visible)
        return self.glare.restore(rgb, lighting.undone(rgb), lighting)

    def _signal_fault(self, small: Rgb) -> str:
        contrast, colour = _contrast_and_colour(small)
        if contrast < min(12, self.signal.contrast / 4):
            return faults.BLACK if small.mean() < 40 else faults.BLANK
        return faults.GREY if colour < min(2, self.signal.colour / 4) else ""

    def _pose(self, rgb: Rgb, small: Rgb) -> tuple[Array, str]:
        """The frame's pose, or the fault that leaves it without one."""
        marks, edges = self.landmarks, edges_of(small)
        if not self._has_shape(rgb):
            return UNMOVED, self._shape_fault(rgb, marks.score(edges))
        match = marks.locate(edges)
        if flip := marks.flip_of(edges, match):
            return UNMOVED, faults.FLIPPED[flip]
        if not marks.matchable:
            return UNMOVED, ""
        if match.score < 0.8 * marks.lowest:
            if fault := self._turned_fault(rgb, match.score + marks.flip_gain):
                return UNMOVED, fault
            match = marks.locate_far(edges, match)
        if marks.is_unrelated(match.score):
            return UNMOVED, faults.UNRELATED
        return match.pose, faults.moved_too_far(match.pose)

    def _has_shape(self, rgb: Array) -> bool:
        low, high = self.signal.aspects
        return bool(low / _SAME_SHAPE <= rgb.shape[1] / rgb.shape[0] <= high * _SAME_SHAPE)

    def _shape_fault(self, rgb: Rgb, score: float) -> str:
        """Empty if the whole view was only squeezed into another shape."""
        if fault := self._turned_fault(rgb):
            return fault
        if self.landmarks.matchable and self.light.steady and score >= 0.95 * self.landmarks.lowest:
            return ""
        return faults.reshaped(arrays.size_of(rgb), (self.signal.width, self.signal.height))

    def _turned_fault(self, rgb: Rgb, least: float = 0.0) -> str:
        marks, found = self.landmarks, []
        for quarters, fault in faults.TURNED.items():
            if marks.matchable and self._has_shape(turned := np.rot90(rgb, quarters)):
                edges = edges_of(arrays.resize(np.ascontiguousarray(turned), self.size))
                if (score := marks.score(edges)) >= max(0.8 * marks.usual, least):
                    found.append((marks.new_edges(edges, UNMOVED) - score / 100, fault))
        return min(found)[1] if found else ""


_PARTS: dict[str, type] = {
    "signal": Signal,
    "landmarks": Landmarks,
    "light": Light,
    "glare": Glare,
    "colours": Colours,
    "detail": Detail,
}


def swapped_cameras(views: Mapping[str, View], frames: Mapping[str, Rgb]) -> str:
    """A sentence that names the cameras whose frames show another camera's view, or empty.

    Ask this before `View.align`, which would call such a frame unrelated or moved.
    """

    def score(camera: str, view: str) -> float:
        return views[view].landmarks.score(edges_of(arrays.resize(frames[camera], views[view].size)))

    wrong = []
    for camera in views if len(views) > 1 else ():
        if (own := score(camera, camera)) >= views[camera].landmarks.lowest and views[
            camera
        ].landmarks.matchable:
            continue
        others = [
            (score(camera, name), name)
            for name in views
            if name != camera and views[name].landmarks.matchable
        ]
        best, name = max(others, default=(0.0, ""))
        if name and best >= max(0.8 * views[name].landmarks.lowest, own + 0.2):
            wrong.append(f"'{camera}' shows what '{name}' showed in training")
    return f"The cameras are swapped: {', and '.join(wrong)}. Check their names and cables." if wrong else ""


def _brought_together(pictures: list[Array], edges: list[list[Array]]) -> list[Array]:
    """The pictures in the view that most of them have."""
    blend = Landmarks.of(edges)
    typical = np.argsort([-blend.score(one) for one in edges], kind="stable")[: len(edges) // 3 + 1]
    landmarks = Landmarks.of([edges[at] for at in typical])
    usual = np.median([pictures[at] for at in typical], axis=0).astype(np.uint8)
    warped = (
        _warp(rgb, landmarks.locate(one).pose, arrays.size_of(rgb))
        for rgb, one in zip(pictures, edges, strict=True)
    )
    return [np.where(visible[..., None], rgb, usual) for rgb, visible in warped]


def _swap(rgb: Array) -> Array:
    return cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)


def _contrast_and_colour(rgb: Array) -> tuple[float, float]:
    """In grey levels: from the darkest patch to the brightest, and between the channels of one patch."""
    patches = arrays.resize(rgb, arrays.with_side(arrays.size_of(rgb), 48))
    return float(np.ptp(arrays.grey(patches))), float(
        (arrays.brightest(patches) - arrays.darkest(patches)).max()
    )


def _warp(rgb: Array, pose: Array, size: Size) -> tuple[Array, Array]:
    """The frame in the training view, and the mask of what it covers."""
    if pose is UNMOVED:
        return rgb, np.ones(size[::-1], bool)
    # Warping before shrinking keeps the picture as sharp as an unmoved one.
    factor = min(1.5, max(1.0, rgb.shape[1] / size[0]))
    large, aspect = (round(size[0] * factor), round(size[1] * factor)), size[1] / size[0]
    flags = cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(
        arrays.resize(rgb, large),
        in_pixels(pose, large, large, aspect),
        large,
        flags=flags | cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    covered = cv2.warpPerspective(
        np.ones(size[::-1], np.uint8), in_pixels(pose, size, size, aspect), size, flags=flags
    )
    return arrays.resize(warped, size), covered.astype(bool)
