"""Kernel ridge regression, with each episode's outputs from a fit to the others, in closed form."""

from __future__ import annotations

import torch
from torch import Tensor


def ridge_held_out(kernel: Tensor, targets: Tensor, episode: Tensor, penalty: float) -> tuple[Tensor, Tensor]:
    """The held-out outputs, and the dual weights of the fit to all rows; both shaped as `targets`."""
    inverse = torch.linalg.inv(kernel + 1 + penalty * torch.eye(len(kernel)))  # the 1 is the bias
    dual = inverse @ targets
    return targets - torch.linalg.solve(inverse * (episode[:, None] == episode), dual), dual
