"""The node's trackers: one for its topics, and one for each memory that requests name."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cefito_core import Observation, Planner
from cefito_core.planning.tracker import Tracker

_KEPT = 8


@dataclass
class _Named:
    tracker: Tracker
    done: tuple[str, ...]


class Memories:
    """For a facts bundle. Use it from one thread."""

    def __init__(self, planner: Planner) -> None:
        self._planner = planner
        self._named: dict[str, _Named] = {}
        self._live: Tracker | None = None
        self._last_frame = -math.inf

    def named(self, name: str, done: Sequence[str], seen: Observation) -> Tracker:
        """That memory, after the skills of `done` that are new to it, and then `seen`."""
        done = tuple(self._planner.spelled(done))
        memory = self._named.pop(name, None)
        if memory is None or done[: len(memory.done)] != memory.done:
            memory = _Named(self._planner.track(), done)
        for skill in done[len(memory.done) :]:
            memory.tracker.did(skill)
        memory.tracker.see(seen)
        self._named[name] = _Named(memory.tracker, done)
        if len(self._named) > _KEPT:
            del self._named[next(iter(self._named))]
        return memory.tracker

    def live(self, seen: Observation, received: float, max_gap_s: float) -> Tracker:
        """What the camera has shown up to this frame. It starts anew after a time in which nobody looked."""
        if self._live is None or received - self._last_frame > max_gap_s:
            self._live, self._last_frame = self._planner.track(), -math.inf
        if received > self._last_frame:
            self._live.see(seen)
            self._last_frame = received
        return self._live
