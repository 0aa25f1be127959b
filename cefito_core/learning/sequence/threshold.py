"""The lowest confidence to act on: nine in ten of the answers that reach it must be confirmed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from cefito_core.learning.sequence.answers import Answer

CONFIRMED = 0.9
# The share has to hold at the lower end of its interval, since among many thresholds some look good by luck.
_RISK = 0.1


def choose_threshold(answers: Sequence[Answer], confidence: Sequence[float], lowest: float) -> float | None:
    """The first from `lowest` upwards that is high enough; None if none is.

    confidence: each answer's, by a fit that did not see its episode.
    The windows must pass on their own too: only there does a recording check the model's idea of a state.
    """
    sure = np.array(confidence)
    right = np.array([bool(answer.right) for answer in answers])
    window = np.array([bool(answer.shown) for answer in answers])
    for threshold in (lowest, *np.unique(sure[sure > lowest]).tolist()):
        acted = sure >= threshold
        if min(_least_share(right[acted]), _least_share(right[acted & window])) >= CONFIRMED:
            return threshold
    return None


def _least_share(right: NDArray[np.bool_]) -> float:
    """Jeffreys' lower bound. It reaches nine in ten with 13 answers, all of them right."""
    return float(betaincinv(right.sum() + 0.5, (~right).sum() + 0.5, _RISK))
