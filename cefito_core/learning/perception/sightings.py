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

from cefito_core.learning.perception.steps import Flags, Floats, Steps, at_most

_DIRECTIONS = 3
_SHRINKAGE = 0.1  # of the mean variance of the other steps' changes
_FAINTEST = 0.2  # of an object's usual change, for a sighting
_BLUR = 0.7
_REFINEMENTS, _PEAK_CELLS = 2, 3
_MISTAKES = 1.0  # their weight beside all other change
_BUSY = 0.8  # the quantile of other steps' change that counts as usual for a cell


class Sighting(NamedTuple):
    """In `step`, the object came to `at` or left it."""

    step: int
    at: Floats
    arrives: bool


@dataclass(frozen=True, eq=False)
class Look:
    """energy: [frames, rows, columns], how much each cell looks like the object, 1 being usual for it.

    strength: [steps], the largest change of that. radius: of the object, in cells.
    open_: [rows, columns], where it is looked for.
    size: of its change in the features, beside the largest change that a step usually has.
    """

    own: Flags
    open_: Flags
    energy: NDArray[np.float16]
    strength: Floats
    sightings: Sequence[Sighting]
    radius: float
    size: float

    @property
    def confusion(self) -> float:
        """How much what looks like it changes in other steps; 1 is as much as in its own."""
        return 0.0 if self.own.all() else float(np.quantile(self.strength[~self.own], 0.75))

    @property
    def varying(self) -> Flags:
        """[rows, columns]: where it comes and goes. What always looks like it is part of the scene."""
        return np.asarray(np.ptp(self.energy[:: 1 + len(self.energy) // 200], axis=0) > 0.3)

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
        moments, peaks = zip(
            *((one.T @ one, float(one.square().sum(dim=1).max())) for one in changes), strict=True
        )
        self._moments, self._usual_change = torch.stack(moments).flatten(1), float(np.median(peaks)) + 1e-9

    def look(self, owns: Sequence[Flags], taken: Sequence[Sequence[Flags]] = ()) -> list[Look]:
        """One look for each set of steps. taken: for each, the cells of the fixtures that it is not.

        The first guess weighs all cells alike. The next ones attend to the cells where the guess changes
        most: in the object's own steps that is the object, and in the others what it is mistaken for.
        """
        if not owns:
            return []
        open_ = np.ones((len(owns), *self._grids.shape[1:3]), bool)
        for cells, fixtures in zip(open_, taken, strict=False):
            for fixture in fixtures:
                cells &= ~ndimage.binary_dilation(fixture.reshape(cells.shape))
        others = [~own & ~self._steps.failed for own in owns]
        overall = [self._mean_moment(chosen) for chosen in others]
        filters = [_directions(self._mean_moment(own), rest) for own, rest in zip(owns, overall, strict=True)]
        for refined in range(_REFINEMENTS):
            peaks = self._peak_changes(
                torch.cat(filters, dim=1), torch.from_numpy(open_).flatten(1), bool(refined)
            )
            for number, (own, other) in enumerate(zip(owns, others, strict=True)):
                inside, mistaken = (peaks[torch.from_numpy(chosen), number] for chosen in (own, other))
                errors = _moment(mistaken)
                overall[number] += _MISTAKES * errors * overall[number].trace() / (errors.trace() + 1e-9)
                filters[number] = _facing(_directions(_moment(inside), overall[number]), inside)
        parts = (
            _energy(part.float(), torch.cat(filters, dim=1), len(owns), True).half()
            for part in self._grids.split(64)
        )
        energies = torch.cat(list(parts)).permute(3, 0, 1, 2).numpy()
        return [self._sight(*each) for each in zip(owns, open_, energies, strict=True)]

    def _mean_moment(self, chosen: Flags) -> Tensor:
        shares = torch.tensor(chosen / max(1, chosen.sum())).float()
        return (shares @ self._moments).reshape(self._grids.shape[-1], -1).double()

    def _peak_changes(self, filters: Tensor, open_: Tensor, facing: bool) -> Tensor:
        """[steps, looks, cells, channels]: with less without each look, where it rises and falls most."""
        found, looks = [], len(open_)
        for part in np.array_split(np.arange(len(self._steps)), 1 + len(self._steps) // 32):
            before, after = (
                self._grids[end[part]].flatten(1, 2).float()
                for end in (self._steps.before, self._steps.after)
            )
            change = (
                _energy(after, filters, looks, facing) - _energy(before, filters, looks, facing)
            ).transpose(1, 2)
            change *= open_
            cells = torch.cat(
                [change.topk(_PEAK_CELLS, largest=largest).indices for largest in (True, False)], dim=2
            )
            steps = torch.arange(len(part))[:, None, None]
            signs = torch.tensor([1, -1]).repeat_interleave(_PEAK_CELLS)[:, None]
            found.append((signs * (after[steps, cells] - before[steps, cells])).half())
        return torch.cat(found)

    def _energy_at(self, sighting: Sighting) -> float:
        column, row = np.rint(sighting.at).astype(int)
        ends = [self._steps.before[sighting.step], self._steps.after[sighting.step]]
        return float(self._grids[ends, row, column].float().diff(dim=0).square().sum())

    def _sight(self, own: Flags, open_: Flags, raw: NDArray[np.float16]) -> Look:
        steps = self._steps
        energy = ndimage.gaussian_filter(raw.astype(np.float32), (0, _BLUR, _BLUR)) * open_
        change = energy[steps.after] - energy[steps.before]
        if not own.all():  # where other steps change as much, as around the arm, it must stand out more
            usually = np.quantile(np.abs(change[at_most(np.flatnonzero(~own), 300)]), _BUSY, axis=0)
            change = np.sign(change) * np.maximum(np.abs(change) - ndimage.maximum_filter(usually, 3), 0)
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
        sizes = [self._energy_at(sighting) for sighting in sightings]
        size = float(np.median(sizes or [0])) / self._usual_change
        radius = float(np.sqrt(np.median(areas or [1]) / np.pi))
        return Look(
            own,
            open_,
            (energy / usual).clip(max=99).astype(np.float16),
            strength / usual,
            sightings,
            radius,
            size,
        )


def _directions(inside: Tensor, outside: Tensor) -> Tensor:
    """[channels, directions]: the generalised eigenvectors along which `inside` exceeds `outside` most."""
    least = (_SHRINKAGE * outside.trace() + 1e-3 * inside.trace() + 1e-9) / len(inside)
    whiten = torch.linalg.inv(torch.linalg.cholesky(outside + least * torch.eye(len(inside))))
    values, vectors = torch.linalg.eigh(whiten @ inside @ whiten.T)
    return (whiten.T @ vectors[:, -_DIRECTIONS:] / values[-1].clamp(min=1e-9).sqrt()).float()


def _moment(changes: Tensor) -> Tensor:
    cells = changes.flatten(0, 1).float()
    return (cells.T @ cells / max(1, len(cells))).double()


def _facing(filters: Tensor, changes: Tensor) -> Tensor:
    """The same directions, turned so that the first points from the background to the object."""
    towards = (changes.flatten(0, 1).float() @ filters).mean(dim=0)
    turn, sizes = torch.linalg.qr(towards[:, None], mode="complete")
    return filters @ turn * sizes[0, 0].sign()


def _energy(cells: Tensor, filters: Tensor, looks: int, facing: bool) -> Tensor:
    """[..., channels] to [..., looks]. facing: a background that is the object's opposite has none."""
    along = (cells @ filters).unflatten(-1, (looks, -1))
    lengths = along.norm(dim=-1)
    return lengths * (along[..., 0].clamp(min=0) if facing else lengths)


def _blob(change: NDArray[np.float32]) -> tuple[Floats, int]:
    """The centre (x, y) and the area of the patch around the highest cell."""
    raised = change - 0.35 * change.max()
    patches, _ = ndimage.label(raised > 0)
    rows, columns = np.nonzero(patches == patches.flat[change.argmax()])
    return np.average([columns, rows], axis=1, weights=raised[rows, columns]), len(rows)
