"""What the planner answers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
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

    confidence: the estimated probability that the actions, each done right, reach the goal.
    optimal: nothing that the search left out could have scored better. It does not say that the plan works.
    alternatives: the runners-up, best first.
    reason: why the planner refused; empty otherwise.
    cause: the kind of refusal, for programs: `covered` (a hand), `camera`, `unseen`, `unreachable`,
        `contradiction`, `seldom`, `unusable` or `doubt`.
    cost: the sum of the actions' costs, which are 1 unless declared.
    differences: what is not yet as in the goal. explanation: what each action is for. Recipe `facts` only.
    irreversible: those of the actions that are declared so, or that no skill undoes.
    reveal: of a refusal, the skill to run next so that what is hidden shows; None if no skill would.
    """

    status: Status
    task: str = ""
    actions: list[str] = field(default_factory=list)
    energy: float = 0.0
    confidence: float = 0.0
    optimal: bool = False
    alternatives: list[Candidate] = field(default_factory=list)
    reason: str = ""
    score: float = 0.0
    cost: float = 0.0
    differences: list[str] = field(default_factory=list)
    explanation: list[str] = field(default_factory=list)
    irreversible: list[str] = field(default_factory=list)
    cause: str = ""
    reveal: str | None = None

    @classmethod
    def of(cls, candidates: Sequence[Candidate], optimal: bool) -> Plan:
        """The first candidate, accepted, with the others as its alternatives."""
        best, *others = candidates
        status = Status.PLANNED if best.actions else Status.GOAL_REACHED
        return cls(
            status, best.task, best.actions, best.energy, best.confidence, optimal, others, score=best.score
        )

    @classmethod
    def doubted(cls, best: Candidate, optimal: bool, needed: float) -> Plan:
        """The refusal of a candidate whose confidence is under `needed`."""
        reason = f"The best plan has confidence {best.confidence:.2f}, under the threshold of {needed:.2f}."
        refused = cls(Status.UNCERTAIN, best.task, [], best.energy, best.confidence, optimal)
        return replace(refused, reason=reason, score=best.score, cause="doubt")

    def to_dict(self) -> dict[str, Any]:
        """The fields as JSON types, as `cefito plan --json` prints them."""
        return asdict(self) | {"status": self.status.value}
