"""How likely a plan is to reach the goal, judged on its own and not against its rivals.

A share of probability among candidates would fall whenever several orders are equally right.
"""

from __future__ import annotations

import math
from collections.abc import Sequence


def evidence(energy: float, surprise: float, steps: int) -> tuple[float, float, float]:
    """The predicted miss, the proposal's doubt about the worst step, and the plan's length."""
    return math.sqrt(max(energy, 0.0)), surprise, float(steps)


def confidence(weights: Sequence[float], energy: float, surprise: float, steps: int) -> float:
    """A logistic function of `evidence`; the last weight is the bias."""
    values = (*evidence(energy, surprise, steps), 1.0)
    logit = sum(weight * value for weight, value in zip(weights, values, strict=True))
    return 0.5 + 0.5 * math.tanh(logit / 2)
