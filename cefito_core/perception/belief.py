"""What perception makes of one picture from each camera."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Disturbance:
    """Something that training never showed.

    cause: `covered` for a hand or a strange object where skills work, `camera` for the picture as a whole.
    camera: its number. detail: for `covered`, where, such as `top left`; for `camera`, a sentence on what
    is wrong, or empty. variables: those that it keeps from being read; all of them for `camera`.
    """

    cause: Literal["covered", "camera"]
    camera: int
    detail: str
    variables: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Belief:
    """probabilities: [facts]. What a variable's facts leave short of 1 is the probability that it is not
    seen in any known way: it is missing, dropped, or behind the arm.

    hidden: [facts], values that could hold without showing, such as lying in a drawer that is closed. An
        object that is not seen has its probability spread over those.
    positions: [facts, 3], where each fact shows or would show: the camera's number, and x and y as shares
        of its frame. None for a belief that does not come from a picture.
    """

    probabilities: NDArray[np.float64]
    hidden: NDArray[np.bool_]
    positions: NDArray[np.float64] | None = None
    disturbance: Disturbance | None = None


class Perceiver(Protocol):
    def perceive(self, views: Sequence[NDArray[Any]]) -> Belief:
        """`views` are in the bundle's order of cameras: uint8 RGB frames of any size, or feature vectors."""
        ...
