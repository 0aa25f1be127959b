"""95% intervals."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

_RESAMPLES = 2000
_STUDENT_4_DEGREES = 2.7764


def bootstrap_interval(values: ArrayLike, groups: ArrayLike) -> tuple[float, float] | None:
    """For the mean of `values`, by resampling whole groups; None if there is only one.

    Windows of one episode overlap, so resampling single windows would give too narrow an interval.
    """
    _, members = np.unique(np.asarray(groups), return_inverse=True)
    sums, sizes = np.bincount(members, np.asarray(values, float)), np.bincount(members)
    if len(sizes) < 2:
        return None
    rng = np.random.default_rng(0)
    draws = (rng.integers(len(sizes), size=len(sizes)) for _ in range(_RESAMPLES))
    low, high = np.quantile([sums[draw].sum() / sizes[draw].sum() for draw in draws], [0.025, 0.975])
    return float(low), float(high)


def rate_interval(values: ArrayLike, groups: ArrayLike) -> tuple[float, float] | None:
    """Like `bootstrap_interval`, for values from 0 to 1.

    Resampling all-wrong or all-right results would claim certainty; those get the exact binomial bound.
    """
    interval, bound = bootstrap_interval(values, groups), 0.025 ** (1 / len(np.unique(np.asarray(groups))))
    return (
        {(0.0, 0.0): (0.0, 1 - bound), (1.0, 1.0): (bound, 1.0)}.get(interval, interval) if interval else None
    )


def five_run_interval(values: ArrayLike) -> tuple[float, float, float]:
    """The mean of five runs, and Student's interval around it."""
    runs = np.asarray(values, float)
    if runs.shape != (5,):
        raise ValueError(f"This interval is for five runs, not {runs.shape}.")
    margin = _STUDENT_4_DEGREES * runs.std(ddof=1) / np.sqrt(len(runs))
    return float(runs.mean()), float(runs.mean() - margin), float(runs.mean() + margin)
