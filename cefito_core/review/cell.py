"""The cell as the bundle reads it in its training pictures."""

from __future__ import annotations

import functools
import itertools
import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.episodes import Frame, frames_of
from cefito_core.review.bundle import Bundle
from cefito_core.review.figures import Figure, by_camera, data_url, marked_figures
from cefito_core.review.table import Table

_PICTURES_READ = 20
_THUMBNAIL = {"object": 0.24, "fixture": 0.48, "count": 0.75}  # of the picture's shorter side


@dataclass
class Cell:
    """figures: the training picture that shows most, for each camera. thumbnails: a data URL by statement."""

    figures: list[Figure] = field(default_factory=list)
    thumbnails: dict[str, str] = field(default_factory=dict)


@functools.lru_cache(maxsize=1)
def survey(bundle: Bundle, table: Table) -> Cell:
    schema, cell, best = bundle.manifest.cell, Cell(), (False, -1, 0.0)
    kinds = [one.kind for one in schema.variables] if schema else []
    for _, content in table.views(_sample(bundle, table)):
        views = by_camera(bundle, content)
        seen = bundle.planner.encode(views)
        findings = zip(bundle.planner.state(seen) if schema else [], kinds, strict=True)
        showing = [(one.fact, kind, one.place) for one, kind in findings if one.place and not one.hidden]
        crowding = sum(
            1 / (0.01 + math.dist(one[1:], other[1:]))
            for (_, _, one), (_, _, other) in itertools.combinations(showing, 2)
        )
        if (worth := (seen.familiar, len(showing), -crowding)) > best:
            best, cell.figures = worth, marked_figures(bundle, views, seen)
        for fact, kind, (camera, x, y) in showing:
            if seen.familiar and fact not in cell.thumbnails:
                cell.thumbnails[fact] = data_url(_around(views[camera], x, y, _THUMBNAIL[kind]))
    return cell


def _sample(bundle: Bundle, table: Table) -> list[Frame]:
    """Frames that show each fact once, as far as training noted them, and some more from all over."""
    schema, trained = bundle.manifest.cell, set(bundle.manifest.episodes.get("train", ()))
    episodes = table.dataset.episodes
    frames = frames_of([episode for episode in episodes if episode.name in trained] or episodes)
    if schema is None:
        return frames[:1]
    chosen, covered = [], set[tuple[int, str]]()
    for skill, starts in schema.starts.items():
        for line, *values in map(str.split, starts):
            if not covered.issuperset(enumerate(values)) and (steps := table.steps_of([skill], [int(line)])):
                covered.update(enumerate(values))
                chosen.append(steps[0].before)
    spread = frames[:: max(1, len(frames) // _PICTURES_READ)]
    return [*chosen[: 2 * _PICTURES_READ], *spread[: _PICTURES_READ // 2 if chosen else None]]


def _around(rgb: NDArray[np.uint8], x: float, y: float, share: float) -> NDArray[np.uint8]:
    size = np.array(rgb.shape[:2])
    side = int(np.ceil(share * size.min()))
    top, left = (size * (y, x) - side / 2).clip(0, size - side).astype(int)
    return rgb[top : top + side, left : left + side]
