"""What the planner answers."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from enum import Enum
from typing import Any


class Status(str, Enum):
    """Compares equal to its string. Only `PLANNED` carries actions."""

    PLANNED = "planned"
    GOAL_REACHED = "goal_reached"
    UNFAMILIAR_SCENE = "unfamiliar_scene"
    UNCERTAIN = "uncertain"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Candidate:
    """One scored action sequence.

    energy: distance from the predicted to the real goal; never negative.
    score: what search minimises; the energy together with the proposal's cost and the length.
    confidence: estimated probability, 0 to 1, that the actions reach the goal.
    """

    task: str
    actions: list[str]
    energy: float
    score: float
    confidence: float


@dataclass(frozen=True)
class Plan:
    """The best sequence, or a refusal with no actions and no alternatives.

    optimal: nothing that the search pruned or left out could have scored better.
    alternatives: the runners-up, best first.
    reason: why the planner refused; empty otherwise.
    """

    status: Status
    task: str = ""
    actions: list[str] = field(default_factory=list)
    energy: float = 0.0
    confidence: float = 0.0
    optimal: bool = False
    alternatives: list[Candidate] = field(default_factory=list)
    reason: str = ""

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON types, as `cefito plan --json` prints them."""
        return asdict(self) | {"status": self.status.value}
