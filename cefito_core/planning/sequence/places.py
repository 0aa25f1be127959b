"""Where two pictures differ. `learning/sequence/details.py` says how places are measured."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.observation import Observation

_THIRDS = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class DetailedObservation(Observation):
    """details: [places, directions]. usual: the same for the nearest state that training showed."""

    details: NDArray[np.float32] = field(repr=False)
    usual: NDArray[np.float32] = field(repr=False)
    cameras: Sequence[str] = ()


def where_they_differ(one: Observation, other: Observation) -> str:
    """Such as `at the top left`; empty if nowhere, or if the bundle does not compare places."""
    if not isinstance(one, DetailedObservation) or not isinstance(other, DetailedObservation):
        return ""
    return _where(one.details - other.details, one.cameras)


def where_unusual(seen: Observation) -> str:
    """The like between a picture and the state of training that it was taken for."""
    return _where(seen.details - seen.usual, seen.cameras) if isinstance(seen, DetailedObservation) else ""


def _where(change: NDArray[np.float32], cameras: Sequence[str]) -> str:
    gaps = np.square(change).sum(axis=1)
    if gaps.max() <= 1:
        return ""
    if len(gaps) == 1:
        return "in the features"
    side = math.isqrt(len(gaps) // max(1, len(cameras)))
    camera, place = divmod(int(gaps.argmax()), side**2)
    row, column = (int(3 * (index + 0.5) / side) for index in divmod(place, side))
    return f"at the {_THIRDS[row][column]}" + (f" of camera {cameras[camera]!r}" if cameras[1:] else "")
