"""Looking while a skill runs: for a hand, and for the end of a skill that has none of its own."""

from __future__ import annotations

from cefito_core.execution.robot import Glance, Look, Robot, SkillCall
from cefito_core.execution.stillness import is_still

_STEADY_GLANCES = 3  # however slow the camera, one lucky frame never ends a skill


class Watch:
    """Follows one skill. intruder: what has entered the scene; empty while nothing has."""

    def __init__(self, robot: Robot, call: SkillCall, skill: str, before: Look) -> None:
        self.intruder = ""
        self._robot, self._call, self._skill = robot, call, skill
        self._guarding = before.sees_facts and robot.settings.stop_for_hands
        self._ending = robot.settings.watch_skills
        self._before = before.frames if self._ending else {}
        self._first: Glance | None = None  # of those in a row that show the result at rest
        self._since, self._glances = 0.0, 0

    def says_stop(self) -> bool:
        """It never waits, so that neither a silent camera nor a stalled planner can put off a time-out."""
        if not (self._guarding or self._ending):
            return False
        if (glance := self._robot.glance(self._skill, self._before)) is None:
            return False
        if self._guarding and glance.intruder:
            self.intruder = glance.intruder
            return True
        return self._ending and self._is_finished(glance)

    def _is_finished(self, glance: Glance) -> bool:
        """An object that is still being lowered, or let go of, may already look as if it were in place."""
        if not glance.achieved or self._call.holding:
            self._first = None
            return False
        if self._first is None or _has_moved(self._first, glance):
            self._first, self._since, self._glances = glance, self._robot.now(), 0
        self._glances += 1
        # From the first answer to the last question, so that a slow planner adds nothing.
        steady_s = glance.asked_at - self._since
        return self._glances >= _STEADY_GLANCES and steady_s >= self._robot.settings.steady_time_s


def _has_moved(first: Glance, last: Glance) -> bool:
    if first.place is None:
        return not all(is_still(first.frames[camera], rgb) for camera, rgb in last.frames.items())
    camera, x, y = first.place
    return not is_still(first.frames[camera], last.frames[camera], (x, y))
