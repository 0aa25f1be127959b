"""One goal from its first look to its ending.

A run is a coroutine that waits only in its `Robot`, so one code serves a ROS node, a simulator and a test.
"""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import replace
from typing import NoReturn

from cefito_core.execution.attempt import Attempt, failed_halt, follow, stop
from cefito_core.execution.endings import Ending, RunEnded, Summary
from cefito_core.execution.gate import Gate, Hold, Proposal, is_stale
from cefito_core.execution.headway import Curiosity, Headway
from cefito_core.execution.journal import Journal
from cefito_core.execution.robot import OBSTRUCTIONS, Look, Order, Phase, Robot, SkillCall, wait
from cefito_core.planning.plan import Status

_COVERED_PERIOD_S = 0.2
_MOST_STALE_LOOKS = 5


class Run:
    """journal: where the run's steps are saved; None saves nothing.

    tries: how often each skill has been explored. Give each run on one robot the same counter.
    """

    def __init__(
        self, robot: Robot, order: Order, gate: Gate, journal: Journal | None, tries: Counter[str]
    ) -> None:
        self._robot, self._order, self._gate, self._journal = robot, order, gate, journal
        self._headway = Headway()
        self._guide = Curiosity(tries) if order.explore else self._headway
        self._started: list[str] = []
        self._failed: list[str] = []
        self._attempt: Attempt | None = None  # the last skill, until a look has judged it
        self._call: SkillCall | None = None
        self._intrusions = 0  # skills in a row that were stopped for a hand
        self._asked_at = self._covered_since = math.inf
        self._question: str | None = None
        self._confirmed: dict[str, float] = {}
        self._note = ""

    async def result(self) -> Summary:
        """Run to the end, and leave nothing running that can be stopped."""
        try:
            await self._pursue()
        except RunEnded as ended:
            ending, message = ended.ending, str(ended)
        finally:
            self._question = None
            if self._journal:
                self._journal.end_episode()
            if self._started and self._gate.running:
                await stop(self._robot, self._gate.running)
        self._gate.settled_at(self._robot)  # the settling time starts now, not with the next goal
        if self._call and self._call.halt_failed:  # it matters more than why the skill was to stop
            ending, message = Ending.HALT_FAILED, str(failed_halt(self._call, self._started[-1]))
        if self._started and self._gate.running:
            message += f" {self._started[-1]!r} has not answered its cancel: the robot may still be moving."
        return Summary(ending, message, self._started, self._failed)

    def confirm(self) -> str | None:
        """Release the skill that waits for a person, and return its name."""
        skill, self._question = self._question, None
        return skill

    async def _pursue(self) -> NoReturn:
        while True:
            look = await self._look()
            await self._judge_attempt(look)  # first, since a skill that reports failure may have done its job
            if look.refused:
                raise self._refusal(look)
            if look.status == Status.GOAL_REACHED:
                raise RunEnded(Ending.GOAL_REACHED, f"Goal reached. Skills run: {len(self._started)}.")
            skill = self._guide.choose(look, self._robot.settings)
            if skill is None:
                self._note = f"{self._note} Planning around {self._headway.avoided}.".strip()
            elif call := await self._send(skill, look):
                await self._follow(call, skill, look)

    async def _follow(self, call: SkillCall, skill: str, look: Look) -> None:
        robot, self._call = self._robot, call
        self._started.append(skill)
        self._confirmed, self._covered_since = {}, math.inf
        self._report(Phase.EXECUTING, skill)
        attempt = self._attempt = await follow(robot, call, skill, look)
        if attempt.complaint is None:
            self._headway.remaining = look.skills[1:]
            robot.did(skill)
        elif attempt.ran:  # it may have done any part of its work, also where that does not show
            robot.forget()
        self._intrusions = self._intrusions + 1 if attempt.intruder else 0
        if attempt.intruder:
            self._note = f"Stopped {skill!r}. {attempt.intruder}"
        if self._intrusions >= robot.settings.max_failures:
            raise RunEnded(
                Ending.UNFAMILIAR_SCENE,
                f"{self._note} That makes {self._intrusions} skills in a row. If it is the robot's own arm, "
                "train on pictures that show it at work, or set stop_for_hands to false.",
            )
        self._report(Phase.SETTLING, skill)

    async def _look(self) -> Look:
        """Ask the planner about the scene at rest. A refusal may be someone walking past, so look again."""
        robot, headway, refusals, stale, covered = self._robot, self._headway, 0, 0, False
        while True:
            await self._await_rest()
            self._report(Phase.AWAITING_CLEAR_VIEW if covered else Phase.PLANNING)
            self._asked_at = robot.now()
            explore = self._order.explore
            look = await (robot.suggest() if explore else robot.look(headway.avoided, headway.remaining))
            if look.refused and look.reveal:
                self._note = f"{self._note} {look.reason}".strip()
                look = replace(look, status=Status.PLANNED, skills=(look.reveal,))
            self._check_bundle(look)
            if not look.refused:
                if covered:  # the hand may only just have left
                    self._gate.note_motion(robot)
                if not is_stale(robot, look, self._asked_at):
                    return look
                if (stale := stale + 1) >= _MOST_STALE_LOOKS:
                    raise self._too_slow()
                continue
            if look.sees_facts and look.cause in OBSTRUCTIONS:
                robot.forget()
                if self._attempt:
                    self._attempt.disturbed = True
            if look.sees_facts and look.cause == "covered":
                self._note = "" if covered else f"Waiting for a clear view. {look.reason}"
                covered, self._covered_since = True, min(self._covered_since, robot.now())
                if robot.now() - self._covered_since >= robot.settings.clear_view_timeout_s:
                    return look
                await wait(robot, lambda: False, _COVERED_PERIOD_S)
            elif (refusals := refusals + 1) >= robot.settings.max_refusals:
                return look
            await wait(robot, lambda: False, robot.settings.settle_time_s)

    async def _await_rest(self) -> None:
        """Wait until no skill runs, whoever sent it, and the scene has had its time to settle."""
        robot, gate = self._robot, self._gate
        while (settled_at := gate.settled_at(robot)) > robot.now():
            if settled_at < math.inf:
                await wait(robot, lambda: False, settled_at - robot.now())
                continue
            if earlier := gate.running:
                await self._outwait_obstacle()
                earlier.cancel()  # a restarted server answers that it does not know this skill
            if not await wait(
                robot, lambda: gate.settled_at(robot) < math.inf, robot.settings.server_timeout_s
            ):
                whose = "an earlier goal" if gate.running else "another client"
                message = f"A skill of {whose} has not stopped. Wait for it, or restart its server."
                raise RunEnded(Ending.SKILL_TIMEOUT, message)

    def _check_bundle(self, look: Look) -> None:
        if look.fixed_length:
            raise RunEnded(
                Ending.UNSUITABLE_BUNDLE,
                "The bundle's plans have a fixed length, so it can never say that the goal is reached. "
                "Train it without --steps, with recipe facts or robot.",
            )
        if self._journal and not look.refused and not self._started:
            self._journal.check(look)

    async def _judge_attempt(self, look: Look) -> None:
        attempt, self._attempt = self._attempt, None
        if attempt is None:
            return
        if attempt.intruder:  # cut short, so neither a success nor a failure
            if self._journal:
                self._journal.end_episode()
            return
        unmet = None
        if attempt.ran and look.sees_facts and look.frames:
            unmet = await self._robot.unmet(attempt.before.frames, attempt.skill, look.frames)
        failure = attempt.failure(look, unmet, planned=not self._order.explore)
        self._guide.judged(attempt.skill, failure)
        if failure:
            self._failed.append(attempt.skill)
            self._note = f"{failure}."
        if self._journal:
            self._journal.heard_failure |= attempt.ran and attempt.complaint is not None
            # Exploring picks what the bundle reads worst, and its misreading must not become a label.
            worked = attempt.worked(look, unmet, believed=self._order.explore and self._journal.heard_failure)
            self._journal.add(attempt.before, attempt.skill, look, worked)

    def _too_slow(self) -> RunEnded:
        return RunEnded(
            Ending.PLANNER_FAILED,
            f"{_MOST_STALE_LOOKS} plans in a row came more than {self._robot.settings.max_frame_age_s:g} s "
            "after their scene was last seen. Make the planner quicker, or raise max_frame_age_s.",
        )

    def _refusal(self, look: Look) -> RunEnded:
        settings = self._robot.settings
        if self._headway.avoided and look.cause in ("unreachable", "doubt", "seldom"):
            return self._headway.dead_end()
        if look.sees_facts and look.cause == "covered":
            how = f"The view was not clear within clear_view_timeout_s, {settings.clear_view_timeout_s:g} s"
        else:
            how = f"The planner refused {settings.max_refusals} times"
        return RunEnded(Ending[look.status.name], f"{self._note} {how}: {look.reason}".strip())

    async def _send(self, skill: str, look: Look) -> SkillCall | None:
        """The running skill, or None if the scene must be looked at again first."""
        self._confirmed = {skill: self._confirmed[skill]} if skill in self._confirmed else {}
        while True:
            times = self._asked_at, self._confirmed.get(skill)
            answer = self._gate.send(
                self._robot, self._order, Proposal(skill, look, len(self._started), *times)
            )
            if answer is Hold.OBSTACLE:
                await self._outwait_obstacle()
            elif answer is Hold.UNCONFIRMED:
                await self._ask(skill)
            else:
                return None if answer is Hold.OUTDATED else answer

    async def _ask(self, skill: str) -> None:
        self._question = skill
        self._report(Phase.AWAITING_CONFIRMATION, skill)
        await wait(self._robot, lambda: self._question is None, math.inf)
        self._confirmed, self._covered_since = {skill: self._robot.now()}, math.inf

    async def _outwait_obstacle(self) -> None:
        robot = self._robot
        await wait(robot, lambda: robot.obstacle() is None, robot.settings.server_timeout_s)
        if obstacle := robot.obstacle():
            raise obstacle

    def _report(self, phase: Phase, skill: str = "") -> None:
        note, self._note = self._note, ""
        self._robot.report(phase, skill, len(self._started), note)
