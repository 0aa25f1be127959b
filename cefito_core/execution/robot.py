"""All that the policy knows of the world: a clock, a planner that looks, and something that runs skills."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cefito_core.execution.endings import RunEnded
from cefito_core.execution.settings import PolicySettings
from cefito_core.planning.plan import Status

# uint8 RGB, [height, width, 3], by camera. The name of a single unnamed camera is empty.
Frames = Mapping[str, NDArray[np.uint8]]


@dataclass(frozen=True)
class Order:
    """How one goal is to be pursued. The goal itself is between the `Robot` and its planner.

    max_skills: 0 takes the setting. explore: pursue no goal, and try the skills that would teach most.
    """

    max_skills: int = 0
    dry_run: bool = False
    explore: bool = False


@dataclass(frozen=True, eq=False)
class Look:
    """The planner's answer for one new frame from each camera.

    skills: the plan or, when exploring, the skills worth trying, the most instructive first.
    reason, cause: of a refusal, as in `Plan`.
    irreversible: those of `skills` that cannot be undone; None where the planner does not say.
    sees_facts: the bundle can check a skill's effect. fixed_length: it can never say that a goal is reached.
    """

    status: Status
    skills: tuple[str, ...] = ()
    reason: str = ""
    cause: str = ""
    task: str = ""
    irreversible: tuple[str, ...] | None = None
    frames: Frames = field(default_factory=dict)
    sees_facts: bool = False
    fixed_length: bool = False

    @property
    def refused(self) -> bool:
        return self.status in (Status.UNFAMILIAR_SCENE, Status.UNCERTAIN)


class Phase(Enum):
    """Named as the phases of the ROS action `Achieve`."""

    PLANNING = auto()
    AWAITING_CONFIRMATION = auto()
    EXECUTING = auto()
    SETTLING = auto()
    AWAITING_CLEAR_VIEW = auto()


class SkillCall(Protocol):
    """One skill that has been sent."""

    @property
    def done(self) -> bool:
        """Whether it is known to be over."""

    @property
    def lost(self) -> bool:
        """Whether its server is gone, so that nothing can be known of it for now."""

    @property
    def rejected(self) -> bool: ...

    @property
    def failure(self) -> str | None:
        """Once it is done: the server's reason if it did not succeed, which may be empty."""

    def cancel(self) -> None: ...


class Robot(Protocol):
    """The `async` methods may raise `RunEnded`. Times are seconds on the clock of `now`."""

    @property
    def settings(self) -> PolicySettings:
        """As they stand at this moment."""

    def now(self) -> float: ...

    async def pause(self) -> None:
        """Let a moment pass."""

    def interruption(self) -> RunEnded | None:
        """A cancel or a shutdown, once there has been one."""

    async def look(self, avoid: Sequence[str], prefer: Sequence[str]) -> Look:
        """Plan from frames taken after this call, without the skills in `avoid`."""

    async def suggest(self) -> Look:
        """Choose skills worth trying from frames taken after this call; never one declared irreversible."""

    async def unmet(self, before: Frames, skill: str, after: Frames | None) -> Sequence[str] | None:
        """The facts that `skill` should have brought about and has not; None if the bundle cannot tell.

        Without `after`, frames taken after this call are used.
        """

    def obstacle(self) -> RunEnded | None:
        """Why no skill can be sent at this moment, as the ending that it becomes if it lasts."""

    def others_ended(self) -> float:
        """When someone else's last skill ended: infinity while one runs, and -infinity before the first."""

    def start(self, skill: str, following: Sequence[str]) -> SkillCall:
        """Only the gate calls this."""

    def report(self, phase: Phase, skill: str, skills_run: int, note: str) -> None:
        """`note` is what has just been noticed, such as a fact that did not change; mostly empty."""


async def wait(
    robot: Robot, condition: Callable[[], bool], timeout_s: float, *, interruptible: bool = True
) -> bool:
    """Whether `condition` came true in time. A cancel or a shutdown ends the run from here."""
    deadline = robot.now() + timeout_s
    while True:
        if interruptible and (interruption := robot.interruption()):
            raise interruption
        if condition():
            return True
        if robot.now() >= deadline:
            return False
        await robot.pause()
