"""One spot may show two variables: a handle that moves with its drawer, and turns red with its lock."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from cefito_core.learning.perception.steps import NONE, Flags, Ints, Steps

_NEARLY_ALL = 0.95
_MISREAD = 0.1  # of the steps
_USUAL = 0.5  # of the steps from one look; a rarer change is a misreading


def remainder(
    shown: Ints, factor: Ints, its_steps: Flags, others: Sequence[Ints], steps: Steps
) -> Ints | None:
    """What `shown` [frames] says beyond `factor`: its looks, of which those that `its_steps` swap are one.

    None if `factor` is not a part of it, or if that would lose what none of the `others` shows either.
    """
    if factor.max() >= shown.max() or not _follows(factor, [shown]):
        return None
    before, after = shown[steps.before[its_steps]], shown[steps.after[its_steps]]
    counts, known = np.zeros((shown.max() + 1,) * 2), (before != NONE) & (after != NONE)
    np.add.at(counts, (before[known], after[known]), 1)
    _, groups = connected_components(counts > _USUAL * counts.sum(axis=1, keepdims=True), directed=False)
    rest = np.where(shown == NONE, NONE, groups[shown]).astype(np.int64)
    if not known.any() or (groups[before] != groups[after])[known].mean() > _MISREAD:
        return None  # as with a lamp that shows one position of a dial
    accounts = ([rest, factor], *([rest, factor, other] for other in others))
    return rest if rest.max() < shown.max() and any(_follows(shown, given) for given in accounts) else None


def _follows(shown: Ints, given: Sequence[Ints]) -> bool:
    """Whether the looks of `given` tell those of `shown`."""
    known = (np.array([shown, *given]) != NONE).all(axis=0)
    if not known.any():
        return False
    cases = np.unique(np.array(given)[:, known], axis=1, return_inverse=True)[1].ravel()
    counts = np.zeros((cases.max() + 1, shown.max() + 1))
    np.add.at(counts, (cases, shown[known]), 1)
    return bool(counts.max(axis=1).sum() > _NEARLY_ALL * known.sum())
