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
# The causes of refusal under which a person may be at work. One who fills the picture gives `camera`.
OBSTRUCTIONS = ("covered", "camera")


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
    reason, cause, reveal: of a refusal, as in `Plan`.
    forbidden: the skills that the goal or the planner rules out.
    seen_after_s: from the question to the last frame known to show this scene.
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
    reveal: str = ""
    forbidden: tuple[str, ...] = ()
    seen_after_s: float = 0.0

    @property
    def refused(self) -> bool:
        return self.status in (Status.UNFAMILIAR_SCENE, Status.UNCERTAIN)


@dataclass(frozen=True, eq=False)
class Glance:
    """What one frame from each camera shows while a skill runs.

    intruder: what foreign thing covers the scene or the camera, in a sentence; empty if none does.
    achieved: the frames can be read, and show all that the skill should bring about.
    place: the camera where the skill's result shows, and x and y as shares of its frame.
    """

    asked_at: float
    intruder: str = ""
    achieved: bool = False
    frames: Frames = field(default_factory=dict)
    place: tuple[str, float, float] | None = None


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

    @property
    def interrupted(self) -> bool:
        """Whether someone other than its sender has told it to stop."""

    @property
    def halt_failed(self) -> bool:
        """Whether its server has said that it could not stop the robot."""

    @property
    def holding(self) -> bool:
        """Whether its server says that it has yet to put something down."""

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

    async def unmet(self, before: Frames, skill: str, after: Frames) -> Sequence[str] | None:
        """The facts that `skill` should have brought about and has not; None if the bundle cannot tell."""

    def glance(self, skill: str, before: Frames) -> Glance | None:
        """The next frames since `start`, or None until they have been read. It may raise, and never waits.

        before: the frames from which `skill` started; empty where its result is of no interest.
        """

    def did(self, skill: str) -> None:
        """Tell the planner's memory of what is hidden that this skill has run to its end."""

    def forget(self) -> None:
        """Drop that memory: something hidden may have changed unseen."""

    def rules_changed(self) -> bool:
        """Whether the planner has taken another bundle, or other forbidden skills, since its last answer."""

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
