"""Which frames of a recording the network reads: a few a second, and fewer while nothing moves."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cefito_core.data.episodes import Frame
from cefito_core.execution.stillness import is_still
from cefito_core.planning.facts.reading import Reading
from cefito_core.planning.observation import Observation
from cefito_core.planning.planner import Planner

# In ticks.
_STRIDE = 4  # between two readings while something moves
_REFRESH = 10  # and while nothing seems to, since a lamp may be too small to count as motion
_SETTLED = 2  # for which a picture must stay as it is to be at rest
ENDING = 3  # between the two readings that end every episode

_THUMBNAIL = 48, 48

Content = NDArray[Any] | dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Look:
    """What one frame shows.

    paused: the whole picture is at rest. resting: [things], the picture is at rest around each.
    stir: how much the picture changes then, in grey levels.
    repeats: the frame was not read, since it looks like that of the look before.
    """

    tick: int
    frame: Frame
    seen: Observation
    paused: bool
    resting: NDArray[np.bool_]
    stir: float
    repeats: bool = False

    @property
    def reading(self) -> Reading:
        assert self.seen.reading is not None
        return self.seen.reading


class _Shot(NamedTuple):
    tick: int
    frame: Frame
    content: Content
    small: list[NDArray[Any]]  # for each camera


def watch(planner: Planner, frames: Iterable[tuple[Frame, Content]]) -> Iterator[Look]:
    """`frames` has one for each tick. Only a few are in memory at a time."""
    shots = (
        _Shot(tick, frame, content, _thumbnails(content)) for tick, (frame, content) in enumerate(frames)
    )
    read: _Shot | None = None
    look: Look | None = None
    for earlier, shot, later in _with_neighbours(shots):
        beside = [*earlier[:1], *later[:_SETTLED][-1:]]
        if read and look and len(later) not in (0, ENDING):
            unchanged, waited = _alike(read, shot), shot.tick - read.tick
            if unchanged and waited < _REFRESH:
                if look.paused and look.tick == shot.tick - 1:
                    yield (look := replace(look, tick=shot.tick, frame=shot.frame, repeats=True))
                continue
            stops = waited >= _SETTLED and _alike(shot, beside[-1])
            if waited < _STRIDE and not stops:
                continue
        read, look = shot, _look(shot, planner.encode(shot.content), beside)
        yield look


def _look(shot: _Shot, seen: Observation, beside: list[_Shot]) -> Look:
    assert seen.reading is not None
    state, positions = list(seen.reading.state), seen.reading.belief.positions
    paused = any(_alike(shot, other) for other in beside)
    resting = np.full(len(state), paused)
    if not paused and positions is not None:
        for thing, (camera, x, y) in enumerate(positions[state].tolist()):
            own = shot.small[int(camera)]
            resting[thing] = any(is_still(own, other.small[int(camera)], (x, y)) for other in beside)
    return Look(shot.tick, shot.frame, seen, paused, resting, sum(_stir(shot, other) for other in beside))


def _with_neighbours(shots: Iterable[_Shot]) -> Iterator[tuple[list[_Shot], _Shot, list[_Shot]]]:
    """Each with up to `_SETTLED` shots before it, and up to one more than `ENDING` after it."""
    earlier, waiting = deque[_Shot](maxlen=_SETTLED), deque[_Shot]()
    for shot in chain(shots, [None]):
        if shot:
            waiting.append(shot)
        while len(waiting) > (ENDING + 1 if shot else 0):
            present = waiting.popleft()
            yield list(earlier), present, list(waiting)
            earlier.append(present)


def _thumbnails(content: Content) -> list[NDArray[Any]]:
    views = content.values() if isinstance(content, dict) else [content]
    return [v if v.ndim == 1 else cv2.resize(v, _THUMBNAIL, interpolation=cv2.INTER_AREA) for v in views]


def _alike(one: _Shot, other: _Shot) -> bool:
    """A picture file may differ from the one before in a detail alone, so it is like no other."""
    if one.frame.at is None:
        return one.frame == other.frame
    same: Callable[[Any, Any], bool] = np.array_equal if one.small[0].ndim == 1 else is_still
    return all(map(same, one.small, other.small))


def _stir(one: _Shot, other: _Shot) -> float:
    changes = (a.astype(np.float32) - b for a, b in zip(one.small, other.small, strict=True))
    return sum(float(change.std()) for change in changes)
