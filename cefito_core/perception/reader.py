"""From the cameras' frames to a belief: align them, run the network, read its outputs."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from cefito_core.perception.alignment import Aligned, View, swapped_cameras
from cefito_core.perception.belief import Belief, Disturbance
from cefito_core.perception.interpreter import Flags, Floats, Interpreter
from cefito_core.perception.palette import FINE, Palette, colours_of, owners_of, shrunk
from cefito_core.perception.peaks import EXPECTED, best_of_each_camera, find_peaks
from cefito_core.perception.scene import CELL, Crop, Scene

WORKSPACE = "workspace"  # the name of the array that marks the cells where skills work
_WIDESPREAD = 0.4  # of a picture's cells; a hand covers fewer, another camera more
_REACH = np.ones((3, 3), np.uint8)

Array = NDArray[Any]


class Reader:
    """Implements `Perceiver`. run: the network, from a strip of pictures to maps, looks and novelty."""

    def __init__(
        self, stored: Mapping[str, Any], arrays: Mapping[str, Array], run: Callable[[Array], Sequence[Array]]
    ) -> None:
        self.scene, self._run = Scene.model_validate(stored), run
        self._interpreter, self._workspace = Interpreter(self.scene), arrays[WORKSPACE]
        self._views = views_of(arrays)
        self._palette = Palette.from_arrays(arrays) if self._views else None
        self._lefts = np.cumsum([0, *self.scene.widths])
        self._camera_of = np.repeat(np.arange(len(self.scene.widths)), self.scene.widths)

    def perceive(self, views: Sequence[Array]) -> Belief:
        if not self._views:
            vector = np.concatenate(views, axis=-1).astype(np.float32).reshape(1, -1)
            return replace(self._interpreter.read(*self._run(vector)[:2]), positions=None)
        frames = [cropped(rgb, self.scene.crop) for rgb in views]
        aligned = [view.align(rgb) for view, rgb in zip(self._views, frames, strict=True)]
        strip = np.hstack([one.picture for one in aligned])
        maps, looks, novelty = self._run(strip[None])
        visible = np.hstack([one.visible[CELL // 2 :: CELL, CELL // 2 :: CELL] for one in aligned])
        belief = self._interpreter.read(maps, looks, None if visible.all() else visible)
        assert belief.positions is not None
        strange = (self._strange_cells(strip, maps) | (novelty > 1)) & visible
        disturbance = self._fault(frames, aligned) or self._strange(strange, belief)
        positions = self._in_frames(belief.positions, aligned)
        return replace(belief, positions=positions, disturbance=disturbance if self.scene.wary else None)

    def blank(self) -> list[Array]:
        """Views of the right kind and number."""
        frames = [np.zeros((*view.size[::-1], 3), np.uint8) for view in self._views]
        return list(frames) or [np.zeros(self.scene.vector_size, np.float32)]

    def _fault(self, frames: Sequence[Array], aligned: Sequence[Aligned]) -> Disturbance | None:
        faulty = [camera for camera, one in enumerate(aligned) if one.fault]
        if not faulty:
            return None
        names = self.scene.cameras
        swapped = swapped_cameras(
            dict(zip(names, self._views, strict=False)), dict(zip(names, frames, strict=False))
        )
        return self._of_camera(faulty[0], swapped or aligned[faulty[0]].fault)

    def _of_camera(self, camera: int, detail: str) -> Disturbance:
        return Disturbance("camera", camera, detail, tuple(range(len(self.scene.sizes))))

    def _strange_cells(self, strip: Array, maps: Array) -> Flags:
        assert self._palette is not None
        colours, peaks = colours_of(shrunk(strip)), [find_peaks(heat, EXPECTED) for heat in maps[:-1]]
        for number, kind in enumerate(self.scene.kinds):  # a second one of a single object is a stranger
            peaks[number] = (
                peaks[number] if kind.counts else best_of_each_camera(peaks[number], self._camera_of)
            )
        owners = owners_of(peaks, [kind.reach for kind in self.scene.kinds], colours.shape[:2])
        strange = self._palette.strange(colours, owners)
        return np.asarray(strange.reshape(self.scene.rows, FINE, -1, FINE).any(axis=(1, 3)))

    def _strange(self, strange: Flags, belief: Belief) -> Disturbance | None:
        for camera, part in enumerate(np.split(strange, self._lefts[1:-1], axis=1)):
            if part.mean() > _WIDESPREAD:
                return self._of_camera(camera, "")
        rows, columns = np.nonzero(strange & (self._workspace | self._on_towers(belief)))
        if not len(rows):
            return None
        assert belief.positions is not None
        interpreter, near = self._interpreter, cv2.dilate(strange.astype(np.uint8), _REACH) > 0
        touched = interpreter.cells @ near.ravel()
        for variable in (kind.variable for kind in self.scene.kinds if kind.variable is not None):
            facts = interpreter.facts(variable)
            chances = belief.probabilities[facts] * ~belief.hidden[facts]
            column, row = np.rint(belief.positions[facts][chances.argmax()]).astype(int)
            touched[variable] = chances.max() < 0.5 or near[row, column]
        ((camera, x, y),) = self._in_pictures(np.array([[np.median(columns), np.median(rows)]]))
        where = ("top", "", "bottom")[int(3 * y)], ("left", "", "right")[int(3 * x)]
        return Disturbance(
            "covered",
            int(camera),
            " ".join(filter(None, where)) or "middle",
            tuple(np.flatnonzero(touched).tolist()),
        )

    def _on_towers(self, belief: Belief) -> Flags:
        """The cells where one more object would stand, also higher than any did in training."""
        cells = np.zeros(self._workspace.shape, np.uint8)
        if self.scene.stacking and belief.positions is not None:
            above = belief.positions[belief.probabilities > 0.5] + np.mean(
                self.scene.stacking.outline, axis=0
            )
            for x, y in np.rint(above).astype(int).tolist():
                cv2.circle(cells, (x, y), 2, 1, -1)
        return cells > 0

    def _in_pictures(self, cells: Floats) -> Floats:
        """[n, 2] in cells of the strip to [n, 3]: the camera, and shares of its aligned picture."""
        x, y = (cells + 0.5).T
        camera = np.searchsorted(self._lefts[1:-1], x, side="right")
        return np.column_stack(
            [camera, (x - self._lefts[camera]) / np.diff(self._lefts)[camera], y / self.scene.rows]
        )

    def _in_frames(self, cells: Floats, aligned: Sequence[Aligned]) -> Floats:
        positions = self._in_pictures(cells)
        corner, end = np.reshape(self.scene.crop or (0, 0, 1, 1), (2, 2))
        for camera, one in enumerate(aligned):
            own = positions[:, 0] == camera
            positions[own, 1:] = corner + (end - corner) * one.to_frame(positions[own, 1:])
        return positions


def cropped(rgb: Array, crop: Crop | None) -> Array:
    """`crop` is left, top, right and bottom as shares of the frame, so it holds at any resolution."""
    left, top, right, bottom = (np.array(crop or (0, 0, 1, 1)) * np.tile(rgb.shape[1::-1], 2)).astype(int)
    return rgb[top : max(bottom, top + 1), left : max(right, left + 1)]


def arrays_of(views: Sequence[View]) -> dict[str, Array]:
    """The views as a bundle stores them."""
    return {
        f"view{n}.{key}": array for n, view in enumerate(views) for key, array in view.to_arrays().items()
    }


def views_of(arrays: Mapping[str, Array]) -> list[View]:
    parts: dict[int, dict[str, Array]] = {}
    for name in (name for name in arrays if name.startswith("view")):
        number, _, key = name.removeprefix("view").partition(".")
        parts.setdefault(int(number), {})[key] = arrays[name]
    return [View.from_arrays(parts[number]) for number in sorted(parts)]
