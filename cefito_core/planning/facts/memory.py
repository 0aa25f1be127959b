"""What is remembered of one thing from frame to frame, and how frames and skills change that."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Skill

_SURPRISE = 0.02  # kept for all other values together, since someone may meddle unseen
_OVERLOOKED = 0.001  # the chance that a thing is in a place in view, and a look there misses it

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class Memory:
    """One thing's probability of each of its `facts`, in three views.

    present: what the last frame shows, its hidden values weighted by all that came before.
    steady: the same, but a clear value outlasts unclear frames, up to `patience` of them, and passing sights.
    under_way: it has left its steady value, and come to rest in no other.
    earlier: the fact from which it was seen to change since the last skill, if it was.
    held: `steady` is such an older value. unchecked: a skill changed it, and no frame has come since.
    sure: the probability from which a value is clear. in_hand: for each fact, whether it is being held.
    """

    def __init__(self, facts: list[int], patience: int, sure: float, in_hand: Flags) -> None:
        self.facts, self._patience, self._sure, self._in_hand = facts, patience, sure, in_hand
        self.present, self.steady = np.zeros(len(facts)), np.zeros(len(facts))
        self.earlier: int | None = None
        self.unchecked = self.held = self.under_way = self._sighted = False
        self._chances: Floats | None = None  # and last, that of being in no known place
        self._searched = np.zeros(len(facts), bool)
        self._grace = self._holds_for = self._away = 0

    @property
    def likeliest(self) -> int:
        return self.facts[0 if self._chances is None else int(self._chances[:-1].argmax())]

    def see(self, probabilities: Floats, hidden: Flags, obscure: Flags, lasts: bool, needed: int) -> None:
        """Take in one frame's belief about the thing. obscure: values whose lid, say, cannot be read.

        lasts, needed: as `Dwelling` found.
        """
        shows, in_view = bool(probabilities[~hidden].sum() >= 0.5), ~hidden & ~obscure
        if self._chances is None or shows:
            self._chances = _doubted(probabilities)
            self._searched, self._grace = in_view & (not shows), self._patience * shows
            self._chances[:-1][self._searched] *= _OVERLOOKED
            self._settle(probabilities, shows, lasts, needed)
            return
        chances = self._chances[:-1]
        if self._grace and not hidden[chances.argmax()]:
            self._grace -= 1  # it was in view a moment ago, so the arm is the likeliest reason
        else:
            chances[in_view & ~self._searched] *= _OVERLOOKED  # a second look says no more than the first
            self._searched, self._grace = in_view, 0
        if not self._sighted and not self.under_way and in_view[self.steady.argmax()]:
            self._holds_for = 0  # it was only thought to be there
        self._chances /= self._chances.sum()
        present = np.where(hidden, probabilities[hidden].sum() * chances, probabilities)
        self._settle(present, False, lasts, needed)

    def miss(self) -> None:
        """A frame in which the thing cannot be read says nothing about it."""
        self._settle(np.zeros(len(self.facts)), False, False, 0)

    def is_changed_by(self, skill: Skill) -> bool:
        return not {*skill.sets, *dict(skill.turns)}.isdisjoint(self.facts)

    def change(self, skill: Skill, worked: float) -> None:
        """`skill` ran, and had its effects with probability `worked`."""

        def predicted(probabilities: Floats) -> Floats:
            after = np.isin(self.facts, skill.sets).astype(np.float64)
            if not after.any():
                turns = dict(skill.turns)
                np.add.at(after, [self.facts.index(turns.get(f, f)) for f in self.facts], probabilities)
            return worked * after + (1 - worked) * probabilities

        if self._chances is not None:
            self._chances = _doubted(predicted(self._chances[:-1] / self._chances.sum()))
        elif (chances := predicted(self.present)).any():
            self._chances = _doubted(chances)
        self.present, self.steady = predicted(self.present), predicted(self.steady)
        self._searched[:], self._holds_for, self.unchecked = False, 0, True

    def forget(self) -> None:
        """A skill may have done anything to the thing."""
        self.present, self.steady = np.zeros_like(self.present), np.zeros_like(self.steady)
        self._chances, self._holds_for, self.unchecked = None, 0, True

    def end_step(self) -> None:
        """After a skill the scene is at rest, so what does not show then is not merely behind the arm."""
        self._grace, self.earlier = 0, None
        if self.under_way:
            self.steady, self._holds_for, self.under_way = self.present, 0, False

    def _settle(self, present: Floats, sighted: bool, lasts: bool, needed: int) -> None:
        was, now = int(self.steady.argmax()), int(present.argmax())
        clear, accounted_for = present[now] >= self._sure, present.sum() >= self._sure
        contradicted = present[now] >= 0.5 and now != was
        if self.steady[was] >= self._sure or self.under_way:
            if contradicted and self._holds_for and self.earlier is None:
                self.earlier = self.facts[was]
            confirmed = clear and now == was and not self.under_way
            replaced = confirmed or (clear and lasts) or (contradicted and not needed)
        else:  # at best it is known to be in one of several closed places
            replaced = accounted_for or sighted
        self.present, self.unchecked, self.held = present, False, bool(self._holds_for and not replaced)
        if not self.held:
            self._holds_for = self._patience if clear or (accounted_for and not sighted) else 0
            self.steady, self._sighted, self._away, self.under_way = present, sighted, 0, False
            return
        self._holds_for, self._away = self._holds_for - 1, self._away + clear
        if clear and self._away > needed and self.steady[self._in_hand].sum() < self._sure:
            self.steady, self._holds_for, self.under_way = np.zeros_like(present), self._patience, True


def _doubted(probabilities: Floats) -> Floats:
    """With what they leave short of 1 at the end, and no value ruled out."""
    chances = np.maximum(
        np.append(probabilities, 1 - probabilities.sum()), _SURPRISE / (len(probabilities) + 1)
    )
    return np.asarray(chances / chances.sum())
