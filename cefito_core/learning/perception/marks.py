"""Where an object is in each frame, for the detector to learn. Between its steps it lies still."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cefito_core.learning.perception.kinds import SAME_SPOT, Candidate
from cefito_core.learning.perception.sightings import Sighting
from cefito_core.learning.perception.steps import NONE, Floats, Ints, Steps, Stretch
from cefito_core.perception.peaks import SHOWS, best_of_each_camera, find_peaks

_STILL_THERE = 0.25  # of an object's energy when it was sighted; a tinted lid leaves more, an opaque one less
_ALIKE = 0.5  # of that energy, for another of its kind
_UNSURE = 0.05  # the weight of a cell that may hold the object unmarked
_TRACE = 0.05  # the height of a peak that bears out what is expected anyway
_NO_POINTS = np.zeros((0, 3))


@dataclass(frozen=True)
class Marks:
    """What is known of one kind in each frame.

    points: for each frame [n, 3]: x, y, and 1 if held, 0 if not, or NaN.
    elsewhere: [frames, rows, columns], from 0 to 1: how sure it is that no other lies in the cell.
    spread: of the bell around a point, in cells.
    """

    points: Sequence[Floats]
    elsewhere: NDArray[np.float16]
    spread: float


def from_sightings(candidate: Candidate, steps: Steps, camera_of: Ints) -> Marks:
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
        points = [best_of_each_camera(some, camera_of) for some in points]
    return Marks(
        points, _elsewhere(points, candidate, candidate.many, camera_of), max(0.9, look.radius / 2.2)
    )


def _frames_at_rest(sighting: Sighting, candidate: Candidate, steps: Steps) -> list[int]:
    """From the sighting on, or back from it, until a step may have taken the object from that spot."""
    near, far, onward = (
        (steps.before, steps.after, 1) if sighting.arrives else (steps.after, steps.before, -1)
    )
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


def from_maps(
    maps: NDArray[np.float16], candidate: Candidate, many: bool, first: Marks, steps: Steps, camera_of: Ints
) -> Marks:
    """What shows in a frame, or faintly there and clearly in the frames around it, or was sighted."""
    points, varying = list(first.points), candidate.look.varying
    for stretch in steps.stretches(candidate.look.own | steps.failed):
        heats, held = maps[stretch.frames].astype(np.float32), np.nan if many else _is_held(stretch, steps)
        lasting = find_peaks(heats.mean(axis=0), SHOWS / 2)
        for frame, heat in zip(stretch.frames, heats, strict=True):
            faint = (_at(heat, lasting) > SHOWS / 4) | (_at(candidate.look.energy[frame], lasting) > 0.4)
            found = np.vstack([find_peaks(heat, SHOWS), lasting[faint] * [1, 1, 0.5]])
            if held == 1 and not len(found):  # the gripper shows it at another angle, and against the arm
                found = find_peaks(heat, _TRACE)[:1]
            sighted = first.points[frame][_at(heat, first.points[frame]) > _TRACE]
            offers = np.vstack([np.insert(found, 2, held, axis=1), np.insert(sighted, 3, 0.2, axis=1)])
            if many:  # those that no step moves look the same
                alike = find_peaks(candidate.look.energy[frame].astype(np.float32) * varying, _ALIKE)
                offers = np.vstack([offers, np.insert(alike * [1, 1, 0.05], 2, np.nan, axis=1)])
            merged = _merged(offers) if len(offers) else _NO_POINTS
            points[frame] = merged if many else best_of_each_camera(merged, camera_of)
    return Marks(points, _elsewhere(points, candidate, many, camera_of), first.spread)


def _is_held(stretch: Stretch, steps: Steps) -> float:
    """1 or 0 where a name tells, otherwise NaN."""
    if stretch.opening != NONE and not steps.failed[stretch.opening]:
        return float(steps.phrase(stretch.opening).takes)
    return 0.0 if stretch.closing != NONE and steps.phrase(stretch.closing).takes else np.nan


def _at(values: NDArray[np.floating], points: Floats) -> NDArray[np.floating]:
    columns, rows = np.rint(points[:, :2]).astype(int).T
    return values[rows, columns]


def _elsewhere(
    points: Sequence[Floats], candidate: Candidate, many: bool, camera_of: Ints
) -> NDArray[np.float16]:
    """A single object is nowhere else in a camera that shows it. Otherwise its first look leaves room."""
    elsewhere = np.where(candidate.look.energy > 0.2, np.float16(_UNSURE), np.float16(1 if many else 0.3))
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


def _is_near(one: Floats, other: Floats) -> bool:
    return bool(np.hypot(*(one - other)) < SAME_SPOT)
