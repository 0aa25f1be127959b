"""Pictures with marks on them, as the templates draw them. Positions are shares of the picture."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cefito_core.bundle.preprocess import in_camera_order
from cefito_core.planning.facts.looking import Mark
from cefito_core.planning.observation import Observation
from cefito_core.review.bundle import Bundle
from cefito_core.review.labels import Label, labels_for

Views = Mapping[str, NDArray[Any]]
Point = tuple[float, float]

_LARGEST = 1024  # pixels a side, of a picture that is sent to the browser


class Move(NamedTuple):
    """Where a step of a plan acts. `start` is where it takes something from, if it moves any."""

    number: int
    start: Point | None
    end: Point

    @property
    def middle(self) -> Point:
        """Where its number stands: nearer the start, since many moves may share an end."""
        (x, y), (to_x, to_y) = self.start or self.end, self.end
        return x + 0.35 * (to_x - x), y + 0.35 * (to_y - y)


@dataclass
class Figure:
    """One camera's picture. source: its data URL. aspect: its height over its width."""

    camera: str
    source: str
    aspect: float
    marks: list[Mark] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)

    @property
    def labels(self) -> list[Label]:
        return labels_for(self.marks, 100 * self.aspect)


def jpeg(rgb: NDArray[np.uint8]) -> bytes:
    image, file = Image.fromarray(rgb), io.BytesIO()
    image.thumbnail((_LARGEST, _LARGEST))
    image.save(file, "JPEG", quality=90)
    return file.getvalue()


def data_url(rgb: NDArray[np.uint8]) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg(rgb)).decode()}"


def plain_figure(camera: str, rgb: NDArray[np.uint8]) -> Figure:
    return Figure(camera, data_url(rgb), rgb.shape[0] / rgb.shape[1])


def by_camera(bundle: Bundle, views: Views) -> dict[str, NDArray[Any]]:
    """`views` in the bundle's order and spelling."""
    cameras = bundle.manifest.cameras
    return dict(zip(cameras or ("",), in_camera_order(views, cameras), strict=True))


def marked_figures(bundle: Bundle, views: Views, seen: Observation) -> list[Figure]:
    """Each of `by_camera`'s pictures with what the bundle finds in it. A camera's fault leaves them bare."""
    figures = [plain_figure(camera, rgb) for camera, rgb in views.items()]
    if bundle.manifest.cell and seen.cause != "camera":
        marks = bundle.planner.layout(seen)
        for figure in figures:
            figure.marks = [mark for mark in marks if mark.camera == figure.camera]
    return figures
