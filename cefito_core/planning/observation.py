"""An encoded picture."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.facts.reading import Oddity, Reading


@dataclass(frozen=True, eq=False)
class Sight:
    """What a facts bundle saw. maps: [facts, cameras, rows, columns], each fact's logit at each place."""

    reading: Reading
    oddity: Oddity | None = None
    maps: NDArray[np.float32] | None = None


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
