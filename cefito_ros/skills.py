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

from cefito_ros.runtime.lease import Lease
from cefito_ros.runtime.spin import run_node
from cefito_ros.runtime.ticker import Ticker

__all__ = ["SkillServer"]


class SkillServer(Node, ABC):
    """Serves `execute_skill`, one skill at a time. Keyword arguments are those of `Node`.

    `run` and `halt` have threads of their own, so the node's subscriptions and clients work meanwhile.
    progress, holding: `run` may set them, from 0 to 1 and while the skill has yet to put something down.
    They are sent as feedback.
    """

    finish_timeout_s = 30.0  # after a signal, for the skill to stop

    def __init__(self, node_name: str = "skill_server", **options: Any) -> None:
        super().__init__(node_name, **options)
        self.progress, self.holding = 0.0, False
        self.__ticker = Ticker(self)
        self.__busy = self.__stopping = self.__had_client = False
        self.__fault = ""
        self.__stop = threading.Event()
        self.__action = self.resolve_service_name("execute_skill")
        self.__lease = Lease(self, self.__action)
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
        """Serve until SIGINT, SIGTERM, SIGHUP or SIGQUIT, which halt a running skill."""
        run_node(cls)

    def finishing(self) -> bool:
        """For `run_node`."""
        self.__stopping = True
        return self.__busy

    def destroy_node(self) -> None:
        """Halts a skill that still runs, as after an error in one of the node's callbacks."""
        if self.__busy and not self.__stop.is_set():
            self.__stop.set()
            _Job(self.halt).join(self.finish_timeout_s)
        super().destroy_node()

    def __admit(self, goal: Any) -> GoalResponse:
        obstacle = "another skill runs" if self.__busy else "stopping" if self.__stopping else self.__fault
        if obstacle:
            self.get_logger().warning(f"Rejected {goal.action!r}: {obstacle}.")
        return GoalResponse.REJECT if obstacle else GoalResponse.ACCEPT

    def __begin(self, handle: Any) -> None:
        self.__busy, self.__had_client, self.__stop = True, False, threading.Event()
        self.__lease.begin(bytes(handle.goal_id.uuid), handle.request.lease_s)
        handle.execute()

    async def __execute(self, handle: Any) -> Any:
        try:
            reason, problem = await self.__perform(handle)
        finally:
            self.__busy = False
        if self.__fault:
            handle.abort()
        elif handle.is_cancel_requested:
            handle.canceled()
        else:
            (handle.abort if reason or problem else handle.succeed)()
        return ExecuteSkill.Result(
            message=self.__fault or problem or reason,
            interrupted=bool(reason),
            halt_failed=bool(self.__fault),
        )

    async def __perform(self, handle: Any) -> tuple[str, str]:
        """Why the skill was told to stop, and what `run` raised. Both are empty if it ran to its end."""
        self.progress, self.holding, reported = 0.0, False, ExecuteSkill.Feedback()
        while not (reason := self.__reason_to_stop(handle)) and not self.__lease.granted:
            await self.__ticker.tick()
        if reason:
            return reason, ""
        should_stop = self.__stop.is_set
        skill = _Job(lambda: self.run(handle.request.action, should_stop))
        while not reason:
            await self.__ticker.tick()
            ended = not skill.is_alive()
            feedback = ExecuteSkill.Feedback(progress=float(self.progress), holding=bool(self.holding))
            if feedback != reported:
                handle.publish_feedback(reported := feedback)
            if ended:
                break
            reason = self.__reason_to_stop(handle)
        if reason:
            self.get_logger().info(f"Halting {handle.request.action!r}. {reason}")
            self.__stop.set()
            await self.__halt()
        await self.__outwait(skill)
        if reason or skill.problem:
            await self.__halt()
        return reason, skill.problem

    def __reason_to_stop(self, handle: Any) -> str:
        if handle.is_cancel_requested:
            return "Canceled."
        if self.__stopping:
            return "The server was stopped."
        if self.__lease.has_lapsed():
            return f"Its sender did not renew its lease within {handle.request.lease_s:g} s."
        # A sender that gives no lease, such as `ros2 action send_goal`, is known only by its subscription.
        has_client = self.count_subscribers(f"{self.__action}/_action/feedback") > 0
        self.__had_client |= has_client
        return "Its client went away." if self.__had_client and not has_client else ""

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
