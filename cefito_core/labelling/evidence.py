"""How strongly each look speaks against each fact. The unit is the cost of supposing one more step."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain
from cefito_core.domain.variables import HAND
from cefito_core.labelling.motion import REACH
from cefito_core.labelling.sources import TICK_S
from cefito_core.labelling.watching import ENDING, Look, Viewing
from cefito_core.planning.facts.dwelling import MOVED

# What a second of clear contradiction costs. A carried object passes over places, and the arm may pass for a
# lid or hide a counted part, so a reading counts for little where the picture moves.
_AT_REST, _IN_MOTION = 2.5, 0.25
_AFTERWARDS_S = 1.0  # for which the last picture counts


class Evidence(NamedTuple):
    """against: [looks, facts], 0 for each thing's likeliest fact. read: [looks, facts], the probabilities.

    sighted: [looks, things], how much the look counts as showing the thing itself.
    settled: [looks, things], the thing lies still, or is in the gripper.
    """

    against: NDArray[np.float64]
    read: NDArray[np.float64]
    sighted: NDArray[np.float64]
    settled: NDArray[np.bool_]


def weigh(domain: Domain, viewing: Viewing) -> Evidence:
    looks = viewing.looks
    thing_of = np.array([fact.thing for fact in domain.facts])
    carried = np.array([fact.value == HAND for fact in domain.facts])
    readable = np.array([not thing.blind for thing in domain.things])
    seconds = [*(TICK_S * np.diff([look.tick for look in looks])), _AFTERWARDS_S]
    rows = []
    for number, (look, length_s) in enumerate(zip(looks, seconds, strict=True)):
        belief, state = look.reading.belief, list(look.reading.state)
        counted = readable.copy()
        counted[list(belief.disturbance.variables if belief.disturbance else ())] = False
        probabilities, shows = belief.probabilities * counted[thing_of], ~belief.hidden[state]
        settled = carried[state] | [_lies_still(viewing, number, thing) for thing in range(len(state))]
        if look is looks[-1]:
            settled |= [_has_come_to_rest(domain, viewing, fact) for fact in state]
        # What is thought to be behind a lid may as well be behind the arm.
        weights = length_s * np.where(shows & settled, _AT_REST, _IN_MOTION)
        best = probabilities[state]
        against = weights[thing_of] * np.maximum(best[thing_of] - probabilities, 0)
        rows.append((against, probabilities, weights * best * shows, settled))
    return Evidence(*map(np.array, zip(*rows, strict=True)))


def last_but_one(looks: list[Look]) -> Look:
    """The look that the last is compared with."""
    return next((look for look in reversed(looks) if look.tick <= looks[-1].tick - ENDING), looks[0])


def _lies_still(viewing: Viewing, number: int, thing: int) -> bool:
    """What shows in one look alone may be anywhere, so all of the picture must then be at rest."""
    look = viewing.looks[number]
    fact = look.reading.state[thing]
    alike = sum(near.reading.state[thing] == fact for near in viewing.looks[max(number - 1, 0) : number + 2])
    return viewing.motion.is_settled(look.tick, look.spot(fact) if alike > 1 else None)


def _has_come_to_rest(domain: Domain, viewing: Viewing, fact: int) -> bool:
    """At the end, when the arm may still be withdrawing. Of counted parts, only the picture around tells."""
    near, last, thing = last_but_one(viewing.looks), viewing.looks[-1], domain.facts[fact].thing
    was, now = near.spot(fact), last.spot(fact)
    if near.reading.state[thing] != fact or thing in near.reading.unseen:
        return False
    if was is None or now is None:
        return True
    if domain.things[thing].kind == "count":
        return viewing.motion.distance(last.tick, [now]) > REACH
    return math.dist(was, now) <= MOVED
