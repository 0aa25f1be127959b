"""The part of the picture in which skills have their results, to zoom in where objects are small."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cefito_core.bundle.preprocess import Crop, in_camera_order, prepare_picture
from cefito_core.data.episodes import Dataset, Episode
from cefito_core.data.media.frames import read_frames

_CELLS, _CELL_PIXELS = 14, 4
_MOST_STEPS = 2500
_LEAST_SHARE, _STANDARD_ERRORS = 0.015, 5
_MARGIN = 2  # cells, for the places that are used too seldom to show
_LARGEST = 0.6  # of the picture; a larger part is not worth the zoom


def find_workspace(dataset: Dataset, episodes: Sequence[Episode]) -> Crop | None:
    """The box, over all cameras, around the cells where the amount of change depends on the skill.

    An arm that rests anywhere changes much of the picture, but alike for every skill.
    """
    steps = [step for episode in episodes for step in episode.steps if not step.failed]
    steps = steps[:: max(1, -(-len(steps) // _MOST_STEPS))]
    skills, skill = np.unique([step.action for step in steps], return_inverse=True)
    if len(skills) < 2:
        return None
    small = {
        frame: np.stack(
            [prepare_picture(x, _CELLS * _CELL_PIXELS, None) for x in in_camera_order(seen, dataset.cameras)]
        )
        for frame, seen in read_frames(dataset, [f for step in steps for f in (step.before, step.after)])
    }
    cells = (-1, _CELLS, _CELL_PIXELS, _CELLS, _CELL_PIXELS, 3)
    pixels = (np.abs(small[step.after].astype(np.int16) - small[step.before]) for step in steps)
    change = np.stack([one.reshape(cells).mean(axis=(2, 4, 5)) for one in pixels])
    change -= change.mean(axis=0)
    total, explained = np.square(change).sum(axis=0), np.zeros(change.shape[1:])
    for number in range(len(skills)):
        own = change[skill == number]
        # Products of two different steps, so that a cell which ignores the skill comes out at zero.
        explained += (np.square(own.sum(axis=0)) - np.square(own).sum(axis=0)) / max(1, len(own) - 1)
    least = max(_LEAST_SHARE, _STANDARD_ERRORS * (2 * len(skills)) ** 0.5 / len(steps))
    _, rows, columns = (explained > least * (total + 0.01 * total.mean())).nonzero()
    if not len(rows):
        return None
    box = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    left, top, right, bottom = (
        ((box + _MARGIN * np.array([-1, -1, 1, 1])) / _CELLS).clip(0, 1).round(3).tolist()
    )
    return (left, top, right, bottom) if (right - left) * (bottom - top) <= _LARGEST else None
