"""Pictures with marks on them, as the templates draw them. Positions are shares of the picture."""

from __future__ import annotations

import base64
import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cefito_core.bundle.perceivers import read_arrays
from cefito_core.bundle.preprocess import in_camera_order
from cefito_core.perception.reader import cropped, views_of
from cefito_core.perception.scene import Scene
from cefito_core.planning.facts.looking import Mark
from cefito_core.planning.observation import Observation
from cefito_core.review.bundle import Bundle

Views = Mapping[str, NDArray[Any]]
Point = tuple[float, float]

_LARGEST = 1024  # pixels a side, of a picture that is sent to the browser
_CIRCLE = np.exp(2j * np.pi * np.arange(16) / 16).view(float).reshape(-1, 2)


class Outline(NamedTuple):
    name: str
    points: list[Point]


class Move(NamedTuple):
    """Where a step of a plan acts. `start` is where it takes something from, if it moves any."""

    number: int
    start: Point | None
    end: Point


@dataclass
class Figure:
    """One camera's picture. source: its data URL. aspect: its height over its width."""

    camera: str
    source: str
    aspect: float
    marks: list[Mark] = field(default_factory=list)
    outlines: list[Outline] = field(default_factory=list)
    moves: list[Move] = field(default_factory=list)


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
    if bundle.manifest.cell is None or seen.cause == "camera":
        return figures
    marks = bundle.planner.layout(seen)
    for figure, outlines in zip(figures, place_outlines(bundle, views), strict=True):
        drawn = {outline.name for outline in outlines}
        figure.outlines = outlines
        figure.marks = [
            mark
            for mark in marks
            if mark.camera == figure.camera and not (mark.kind == "place" and mark.name in drawn)
        ]
    return figures


def place_outlines(bundle: Bundle, views: Views) -> list[list[Outline]]:
    """For each camera, how far out an object's centre counts as in each place. Format 2 has no outlines."""
    found: list[list[Outline]] = [[] for _ in views]
    if not bundle.manifest.perception:
        return found
    scene = Scene.model_validate(bundle.manifest.perception)
    cameras = views_of(read_arrays(bundle.folder, bundle.manifest))
    aligned = [one.align(cropped(rgb, scene.crop)) for one, rgb in zip(cameras, views.values(), strict=True)]
    lefts, (corner, end) = np.cumsum([0, *scene.widths]), np.reshape(scene.crop or (0, 0, 1, 1), (2, 2))
    for place in scene.places:
        for region in place.regions:
            centres = np.array(region.outline) + 0.5
            camera = int(np.searchsorted(lefts[1:-1], centres[:, 0].mean(), side="right"))
            around = (centres[:, None] + region.margin * _CIRCLE).reshape(-1, 2)
            cells = cv2.convexHull(around.astype(np.float32))[:, 0] - (lefts[camera], 0)
            shares = corner + (end - corner) * aligned[camera].to_frame(
                cells / (scene.widths[camera], scene.rows)
            )
            found[camera].append(Outline(place.name, [(x, y) for x, y in shares.clip(0, 1).tolist()]))
    return found
