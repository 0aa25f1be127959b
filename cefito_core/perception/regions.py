"""How well positions fit regions."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from cefito_core.perception.scene import Region

_INSIDE = 8.0  # the log odds of belonging, up to half the margin; they are 0 at its end
_NEARER = 0.42  # of the way from one region to the next, where its margin ends at the latest


class Regions:
    """areas: [regions], in cells, the margin included."""

    def __init__(self, regions: Sequence[Region]) -> None:
        outlines = [np.array(region.outline) for region in regions]
        self._margins = np.array([region.margin for region in regions])
        self._starts = np.cumsum([0, *map(len, outlines)])[:-1]
        self._corners = np.vstack([np.zeros((0, 2)), *outlines])
        self._sides = np.vstack([np.zeros((0, 2)), *(np.roll(one, -1, axis=0) - one for one in outlines)])
        contours = (outline.astype(np.float32) for outline in outlines)
        sizes = np.array([(cv2.contourArea(one), cv2.arcLength(one, True)) for one in contours]).reshape(
            -1, 2
        )
        self.areas = sizes[:, 0] + sizes[:, 1] * self._margins + np.pi * self._margins**2
        inside = self.distances(self._corners) == 0
        overlaps = np.logical_or.reduceat(inside, self._starts) if len(regions) else inside
        self._rivals = ~(overlaps | overlaps.T | np.eye(len(regions), dtype=bool))

    def distances(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """[points, 2] to [points, regions]: how far outside each outline they lie."""
        if not len(self._starts):
            return np.zeros((len(points), 0))
        towards, sides = points[:, None] - self._corners, self._sides
        along = ((towards * sides).sum(axis=2) / ((sides**2).sum(axis=1) + 1e-12)).clip(0, 1)
        to_side = np.linalg.norm(towards - along[..., None] * sides, axis=2)
        turn = sides[:, 0] * towards[..., 1] - sides[:, 1] * towards[..., 0]
        inside = np.logical_and.reduceat(turn > 0, self._starts, axis=1)
        return np.where(inside, 0.0, np.minimum.reduceat(to_side, self._starts, axis=1))

    def are_near(self, points: NDArray[np.float64]) -> NDArray[np.bool_]:
        """[points]: whether each lies in or beside some region."""
        return np.asarray((self.distances(points) < 2 * self._margins).any(axis=1))

    def odds(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """[points, 2] to [points, regions]: of lying in each region, against lying beside it."""
        distances = self.distances(points)
        # A point that lies outside two regions must be clearly nearer to one of them.
        outside = np.where(distances > 0, distances, np.inf)[:, None]
        other = np.where(self._rivals, outside, np.inf).min(axis=2, initial=np.inf)
        margins = np.minimum(self._margins, _NEARER * (distances + other))
        return np.asarray(np.exp(_INSIDE * (2 * (1 - distances / margins)).clip(-10, 1)))
