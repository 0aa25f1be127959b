"""Ridge regression from few frames of many values, checked on each episode left out in turn."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cefito_core.learning.held_out import ridge_held_out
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
    kernel = (centred @ centred.T).double()
    scale, groups = float(kernel.diagonal().mean()) + 1e-9, torch.from_numpy(episode[rows])
    fits = [ridge_held_out(kernel / scale, targets, groups, penalty) for penalty in _PENALTIES]
    held_out, dual = min(fits, key=lambda fit: float((fit[0].clamp(0, 1) - targets).square().sum()))
    weight = dual.T.float() @ centred / scale
    bias = dual.sum(dim=0).float() - weight @ mean
    outputs = (features @ weight.T + bias).double()
    outputs[rows] = held_out
    return Ridge(weight, bias, outputs.numpy())
