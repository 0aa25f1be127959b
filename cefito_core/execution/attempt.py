"""One skill from its start to its end, and what the next look says of it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.robot import Look, Robot, SkillCall, wait

_STEADY_LOOKS = 3  # however slow the camera, one lucky frame never ends a skill
_WATCH_PERIOD_S = 0.05


@dataclass
class Attempt:
    """before: the look from which the skill was sent.

    complaint: how it failed by its server's word or by the clock; None if it ended as it should.
    disturbed: a hand was seen before the next clear look, so that look may not show the skill's own work.
    """

    skill: str
    before: Look
    complaint: str | None = None
    ran: bool = True
    disturbed: bool = False

    def failure(self, after: Look, unmet: Sequence[str] | None, *, planned: bool) -> str | None:
        """How it failed, or None. Where facts could be read they decide, whatever the server said."""
        if unmet:
            missing = f"{', '.join(map(repr, unmet))} {'does' if len(unmet) == 1 else 'do'} not hold"
            return f"{self.skill!r} {self.complaint or 'did not have its effect'}: {missing}"
        if unmet is None and self.complaint:
            return f"{self.skill!r} {self.complaint}"
        if unmet is None and planned and after.skills == self.before.skills:
            return f"{self.skill!r} reported success, but the scene still needs it"
        return None

    def worked(self, after: Look, unmet: Sequence[str] | None, *, believed: bool) -> bool | None:
        """The label to learn from. None where there is doubt: a wrong label costs more than a missing one.

        believed: the server's report of success counts for more than the facts that were read.
        """
        if not self.ran or self.disturbed or (after.refused and after.cause != "unreachable"):
            return None
        if unmet is not None and self.complaint:
            return False if unmet else None
        if unmet is not None:
            return believed or not unmet
        if after.sees_facts:  # a skill that the bundle does not know well yet, which is most worth recording
            return self.complaint is None
        if after.skills == self.before.skills:
            return False
        nearer = not after.refused and len(after.skills) < len(self.before.skills)
        return True if nearer and not self.complaint else None


async def follow(robot: Robot, call: SkillCall, skill: str, before: Look) -> Attempt:
    """Wait until the skill, which has just been sent, is over. On `RunEnded` the caller must `stop` it."""
    watching, timeout_s = robot.settings.watch_skills, robot.settings.skill_timeout_s
    overdue = f"ran past skill_timeout_s, {timeout_s:g} s"
    if watching:
        held = await _watch(robot, call, skill, before, timeout_s)
        if not call.done and not call.lost:
            call.cancel()
            if not await wait(robot, lambda: call.done or call.lost, robot.settings.server_timeout_s):
                raise RunEnded(Ending.SKILL_TIMEOUT, f"{skill!r} was told to stop, and runs on.")
            if call.done:
                return Attempt(skill, before, None if held else overdue, ran=not call.rejected)
    elif not await wait(robot, lambda: call.done or call.lost, timeout_s):
        raise RunEnded(Ending.SKILL_TIMEOUT, f"{skill!r} {overdue}.")
    if not call.done:
        raise RunEnded(Ending.NO_SKILL_SERVER, f"The skill server went away during {skill!r}.")
    if call.rejected:
        return Attempt(skill, before, "was rejected", ran=False)
    return Attempt(
        skill, before, None if call.failure is None else f"failed: {call.failure or 'no reason given'}"
    )


async def stop(robot: Robot, call: SkillCall) -> None:
    """Cancel the skill and give it `server_timeout_s` to end. Nothing interrupts this."""
    if not call.done:
        call.cancel()
        await wait(
            robot, lambda: call.done or call.lost, robot.settings.server_timeout_s, interruptible=False
        )


async def _watch(robot: Robot, call: SkillCall, skill: str, before: Look, timeout_s: float) -> bool:
    """Whether the skill's result came to hold steadily before it ended or ran out of time."""
    deadline, since, looks = robot.now() + timeout_s, math.inf, 0
    while not await wait(robot, lambda: call.done or call.lost, _WATCH_PERIOD_S):
        asked_at = robot.now()
        unmet = await robot.unmet(before.frames, skill, None)
        if unmet is None or unmet:
            since, looks = math.inf, 0
        else:
            # From the first answer to the last question: the least time that the frames can span.
            since, looks = min(since, robot.now()), looks + 1
            if looks >= _STEADY_LOOKS and asked_at - since >= robot.settings.steady_time_s:
                return True
        if robot.now() >= deadline:
            break
    return False
