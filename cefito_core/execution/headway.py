"""Which skill comes next, and whether a run is getting anywhere."""

from __future__ import annotations

import math
from collections import Counter

from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.robot import Look
from cefito_core.execution.settings import PolicySettings


class Headway:
    """The way to a goal. No state is ever seen, but for one goal the same plan means the same place.

    avoided: the skills that kept failing, which plans must do without.
    remaining: what is left of the plan being followed, for the planner to prefer.
    """

    def __init__(self) -> None:
        self.avoided: list[str] = []
        self.remaining: tuple[str, ...] = ()
        self._failures: list[tuple[str, str]] = []  # in a row: the skill, and how it failed
        self._given_up = ""
        self._plan: tuple[str, ...] = ()
        self._visits: Counter[tuple[str, ...]] = Counter()

    def judged(self, skill: str, failure: str | None) -> None:
        self._failures = [*self._failures, (skill, failure)] if failure else []

    def choose(self, look: Look, settings: PolicySettings) -> str | None:
        """The plan's first skill, or None to plan again around one that keeps failing. May end the run."""
        if len(self._failures) >= settings.max_failures:
            skill, failure = self._failures[-1]
            self._given_up = f"{len(self._failures)} skills in a row failed. The last: {failure}"
            # A sequence model cannot tell that no way round exists: it would offer a wrong plan.
            if not look.sees_facts:
                raise RunEnded(Ending.SKILL_FAILED, self._given_up)
            self.avoided.append(skill)
            self._failures, self.remaining = [], ()
            return None
        if look.skills != self._plan:
            if (revisits := self._visits[look.skills]) > settings.max_revisits:
                message = (
                    f"The plan {list(look.skills)} came back {revisits} times: the skills undo each other."
                )
                raise RunEnded(Ending.LOOP, message)
            self._visits[look.skills] += 1
        self._plan = self.remaining = look.skills
        return look.skills[0]

    def dead_end(self) -> RunEnded:
        """For when the planner finds no plan without the `avoided` skills."""
        return RunEnded(Ending.SKILL_FAILED, f"{self._given_up}. No plan does without {self.avoided}.")


class Curiosity:
    """The way through an exploration. The bundle learns nothing meanwhile, so this avoids repeats.

    tries: how often each skill has been explored, in earlier runs too; it is kept up to date.
    """

    def __init__(self, tries: Counter[str]) -> None:
        self._tries = tries
        self._failed_here: set[str] = set()

    def judged(self, skill: str, failure: str | None) -> None:
        self._tries[skill] += 1
        self._failed_here = self._failed_here | {skill} if failure else set()

    def choose(self, look: Look, settings: PolicySettings) -> str:
        """The skill in place n of the suggestions gets a share 1/√n of the tries."""
        wear = {
            skill: math.sqrt(place) * (1 + self._tries[skill])
            for place, skill in enumerate(look.skills, start=1)
            if skill not in self._failed_here
        }
        if not wear:
            raise RunEnded(Ending.EXPLORED, "Explored: nothing is left to try in this scene.")
        return min(wear, key=wear.__getitem__)
