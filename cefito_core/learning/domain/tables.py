"""The core of operator learning: from a column of values before and after a skill, its effect and its needs.

A column is a variable here, and may as well be a lifted predicate. As in SAM learning (Juba, Le and Stern,
2021), an effect is what was seen to change, and a value in which the skill never started bars it.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from cefito_core.learning.domain.traces import UNKNOWN

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]

_TIE = 0.01


def never_seen(values: Ints, size: int) -> list[int]:
    """The values below `size` that do not occur."""
    return sorted(set(range(size)).difference(values.tolist()))


def fit_effect(
    before: Ints, after: Ints, weights: Floats, size: int, *, counted: bool = False, noise: float = 0.0
) -> Ints | None:
    """[size]: the value that follows each, or `UNKNOWN`. None if the skill leaves the column alone.

    The simplest effect that fits wins: none, a fixed value, a step up or down if `counted`, or else a table
    of what was seen, as for a toggle. noise: the share of `weights` that may be wrong, which a table must
    explain more than to win.
    """
    known, values = (before != UNKNOWN) & (after != UNKNOWN), np.arange(size)
    if not (after != UNKNOWN).any():
        return None
    pairs = np.zeros((size, size))
    np.add.at(pairs, (before[known], after[known]), weights[known])
    ends = np.bincount(after[after != UNKNOWN], weights[after != UNKNOWN], size)
    options: list[tuple[float, Ints | None]] = [
        (float(pairs.trace()), None),
        (float(ends.max()) - 2 * _TIE, np.full(size, ends.argmax())),
    ]
    for shift in range(1 - size, size) if counted else ():
        inside = (values + shift >= 0) & (values + shift < size)
        options.append((float(pairs.trace(shift)) - _TIE, np.where(inside, values + shift, UNKNOWN)))
    table = np.where(pairs.any(axis=1), pairs.argmax(axis=1), UNKNOWN)
    options.append((float(pairs.max(axis=1).sum() - 0.5 * weights.max() - noise * pairs.sum()), table))
    return max(options, key=lambda option: option[0])[1]


def fixed_value(table: Ints) -> int | None:
    """The value that `table` leads to from everywhere, if there is one."""
    ends = set(table.tolist()) - {UNKNOWN}
    return ends.pop() if len(ends) == 1 else None


def follow(table: Ints, before: Ints) -> Ints:
    """The values after the effect; a fixed one follows even an unknown value."""
    fixed = fixed_value(table)
    return np.append(table, UNKNOWN if fixed is None else fixed)[before]
