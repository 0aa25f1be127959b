"""For how many frames each thing has shown one value in one spot."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain
from cefito_core.domain.variables import HAND
from cefito_core.planning.facts.reading import Reading

MOVED = 0.015  # of the frame; an object that shows further than this from where it was has moved


class Dwelling:
    """In a video, a carried object passes over places, and the arm passes for a part. Neither lasts.

    needed: the further frames for which a new value must last, up to `most`. That is as many as the whole
    scene has stood still since the last skill, so single pictures between skills need none.
    """

    def __init__(self, domain: Domain, most: int) -> None:
        self._most, self.needed, self._calm = most, 0, 0
        self.in_hand = np.array([fact.value == HAND for fact in domain.facts], bool)
        self._counted = np.array([thing.kind == "count" for thing in domain.things], bool)
        self._facts = np.full(len(domain.things), -1)
        self._spots = np.zeros((len(domain.things), 3))
        self._frames = np.zeros(len(domain.things), int)
        self._was_clear = np.zeros(len(domain.things), bool)

    def see(self, reading: Reading, read: NDArray[np.bool_], clear: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """[things]: whether each one's value is more than a passing sight. read, clear: how well it shows."""
        facts, positions = np.array(reading.state, int), reading.belief.positions
        spots = self._spots if positions is None else positions[facts]
        moved = (np.linalg.norm(spots - self._spots, axis=1) > MOVED) & ~self.in_hand[facts]
        changed = read & ((facts != self._facts) | moved)
        # From one clear state straight to another is a cut, or a lamp. But that is also how a part is missed
        # in a count, and how the gripper seems to take what it passes, or to put down what it lowers.
        handled = self.in_hand[facts] | self.in_hand[self._facts]
        cut = self._was_clear & (self._frames >= self.needed) & ~self._counted & ~handled
        self._facts[changed], self._spots[changed] = facts[changed], spots[changed]
        self._frames, self._was_clear = np.where(changed, 0, self._frames + read), clear
        self._calm = 0 if changed.any() else self._calm + 1
        return np.asarray(cut | (self._frames >= self.needed))

    def end_frame(self, in_doubt: bool) -> None:
        """in_doubt: something is held that the frame did not show."""
        self._calm *= not in_doubt
        self.needed = min(max(self.needed, self._calm), self._most)

    def end_step(self) -> None:
        """The frame after a skill is to be believed."""
        self.needed = self._calm = 0
