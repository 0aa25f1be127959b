"""The recorded steps as columns of numbers."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]


class Recorded(NamedTuple):
    """One step. `before` and `after` name its frames."""

    episode: str
    line: int
    skill: str
    before: Hashable
    after: Hashable
    failed: bool
    validation: bool


@dataclass(frozen=True)
class Steps:
    """All episodes end to end. Each column is [steps]; `before` and `after` are numbers of frames.

    place: the step's position in its episode. validation: the reader is not trained on it.
    """

    skills: tuple[str, ...]
    frames: tuple[Hashable, ...]
    recorded: tuple[Recorded, ...]
    skill: Ints
    before: Ints
    after: Ints
    place: Ints
    failed: Flags
    validation: Flags

    @classmethod
    def of(cls, recorded: Sequence[Recorded]) -> Steps:
        skills = {name: number for number, name in enumerate(sorted({step.skill for step in recorded}))}
        frames: dict[Hashable, int] = {}
        rows, place = [], 0
        for number, step in enumerate(recorded):
            place = place + 1 if number and recorded[number - 1].episode == step.episode else 0
            ends = (frames.setdefault(frame, len(frames)) for frame in (step.before, step.after))
            rows.append((skills[step.skill], *ends, place, step.failed, step.validation))
        skill, before, after, places, failed, validation = np.array(rows, np.int64).T
        return cls(
            tuple(skills),
            tuple(frames),
            tuple(recorded),
            skill,
            before,
            after,
            places,
            failed > 0,
            validation > 0,
        )

    def __len__(self) -> int:
        return len(self.skill)

    @property
    def examples(self) -> Ints:
        """[skills]: how often each was seen to work."""
        return np.bincount(self.skill[~self.failed], minlength=len(self.skills))

    def repeats(self, skills: Sequence[int]) -> bool:
        """Whether a tenth of these skills' steps follow another of them in their episode."""
        episodes = np.cumsum(self.place == 0)[np.isin(self.skill, skills) & ~self.failed]
        return len(np.unique(episodes)) < 0.9 * len(episodes)

    def frames_before(self, skills: Sequence[int]) -> Ints:
        """The frames that one of these skills follows, sooner or later, in their episode."""
        own = np.flatnonzero(np.isin(self.skill, skills) & ~self.failed)
        episode, last = np.cumsum(self.place == 0), np.full(len(self) + 1, -1)
        last[episode[own]] = own
        return np.unique(self.before[np.arange(len(self)) <= last[episode]])

    def frames_in(self, chosen: Flags) -> Ints:
        """The distinct frames of the chosen steps."""
        return np.unique([self.before[chosen], self.after[chosen]])
