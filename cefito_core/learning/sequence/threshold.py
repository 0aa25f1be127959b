"""The lowest confidence to act on: nine in ten of the answers that reach it must be confirmed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from cefito_core.learning.sequence.answers import Answer

CONFIRMED = 0.9
_RISK = 0.1  # that the share holds by luck alone
_DROPPED = np.arange(1, 10) / 10  # the higher thresholds, as shares of the answers that they refuse


def choose_threshold(answers: Sequence[Answer], confidence: Sequence[float], lowest: float) -> float | None:
    """The first from `lowest` upwards that is high enough; None if none is.

    confidence: each answer's, by a fit that did not see its episode.
    The windows must pass on their own too: only there does a recording check the model's idea of a state.
    Among many thresholds one looks good by luck, so the higher ones divide the risk between them.
    """
    sure = np.array(confidence)
    right = np.array([bool(answer.right) for answer in answers])
    window = np.array([bool(answer.shown) for answer in answers])
    above = sure[sure > lowest]
    higher = np.quantile(above, _DROPPED, method="higher").tolist() if len(above) else []
    for threshold, risk in ((lowest, _RISK), *((level, _RISK / len(higher)) for level in higher)):
        acted = sure >= threshold
        if all(_least_share(right[part], risk) >= CONFIRMED for part in (acted, acted & window)):
            return threshold
    return None


def _least_share(right: NDArray[np.bool_], risk: float) -> float:
    """Jeffreys' lower bound. At the whole risk it reaches nine in ten with 13 answers, all of them right."""
    return float(betaincinv(right.sum() + 0.5, (~right).sum() + 0.5, risk))
