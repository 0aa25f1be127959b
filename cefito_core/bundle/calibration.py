"""The numbers behind the sequence model's confidence and refusals."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic import BaseModel, ConfigDict, Field

from cefito_core.bundle.confidence import answer_evidence, logistic


class Experience(BaseModel):
    """What training showed, and how the search's own answers fared on validation episodes.

    same_state: the energy between two learned states up to which they are one state.
    same_latent: the like between two latents, which unseen states must also meet to count as one.
    reached_confidence: how often pictures that passed this comparison showed one state.
    answers: logistic weights for `confidence.answer_evidence`, the bias last; None: not fitted.
    unseen_confidence: the most that a plan gets if training did not show its start or its goal.
    seldom: the skills with too few examples to plan with, and their number.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    same_state: float
    same_latent: float
    reached_confidence: float = Field(ge=0, le=1)
    answers: tuple[float, float, float, float] | None = None
    unseen_confidence: float = Field(default=1.0, ge=0, le=1)
    seldom: dict[str, int] = {}

    def confidence(self, fit: float, skills: Sequence[str], unseen: bool) -> float:
        """A plan's `fit`, lowered to what such answers have earned. The empty plan keeps its own."""
        if not skills:
            return fit
        if self.seldom.keys() & skills:
            return 0.0
        earned = logistic(self.answers, answer_evidence(fit, len(skills), unseen)) if self.answers else 1.0
        return min(fit, earned, self.unseen_confidence if unseen else 1.0)


class Calibration(BaseModel):
    """Numbers fitted on validation episodes.

    energy_weight: β in a plan's score.
    confidence: logistic weights for `confidence.evidence`, the bias last.
    strangeness_limits: the encoder's three scores above which a picture is unfamiliar; None: no limit.
    experience: goes with the graph `recall`. Bundles of format 1, and those without a proposal, have neither.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    energy_weight: float = Field(ge=0)
    confidence: tuple[float, float, float, float] = (0, 0, 0, 0)
    strangeness_limits: tuple[float, float, float] | None = None
    experience: Experience | None = None
