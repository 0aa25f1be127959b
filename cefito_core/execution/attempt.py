"""One skill from its start to its end, and what the next look says of it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.robot import Look, Robot, SkillCall, wait
from cefito_core.execution.watch import Watch


@dataclass
class Attempt:
    """before: the look from which the skill was sent.

    complaint: how it failed by its server's word or by the clock; None if it ended as it should.
    disturbed: a hand was seen before the next clear look, so that look may not show the skill's own work.
    intruder: what entered the scene, if the skill was stopped for that.
    """

    skill: str
    before: Look
    complaint: str | None = None
    ran: bool = True
    disturbed: bool = False
    intruder: str = ""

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
    settings, watch = robot.settings, Watch(robot, call, skill, before)
    overdue = f"ran past skill_timeout_s, {settings.skill_timeout_s:g} s"
    in_time = await wait(
        robot,
        lambda: call.done or call.lost or call.interrupted or watch.says_stop(),
        settings.skill_timeout_s,
    )
    if call.interrupted:
        raise RunEnded(
            Ending.SKILL_INTERRUPTED, f"{skill!r} was stopped by someone else. {call.failure or ''}".strip()
        )
    if not in_time and not settings.watch_skills:
        raise RunEnded(Ending.SKILL_TIMEOUT, f"{skill!r} {overdue}.")
    if stopping := not call.done and not call.lost:
        call.cancel()
        if not await wait(robot, lambda: call.done or call.lost, robot.settings.server_timeout_s):
            raise RunEnded(Ending.SKILL_TIMEOUT, f"{skill!r} was told to stop, and runs on.")
    if not call.done:
        raise RunEnded(Ending.NO_SKILL_SERVER, f"The skill server went away during {skill!r}.")
    if call.halt_failed:
        raise failed_halt(call, skill)
    if call.rejected:
        return Attempt(skill, before, "was rejected", ran=False)
    if watch.intruder:
        return Attempt(skill, before, "was stopped", disturbed=True, intruder=watch.intruder)
    if stopping:
        return Attempt(skill, before, None if in_time else overdue)
    return Attempt(
        skill, before, None if call.failure is None else f"failed: {call.failure or 'no reason given'}"
    )


def failed_halt(call: SkillCall, skill: str) -> RunEnded:
    message = f"{skill!r} could not be halted: the robot may still be moving. {call.failure or ''}"
    return RunEnded(Ending.HALT_FAILED, message.strip())


async def stop(robot: Robot, call: SkillCall) -> None:
    """Cancel the skill and give it `server_timeout_s` to end. Nothing interrupts this."""
    if not call.done:
        call.cancel()
        await wait(
            robot, lambda: call.done or call.lost, robot.settings.server_timeout_s, interruptible=False
        )
