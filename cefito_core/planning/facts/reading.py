"""From a belief to the likeliest state, and to the other values that a plan must allow for."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain, State
from cefito_core.perception.belief import Belief

_SURE = 0.99  # the probability from which an object keeps others out of a place that holds one
_ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Reading:
    """state: the likeliest fact of each thing. sureness: [things], the probability of that fact.

    elsewhere: [things], the probability that it is not seen in any known way.
    unseen: the things for which that is likeliest, such as a missing or dropped object.
    """

    belief: Belief
    state: State
    sureness: NDArray[np.float64]
    elsewhere: NDArray[np.float64]
    unseen: tuple[int, ...]


class Unknown(NamedTuple):
    """A thing that may have any of `facts`, likeliest first. lost: or none of them, since it is not seen."""

    thing: int
    facts: tuple[int, ...]
    lost: bool


class Interpreter:
    """Reads beliefs with one domain."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        thing_of = np.array([fact.thing for fact in domain.facts], dtype=np.int64)
        self._members = thing_of == np.arange(len(domain.things))[:, None]
        self.facts_of: list[list[int]] = [np.flatnonzero(row).tolist() for row in self._members]
        self._readable = np.array([not thing.blind for thing in domain.things], bool)

    def read(self, belief: Belief) -> Reading:
        shares = np.where(self._members, belief.probabilities, -1.0)
        state, sureness = shares.argmax(axis=1), shares.max(axis=1)
        elsewhere = np.maximum(1 - self._members @ belief.probabilities, 0)
        unseen = np.flatnonzero((elsewhere >= sureness - _ROUNDING) & self._readable).tolist()
        for thing in unseen:
            state[thing] = max(self.anywhere(belief, thing), key=shares[thing].item)
        return Reading(belief, tuple(state.tolist()), belief.probabilities[state], elsewhere, tuple(unseen))

    def unknowns(self, reading: Reading, tolerance: float) -> tuple[Unknown, ...]:
        """The things whose likeliest fact leaves more than `tolerance`, with enough facts to leave less."""
        found, chances = [], reading.belief.probabilities
        for thing in np.flatnonzero((1 - reading.sureness > tolerance + _ROUNDING) & self._readable).tolist():
            order = sorted(self.facts_of[thing], key=chances.item, reverse=True)
            left = 1 - chances[order].cumsum()
            if lost := bool(left[-1] > tolerance + _ROUNDING):
                open_ = {reading.state[thing], *self.anywhere(reading.belief, thing)}
                facts = [fact for fact in order if fact in open_ or chances[fact] > tolerance]
            else:
                facts = order[: np.count_nonzero(left > tolerance + _ROUNDING) + 1]
            found.append(Unknown(thing, tuple(facts), lost))
        return tuple(found)

    def anywhere(self, belief: Belief, thing: int) -> list[int]:
        """The values that a thing may have unseen: all, but for places of one that another object fills.

        Were such a limit only a habit, the precondition that it spares the plan would be one too. Nothing
        is ever concluded to hold because the other values are ruled out: the object may be missing.
        """
        facts = self.facts_of[thing]
        free = [
            f for f in facts if not any(belief.probabilities[g] >= _SURE for g in self._rivals.get(f, ()))
        ]
        return free or facts

    @functools.cached_property
    def _rivals(self) -> dict[int, set[int]]:
        """For an object in a place, the other objects there with which no skill ever brings it together."""
        facts, things = self._domain.facts, self._domain.things
        barring: dict[int, set[int]] = {}
        for skill in self._domain.skills:
            barred = {rule.facts[0] for rule in skill.rules if len(rule.facts) == 1}
            for fact in (*skill.sets, *(new for _, new in skill.turns)):
                if things[facts[fact].thing].kind == "object":
                    barring[fact] = barring.get(fact, barred) & barred
        return {
            fact: {
                g
                for g in barred - {fact}
                if facts[g].value == facts[fact].value and fact in barring.get(g, ())
            }
            for fact, barred in barring.items()
        }
