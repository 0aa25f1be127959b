"""When each step ran, and which attempts failed.

A step starts and ends where a person would cut: where the arm stops or turns, away from what it works on,
and the state shows clearly. Those are also the frames that training can use.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.episodes import Frame
from cefito_core.domain.ground import Domain
from cefito_core.domain.variables import HAND
from cefito_core.labelling.decoding import Change
from cefito_core.labelling.evidence import Evidence
from cefito_core.labelling.motion import REACH, Spot, footprint
from cefito_core.labelling.watching import Viewing

_TRAVEL = 3  # ticks; a shorter movement only adjusts the grip
_MARGIN = 5  # ticks of a long pause that go to the step on either side; a shorter one is halved


class Attempt(NamedTuple):
    """A skill that ran between two frames. shown: these show the states before and after it."""

    skill: str
    before: Frame
    after: Frame
    failed: bool = False
    shown: bool = True


class Rest(NamedTuple):
    """A pause between two attempts, and the number of the look that shows it."""

    ticks: range
    look: int

    @property
    def arrival(self) -> int:
        return self.ticks[min(_MARGIN, len(self.ticks) // 2)]

    @property
    def departure(self) -> int:
        return self.ticks[max(len(self.ticks) - 1 - _MARGIN, len(self.ticks) // 2)]


class Timeline:
    """changes: as `decode` found them. rests: for each change, those while its state holds; at least one."""

    def __init__(
        self, domain: Domain, viewing: Viewing, evidence: Evidence, changes: Sequence[Change]
    ) -> None:
        self._domain, self._evidence, self._changes = domain, evidence, changes
        self._frames, self._looks, self._motion = viewing
        self._spans = [range(*ends) for ends in pairwise([*(c.look for c in changes), len(self._looks)])]
        self._stops: list[list[Rest]] = [[] for _ in changes]
        ticks = [look.tick for look in self._looks]
        for stop in self._motion.stops:
            self._add_stop(stop, ticks)
        self._spots = [self._spots_of(number) for number in range(len(changes) + 1)]
        self.rests = [self._rests(number) for number in range(len(changes))]

    def runs(self) -> list[list[Attempt]]:
        """The attempts in order, parted where the scene changed by no skill.

        A failure does not show what was meant, so it is found only where the skill then ran after all.
        """
        runs: list[list[Attempt]] = [[]]
        for number, change in enumerate(self._changes[1:], 1):
            if change.skill is None:
                runs.append([])
                continue
            rests, end = self.rests[number - 1], self.rests[number][0]
            things = [t for t in self._changed(number) if not self._domain.things[t].blind]
            for first, second in pairwise([*rests, end]):
                failed = second is not end
                if not failed or self._was_tried(number, first, second):
                    ends = (first, number - 1), (second, number - failed)
                    shown = not any(self._flaws(rest.look, state, things) for rest, state in ends)
                    frames = self._frames[first.departure], self._frames[second.arrival]
                    runs[-1].append(Attempt(change.skill.name, *frames, failed, shown))
        return runs

    def _add_stop(self, stop: range, ticks: list[int]) -> None:
        """A state may change during a stop, as a lamp does. Each then has its part of it."""
        within = range(bisect_left(ticks, stop.start), bisect_left(ticks, stop.stop))
        if not within:
            near = (look for look in (within.start - 1, within.start) if 0 <= look < len(ticks))
            nearest = min(near, key=lambda look: abs(ticks[look] - stop[len(stop) // 2]))
            within = range(nearest, nearest + 1)
        for span, stops in zip(self._spans, self._stops, strict=True):
            if own := range(max(span.start, within.start), min(span.stop, within.stop)):
                first = stop.start if own.start == within.start else ticks[own.start]
                last = stop[-1] if own.stop == within.stop else ticks[own[-1]]
                stops.append(Rest(range(first, last + 1), own[len(own) // 2]))

    def _changed(self, number: int) -> list[int]:
        if not 0 < number < len(self._changes):
            return []
        states = self._changes[number - 1].state, self._changes[number].state
        return [thing for thing, (old, new) in enumerate(zip(*states, strict=True)) if old != new]

    def _spots_of(self, number: int) -> list[Spot]:
        """Where the arm works for a change: where an object was and comes to be, or all of a lid."""
        found = []
        for thing in self._changed(number):
            spots = [spot for state in (number - 1, number) if (spot := self._spot(state, thing))]
            before, after = (self._thumbnails(state, thing, number) for state in (number - 1, number))
            if spots and before and after and self._domain.things[thing].kind != "object":
                spots += footprint(before, after, spots[0])
            found += spots
        return found

    def _showing(self, number: int, thing: int) -> list[int]:
        """The looks that show the thing as in a change's state."""
        fact = self._changes[number].state[thing]
        return [look for look in self._spans[number] if self._evidence.read[look, fact] > 0.5]

    def _thumbnails(self, number: int, thing: int, change: int) -> list[NDArray[np.uint8]]:
        """Of those looks; if possible, not of the time in which that change is under way."""
        looks = [self._looks[look] for look in self._showing(number, thing)]
        stops = [rest.ticks for rest in self._stops[number] if rest.look in self._showing(number, thing)]
        if number < change:
            apart = [look for look in looks if stops and look.tick < stops[-1].stop]
        else:
            apart = [look for look in looks if stops and look.tick >= stops[0].start]
        return [look.small for look in apart or looks if look.small is not None]

    def _spot(self, number: int, thing: int) -> Spot | None:
        """Where the thing lies for most of a state's time."""
        fact, span = self._changes[number].state[thing], self._spans[number]
        if self._domain.facts[fact].value == HAND or self._domain.things[thing].blind:
            return None
        looks = self._showing(number, thing)
        settled = [look for look in looks if self._evidence.settled[look, thing]]
        spots = [self._looks[look].spot(fact) for look in settled or looks or [span.start]]
        return None if None in spots else list(np.quantile(np.array(spots), 0.5, axis=0, method="lower"))

    def _rests(self, number: int) -> list[Rest]:
        span, spots = self._spans[number], self._spots[number] + self._spots[number + 1]
        things = [*self._changed(number), *self._changed(number + 1)]
        if not span:  # the state passed between two looks
            return [Rest(range(tick := self._looks[span.start].tick, tick + 1), span.start)]

        def flaws(rest: Rest) -> int:
            return self._flaws(rest.look, number, things) + self._is_carried(rest.look, number, things)

        def clearance(rest: Rest) -> float:
            return self._motion.clearance(rest.ticks, spots)

        stops = self._stops[number]
        passing = [Rest(range(self._looks[look].tick, self._looks[look].tick + 1), look) for look in span]
        fewest = min(map(flaws, [*stops, *passing]))
        away = [rest for rest in stops if clearance(rest) > REACH]
        # Between two stops at its work the arm has withdrawn, if only a little; so too before the first
        # and after the last.
        opens, closes = number == 0, number == len(self._changes) - 1
        for index in range(not opens, len(stops) - (not closes)):
            around = stops[max(index - 1, 0) : index + 2]
            travels = (second.ticks.start - first.ticks.stop for first, second in pairwise(around))
            if {*around}.isdisjoint(away) and min(travels, default=0) >= _TRAVEL:
                away.append(stops[index])
        clear = sorted((rest for rest in away if flaws(rest) == fewest), key=lambda rest: rest.ticks.start)
        others = (rest for rest in [*stops, *passing] if flaws(rest) == fewest)
        return clear or [max(others, key=lambda rest: (min(clearance(rest), 1), len(rest.ticks)))]

    def _flaws(self, look: int, number: int, things: Sequence[int]) -> int:
        """How many of `things` the look does not show as in a change's state, nor has hidden there."""
        facts = [self._changes[number].state[thing] for thing in things]
        read, hidden = self._evidence.read[look, facts], self._looks[look].reading.belief.hidden[facts]
        return int(np.count_nonzero((read <= 0.5) & ~(hidden & (read > 0))))

    def _is_carried(self, look: int, number: int, things: Sequence[int]) -> bool:
        """Whether one of `things` is away from where it lies in that state."""
        state = self._changes[number].state
        pairs = ((self._looks[look].spot(state[thing]), self._spot(number, thing)) for thing in things)
        return any(now and usual and math.dist(now, usual) > REACH / 2 for now, usual in pairs)

    def _was_tried(self, number: int, first: Rest, second: Rest) -> bool:
        """Whether the arm went to where it works for that change, stopped there, and left."""
        between = [s for s in self._motion.stops if first.ticks.stop <= s.start < second.ticks.start]
        *visits, back = (self._motion.clearance(s, self._spots[number]) for s in (*between, second.ticks))
        return min(visits, default=math.inf) <= REACH < back
