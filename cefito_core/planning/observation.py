"""An encoded picture."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cefito_core.planning.facts.reading import Reading


@dataclass(frozen=True, eq=False)
class Observation:
    """An encoded picture. Encode a goal once and pass this in its place.

    latent: for a facts bundle, the probability of each fact.
    familiar: nothing strange is in it, and nothing is missing.
    bundle: the `bundle_id` of the planner that encoded it; no other accepts it.
    reason, cause: why it is not familiar, where the model can tell; as in `Plan`.
    reading: what a facts bundle made of it.
    """

    latent: NDArray[np.float32]
    familiar: bool
    bundle: str = ""
    reason: str = ""
    cause: str = ""
    reading: Reading | None = field(default=None, repr=False)
