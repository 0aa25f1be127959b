"""What is remembered of each thing from frame to frame, and how frames and skills change that."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Skill

_SURPRISE = 0.02  # kept for all other values together, since someone may meddle unseen
_OVERLOOKED = 0.005  # the chance that a thing is in a place in view, and a look there misses it

Floats = NDArray[np.float64]


class Memory:
    """One thing's probability of each of its `facts`, and last that of being in no known place."""

    def __init__(self, facts: list[int]) -> None:
        self.facts = facts
        self._chances: Floats | None = None
        self._searched = np.zeros(len(facts), bool)
        self._grace = 0

    def see(self, probabilities: Floats, hidden: NDArray[np.bool_], patience: int) -> Floats:
        """Take in one frame's belief about the thing, and return it with the hidden values remembered."""
        if self._chances is None or probabilities[~hidden].sum() >= 0.5:
            shows = probabilities[~hidden].sum() >= 0.5
            self._chances = np.append(probabilities, max(1 - probabilities.sum(), 0))
            self._doubt()
            self._searched, self._grace = ~hidden & ~shows, patience if shows else 0
            self._chances[:-1][self._searched] *= _OVERLOOKED
            return probabilities
        chances = self._chances[:-1]
        if self._grace and not hidden[chances.argmax()]:
            self._grace -= 1  # it was in view a moment ago, so the arm is the likeliest reason
        else:
            # A second look at an empty place says no more than the first.
            chances[~hidden & ~self._searched] *= _OVERLOOKED
            self._searched, self._grace = ~hidden, 0
        self._chances /= self._chances.sum()
        return np.where(hidden, probabilities[hidden].sum() * chances, probabilities)

    def did(self, skill: Skill | None, worked: float) -> None:
        """A skill ran, and had its effects with probability `worked`."""
        self._grace = 0
        if self._chances is None and skill and not set(skill.sets).isdisjoint(self.facts):
            self._chances = np.ones(len(self.facts) + 1)
        if self._chances is not None and skill and self.is_changed_by(skill):
            chances = self._chances / self._chances.sum()
            self._chances = np.append(self.predicted(chances[:-1], skill, worked), 0.0)
            self._chances[-1] = max(1 - self._chances.sum(), 0)
            self._doubt()
            self._searched[:] = False

    def is_changed_by(self, skill: Skill) -> bool:
        return not {*skill.sets, *dict(skill.turns)}.isdisjoint(self.facts)

    def predicted(self, probabilities: Floats, skill: Skill, worked: float) -> Floats:
        """The probabilities of the thing's facts after `skill`."""
        after = np.isin(self.facts, skill.sets).astype(np.float64)
        if not after.any():
            turns = dict(skill.turns)
            np.add.at(after, [self.facts.index(turns.get(fact, fact)) for fact in self.facts], probabilities)
        return worked * after + (1 - worked) * probabilities

    def forget(self) -> None:
        self._chances = None

    def _doubt(self) -> None:
        assert self._chances is not None
        chances = np.maximum(self._chances, _SURPRISE / len(self._chances))
        self._chances = chances / chances.sum()
