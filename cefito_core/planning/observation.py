"""An encoded picture."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cefito_core.errors import RequestError
from cefito_core.planning.facts.reading import Oddity, Reading


@dataclass(frozen=True, eq=False)
class Sight:
    """What a facts bundle saw.

    maps: [facts, cameras, rows, columns], each fact's logit at each place.
    strangeness: [cameras, rows, columns].
    """

    reading: Reading
    oddity: Oddity | None = None
    maps: NDArray[np.float32] | None = None
    strangeness: NDArray[np.float32] | None = None

    def peak(self, fact: int) -> tuple[int, ...]:
        """The camera, row and column where a fact shows best."""
        if self.maps is None:
            raise RequestError("This observation was not made from a picture, so its facts have no place.")
        return tuple(map(int, np.unravel_index(self.maps[fact].argmax(), self.maps.shape[1:])))


@dataclass(frozen=True, eq=False)
class Observation:
    """An encoded picture. Encode a goal once and pass this in its place.

    latent: for a facts bundle, the probability of each fact.
    bundle: the `bundle_id` of the planner that encoded it; no other accepts it.
    reason, cause: why it is not familiar, where the model can tell; as in `Plan`.
    """

    latent: NDArray[np.float32]
    familiar: bool
    bundle: str = ""
    reason: str = ""
    cause: str = ""
    sight: Sight | None = field(default=None, repr=False)
