"""How well a plan matches a demonstration. Each metric judges one plan alone, from 0 to 1."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike


def success(planned: Sequence[str], shown: Sequence[str]) -> float:
    """1 for the same actions in the same order."""
    return float(list(planned) == list(shown))


def accuracy(planned: Sequence[str], shown: Sequence[str]) -> float:
    """The share of positions that agree; a missing or extra step is a wrong position."""
    return sum(a == b for a, b in zip(planned, shown, strict=False)) / max(len(planned), len(shown))


def set_iou(planned: Sequence[str], shown: Sequence[str]) -> float:
    """Intersection over union of the two sets of actions."""
    return len(set(planned) & set(shown)) / len(set(planned) | set(shown))


def bitwise_iou_of_action_numbers(planned: Sequence[int], shown: Sequence[int]) -> float:
    """The "mIoU" of the procedure-planning papers. It changes when actions are numbered differently."""
    union = sum(a | b for a, b in zip(planned, shown, strict=True))
    return sum(a & b for a, b in zip(planned, shown, strict=True)) / union if union else 1.0


def auroc(scores: ArrayLike, right: ArrayLike) -> float | None:
    """The chance that a right case scores above a wrong one, ties counting half; None without both kinds.

    In NumPy, since a robot's install evaluates too.
    """
    values, mask = np.asarray(scores, float), np.asarray(right, bool)
    positives, negatives = values[mask], np.sort(values[~mask])
    if not len(positives) or not len(negatives):
        return None
    below = np.searchsorted(negatives, positives, "left") + np.searchsorted(negatives, positives, "right")
    return float(below.mean() / (2 * len(negatives)))
