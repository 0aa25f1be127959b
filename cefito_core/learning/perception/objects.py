"""From first looks to a detector, and to where it sees each object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from cefito_core.learning.perception.detector import Detector, Trainer
from cefito_core.learning.perception.fitting import train
from cefito_core.learning.perception.kinds import SAME_SPOT, Candidate, others_stay
from cefito_core.learning.perception.marks import from_maps, from_sightings
from cefito_core.learning.perception.sightings import Sighting
from cefito_core.learning.perception.steps import Flags, Floats, Ints, Steps
from cefito_core.perception.peaks import SHOWS, best_of_each_camera, find_peaks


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

    def is_borne_out(self, steps: Steps) -> bool:
        """Whether the detector sees it move in its own steps, and a single object in few others."""
        came, left = (
            np.isin(np.arange(len(steps)), [m.step for m in self.moves if m.arrives == way])
            for way in (True, False)
        )
        own = self.candidate.look.own
        return bool(
            (came | left)[own].mean() > 0.6
            and (self.many or (came & left)[~own].sum() <= 0.25 * (~own).sum())
        )


@dataclass(frozen=True)
class Objects:
    """maps: [frames, kinds + 1, rows, columns]. early_maps: from before validation episodes were learned."""

    detector: Detector
    found: Sequence[Found]
    maps: NDArray[np.float16]
    early_maps: NDArray[np.float16]

    def explained(self, steps: Steps) -> Flags:
        """[steps, rows, columns]: the cells that change because an object came or left."""
        cells = np.indices(self.maps.shape[2:])[::-1].transpose(1, 2, 0)
        explained = np.zeros((len(steps), *self.maps.shape[2:]), bool)
        for kind in self.found:
            for move in kind.moves:
                explained[move.step] |= np.linalg.norm(cells - move.at, axis=2) < kind.reach
        return explained


def find_objects(
    grids: Tensor, steps: Steps, candidates: Sequence[Candidate], camera_of: Ints, trainer: Trainer
) -> Objects:
    """Train on the sightings, then twice on the frames as marked by what it finds; lastly on all of them.

    camera_of: [columns].
    """
    validation = steps.frame_validation
    marks = sighted = [from_sightings(candidate, steps, camera_of) for candidate in candidates]
    detector, updates = trainer.start(
        grids, [one.name for one in candidates], np.array([one.look.open_ for one in candidates])
    )
    for _ in range(2):
        train(detector, grids, steps, marks, ~validation, updates)
        early = detector.maps(grids)
        many = [one.many and _shows_several(early[:, n], one, steps) for n, one in enumerate(candidates)]
        marks = [
            from_maps(early[:, n], one, many[n], sighted[n], steps, camera_of)
            for n, one in enumerate(candidates)
        ]
    train(detector, grids, steps, marks, np.ones_like(validation), updates)
    maps, found = detector.maps(grids), []
    for number, candidate in enumerate(candidates):
        peaks = [find_peaks(heat, SHOWS) for heat in maps[:, number].astype(np.float32)]
        peaks = peaks if many[number] else [best_of_each_camera(some, camera_of) for some in peaks]
        found.append(Found(candidate, many[number], peaks, _moves(peaks, steps)))
    return Objects(detector.cpu(), found, maps, early[validation])


def _shows_several(maps: NDArray[np.float16], candidate: Candidate, steps: Steps) -> bool:
    return others_stay(
        lambda frame: find_peaks(maps[frame].astype(np.float32), SHOWS), candidate.look.own, steps
    )


def _moves(peaks: Sequence[Floats], steps: Steps) -> list[Sighting]:
    moves = []
    for step, ends in enumerate(zip(steps.before, steps.after, strict=True)):
        before, after = (peaks[frame][:, :2] for frame in ends)
        stayed = np.linalg.norm(before[:, None] - after, axis=2) < 0.6 * SAME_SPOT
        moves += [Sighting(step, at, False) for at in before[~stayed.any(axis=1)]]
        moves += [Sighting(step, at, True) for at in after[~stayed.any(axis=0)]]
    return moves
