"""The policy without ROS: a skill is a call that returns when it is over, and waiting takes no time."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cefito_core.execution.endings import Ending, RunEnded, Summary
from cefito_core.execution.gate import Gate
from cefito_core.execution.journal import Journal
from cefito_core.execution.policy import Run
from cefito_core.execution.robot import Frames, Glance, Look, Order, Phase, SkillCall
from cefito_core.execution.settings import PolicySettings
from cefito_core.planning.plan import Status
from cefito_core.planning.planner import Goal, Planner, Scene
from cefito_core.planning.tracker import Tracker

_MOMENT_S = 0.1


class SkillError(Exception):
    """What `perform` raises to report that its skill has failed."""


@dataclass(frozen=True)
class _EndedCall:
    done: bool = True
    lost: bool = False
    rejected: bool = False
    failure: str | None = None
    interrupted: bool = False
    halt_failed: bool = False
    holding: bool = False

    def cancel(self) -> None:
        """There is nothing left to stop."""


class Simulation(ABC):
    """A `Robot` without eyes. `perform` runs one skill."""

    def __init__(self, perform: Callable[[str], object]) -> None:
        self.settings = PolicySettings()
        self.tries: Counter[str] = Counter()
        self._perform = perform
        self._time_s = 0.0

    def pursue(self, order: Order, journal: Journal | None = None) -> Summary:
        self.forget()  # anything may have moved since the last run
        steps = Run(self, order, Gate(), journal, self.tries).result()
        try:
            while True:
                steps.send(None)
        except StopIteration as end:
            summary: Summary = end.value
        return summary

    @abstractmethod
    async def look(self, avoid: Sequence[str], prefer: Sequence[str]) -> Look: ...

    async def suggest(self) -> Look:
        raise RunEnded(Ending.UNSUITABLE_BUNDLE, "Exploring needs a bundle of recipe facts.")

    async def unmet(self, before: Frames, skill: str, after: Frames) -> Sequence[str] | None:
        return None

    def glance(self, skill: str, before: Frames) -> Glance | None:
        return None

    def did(self, skill: str) -> None:
        return None

    def forget(self) -> None:
        return None

    def rules_changed(self) -> bool:
        return False

    def now(self) -> float:
        return self._time_s

    async def pause(self) -> None:
        self._time_s += _MOMENT_S

    def interruption(self) -> RunEnded | None:
        return None

    def obstacle(self) -> RunEnded | None:
        return None

    def others_ended(self) -> float:
        return -math.inf

    def start(self, skill: str, following: Sequence[str]) -> SkillCall:
        try:
            self._perform(skill)
        except SkillError as error:
            return _EndedCall(failure=str(error))
        return _EndedCall()

    def report(self, phase: Phase, skill: str, skills_run: int, note: str) -> None:
        if phase is Phase.AWAITING_CONFIRMATION:
            raise RunEnded(Ending.NOT_ALLOWED, f"Nobody can confirm {skill!r} in a simulation.")


class PlannedSimulation(Simulation):
    """Looks through a bundle. `camera` gives a uint8 RGB picture, or one for each of the bundle's cameras."""

    def __init__(
        self,
        planner: Planner,
        goal: Goal,
        camera: Callable[[], NDArray[np.uint8] | Frames],
        perform: Callable[[str], object],
    ) -> None:
        super().__init__(perform)
        self._planner, self._goal, self._camera = planner, goal, camera
        self._tracker: Tracker | None = None

    def did(self, skill: str) -> None:
        if self._tracker:
            self._tracker.did(skill)

    def forget(self) -> None:
        self._tracker = None

    async def look(self, avoid: Sequence[str], prefer: Sequence[str]) -> Look:
        planner, frames = self._planner, self._shoot()
        if planner.model == "facts":
            self._tracker = self._tracker or planner.track()
            self._tracker.see(_scene(frames))
            plan = self._tracker.plan(self._goal, forbidden=avoid, prefer=prefer)
        else:
            plan = planner.plan(_scene(frames), self._goal, forbidden=avoid, prefer=prefer)
        return Look(
            plan.status,
            tuple(plan.actions),
            plan.reason,
            plan.cause,
            plan.task,
            (*plan.irreversible, *planner.irreversible),
            frames,
            sees_facts=planner.model == "facts",
            fixed_length=planner.model == "sequence" and planner.manifest.min_steps > 0,
            reveal=plan.reveal or "",
            forbidden=tuple(avoid),
        )

    async def suggest(self) -> Look:
        frames = self._shoot()
        seen = self._planner.encode(_scene(frames))
        status = Status.PLANNED if seen.familiar else Status.UNFAMILIAR_SCENE
        skills = tuple(self._planner.experiments(seen))
        return Look(status, skills, seen.reason, seen.cause, frames=frames, sees_facts=True)

    async def unmet(self, before: Frames, skill: str, after: Frames) -> Sequence[str] | None:
        return self._planner.unmet(_scene(before), skill, _scene(after))

    def _shoot(self) -> Frames:
        shot = self._camera()
        return {"": shot} if isinstance(shot, np.ndarray) else shot


def _scene(frames: Frames) -> Scene:
    return frames.get("", frames)
