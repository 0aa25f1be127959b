"""The one server that you write: subclass `SkillServer`, and give it `run` and `halt`."""

from __future__ import annotations

import threading
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

from cefito.action import ExecuteSkill
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node

from cefito_ros.runtime.spin import run_node
from cefito_ros.runtime.ticker import Ticker

__all__ = ["SkillServer"]


class SkillServer(Node, ABC):
    """Serves `execute_skill`, one skill at a time. Keyword arguments are those of `Node`.

    `run` and `halt` have threads of their own, so the node's subscriptions and clients work meanwhile.
    progress: `run` may set it, from 0 to 1; it is sent as feedback.
    """

    finish_timeout_s = 30.0  # after SIGINT or SIGTERM, for the skill to stop

    def __init__(self, node_name: str = "skill_server", **options: Any) -> None:
        super().__init__(node_name, **options)
        self.progress = 0.0
        self.__ticker = Ticker(self)
        self.__busy = self.__stopping = False
        self.__fault = ""
        self.__action = self.resolve_service_name("execute_skill")
        ActionServer(
            self,
            ExecuteSkill,
            self.__action,
            self.__execute,
            goal_callback=self.__admit,
            handle_accepted_callback=self.__begin,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    @abstractmethod
    def run(self, name: str, should_stop: Callable[[], bool]) -> None:
        """Run the skill `name`, and return soon after `should_stop()` turns true. Raise if it fails."""

    @abstractmethod
    def halt(self) -> None:
        """Bring the robot to a safe stop.

        It is called as soon as a skill is to stop, while `run` may still be busy, and again once `run` has
        returned, in case that sent one more command. It is also called when `run` raises.
        """

    @classmethod
    def main(cls) -> None:
        """Serve until SIGINT or SIGTERM, which halt a running skill."""
        run_node(cls)

    def finishing(self) -> bool:
        """For `run_node`."""
        self.__stopping = True
        return self.__busy

    def __admit(self, goal: Any) -> GoalResponse:
        obstacle = "another skill runs" if self.__busy else "stopping" if self.__stopping else self.__fault
        if obstacle:
            self.get_logger().warning(f"Rejected {goal.action!r}: {obstacle}.")
        return GoalResponse.REJECT if obstacle else GoalResponse.ACCEPT

    def __begin(self, handle: Any) -> None:
        self.__busy = True
        handle.execute()

    async def __execute(self, handle: Any) -> Any:
        try:
            problem = await self.__perform(handle)
        finally:
            self.__busy = False
        if handle.is_cancel_requested:
            handle.canceled()
        else:
            (handle.abort if problem else handle.succeed)()
        return ExecuteSkill.Result(message=self.__fault or problem)

    async def __perform(self, handle: Any) -> str:
        """Why the skill did not run to its end; empty if it did."""
        stop, had_client = threading.Event(), False
        self.progress = reported = 0.0
        if reason := self.__reason_to_stop(handle):
            return reason
        skill = _Job(lambda: self.run(handle.request.action, stop.is_set))
        while not reason:
            await self.__ticker.tick()
            ended = not skill.is_alive()
            if self.progress != reported:
                reported = self.progress
                handle.publish_feedback(ExecuteSkill.Feedback(progress=float(reported)))
            if ended:
                break
            # A skill that never ends by itself must not outlive the executor that would have ended it.
            has_client = self.count_subscribers(f"{self.__action}/_action/feedback") > 0
            reason = (
                "Its client went away." if had_client and not has_client else self.__reason_to_stop(handle)
            )
            had_client |= has_client
        if reason:
            stop.set()
            await self.__halt()
        await self.__outwait(skill)
        if reason or skill.problem:
            await self.__halt()
        return skill.problem or reason

    def __reason_to_stop(self, handle: Any) -> str:
        return (
            "Canceled."
            if handle.is_cancel_requested
            else "The server was stopped."
            if self.__stopping
            else ""
        )

    async def __halt(self) -> None:
        await self.__outwait(halting := _Job(self.halt))
        if halting.problem:
            self.__fault = f"halt failed ({halting.problem}), so check the robot and restart this server"

    async def __outwait(self, job: _Job) -> None:
        while job.is_alive():
            await self.__ticker.tick()
        if job.trace:
            self.get_logger().error(job.trace)


class _Job(threading.Thread):
    """The user's code, started at once. As a daemon, it cannot keep the process from ending."""

    def __init__(self, work: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._work = work
        self.problem = self.trace = ""
        self.start()

    def run(self) -> None:
        try:
            self._work()
        except BaseException as error:  # even sys.exit(): a skill that ended so has not succeeded
            self.problem, self.trace = str(error) or repr(error), traceback.format_exc()
