"""How likely a plan is to reach the goal, judged on its own and not against its rivals.

A share of probability among candidates would fall whenever several orders are equally right.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

_SURE = 1e-4


def evidence(energy: float, surprise: float, steps: int) -> tuple[float, float, float]:
    """The predicted miss, the proposal's doubt about the worst step, and the plan's length."""
    return math.sqrt(max(energy, 0.0)), surprise, float(steps)


def confidence(weights: Sequence[float], energy: float, surprise: float, steps: int) -> float:
    """How well the plan fits, as told from near misses. `weights` are for `evidence`."""
    return logistic(weights, evidence(energy, surprise, steps))


def answer_evidence(fit: float, steps: int, unseen: bool) -> tuple[float, float, float]:
    """For a plan that search chose, which fits well even when wrong: the log-odds of `confidence`, its
    length, and whether it starts or ends in a state that training did not show.
    """
    fit = min(max(fit, _SURE), 1 - _SURE)
    return math.log(fit / (1 - fit)), float(steps), float(unseen)


def logistic(weights: Sequence[float], values: Sequence[float]) -> float:
    """The last weight is the bias."""
    logit = sum(weight * value for weight, value in zip(weights, (*values, 1.0), strict=True))
    return 0.5 + 0.5 * math.tanh(logit / 2)
