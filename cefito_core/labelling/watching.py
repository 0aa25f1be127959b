"""Which frames of a recording the network reads: two a second, and wherever the arm stops."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.episodes import Frame
from cefito_core.labelling.motion import Motion, Stir, cut, stir_between, thumbnail
from cefito_core.planning.facts.reading import Reading
from cefito_core.planning.observation import Observation
from cefito_core.planning.planner import Planner

# In ticks.
_STRIDE = 6  # between two readings while something moves
_REFRESH = 10  # and while nothing seems to, since a lamp may be too small to count as motion
_AHEAD = 3  # for which the arm must get no slower, for a stop to be read
ENDING = 4  # between the two readings that end every episode

Content = NDArray[Any] | dict[str, NDArray[Any]]


class Look(NamedTuple):
    """What the frame of one tick shows. small: its thumbnail, if it is part of a video."""

    tick: int
    seen: Observation
    small: NDArray[np.uint8] | None

    @property
    def reading(self) -> Reading:
        assert self.seen.reading is not None
        return self.seen.reading

    def spot(self, fact: int) -> list[float] | None:
        """Where the fact shows or would show. None for a feature vector."""
        positions = self.reading.belief.positions
        return None if positions is None else list(positions[fact].tolist())


class Viewing(NamedTuple):
    """frames: one for each tick. looks: at some of them, with the first and the last."""

    frames: list[Frame]
    looks: list[Look]
    motion: Motion


class _Shot(NamedTuple):
    frame: Frame
    content: Content
    small: NDArray[np.uint8] | None
    stir: Stir


def watch(planner: Planner, contents: Iterable[tuple[Frame, Content]]) -> Viewing | None:
    """`contents` has one for each tick; only a few are in memory at a time. None if it is empty."""
    frames, stirs, looks, moved = list[Frame](), list[Stir](), list[Look](), False
    for tick, (shot, later) in enumerate(_with_later(_shots(contents))):
        amount, waited = shot.stir.amount, tick - looks[-1].tick if looks else _REFRESH
        moved, ahead = moved or amount > 0, [one.stir.amount for one in later[:_AHEAD]]
        slowest = bool(stirs) and stirs[-1].amount > amount <= min(ahead, default=0)
        if waited >= _REFRESH or len(later) in (0, ENDING) or (moved and (slowest or waited >= _STRIDE)):
            repeats = looks and frames[looks[-1].tick] == shot.frame
            looks.append(Look(tick, looks[-1].seen if repeats else planner.encode(shot.content), shot.small))
            moved = False
        frames.append(shot.frame)
        stirs.append(shot.stir)
    return Viewing(frames, looks, Motion(stirs)) if frames else None


def _shots(contents: Iterable[tuple[Frame, Content]]) -> Iterator[_Shot]:
    last: Frame | None = None
    earlier: NDArray[np.uint8] | None = None
    for frame, content in contents:
        views = list(content.values()) if isinstance(content, dict) else [content]
        small = None if frame.at is None or views[0].ndim == 1 else thumbnail(views)
        if small is None or earlier is None:
            yield _Shot(frame, content, small, cut(len(views), last not in (None, frame)))
        else:
            yield _Shot(frame, content, small, stir_between(earlier, small))
        last, earlier = frame, small


def _with_later(shots: Iterable[_Shot]) -> Iterator[tuple[_Shot, list[_Shot]]]:
    """Each with the shots after it, up to one more than `ENDING`."""
    waiting = deque[_Shot]()
    for shot in chain(shots, [None]):
        if shot:
            waiting.append(shot)
        while len(waiting) > (ENDING + 1 if shot else 0):
            yield waiting.popleft(), list(waiting)
