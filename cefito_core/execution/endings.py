"""How a run ends."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class Ending(Enum):
    """Named as the outcomes of the ROS action `Achieve`."""

    GOAL_REACHED = auto()
    DRY_RUN = auto()
    CANCELED = auto()
    UNFAMILIAR_SCENE = auto()
    UNCERTAIN = auto()
    SKILL_FAILED = auto()
    LOOP = auto()
    SKILL_TIMEOUT = auto()
    TOO_MANY_SKILLS = auto()
    NO_PLANNER = auto()
    PLANNER_FAILED = auto()
    NO_SKILL_SERVER = auto()
    SHUT_DOWN = auto()
    EXPLORED = auto()
    UNSUITABLE_BUNDLE = auto()
    OTHER_EXECUTOR = auto()
    NOT_ALLOWED = auto()
    RECORDING_FAILED = auto()
    SKILL_INTERRUPTED = auto()
    HALT_FAILED = auto()


class RunEnded(Exception):
    """Unwinds a run from wherever it ends."""

    def __init__(self, ending: Ending, message: str) -> None:
        super().__init__(message)
        self.ending = ending


@dataclass(frozen=True)
class Summary:
    """started: every skill that was sent, in order. failed: those that failed or lacked their effect."""

    ending: Ending
    message: str
    started: list[str]
    failed: list[str]
