"""Multinomial logistic regression, by SciPy's L-BFGS.

Not scikit-learn's: `cefito evaluate` runs without it, and with hundreds of classes it is several times
slower, since it cannot rescale the weights as this does. A test holds the two to the same answer.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

Floats = NDArray[np.float32]

_OPTIONS = {"maxiter": 200, "ftol": 1e-5, "maxcor": 8}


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

    def unscaled(point: NDArray[np.float64]) -> Floats:
        return point.reshape(-1, classes).astype(np.float32) * scale

    def loss_and_gradient(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = unscaled(point)
        scores = logits(x, weights)
        scores -= scores.max(1, keepdims=True)
        # The floor keeps exp() clear of denormal numbers, which are very slow.
        errors = np.exp(np.maximum(scores, -40))
        totals = errors.sum(1)
        loss = (np.log(totals) - scores[cases, labels]).sum(dtype=float)
        errors /= totals[:, None]
        errors[cases, labels] -= 1
        gradient = np.vstack([x.T @ errors + penalty * weights[:-1], errors.sum(0)])
        loss += penalty / 2 * np.square(weights[:-1]).sum(dtype=float)
        return float(loss), (gradient * scale).ravel().astype(np.float64)

    first = np.zeros(len(scale) * classes) if start is None else (start / scale).ravel().astype(float)
    return unscaled(minimize(loss_and_gradient, first, jac=True, method="L-BFGS-B", options=_OPTIONS).x)


def logits(x: Floats, weights: Floats) -> Floats:
    """[cases, classes]."""
    scores: Floats = x @ weights[:-1] + weights[-1]
    return scores
