"""The cell as the bundle reads it in its training pictures."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.episodes import frames_of
from cefito_core.review.bundle import Bundle
from cefito_core.review.figures import Figure, by_camera, data_url, marked_figures
from cefito_core.review.table import Table

_PICTURES_READ = 24
_THUMBNAIL = {"object": 0.24, "fixture": 0.48, "count": 0.75}  # of the picture's shorter side


@dataclass
class Cell:
    """figures: the training picture that shows most, for each camera. thumbnails: a data URL by statement."""

    figures: list[Figure] = field(default_factory=list)
    thumbnails: dict[str, str] = field(default_factory=dict)


def survey(bundle: Bundle, table: Table) -> Cell:
    """Reads a sample of the pictures, so a rare value may have no thumbnail."""
    schema, trained = bundle.manifest.cell, set(bundle.manifest.episodes.get("train", ()))
    episodes, kinds = table.dataset.episodes, [one.kind for one in schema.variables] if schema else []
    frames = frames_of([episode for episode in episodes if episode.name in trained] or episodes)
    count = min(len(frames), _PICTURES_READ if schema else 1)
    cell, best = Cell(), (False, -1)
    for _, content in table.views(frames[len(frames) * number // count] for number in range(count)):
        views = by_camera(bundle, content)
        seen = bundle.planner.encode(views)
        findings = zip(bundle.planner.state(seen) if schema else [], kinds, strict=True)
        showing = [(one.fact, kind, one.place) for one, kind in findings if one.place and not one.hidden]
        if (seen.familiar, len(showing)) > best:
            best, cell.figures = (seen.familiar, len(showing)), marked_figures(bundle, views, seen)
        for fact, kind, (camera, x, y) in showing:
            if seen.familiar and fact not in cell.thumbnails:
                cell.thumbnails[fact] = data_url(_around(views[camera], x, y, _THUMBNAIL[kind]))
    return cell


def _around(rgb: NDArray[np.uint8], x: float, y: float, share: float) -> NDArray[np.uint8]:
    size = np.array(rgb.shape[:2])
    side = int(np.ceil(share * size.min()))
    top, left = (size * (y, x) - side / 2).clip(0, size - side).astype(int)
    return rgb[top : top + side, left : left + side]
