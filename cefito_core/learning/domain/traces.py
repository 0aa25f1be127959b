"""The recorded steps as states, which is all that the learning of operators sees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cefito_core.domain.variables import Variable

UNKNOWN = -1


@dataclass(frozen=True)
class Transition:
    """One row of `steps.csv`. before, after: for each variable the number of its value, or `UNKNOWN`.

    The states are what the episode's pictures show, which a wrong label may contradict.
    """

    episode: str
    task: str
    line: int
    skill: str
    before: tuple[int, ...]
    after: tuple[int, ...]
    failed: bool = False


@dataclass(frozen=True)
class Traces:
    """transitions: episode by episode, in order.

    fixtures_at: for a place, the names of the fixtures that lie over it in the picture, such as its lid.
    read_rightly: of the frames that were read without having been learned from, how many were read wholly
        rightly, how many wrongly but surely, and how many there were.
    """

    variables: Sequence[Variable]
    transitions: Sequence[Transition]
    fixtures_at: Mapping[str, Sequence[str]] = field(default_factory=dict)
    read_rightly: tuple[int, int, int] = (0, 0, 0)
