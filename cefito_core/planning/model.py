"""What `Planner` needs from a kind of model."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from cefito_core.planning.observation import Observation
from cefito_core.planning.plan import Candidate, Plan
from cefito_core.planning.request import Poll, Request


class Ranking(NamedTuple):
    """At least one candidate, best first. optimal: nothing that search left out could score better."""

    candidates: list[Candidate]
    optimal: bool


class Model(Protocol):
    """`goal` is None when the request states its goal in words alone."""

    def observe(self, prepared: NDArray[Any]) -> Observation:
        """Encode uint8 pictures [cameras, size, size, 3], or float32 features [1, size]."""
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
