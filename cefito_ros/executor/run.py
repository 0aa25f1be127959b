"""One `reach_goal` goal from its first plan to its ending.

A run is a coroutine on the node's one thread. It waits only in `_wait`, one clock tick at a time.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

from cefito.action import ComputePlan, ExecuteSkill, ReachGoal
from cefito.msg import Plan
from rclpy.action import ActionClient
from rclpy.duration import Duration
from rclpy.node import Node

from cefito_ros.executor.progress import Progress
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.runtime.call import Call
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.ticker import Ticker

Outcome, Phase = ReachGoal.Result, ReachGoal.Feedback
_REFUSALS = {Plan.UNFAMILIAR_SCENE: Outcome.UNFAMILIAR_SCENE, Plan.UNCERTAIN: Outcome.UNCERTAIN}


class _Ending(Exception):
    """Unwinds the run with its outcome."""

    def __init__(self, outcome: int, message: str) -> None:
        super().__init__(message)
        self.outcome = outcome


@dataclass(frozen=True)
class Links:
    """What a run uses of its node."""

    node: Node
    parameters: Parameters[ExecutorSettings]
    planner: ActionClient
    skills: ActionClient
    ticker: Ticker


class Run:
    """skill: the last call to `execute_skill`. If it ignores its cancel, it is the next run's `leftover`."""

    def __init__(self, links: Links, handle: Any, leftover: Call | None) -> None:
        self.skill: Call | None = None
        self.shutting_down = False
        self._links, self._handle, self._request = links, handle, handle.request
        self._leftover = leftover
        self._log = links.node.get_logger()
        self._progress = Progress()
        self._plan = Plan()
        self._executed: list[str] = []
        self._planning: Call | None = None
        self._unconfirmed: str | None = None

    async def result(self) -> Any:
        """Run to the end, leave nothing running, and return the `ReachGoal` result."""
        try:
            await self._pursue()
        except _Ending as ending:
            outcome, message = ending.outcome, str(ending)
        finally:
            self._unconfirmed = None
            stopped = await self._stop_calls()
        if not stopped:
            message += f" {self._executed[-1]!r} has not answered its cancel: the robot may still be moving."
        return Outcome(outcome=outcome, message=message, executed_actions=self._executed, plan=self._plan)

    def confirm(self) -> str | None:
        """Release the skill that waits for a person, and return its name."""
        action, self._unconfirmed = self._unconfirmed, None
        return action

    async def _pursue(self) -> NoReturn:
        await self._outwait_leftover()
        confirmed = None
        while True:
            await self._look()
            self._end_if_over()
            action = self._plan.actions[0]
            if self._settings.confirm_steps and action != confirmed:
                # A person may take minutes, so look again before acting on their answer.
                await self._ask(action)
                confirmed = action
                continue
            confirmed = None
            self._progress.skill_ended(await self._execute(action))
            self._report(Phase.SETTLING, action)
            await self._settle()

    async def _look(self) -> None:
        """Plan from a new frame. A refusal may be someone walking past, so it gets further looks."""
        looks = self._settings.max_refusals
        for look in range(looks):
            if look:
                await self._settle()
            self._report(Phase.PLANNING)
            await self._compute_plan()
            if self._plan.status not in _REFUSALS:
                return
        raise _Ending(_REFUSALS[self._plan.status], f"The planner refused {looks} times: {self._plan.reason}")

    async def _compute_plan(self) -> None:
        client, deadline_s = self._links.planner, self._settings.plan_timeout_s
        absent = (
            f"No planner answers on {self._name('compute_plan')}. Start cefito_planner in this namespace."
        )
        goal = ComputePlan.Goal(
            goal_image=self._request.goal_image,
            task=self._request.task,
            forbidden_actions=self._request.forbidden_actions,
            prefer=self._progress.remaining,
            wait_for_new_frame=True,
            deadline=Duration(seconds=deadline_s).to_msg(),
        )
        if not await self._wait(client.server_is_ready, self._settings.server_timeout_s):
            raise _Ending(Outcome.NO_PLANNER, absent)
        call = self._planning = Call(client, goal)
        patience_s = deadline_s + self._settings.server_timeout_s
        await self._wait(lambda: call.done or not client.server_is_ready(), patience_s)
        if call.result is None:
            raise _Ending(Outcome.NO_PLANNER, absent)
        self._plan = call.result.plan
        if call.result.error_code != ComputePlan.Result.SUCCESS and self._plan.status not in _REFUSALS:
            raise _Ending(Outcome.PLANNER_FAILED, f"The planner failed: {call.result.error_message}")

    def _end_if_over(self) -> None:
        """Judged after a look, since a skill that reports failure may have done its job."""
        progress, actions = self._progress, list(self._plan.actions)
        if self._plan.status == Plan.GOAL_REACHED:
            raise _Ending(Outcome.GOAL_REACHED, f"Goal reached. Skills run: {len(self._executed)}.")
        if self._request.dry_run or self._settings.dry_run:
            raise _Ending(Outcome.DRY_RUN, f"Dry run. The plan is {actions}.")
        progress.replanned(actions)
        if progress.failures >= self._settings.max_failures:
            message = f"{progress.failures} skills in a row failed. The last: {progress.last_failure}"
            raise _Ending(Outcome.SKILL_FAILED, message)
        if progress.revisits > self._settings.max_revisits:
            message = f"The plan {actions} came back {progress.revisits} times: the skills undo each other."
            raise _Ending(Outcome.LOOP, message)
        budget = self._request.max_skills or self._settings.max_skills
        if len(self._executed) >= budget:
            raise _Ending(Outcome.TOO_MANY_SKILLS, f"max_skills is {budget}, and {actions} is still to do.")

    async def _ask(self, action: str) -> None:
        self._unconfirmed = action
        self._report(Phase.AWAITING_CONFIRMATION, action)
        self._log.info(
            f"Next is {action!r} of {list(self._plan.actions)}. To run it: "
            f"ros2 service call {self._name('confirm_step')} std_srvs/srv/Trigger"
        )
        await self._wait(lambda: self._unconfirmed is None, math.inf)

    async def _execute(self, action: str) -> str | None:
        """Run one skill. Returns how it failed, or None."""
        client, name = self._links.skills, self._name("execute_skill")
        await self._find_skill_server()
        self._executed.append(action)
        self._report(Phase.EXECUTING, action)
        self._log.info(f"Skill {len(self._executed)}: {action!r}, then {list(self._plan.actions[1:])}")
        goal = ExecuteSkill.Goal(
            action=action, task=self._plan.task, following_actions=self._plan.actions[1:]
        )
        call = self.skill = Call(client, goal)
        timeout_s = self._settings.skill_timeout_s
        if not await self._wait(lambda: call.done or not client.server_is_ready(), timeout_s):
            raise _Ending(Outcome.SKILL_TIMEOUT, f"{action!r} ran past skill_timeout_s, {timeout_s:g} s.")
        if not call.done:
            raise _Ending(Outcome.NO_SKILL_SERVER, f"The server on {name} went away during {action!r}.")
        if call.succeeded:
            return None
        failure = f"failed: {call.result.message or 'no reason given'}" if call.accepted else "was rejected"
        self._log.warning(f"{action!r} {failure}")
        return failure

    async def _find_skill_server(self) -> None:
        if not await self._wait(self._links.skills.server_is_ready, self._settings.server_timeout_s):
            name = self._name("execute_skill")
            raise _Ending(
                Outcome.NO_SKILL_SERVER, f"No server on {name}. Start yours, or remap this name to it."
            )

    async def _outwait_leftover(self) -> None:
        """Never start a skill on a robot that may still be running one."""
        call = self._leftover
        if call and call.accepted and not call.done:
            await self._find_skill_server()
            call.cancel()  # a restarted server answers that it does not know this goal
            if not await self._wait(lambda: call.done, self._settings.server_timeout_s):
                message = "A skill of an earlier goal has not stopped. Wait for it, or restart its server."
                raise _Ending(Outcome.SKILL_TIMEOUT, message)
            await self._settle()

    async def _settle(self) -> None:
        await self._wait(lambda: False, self._settings.settle_time_s)

    async def _stop_calls(self) -> bool:
        """Cancel what still runs. Returns whether the robot's skill is known to be over."""
        if self._planning:
            self._planning.cancel()
        skill, client = self.skill, self._links.skills
        if skill is None or skill.done:
            return True
        skill.cancel()
        timeout_s = self._settings.server_timeout_s
        await self._wait(lambda: skill.done or not client.server_is_ready(), timeout_s, interruptible=False)
        return skill.done

    async def _wait(
        self, condition: Callable[[], bool], timeout_s: float, interruptible: bool = True
    ) -> bool:
        """Whether `condition` came true in time. A cancel or a shutdown ends the run from here."""
        deadline = time.monotonic() + timeout_s
        while True:
            if interruptible and self._handle.is_cancel_requested:
                raise _Ending(Outcome.CANCELED, "Canceled.")
            if interruptible and self.shutting_down:
                raise _Ending(Outcome.SHUT_DOWN, "The executor was stopped.")
            if condition():
                return True
            if time.monotonic() >= deadline:
                return False
            await self._links.ticker.tick()

    def _report(self, phase: int, action: str = "") -> None:
        self._handle.publish_feedback(
            Phase(phase=phase, action=action, skills_run=len(self._executed), plan=self._plan)
        )

    @property
    def _settings(self) -> ExecutorSettings:
        """Read at each use, so that `confirm_steps` or `dry_run` can be switched on during a run."""
        return self._links.parameters.current

    def _name(self, action: str) -> str:
        return str(self._links.node.resolve_service_name(action))
