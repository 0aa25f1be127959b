"""py_trees behaviours that plan for a goal, or reach it."""

from __future__ import annotations

import time
from typing import Any, ClassVar

from cefito.action import Achieve, PlanFor
from cefito.msg import Plan
from py_trees.behaviour import Behaviour
from py_trees.common import Access, Status
from rclpy.action import ActionClient

from cefito_core.errors import CefitoError
from cefito_ros.runtime.call import Call


class _ActionBehaviour(Behaviour):
    """Sends one goal on each entry, and cancels it when the tree moves on.

    goal: the action's `Goal` message, or the blackboard key that holds one; None for the planner's own goal.
    plan_key: the blackboard key that receives the last `cefito/msg/Plan`.
    Pass `node=` to the tree's `setup`, as py_trees_ros does, and tick on the thread that spins that node.
    """

    _TYPE: ClassVar[Any]
    _ACTION: ClassVar[str]

    def __init__(
        self,
        name: str,
        goal: Any = None,
        *,
        plan_key: str = "plan",
        action_name: str | None = None,
        server_timeout_s: float = 10.0,
    ) -> None:
        super().__init__(name)
        self._goal = self._TYPE.Goal() if goal is None else goal
        self._plan_key = plan_key
        self._action_name = action_name or self._ACTION
        self._server_timeout_s = server_timeout_s
        self._board = self.attach_blackboard_client()
        self._board.register_key(plan_key, Access.WRITE)
        if isinstance(goal, str):
            self._board.register_key(goal, Access.READ)
        self._client: Any = None
        self._call: Call | None = None
        self._last_seen = 0.0

    def setup(self, **kwargs: Any) -> None:
        if "node" in kwargs:
            self._client = ActionClient(kwargs["node"], self._TYPE, self._action_name)

    def initialise(self) -> None:
        if self._client is None:
            raise CefitoError(f"Behaviour {self.name!r} has no ROS node. Call the tree's setup(node=node).")
        self._call, self._last_seen = None, time.monotonic()
        self._board.set(self._plan_key, Plan(reason="waiting"))  # never leave the last goal's plan there

    def update(self) -> Status:
        call = self._call
        if call and call.done:
            return self._verdict(call)
        if self._client.server_is_ready():
            self._last_seen = time.monotonic()
            if call is None:
                goal = self._board.get(self._goal) if isinstance(self._goal, str) else self._goal
                self._call = Call(self._client, goal)
        elif time.monotonic() - self._last_seen > self._server_timeout_s:
            self.feedback_message = f"No server on {self._action_name} for {self._server_timeout_s:g} s."
            return Status.FAILURE
        self.feedback_message = f"Waiting for {self._action_name}."
        return Status.RUNNING

    def terminate(self, new_status: Status) -> None:
        if self._call:
            self._call.cancel()

    def _verdict(self, call: Call) -> Status:
        if call.result is None:
            self.feedback_message = f"{self._action_name} rejected the goal: another one may be running."
            return Status.FAILURE
        self._board.set(self._plan_key, call.result.plan)
        succeeded, self.feedback_message = self._judge(call.result)
        return Status.SUCCESS if succeeded else Status.FAILURE

    def _judge(self, result: Any) -> tuple[bool, str]:
        raise NotImplementedError


class PlanForGoal(_ActionBehaviour):
    """Calls `plan_for`. Succeeds with a plan or when the goal is already reached; a refusal fails."""

    _TYPE, _ACTION = PlanFor, "plan_for"

    def _judge(self, result: Any) -> tuple[bool, str]:
        return result.error_code == result.SUCCESS, result.error_message or str(list(result.plan.actions))


class AchieveGoal(_ActionBehaviour):
    """Calls `achieve`. Succeeds only when the camera shows the goal, so a dry run fails."""

    _TYPE, _ACTION = Achieve, "achieve"

    def _judge(self, result: Any) -> tuple[bool, str]:
        return result.outcome == result.GOAL_REACHED, result.message
