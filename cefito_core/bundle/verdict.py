"""What training concluded about a bundle."""

from __future__ import annotations

from pydantic import BaseModel, ConfigDict

from cefito_core.domain.schema import Suspect


class Verdict(BaseModel):
    """A bundle that is not `usable` refuses every request. `record_next` is advice, most useful first."""

    model_config = ConfigDict(frozen=True)

    usable: bool
    summary: str
    record_next: tuple[str, ...] = ()
    suspects: tuple[Suspect, ...] = ()
