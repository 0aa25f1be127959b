"""The recorded steps as columns of numbers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.names import Phrase, parse_names

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

NONE = -1


class Recorded(NamedTuple):
    """One step. `before` and `after` name its frames."""

    episode: str
    task: str
    line: int
    skill: str
    before: str
    after: str
    failed: bool
    validation: bool


class Stretch(NamedTuple):
    """Frames in a row, with the step that leads into them and the one that ends them, or `NONE`."""

    frames: Ints
    opening: int
    closing: int


@dataclass(frozen=True)
class Steps:
    """All episodes end to end. Each column is [steps]; `before` and `after` are numbers of frames.

    phrases: one for each skill. subjects: what each step is about, also where its name says only `it`.
    """

    recorded: tuple[Recorded, ...]
    phrases: tuple[Phrase, ...]
    frames: tuple[str, ...]
    subjects: NDArray[np.str_]
    skill: Ints
    before: Ints
    after: Ints
    episode: Ints
    failed: Flags
    validation: Flags

    @classmethod
    def of(cls, recorded: Sequence[Recorded]) -> Steps:
        phrases = parse_names(sorted({step.skill for step in recorded}))
        skills = {phrase.name: number for number, phrase in enumerate(phrases)}
        frames: dict[str, int] = {}
        episodes: dict[str, int] = {}
        held: dict[str, str] = {}
        rows, subjects = [], []
        for step in recorded:
            phrase = phrases[skills[step.skill]]
            subjects.append(held.get(step.episode, "") if phrase.implicit else phrase.subject)
            if phrase.takes and not step.failed:
                held[step.episode] = phrase.subject
            ends = (frames.setdefault(frame, len(frames)) for frame in (step.before, step.after))
            episode = episodes.setdefault(step.episode, len(episodes))
            rows.append((skills[step.skill], *ends, episode, step.failed, step.validation))
        skill, before, after, episode_of, failed, validation = np.array(rows, np.int64).T
        columns = skill, before, after, episode_of, failed > 0, validation > 0
        return cls(tuple(recorded), tuple(phrases), tuple(frames), np.array(subjects), *columns)

    def __len__(self) -> int:
        return len(self.skill)

    def phrase(self, step: int | np.integer) -> Phrase:
        return self.phrases[int(self.skill[step])]

    def of_skills(self, skills: Sequence[int]) -> Flags:
        """The steps in which one of `skills` worked."""
        return np.isin(self.skill, skills) & ~self.failed

    @property
    def frame_episode(self) -> Ints:
        """[frames]: the first episode that shows each."""
        first = np.zeros(len(self.frames), np.int64)
        first[np.column_stack([self.before, self.after])[::-1]] = self.episode[::-1, None]
        return first

    @property
    def frame_validation(self) -> Flags:
        """[frames]: those that only validation episodes show."""
        taught = self.before[~self.validation], self.after[~self.validation]
        return ~np.isin(np.arange(len(self.frames)), taught)

    def stretches(self, cutting: Flags) -> list[Stretch]:
        """The episodes, cut at the `cutting` steps. What only those steps change is still in each piece."""
        found, frames, opening = [], [], NONE
        for step in range(len(self)):
            frames.append(self.before[step])
            if cutting[step]:
                found.append(Stretch(np.array(list(dict.fromkeys(frames))), opening, step))
                frames, opening = [], step
            frames.append(self.after[step])
            if step + 1 == len(self) or self.episode[step + 1] != self.episode[step]:
                found.append(Stretch(np.array(list(dict.fromkeys(frames))), opening, NONE))
                frames, opening = [], NONE
        return found


def at_most(chosen: Ints, count: int) -> Ints:
    """Up to `count` of `chosen`, evenly spread."""
    return chosen if len(chosen) <= count else chosen[np.linspace(0, len(chosen) - 1, count).astype(int)]
