"""Every condition for starting a skill, checked at the moment of sending it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from enum import Enum, auto

from cefito_core.data.names import name_key
from cefito_core.execution.endings import Ending, RunEnded
from cefito_core.execution.robot import Look, Order, Robot, SkillCall


class Hold(Enum):
    """Why a skill was not sent, where the run can go on."""

    OBSTACLE = auto()
    UNCONFIRMED = auto()
    OUTDATED = auto()


@dataclass(frozen=True)
class Proposal:
    """A skill that the policy wants to send.

    asked_at: of `look`. confirmed_at: when a person confirmed this skill, if one has.
    """

    skill: str
    look: Look
    skills_run: int
    asked_at: float
    confirmed_at: float | None


class Gate:
    """One for each robot. It outlives runs, since a canceled run's skill may still move the scene.

    running: the last skill sent, until it is known to be over.
    """

    def __init__(self) -> None:
        self.running: SkillCall | None = None
        self._moved_at = -math.inf

    def send(self, robot: Robot, order: Order, proposal: Proposal) -> SkillCall | Hold:
        """Start the skill, say what holds it, or end the run. It never waits, so no check goes stale."""
        settings, look = robot.settings, proposal.look
        _end_if_barred(robot, order, proposal)
        if robot.obstacle():
            return Hold.OBSTACLE
        asked_at = proposal.asked_at
        if asked_at < self.settled_at(robot) or is_stale(robot, look, asked_at) or robot.rules_changed():
            return Hold.OUTDATED
        lasting = look.irreversible is None or proposal.skill in look.irreversible
        if proposal.confirmed_at is None:
            if settings.confirm_steps or (settings.confirm_irreversible and lasting):
                return Hold.UNCONFIRMED
        elif asked_at < proposal.confirmed_at:  # the person may have reached in first
            return Hold.OUTDATED
        self.running = robot.start(proposal.skill, () if order.explore else look.skills[1:])
        return self.running

    def settled_at(self, robot: Robot) -> float:
        """From when on a look shows the scene at rest; infinity while a skill may be running."""
        if self.running and not self.running.done:
            return math.inf
        if self.running:
            self.running = None
            self.note_motion(robot)
        return max(self._moved_at, robot.others_ended()) + robot.settings.settle_time_s

    def note_motion(self, robot: Robot) -> None:
        """Something moved in the scene until now."""
        self._moved_at = robot.now()


def is_stale(robot: Robot, look: Look, asked_at: float) -> bool:
    """Whether the scene was last seen too long ago, however fresh the planner's answer is."""
    return robot.now() - (asked_at + look.seen_after_s) > robot.settings.max_frame_age_s


def _end_if_barred(robot: Robot, order: Order, proposal: Proposal) -> None:
    settings, skills = robot.settings, list(proposal.look.skills)
    budget = order.max_skills or settings.max_skills
    if interruption := robot.interruption():
        raise interruption
    if name_key(proposal.skill) in map(name_key, proposal.look.forbidden):
        raise RunEnded(Ending.PLANNER_FAILED, f"The planner offers {proposal.skill!r}, which is forbidden.")
    if order.dry_run or settings.dry_run:
        what = "Worth trying are" if order.explore else "The plan is"
        raise RunEnded(Ending.DRY_RUN, f"Dry run. {what} {skills}.")
    if order.explore and not settings.allow_exploring:
        raise RunEnded(
            Ending.NOT_ALLOWED,
            "Exploring runs skills where no demonstration did. To allow it, set allow_exploring.",
        )
    if proposal.skills_run >= budget and order.explore:
        raise RunEnded(Ending.EXPLORED, f"Explored. Skills run: {proposal.skills_run}.")
    if proposal.skills_run >= budget:
        raise RunEnded(Ending.TOO_MANY_SKILLS, f"max_skills is {budget}, and {skills} is still to do.")
    if settings.watch_skills and not proposal.look.sees_facts:
        raise RunEnded(
            Ending.UNSUITABLE_BUNDLE,
            "watch_skills needs a bundle that sees each skill's result. Train one with --recipe facts.",
        )
