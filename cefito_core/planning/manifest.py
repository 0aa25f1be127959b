"""`manifest.json`: everything in a bundle that is not a network."""

from __future__ import annotations

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator

from cefito_core.data.episodes import Kind, Split
from cefito_core.settings import Settings

FORMAT_VERSION = 1


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Calibration(_Frozen):
    """Numbers fitted on validation episodes.

    energy_weight: β in a plan's score.
    confidence: logistic weights for `confidence.evidence`, the bias last.
    strangeness_limits: the encoder's three scores above which a picture is unfamiliar; None: no limit.
    """

    energy_weight: float = Field(ge=0)
    confidence: tuple[float, float, float, float] = (0, 0, 0, 0)
    strangeness_limits: tuple[float, float, float] | None = None


class Manifest(_Frozen):
    """`input_size` is a picture's side after scaling, or the length of a feature vector."""

    format_version: int = FORMAT_VERSION
    kind: Kind
    input_size: int = Field(ge=1)
    latent_size: int = Field(ge=1)
    actions: tuple[str, ...] = Field(min_length=1)
    tasks: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(min_length=1)
    settings: Settings
    calibration: Calibration
    episodes: dict[Split, list[str]]
    validation: dict[str, float] = {}
    checksums: dict[str, str] = {}

    @model_validator(mode="after")
    def _tasks_use_known_actions(self) -> Manifest:
        if unknown := {action for used in self.tasks.values() for action in used} - set(self.actions):
            raise ValueError(f"tasks use actions that are not listed: {sorted(unknown)}")
        return self

    @property
    def min_steps(self) -> int:
        return self.settings.min_steps

    @property
    def max_steps(self) -> int:
        return self.settings.max_steps

    @property
    def needs_steps(self) -> bool:
        """Whether the bundle was trained for one plan length."""
        return self.min_steps == self.max_steps

    @property
    def graphs(self) -> tuple[str, ...]:
        """The names of the bundle's ONNX files, without the suffix."""
        optional = ("proposal",) if self.settings.proposal else ()
        return ("encoder", "classifier", "predictor_start", "predictor", *optional)
