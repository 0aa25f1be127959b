"""What `Planner` needs from a kind of model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Candidate, Plan
from cefito_core.planning.request import Poll, Request
from cefito_core.planning.vocabulary import Vocabulary


class Ranking(NamedTuple):
    """At least one candidate, best first. optimal: nothing that search left out could score better."""

    candidates: list[Candidate]
    optimal: bool


class Model(Protocol):
    """`goal` is None when the request states its goal in words alone."""

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def actions(self) -> tuple[str, ...]:
        """The skills that a plan may name."""
        ...

    @property
    def irreversible(self) -> tuple[str, ...]:
        """Those of `actions` that are declared so, or that the model knows nothing to undo."""
        ...

    def encode(self, views: Sequence[NDArray[Any]]) -> Observation:
        """`views` are as `checked_views` gives them."""
        ...

    def blank(self) -> list[NDArray[Any]]:
        """Views to warm up with."""
        ...

    def check(self, start: Observation, goal: Observation | None, request: Request) -> Plan | None:
        """The refusal that needs no search, if there is one."""
        ...

    def search(self, start: Observation, goal: Observation | None, request: Request, poll: Poll) -> Ranking:
        """The best sequences, however bad they are."""
        ...

    def decide(self, start: Observation, goal: Observation | None, request: Request, found: Ranking) -> Plan:
        """A plan, or a refusal that carries no skills."""
        ...

    def warm_up(self, blank: Observation) -> None:
        """Meet each input shape once, so that no request pays for it."""
        ...
