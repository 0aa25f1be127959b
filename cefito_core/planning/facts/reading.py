"""From the reader's outputs for one picture to a state, and to what stands against trusting it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.ground import Domain, State

PLAINLY = 6.0  # the logit beyond which a fact is seen no better
_WORST_PATCHES = 4
_WIDESPREAD = 0.4  # of a picture's patches; a hand covers fewer, another camera more


@dataclass(frozen=True, eq=False)
class Reading:
    """state: the likeliest fact of each thing. probabilities: [facts], that each holds.

    sureness: [things], the probability that `state` has the thing right.
    unseen: the things of which no fact shows, such as a missing or dropped object.
    """

    state: State
    probabilities: NDArray[np.float64]
    sureness: NDArray[np.float64]
    unseen: tuple[int, ...]


@dataclass(frozen=True)
class Oddity:
    """Patches unlike any in training. `widespread` tells another camera or light from a hand."""

    camera: int
    where: str
    widespread: bool


class Interpreter:
    """Reads pictures with one domain."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        thing_of = np.array([fact.thing for fact in domain.facts], dtype=np.int64)
        self._members = thing_of == np.arange(len(domain.things))[:, None]
        self._faintest = np.array([fact.faintest for fact in domain.facts])
        self._reliability = np.array([thing.reliability for thing in domain.things])

    def read(self, logits: NDArray[np.float32]) -> Reading:
        """`logits` [facts] are the reader's, each from the place where its fact shows best."""
        rivals = np.where(self._members, logits.astype(np.float64) / self._domain.temperature, -np.inf)
        state = rivals.argmax(axis=1)
        # A thing that shows plainly in two places, as beside a look-alike, is in neither for sure.
        rivals = np.minimum(rivals, PLAINLY)
        shares = np.exp(rivals - rivals.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        unseen = logits[state] < self._faintest[state]
        # The likeliest of facts that all fail to show is not thereby likely.
        shares[unseen] *= 0.5 + 0.5 * np.tanh(np.minimum(logits[state[unseen], None], 0) / 2)
        sureness = shares.max(axis=1) * self._reliability
        return Reading(
            tuple(state.tolist()), shares.sum(axis=0), sureness, tuple(unseen.nonzero()[0].tolist())
        )

    def oddity(self, strangeness: NDArray[np.float32]) -> Oddity | None:
        """What is odd in the patch scores [cameras, rows, columns], if anything is."""
        limit, scores = self._domain.strange_above, worst_patches(strangeness)
        if limit is None or scores.max() <= limit:
            return None
        camera = int(scores.argmax())
        odd = strangeness[camera] > limit
        row, column = (
            (index.mean() + 0.5) / size for index, size in zip(odd.nonzero(), odd.shape, strict=True)
        )
        place = ("top", "", "bottom")[int(3 * row)], ("left", "", "right")[int(3 * column)]
        return Oddity(camera, " ".join(filter(None, place)) or "middle", bool(odd.mean() > _WIDESPREAD))


def worst_patches(strangeness: NDArray[np.float32]) -> NDArray[np.float32]:
    """[..., rows, columns] to [...]: the mean score of the strangest few patches."""
    flat = strangeness.reshape(*strangeness.shape[:-2], -1)
    return np.asarray(np.sort(flat, axis=-1)[..., -_WORST_PATCHES:].mean(axis=-1), np.float32)
