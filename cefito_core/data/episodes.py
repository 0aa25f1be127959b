"""Demonstrations in memory, and the windows that training and evaluation cut from them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from cefito_core.data.knowledge import Knowledge
from cefito_core.data.problems import Problem

Split = Literal["train", "val", "test"]
Kind = Literal["pictures", "features"]


@dataclass(frozen=True)
class Frame:
    """Where one observation is stored.

    at: None for a picture file, seconds into a video or bag, or a row of a feature file.
    topic: the camera topic of a bag, where the dataset names one.
    others: with several cameras the fields above are the first one's, and these are the rest.
    """

    path: Path
    at: float | None = None
    topic: str | None = None
    others: tuple[Frame, ...] = ()

    @property
    def views(self) -> tuple[Frame, ...]:
        """One frame for each camera, in the order of `Dataset.cameras`."""
        return (replace(self, others=()), *self.others) if self.others else (self,)


@dataclass(frozen=True)
class Step:
    """One row of `steps.csv`; `line` is its line number there.

    failed: the skill was tried and did not have its effect.
    """

    action: str
    before: Frame
    after: Frame
    line: int
    failed: bool = False


@dataclass(frozen=True)
class Episode:
    """One demonstration. `split` is None where `steps.csv` leaves it open."""

    name: str
    task: str
    steps: tuple[Step, ...]
    split: Split | None = None


@dataclass(frozen=True)
class Dataset:
    """`path` is the `steps.csv`. Videos and bags count as pictures.

    cameras: their names in the order of the columns; empty for one camera without a name.
    warnings: where the files were read in a way that their author may not expect.
    """

    path: Path
    kind: Kind
    episodes: tuple[Episode, ...]
    cameras: tuple[str, ...] = ()
    knowledge: Knowledge = field(default_factory=Knowledge, hash=False)
    warnings: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class Window:
    """One or more consecutive steps of an episode."""

    episode: Episode
    steps: tuple[Step, ...]

    @property
    def start(self) -> Frame:
        return self.steps[0].before

    @property
    def goal(self) -> Frame:
        return self.steps[-1].after

    @property
    def actions(self) -> tuple[str, ...]:
        return tuple(step.action for step in self.steps)


def cut_windows(episodes: Iterable[Episode], shortest: int, longest: int) -> list[Window]:
    """Every run of `shortest` (at least 1) to `longest` consecutive steps, none of which failed."""
    return [
        Window(episode, episode.steps[first : first + length])
        for episode in episodes
        for length in range(max(shortest, 1), longest + 1)
        for first in range(len(episode.steps) - length + 1)
        if not any(step.failed for step in episode.steps[first : first + length])
    ]


def frames_of(episodes: Iterable[Episode]) -> list[Frame]:
    """Each distinct frame once, in order of appearance."""
    steps = (step for episode in episodes for step in episode.steps)
    return list(dict.fromkeys(frame for step in steps for frame in (step.before, step.after)))
