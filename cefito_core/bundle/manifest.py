"""`manifest.json`: everything in a bundle that is not a network.

Keys that this release does not know are ignored, so a later one can add to a format without breaking it.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from cefito_core.bundle.calibration import Calibration
from cefito_core.bundle.migrations import FactReader, migrate
from cefito_core.bundle.verdict import Verdict
from cefito_core.data.episodes import Kind, Split
from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.schema import Schema

FORMAT_VERSION = 3
PERCEPTION = "perception.npz"

ModelName = Literal["sequence", "facts"]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class PlanningSettings(_Frozen):
    """The settings that a robot needs, under their names in `Settings`.

    A facts bundle uses only `crop` and `min_confidence`.
    """

    crop: tuple[float, float, float, float] | None = None
    min_confidence: float = Field(default=0.5, ge=0, le=1)

    min_steps: int = Field(default=0, ge=0)
    max_steps: int = Field(default=8, ge=1)
    classifier: bool = True
    max_tasks: int = Field(default=8, ge=1)
    proposal: bool = True
    width: int = Field(default=128, ge=1)
    beam_width: int = Field(default=48, ge=1)
    length_penalty: float = Field(default=1.0, ge=0)
    margin_min: float = Field(default=0.01, ge=0)

    @classmethod
    def of(cls, settings: BaseModel) -> PlanningSettings:
        """The robot's share of the training settings."""
        return cls.model_validate(settings.model_dump())


class Manifest(_Frozen):
    """input_size: a picture's side after scaling, or the length of a feature vector.

    latent_size: for a facts bundle, the number of facts.
    cameras: their names in the encoder's order; empty for one unnamed camera.
    actions: the demonstrated skills.
    cell: what a facts bundle knows. perception: the settings of its reader, whose arrays are in `PERCEPTION`.
    fact_reader: in place of those, for a bundle that was trained in format 2.
    settings: the record of how the bundle was trained. Planning never reads it.
    """

    format_version: int = FORMAT_VERSION
    model: ModelName = "sequence"
    kind: Kind
    cameras: tuple[str, ...] = ()
    input_size: int = Field(ge=1)
    latent_size: int = Field(ge=0)
    actions: tuple[str, ...] = Field(min_length=1)
    tasks: dict[str, Annotated[tuple[str, ...], Field(min_length=1)]] = Field(min_length=1)
    planning: PlanningSettings = PlanningSettings()
    settings: dict[str, Any] = {}
    calibration: Calibration | None = None
    cell: Schema | None = None
    perception: dict[str, Any] = {}
    fact_reader: FactReader | None = None
    knowledge: Knowledge = Knowledge()
    verdict: Verdict | None = None
    episodes: dict[Split, list[str]]
    validation: dict[str, float] = {}
    checksums: dict[str, str] = {}

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, content: Any) -> Any:
        return migrate(content) if isinstance(content, Mapping) else content

    @model_validator(mode="after")
    def _check_together(self) -> Manifest:
        if unknown := {action for used in self.tasks.values() for action in used} - set(self.actions):
            raise ValueError(f"tasks use actions that are not listed: {sorted(unknown)}")
        if self.model == "sequence" and self.calibration is None:
            raise ValueError("a sequence bundle needs its calibration")
        if self.model == "facts":
            if self.cell is None or not {action.name for _, action in self.cell.actions} >= set(self.actions):
                raise ValueError("a facts bundle needs a schema that has each of its actions")
            if self.latent_size != sum(len(variable.values) for variable in self.cell.variables):
                raise ValueError("a facts bundle's latent_size is its number of facts")
        return self

    @property
    def min_steps(self) -> int:
        return self.planning.min_steps

    @property
    def max_steps(self) -> int:
        """The longest plan of a sequence bundle. A facts bundle's plans have no limit."""
        return self.planning.max_steps

    @property
    def needs_steps(self) -> bool:
        """Whether the bundle was trained for one plan length."""
        return self.model == "sequence" and self.min_steps == self.max_steps

    @property
    def reads_apart(self) -> bool:
        """Whether the rest of a picture can be trusted while one variable is in doubt."""
        return self.fact_reader is None

    @property
    def graphs(self) -> tuple[str, ...]:
        """The names of the bundle's graphs; `graphs.file_of` gives their files."""
        if self.model == "facts":
            return ("reader",) if self.fact_reader else ("detector",)
        optional = ("proposal",) if self.planning.proposal else ()
        recall = ("recall",) if self.calibration and self.calibration.experience else ()
        return ("encoder", "classifier", "predictor_start", "predictor", *optional, *recall)
