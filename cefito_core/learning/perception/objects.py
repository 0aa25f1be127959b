"""From first looks to a detector. An object lies still between its steps, which marks it in many frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from cefito_core.learning.perception.detector import Detector, Marks, Trainer, train
from cefito_core.learning.perception.kinds import SAME_SPOT, Candidate
from cefito_core.learning.perception.sightings import Sighting
from cefito_core.learning.perception.steps import Flags, Floats, Ints, Steps
from cefito_core.perception.peaks import SHOWS, find_peaks

_STILL_THERE = 0.25  # of an object's energy when it was sighted; a tinted lid leaves more, an opaque one less
_UNSURE = 0.05  # the weight of a cell that may hold the object unmarked
_NO_POINTS = np.zeros((0, 3))


@dataclass(frozen=True)
class Found:
    """One kind as the detector sees it. peaks: for each frame, [n, 3] as from `find_peaks`.

    moves: every arrival and departure, in whichever step.
    """

    candidate: Candidate
    many: bool
    peaks: Sequence[Floats]
    moves: Sequence[Sighting]

    @property
    def reach(self) -> float:
        """How far from its centre it may show, in cells."""
        return round(self.candidate.look.radius + 1.5, 2)


@dataclass(frozen=True)
class Objects:
    """maps: [frames, kinds + 1, rows, columns]. early_maps: from before validation episodes were learned."""

    detector: Detector
    found: Sequence[Found]
    maps: NDArray[np.float16]
    early_maps: NDArray[np.float16]

    def explained(self, steps: Steps) -> Flags:
        """[steps, rows, columns]: the cells that change because an object came or left."""
        cells = np.stack(np.indices(self.maps.shape[2:])[::-1], axis=2)
        explained = np.zeros((len(steps), *self.maps.shape[2:]), bool)
        for kind in self.found:
            for move in kind.moves:
                explained[move.step] |= np.linalg.norm(cells - move.at, axis=2) < kind.reach
        return explained


def find_objects(
    grids: Tensor, steps: Steps, candidates: Sequence[Candidate], camera_of: Ints, trainer: Trainer
) -> Objects:
    """Train on the sightings, mark the frames anew with what that finds, and train again.

    camera_of: [columns].
    """
    validation, frames = steps.frame_validation, np.arange(len(grids))
    marks = [_from_sightings(candidate, steps, camera_of) for candidate in candidates]
    detector, updates = trainer.start(grids, [candidate.name for candidate in candidates])
    train(detector, grids, marks, frames[~validation], updates)
    early = detector.maps(grids)
    many = [
        candidate.many and _shows_several(early[:, number], camera_of) for number, candidate in enumerate(candidates)
    ]
    marks = [
        _from_maps(early[:, number], candidates[number], many[number], marks[number], steps, camera_of)
        for number in range(len(candidates))
    ]
    train(detector, grids, marks, frames, updates)
    maps, found = detector.maps(grids), []
    for number, candidate in enumerate(candidates):
        peaks = [find_peaks(heat, SHOWS) for heat in maps[:, number].astype(np.float32)]
        peaks = peaks if many[number] else [_best_of_each_camera(some, camera_of) for some in peaks]
        found.append(Found(candidate, many[number], peaks, _moves(peaks, steps)))
    return Objects(detector.cpu(), found, maps, early[validation])


def _from_sightings(candidate: Candidate, steps: Steps, camera_of: Ints) -> Marks:
    look = candidate.look
    seen: list[list[list[float]]] = [[] for _ in look.energy]
    for sighting in look.sightings:
        column, row = np.rint(sighting.at).astype(int)
        frames, phrase = _frames_at_rest(sighting, candidate, steps), steps.phrase(sighting.step)
        energies = look.energy[frames, row, column].astype(float)
        held = phrase.takes if sighting.arrives else 0 if phrase.takes else np.nan
        for frame, energy in zip(frames, energies, strict=True):
            if energy >= _STILL_THERE * energies[0]:
                seen[frame].append([*sighting.at, held, energy])
    points = [_merged(np.array(some)) if some else _NO_POINTS for some in seen]
    if not candidate.many:
        points = [_best_of_each_camera(some, camera_of) for some in points]
    return Marks(points, _elsewhere(points, candidate, candidate.many, camera_of), max(0.9, look.radius / 2.2))


def _frames_at_rest(sighting: Sighting, candidate: Candidate, steps: Steps) -> list[int]:
    """From the sighting on, or back from it, until a step may have taken the object from that spot."""
    near, far, onward = (steps.before, steps.after, 1) if sighting.arrives else (steps.after, steps.before, -1)
    ending = candidate.look.own | steps.failed
    if candidate.many:
        others = (one for one in candidate.look.sightings if one.arrives != sighting.arrives)
        ending = np.isin(np.arange(len(steps)), [one.step for one in others if _is_near(one.at, sighting.at)])
    frames, step = [far[sighting.step]], sighting.step + onward
    while 0 <= step < len(steps) and steps.episode[step] == steps.episode[sighting.step]:
        frames.append(near[step])
        if ending[step]:
            break
        frames.append(far[step])
        step += onward
    return list(dict.fromkeys(map(int, frames)))


def _from_maps(
    maps: NDArray[np.float16], candidate: Candidate, many: bool, first: Marks, steps: Steps, camera_of: Ints
) -> Marks:
    """What shows in a frame, or faintly there and clearly in the frames around it, or was sighted."""
    points = list(first.points)
    for stretch in steps.stretches(candidate.look.own | steps.failed):
        heats = maps[stretch.frames].astype(np.float32)
        lasting = find_peaks(heats.mean(axis=0), SHOWS / 2)
        columns, rows = np.rint(lasting[:, :2]).astype(int).T
        for frame, heat in zip(stretch.frames, heats, strict=True):
            faint = (heat[rows, columns] > SHOWS / 4) | (candidate.look.energy[frame, rows, columns] > 0.4)
            found = np.vstack([find_peaks(heat, SHOWS), lasting[faint] * [1, 1, 0.5]])
            sighted = first.points[frame]
            offers = np.vstack([np.insert(found, 2, np.nan, axis=1), np.insert(sighted, 3, 0.2, axis=1)])
            merged = _merged(offers) if len(offers) else _NO_POINTS
            points[frame] = merged if many else _best_of_each_camera(merged, camera_of)
    elsewhere = _elsewhere(points, candidate, False, camera_of)
    return Marks(points, np.ones_like(elsewhere) if many else elsewhere, first.spread)


def _elsewhere(points: Sequence[Floats], candidate: Candidate, many: bool, camera_of: Ints) -> NDArray[np.float16]:
    """A single object is nowhere else in a camera that shows it. Otherwise its first look leaves room."""
    elsewhere = np.where(candidate.look.energy > 0.15, np.float16(_UNSURE), np.float16(1 if many else 0.3))
    for frame, some in enumerate(() if many else points):
        elsewhere[frame, :, np.isin(camera_of, camera_of[np.rint(some[:, 0]).astype(int)])] = 1
    return elsewhere


def _merged(offers: Floats) -> Floats:
    """[n, 4] of x, y, held and weight to [spots, 3], the weightiest first."""
    spots = []
    while len(offers):
        same = np.linalg.norm(offers[:, :2] - offers[offers[:, 3].argmax(), :2], axis=1) < SAME_SPOT
        centre = np.average(offers[same, :2], axis=0, weights=offers[same, 3] + 1e-6)
        spots.append([*centre, np.fmax.reduce(offers[same, 2]), offers[same, 3].sum()])
        offers = offers[~same]
    return np.array(sorted(spots, key=lambda spot: -spot[3]))[:, :3]


def _best_of_each_camera(points: Floats, camera_of: Ints) -> Floats:
    return points[np.unique(camera_of[np.rint(points[:, 0]).astype(int)], return_index=True)[1]]


def _shows_several(maps: NDArray[np.float16], camera_of: Ints) -> bool:
    peaks = [find_peaks(heat, SHOWS) for heat in maps[:: 1 + len(maps) // 300].astype(np.float32)]
    return bool(np.mean([len(some) > len(_best_of_each_camera(some, camera_of)) for some in peaks]) > 0.1)


def _moves(peaks: Sequence[Floats], steps: Steps) -> list[Sighting]:
    moves = []
    for step, ends in enumerate(zip(steps.before, steps.after, strict=True)):
        before, after = (peaks[frame][:, :2] for frame in ends)
        stayed = np.linalg.norm(before[:, None] - after, axis=2) < 0.6 * SAME_SPOT
        moves += [Sighting(step, at, False) for at in before[~stayed.any(axis=1)]]
        moves += [Sighting(step, at, True) for at in after[~stayed.any(axis=0)]]
    return moves


def _is_near(one: Floats, other: Floats) -> bool:
    return bool(np.hypot(*(one - other)) < SAME_SPOT)
