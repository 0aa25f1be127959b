"""Real action servers with scripted behaviour, for the executor to talk to."""

import time

from cefito.action import ExecuteSkill, PlanFor
from cefito.msg import Plan
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.callback_groups import ReentrantCallbackGroup

from cefito_ros.runtime.ticker import Ticker


class ScriptedPlanner:
    """Answers each request with the next of `answers`, and then with the last one for ever.

    An answer is a list of actions (empty: goal reached), a whole result, or "hang".
    """

    def __init__(self, node, *answers):
        self.answers, self.requests, self.times, self.canceled = list(answers), [], [], False
        self._ticker = Ticker(node)
        self.server = ActionServer(
            node, PlanFor, "plan_for", self._execute, cancel_callback=lambda _: CancelResponse.ACCEPT
        )

    async def _execute(self, handle):
        self.requests.append(handle.request)
        self.times.append(time.monotonic())
        answer = self.answers.pop(0) if len(self.answers) > 1 else self.answers[0]
        if answer == "hang":
            while not handle.is_cancel_requested:
                await self._ticker.tick()
            self.canceled = True
            handle.canceled()
            return PlanFor.Result()
        if isinstance(answer, list):
            plan = Plan(status=Plan.PLANNED if answer else Plan.GOAL_REACHED, actions=answer, task="tidy")
            answer = PlanFor.Result(error_code=PlanFor.Result.SUCCESS, plan=plan)
        (handle.succeed if answer.error_code == answer.SUCCESS else handle.abort)()
        return answer


def refusal(name):
    plan = Plan(status=getattr(Plan, name), reason="the lens is covered")
    return PlanFor.Result(error_code=getattr(PlanFor.Result, name), plan=plan)


class ScriptedSkills:
    """What a skill does goes by its name: "fail", "raise", "reject", "hang" (until canceled),
    "stuck" (until `stuck` is cleared) and "unanswered" (not even accepted until then).
    Any other calls `effect` with its name, and succeeds.
    """

    def __init__(self, node, effect=lambda action: None):
        self.requests, self.ended_at, self.canceled, self.stuck = [], [], [], True
        self.arrived = []
        self._ticker, self._effect = Ticker(node), effect
        self.server = ActionServer(
            node,
            ExecuteSkill,
            "execute_skill",
            self._execute,
            goal_callback=self._admit,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: (
                CancelResponse.REJECT if self.actions[-1:] == ["stuck"] else CancelResponse.ACCEPT
            ),
        )

    @property
    def actions(self):
        return [request.action for request in self.requests]

    async def _admit(self, goal):
        self.arrived.append(goal.action)
        while goal.action == "unanswered" and self.stuck:
            await self._ticker.tick()
        return GoalResponse.REJECT if goal.action == "reject" else GoalResponse.ACCEPT

    async def _execute(self, handle):
        self.requests.append(handle.request)
        action = handle.request.action
        while (action == "hang" and not handle.is_cancel_requested) or (action == "stuck" and self.stuck):
            await self._ticker.tick()
        self.ended_at.append(time.monotonic())
        if action == "raise":
            raise RuntimeError("a bug in the user's server")
        if action == "fail":
            handle.abort()
            return ExecuteSkill.Result(message="the gripper slipped")
        if handle.is_cancel_requested:
            self.canceled.append(action)
            handle.canceled()
        else:
            self._effect(action)
            handle.succeed()
        return ExecuteSkill.Result()


class EndlessSkills(ScriptedSkills):
    """Each has its effect at once, and then runs until it is canceled."""

    async def _execute(self, handle):
        self.requests.append(handle.request)
        self._effect(handle.request.action)
        while not handle.is_cancel_requested:
            await self._ticker.tick()
        self.ended_at.append(time.monotonic())
        self.canceled.append(handle.request.action)
        handle.canceled()
        return ExecuteSkill.Result()
