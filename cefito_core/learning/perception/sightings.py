"""A first look at an object: the features that change in its own steps and in no others, and where."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy import ndimage
from torch import Tensor

from cefito_core.learning.perception.steps import Flags, Floats, Steps

_DIRECTIONS = 3
_SHRINKAGE = 0.1  # of the mean variance of the other steps' changes
_FAINTEST = 0.2  # of an object's usual change, for a sighting
_BLUR = 0.7


class Sighting(NamedTuple):
    """In `step`, the object came to `at` or left it."""

    step: int
    at: Floats
    arrives: bool


@dataclass(frozen=True, eq=False)
class Look:
    """energy: [frames, rows, columns], how much each cell looks like the object, 1 being usual for it.

    strength: [steps], the largest change of that. radius: of the object, in cells.
    """

    own: Flags
    energy: NDArray[np.float16]
    strength: Floats
    sightings: Sequence[Sighting]
    radius: float

    @property
    def is_distinct(self) -> bool:
        """Whether other steps leave alone what looks like it."""
        return bool(self.own.all() or np.quantile(self.strength[~self.own], 0.75) < 0.3)

    def change(self, steps: Steps, chosen: Flags) -> NDArray[np.float32]:
        """[chosen, rows, columns]: positive where it came, and negative where it left."""
        return self.energy[steps.after[chosen]].astype(np.float32) - self.energy[steps.before[chosen]]


class Looker:
    """Takes first looks in one recording. `widths` are the cameras' parts of the grid."""

    def __init__(self, grids: Tensor, steps: Steps, widths: Sequence[int]) -> None:
        self._grids, self._steps = grids, steps
        self._edges = list(pairwise(np.cumsum([0, *widths])))
        changes = (
            (grids[after].float() - grids[before]).flatten(0, 1)
            for before, after in zip(steps.before, steps.after, strict=True)
        )
        self._moments = torch.stack([change.T @ change for change in changes]).flatten(1)

    def look(self, owns: Sequence[Flags]) -> list[Look]:
        """One look for each set of steps."""
        if not owns:
            return []
        filters = torch.cat([self._directions(own) for own in owns], dim=1)
        parts = (
            (part.float() @ filters).square().unflatten(3, (len(owns), -1)).sum(dim=4).half()
            for part in self._grids.split(64)
        )
        energies = torch.cat(list(parts)).permute(3, 0, 1, 2).numpy()
        return [self._sight(own, energy) for own, energy in zip(owns, energies, strict=True)]

    def _directions(self, own: Flags) -> Tensor:
        """[channels, directions]: generalised eigenvectors of the change in `own` steps and in the others."""
        channels = self._grids.shape[-1]
        inside, outside = (
            (torch.tensor(chosen / max(1, chosen.sum())).float() @ self._moments).reshape(channels, -1).double()
            for chosen in (own, ~own & ~self._steps.failed)
        )
        outside += (_SHRINKAGE * outside.trace() + 1e-3 * inside.trace() + 1e-9) / channels * torch.eye(channels)
        whiten = torch.linalg.inv(torch.linalg.cholesky(outside))
        values, vectors = torch.linalg.eigh(whiten @ inside @ whiten.T)
        return (whiten.T @ vectors[:, -_DIRECTIONS:] / values[-1].clamp(min=1e-9).sqrt()).float() * 10

    def _sight(self, own: Flags, raw: NDArray[np.float16]) -> Look:
        steps = self._steps
        energy = ndimage.gaussian_filter(raw.astype(np.float32), (0, _BLUR, _BLUR))
        change = energy[steps.after] - energy[steps.before]
        strength = np.abs(change).max(axis=(1, 2))
        usual = float(np.median(strength[own])) + 1e-9
        sightings, areas = [], []
        for step in np.flatnonzero(own):
            for left, right in self._edges:
                for sign in (1, -1):
                    part = sign * change[step, :, left:right]
                    if part.max() > _FAINTEST * usual:
                        centre, area = _blob(part)
                        sightings.append(Sighting(int(step), centre + np.array([left, 0]), sign > 0))
                        areas.append(area)
        radius = float(np.sqrt(np.median(areas or [1]) / np.pi))
        return Look(own, (energy / usual).astype(np.float16), strength / usual, sightings, radius)


def _blob(change: NDArray[np.float32]) -> tuple[Floats, int]:
    """The centre (x, y) and the area of the patch around the highest cell."""
    raised = change - 0.35 * change.max()
    patches, _ = ndimage.label(raised > 0)
    rows, columns = np.nonzero(patches == patches.flat[change.argmax()])
    return np.average([columns, rows], axis=1, weights=raised[rows, columns]), len(rows)
