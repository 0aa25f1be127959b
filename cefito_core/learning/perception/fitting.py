"""Fit the detector's maps to bells around the marked objects."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.perception.detector import BATCH, Detector
from cefito_core.learning.perception.marks import Marks
from cefito_core.learning.perception.steps import Flags, Floats, Steps, at_most

_LEARNING_RATE = 0.01
_NOISE = 0.4  # in standard deviations of the features

_PASTED = 2  # objects, into each frame
_MOST_CUTOUTS = 60  # of each kind


class _Cutout(NamedTuple):
    """What an object adds to the features around it. `at` is its position within `patch`."""

    patch: Tensor
    at: Floats


def train(
    detector: Detector, grids: Tensor, steps: Steps, marks: Sequence[Marks], chosen: Flags, updates: int
) -> None:
    """chosen: [frames], those to learn from."""
    device, frames = detector.name.weight.device, np.flatnonzero(chosen)
    optimiser = torch.optim.AdamW(detector.parameters(), _LEARNING_RATE, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=updates + 2)
    rng, points = np.random.default_rng(int(torch.randint(2**31, ()))), _padded(marks)
    paster = _Paster(grids, steps, marks, chosen, rng)
    # A kind that few frames show is drawn as often as the others.
    shown = np.isfinite(points[frames, :, 0, 0])
    chances = (shown / (shown.sum(axis=0) + 1)).sum(axis=1) + 0.3 * len(marks) / len(frames)
    noise = _NOISE * torch.randn(4 * BATCH, *grids.shape[1:])
    for _ in range(updates):
        batch, first = rng.choice(frames, BATCH, p=chances / chances.sum()), rng.integers(3 * BATCH)
        varied, marked = grids[batch].float(), points[batch]
        paster.paste(varied, marked)
        varied = torch.addcmul(noise[first : first + BATCH], varied, 0.6 + 0.6 * torch.rand(BATCH, 1, 1, 1))
        target, weight = _targets(marked, marks, np.stack([kind.elsewhere[batch] for kind in marks], axis=1))
        logits = detector(varied.to(device)).clamp(min=-20)
        loss = F.binary_cross_entropy_with_logits(
            logits, target.to(device), weight.to(device), reduction="sum"
        )
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()


def _targets(points: Floats, marks: Sequence[Marks], elsewhere: NDArray[np.float16]) -> tuple[Tensor, Tensor]:
    """The maps to learn and their weights, each [batch, kinds + 1, rows, columns]."""
    x, y, held = torch.from_numpy(points).float()[..., None].unbind(dim=3)
    spreads = torch.tensor([kind.spread for kind in marks])[:, None, None]
    down, across = (
        (-0.5 * ((torch.arange(size) - centre) / spreads).square().clamp(max=50)).exp().nan_to_num()
        for size, centre in zip(elsewhere.shape[2:], (y, x), strict=True)
    )
    bells = down[..., None] * across[..., None, :]  # [batch, kinds, points, rows, columns]
    target = bells.amax(dim=2)
    # Two objects do not share a spot, so each is a counterexample to all other kinds.
    weight = torch.maximum(torch.from_numpy(elsewhere), (target.amax(dim=1, keepdim=True) > 0.1).float())
    told = (bells * held.isfinite()[..., None]).amax(dim=(1, 2))
    gripped = (bells * held.nan_to_num()[..., None]).amax(dim=(1, 2)) / (told + 1e-6)
    return torch.cat([target, gripped[:, None]], dim=1), torch.cat([weight, told[:, None]], dim=1)


class _Paster:
    """Demonstrations put each object in few places. Copies of it go wherever any other lay."""

    def __init__(
        self, grids: Tensor, steps: Steps, marks: Sequence[Marks], chosen: Flags, rng: np.random.Generator
    ) -> None:
        self._rng, self._spreads = rng, [kind.spread for kind in marks]
        ends = np.column_stack([steps.before, steps.after])[chosen[steps.before] & chosen[steps.after]]
        self._cutouts: list[list[_Cutout]] = []
        spots = [np.zeros((0, 2))]
        for kind in marks:
            resting = [
                (with_, without, point[:2])
                for with_, without in (*ends, *ends[:, ::-1])
                for point in kind.points[with_]
                if point[2] != 1
                and len(kind.points[without])
                and (cdist([point[:2]], kind.points[without][:, :2]) > 4 * kind.spread).all()
            ]
            resting = [resting[number] for number in at_most(np.arange(len(resting)), _MOST_CUTOUTS)]
            self._cutouts.append([_cut(grids[a].float() - grids[b], at, kind.spread) for a, b, at in resting])
            spots += [at[None] for _, _, at in resting]
        self._spots = np.vstack(spots)

    def paste(self, grids: Tensor, points: Floats) -> None:
        """Into `grids` [batch, rows, columns, channels], and into the spare rows of their `points`."""
        rng, kinds = self._rng, [kind for kind, cutouts in enumerate(self._cutouts) if cutouts]
        for grid, marked in zip(grids, points, strict=True):
            for spare in range(-_PASTED, 0) if kinds else ():
                kind = kinds[rng.integers(len(kinds))]
                patch, at = self._cutouts[kind][rng.integers(len(self._cutouts[kind]))]
                corner = np.rint(
                    self._spots[rng.integers(len(self._spots))] + rng.normal(0, 1, 2) - at
                ).astype(int)
                free = not (
                    np.linalg.norm(marked[..., :2] - corner - at, axis=2) < 2.5 * self._spreads[kind]
                ).any()
                if (
                    free
                    and (corner + at >= 0).all()
                    and (corner + at <= np.array(grid.shape[1::-1]) - 1).all()
                ):
                    left, top = np.maximum(-corner, 0)
                    window = grid[
                        corner[1] + top : corner[1] + len(patch),
                        corner[0] + left : corner[0] + patch.shape[1],
                    ]
                    window += patch[top : top + len(window), left : left + window.shape[1]]
                    marked[kind, spare] = *(corner + at), 0


def _cut(change: Tensor, at: Floats, spread: float) -> _Cutout:
    reach = 4 * spread
    (left, top), (right, bottom) = (
        np.maximum(np.ceil(at - reach), 0).astype(int),
        (at + reach + 1).astype(int),
    )
    patch, at = change[top:bottom, left:right], at - (left, top)
    away = np.linalg.norm(np.indices(patch.shape[:2])[::-1].transpose(1, 2, 0) - at, axis=2)
    return _Cutout(patch * torch.from_numpy((3 * (1 - away / reach)).clip(0, 1)).float()[..., None], at)


def _padded(marks: Sequence[Marks]) -> Floats:
    """[frames, kinds, most points and some to spare, 3], filled up with NaN."""
    most = max(len(points) for kind in marks for points in kind.points)
    padded = np.full((len(marks[0].points), len(marks), most + _PASTED, 3), np.nan)
    for number, kind in enumerate(marks):
        for frame, points in enumerate(kind.points):
            padded[frame, number, : len(points)] = points
    return padded
