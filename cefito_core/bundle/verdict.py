"""What training concluded about a bundle."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict


class Suspect(BaseModel):
    """A step whose pictures do not fit its label. `line` is its line in steps.csv.

    looks_like: the skill that the pictures show instead; empty where none fits.
    """

    model_config = ConfigDict(frozen=True)

    line: int
    episode: str
    label: str
    looks_like: str = ""


class Verdict(BaseModel):
    """A bundle that is not `usable` refuses every request. `record_next` is advice, most useful first."""

    model_config = ConfigDict(frozen=True)

    usable: bool
    summary: str
    record_next: tuple[str, ...] = ()
    suspects: tuple[Suspect, ...] = ()
