"""Ridge regression from few frames of many values, checked on each episode left out in turn."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cefito_core.learning.perception.steps import Floats, Ints, at_most

_PENALTIES = (0.03, 0.3, 3.0)  # times the mean squared length of a frame's features
_MOST_FRAMES = 700


class Ridge(NamedTuple):
    """weight: [looks, values]. outputs: [frames, looks], each from a fit that did not see its episode."""

    weight: Tensor
    bias: Tensor
    outputs: Floats


def fit_ridge(features: Tensor, shown: Ints, episode: Ints) -> Ridge:
    """Outputs of 1 for the look `shown` and 0 for the others. Frames of `NONE` are not learned from."""
    looks = range(shown.max() + 1)
    rows = np.concatenate(
        [at_most(np.flatnonzero(shown == look), _MOST_FRAMES // len(looks)) for look in looks]
    )
    mean, targets = features[rows].mean(dim=0), torch.eye(len(looks), dtype=torch.float64)[shown[rows]]
    centred = features[rows] - mean
    kernel, same = (centred @ centred.T).double(), torch.from_numpy(episode[rows, None] == episode[rows])
    scale = float(kernel.diagonal().mean()) + 1e-9
    fits = []
    for penalty in _PENALTIES:
        inverse = torch.linalg.inv(kernel / scale + 1 + penalty * torch.eye(len(rows)))  # the 1 is the bias
        dual = inverse @ targets
        fits.append((targets - torch.linalg.solve(inverse * same, dual), dual))
    held_out, dual = min(fits, key=lambda fit: float((fit[0].clamp(0, 1) - targets).square().sum()))
    weight = dual.T.float() @ centred / scale
    bias = dual.sum(dim=0).float() - weight @ mean
    outputs = (features @ weight.T + bias).double()
    outputs[rows] = held_out
    return Ridge(weight, bias, outputs.numpy())
