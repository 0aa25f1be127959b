"""How strongly each look speaks against each fact. The unit is the cost of supposing one more step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain
from cefito_core.domain.variables import HAND
from cefito_core.labelling.sources import TICK_S
from cefito_core.labelling.watching import Look

# What a second of clear contradiction costs. A carried object passes over places, and the arm may pass for a
# lid or hide a counted part, so a reading counts for little where the picture moves.
_AT_REST, _IN_MOTION = 2.5, 0.25


class Evidence(NamedTuple):
    """against: [looks, facts], 0 for each thing's likeliest fact. read: [looks, facts], the probabilities.

    sighted: [looks, things], how much the look counts as showing the thing itself.
    """

    against: NDArray[np.float64]
    read: NDArray[np.float64]
    sighted: NDArray[np.float64]


def weigh(domain: Domain, looks: Sequence[Look]) -> Evidence:
    thing_of = np.array([fact.thing for fact in domain.facts])
    carried = np.array([fact.value == HAND for fact in domain.facts])
    readable = np.array([not thing.blind for thing in domain.things])
    seconds = TICK_S * np.diff([look.tick for look in looks], append=looks[-1].tick + 1)
    against, read, sighted = [], [], []
    for look, length_s in zip(looks, seconds, strict=True):
        belief, state = look.reading.belief, list(look.reading.state)
        counted = readable.copy()
        counted[list(belief.disturbance.variables if belief.disturbance else ())] = False
        probabilities, shows = belief.probabilities * counted[thing_of], ~belief.hidden[state]
        # What is thought to be behind a lid may as well be behind the arm.
        weights = length_s * np.where(shows & (look.resting | carried[state]), _AT_REST, _IN_MOTION)
        best = probabilities[state]
        against.append(weights[thing_of] * np.maximum(best[thing_of] - probabilities, 0))
        read.append(probabilities)
        sighted.append(weights * best * shows)
    return Evidence(np.array(against), np.array(read), np.array(sighted))
