"""Whether to act on what the sequence model saw and found."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.sequence.confidence import confidence
from cefito_core.planning.sequence.tree import Scored


class Calibration(BaseModel):
    """Numbers fitted on validation episodes.

    energy_weight: β in a plan's score.
    confidence: logistic weights for `confidence.evidence`, the bias last.
    strangeness_limits: the encoder's three scores above which a picture is unfamiliar; None: no limit.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    energy_weight: float = Field(ge=0)
    confidence: tuple[float, float, float, float] = (0, 0, 0, 0)
    strangeness_limits: tuple[float, float, float] | None = None


def observe(
    calibration: Calibration, latent: NDArray[np.float32], strangeness: NDArray[np.float32]
) -> Observation:
    """From the encoder's outputs for one scene, [latent] and [3]."""
    limits = calibration.strangeness_limits
    return Observation(latent, limits is None or bool((strangeness <= limits).all()))


def plan_confidence(calibration: Calibration, plan: Scored, start: Observation, goal: Observation) -> float:
    """The probability that `plan` leads from `start` to `goal`."""
    return confidence(calibration.confidence, plan.energy, plan.surprise, len(plan.actions))


def decide(
    calibration: Calibration,
    start: Observation,
    goal: Observation,
    candidates: Sequence[Candidate],
    optimal: bool,
    needed: float,
) -> Plan:
    """The best candidate as a plan, or a refusal. `needed` is the lowest confidence to act on."""
    best = candidates[0]
    if strange := [name for name, seen in (("start", start), ("goal", goal)) if not seen.familiar]:
        reason = f"Nothing in the training data looks like the {' or the '.join(strange)}."
        return Plan(Status.UNFAMILIAR_SCENE, energy=best.energy, reason=reason, cause="camera")
    if best.confidence < needed:
        return Plan.doubted(best, optimal, needed)
    return Plan.of(candidates, optimal)
