"""Multinomial logistic regression in NumPy.

Not scikit-learn's: a robot's install evaluates without it, and with hundreds of classes it is several times
slower, since it cannot rescale the weights as this does. A test holds the two to the same answer.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_MAX_ITERATIONS = 200
_TOLERANCE = 1e-5


def fit_logistic(
    x: Floats, labels: NDArray[np.intp], classes: int, penalty: float, start: Floats | None
) -> Floats:
    """Minimise the summed cross-entropy plus `penalty` / 2 times the squared weights.

    x: [cases, values]. Returns [values + 1, classes], the free biases last; `start` has that shape too.
    """
    cases = np.arange(len(x))
    # Dividing each input by the loss's curvature along it makes the problem far better conditioned.
    scale = np.append(1 / np.sqrt(np.square(x).sum(0) / classes + penalty), np.sqrt(classes / len(x)))
    scale = scale.astype(np.float32)[:, None]

    def loss_and_gradient(scaled: Floats) -> tuple[float, Floats]:
        weights = scaled * scale
        scores = logits(x, weights)
        scores -= scores.max(1, keepdims=True)
        # The floor keeps exp() clear of denormal numbers, which are very slow.
        errors = np.exp(np.maximum(scores, -40))
        totals = errors.sum(1)
        loss = (np.log(totals) - scores[cases, labels]).sum(dtype=float)
        errors /= totals[:, None]
        errors[cases, labels] -= 1
        gradient = np.vstack([x.T @ errors + penalty * weights[:-1], errors.sum(0)])
        return float(loss + penalty / 2 * np.square(weights[:-1]).sum(dtype=float)), gradient * scale

    first = np.zeros((len(scale), classes), np.float32) if start is None else start / scale
    return _minimise(loss_and_gradient, first) * scale


def logits(x: Floats, weights: Floats) -> Floats:
    """[cases, classes]."""
    scores: Floats = x @ weights[:-1] + weights[-1]
    return scores


def _minimise(function: Callable[[Floats], tuple[float, Floats]], point: Floats) -> Floats:
    """L-BFGS with backtracking."""
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=8)
    loss, gradient = function(point)
    for _ in range(_MAX_ITERATIONS):
        direction = _descent(gradient, history)
        for _ in range(20):
            new_loss, new_gradient = function(point + direction)
            if new_loss <= loss + 1e-4 * np.vdot(gradient, direction):
                break
            direction /= 2
        else:
            break
        change = new_gradient - gradient
        if (curvature := float(np.vdot(direction, change))) > 0:
            history.append((direction, change, curvature))
        point, gradient, gain, loss = point + direction, new_gradient, loss - new_loss, new_loss
        if gain <= _TOLERANCE * loss:
            break
    return point


def _descent(gradient: Floats, history: deque[tuple[Floats, Floats, float]]) -> Floats:
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(float(np.vdot(step, direction)) / curvature)
        direction -= shares[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / float(np.vdot(change, change))
    for (step, change, curvature), share in zip(history, reversed(shares), strict=True):
        direction += (share - float(np.vdot(change, direction)) / curvature) * step
    return direction
