"""When each step ran, and which attempts failed.

A step starts and ends where a person would cut: on a frame that shows the state clearly, with the arm
at rest. Those are also the frames that training can use.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain, Skill
from cefito_core.labelling.decoding import Change
from cefito_core.labelling.evidence import Evidence
from cefito_core.labelling.watching import Look

MOVED = 0.015  # of the frame; an object that shows further than this from where it was has moved
_MARGIN = 5  # ticks of a long pause that go to the step on either side; a shorter one is halved


class Attempt(NamedTuple):
    """A skill that ran between two looks. shown: these show the states before and after it."""

    skill: str
    before: Look
    after: Look
    failed: bool = False
    shown: bool = True


class Rest(NamedTuple):
    """A pause between two attempts, as the numbers of its looks at which one ends and the next starts."""

    arrival: int
    departure: int


class Timeline:
    """changes: as `decode` found them. rests: for each change, those while its state holds; at least one."""

    def __init__(
        self, domain: Domain, looks: Sequence[Look], evidence: Evidence, changes: Sequence[Change]
    ) -> None:
        self._domain, self._looks, self._read, self._changes = domain, looks, evidence.read, changes
        self._spans = [range(a, b) for a, b in pairwise([*(change.look for change in changes), len(looks)])]
        self.rests = [self._rests(number) for number in range(len(changes))]

    def runs(self, wanted: Sequence[Skill] = ()) -> list[list[Attempt]]:
        """The attempts in order, parted where the scene changed by no skill.

        A failure does not show what was meant. It is named after the skill that comes next, or after the
        last step by the only one of `wanted` that would have changed what the arm went for.
        """
        runs: list[list[Attempt]] = [[]]
        for number, change in enumerate(self._changes):
            if number and change.skill:
                ends = self.rests[number - 1][-1].departure, self.rests[number][0].arrival
                states = self._changes[number - 1].state, change.state
                changed = [thing for thing, (old, new) in enumerate(zip(*states, strict=True)) if old != new]
                shown = all(self._shows(end, state, changed) for end, state in zip(ends, states, strict=True))
                runs[-1].append(Attempt(change.skill.name, *self._at(*ends), shown=shown))
            elif number:
                runs.append([])
            following = self._changes[number + 1 : number + 2]
            meant = [one.skill for one in following if one.skill] if following else wanted
            for first, second in pairwise(self.rests[number]):
                trip = range(first.departure, second.arrival + 1)
                if len(names := {s.name for s in meant if self._was_tried(s, change, trip)}) == 1:
                    runs[-1].append(Attempt(names.pop(), *self._at(trip[0], trip[-1]), failed=True))
        return runs

    def _at(self, before: int, after: int) -> tuple[Look, Look]:
        return self._looks[before], self._looks[after]

    def _rests(self, number: int) -> list[Rest]:
        looks, span, state = self._looks, self._spans[number], list(self._changes[number].state)
        if not span:  # the state passed between two looks
            return [Rest(span.start, max(span.start - 1, 0))]
        flaws = {n: (not looks[n].seen.familiar) + np.count_nonzero(~self._agrees(n, state)) for n in span}
        fewest = min(flaws.values())
        clear = [n for n in span if flaws[n] == fewest]
        pauses: list[list[int]] = []
        for n in (n for n in clear if looks[n].paused):
            if pauses and pauses[-1][-1] == n - 1 and looks[n].tick - looks[n - 1].tick == 1:
                pauses[-1].append(n)
            else:
                pauses.append([n])
        # The gripper also stops as it closes or opens, which is right beside the change that this makes.
        edges = [looks[n].tick for n in (span.start, span.stop) if 0 < n < len(looks)]
        apart = [p for p in pauses if any(all(abs(looks[n].tick - e) > _MARGIN for e in edges) for n in p)]
        pauses = apart or sorted(pauses, key=len)[-1:] or [[min(clear, key=lambda n: looks[n].stir)]]
        return [
            Rest(pause[min(_MARGIN, len(pause) // 2)], pause[max(len(pause) - 1 - _MARGIN, len(pause) // 2)])
            for pause in pauses
        ]

    def _agrees(self, look: int, state: Sequence[int]) -> NDArray[np.bool_]:
        """[things]: whether the look shows each as in `state`, or has it hidden there."""
        read = self._read[look, list(state)]
        return np.asarray((read > 0.5) | (self._looks[look].reading.belief.hidden[list(state)] & (read > 0)))

    def _shows(self, look: int, state: Sequence[int], things: list[int]) -> bool:
        readable = [thing for thing in things if not self._domain.things[thing].blind]
        return bool(self._agrees(look, state)[readable].all())

    def _was_tried(self, skill: Skill, change: Change, trip: range) -> bool:
        """Whether something that the skill changes was hidden or moved on the way, and is as it was."""
        state, after = change.state, self._domain.predict(change.state, skill)
        things = [thing for thing, fact in enumerate(state) if fact != after[thing]]
        if not things or not all(self._shows(end, state, things) for end in (trip[0], trip[-1])):
            return False
        first, last = self._at(trip[0], trip[-1])
        return any(not self._shows(n, state, things) for n in trip) or any(
            has_moved(first, last, state[thing]) for thing in things
        )


def has_moved(earlier: Look, later: Look, fact: int) -> bool:
    """Whether `fact` shows elsewhere in the frame, as only an object's does."""
    first, second = earlier.reading.belief.positions, later.reading.belief.positions
    return first is not None and second is not None and math.dist(first[fact], second[fact]) > MOVED
