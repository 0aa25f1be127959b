"""What a world must offer to be filmed."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout, Rgb

Spot = NDArray[np.float64]  # where the gripper is, in the rig's own coordinates
Posed = tuple[State, Layout]


class Move(NamedTuple):
    """The gripper takes something up at `origin`, and lets go at `target`; None where it is held instead.

    show: the picture for the gripper's spot and the progress: 0 before, 1 after, and between while it works.
    """

    origin: Spot | None
    target: Spot | None
    show: Callable[[Spot, float], Rgb]


class Rig(Protocol):
    def home(self) -> Spot:
        """One of the spots where the arm waits."""
        ...

    def move(self, before: Posed, after: Posed) -> Move: ...

    def between(self, start: Spot, end: Spot, share: float) -> Spot:
        """The gripper's path."""
        ...
