"""`cefito_executor`: serves `achieve` with the planner and the user's `execute_skill`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Any

from cefito.action import Achieve
from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from std_srvs.srv import Trigger

from cefito_core.execution.endings import Ending
from cefito_core.execution.gate import Gate
from cefito_core.execution.journal import Journal
from cefito_core.execution.policy import Run
from cefito_ros.executor.planner_link import PlannerLink
from cefito_ros.executor.robot import Links, RosRobot
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.executor.skill_link import SkillLink
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.spin import run_node
from cefito_ros.runtime.ticker import Ticker

_SUCCESSES = (Ending.GOAL_REACHED, Ending.EXPLORED)
_SWITCHES = (
    "dry_run",
    "confirm_steps",
    "confirm_irreversible",
    "stop_for_hands",
    "watch_skills",
    "allow_exploring",
)


class ExecutorNode(Node):
    """Runs one goal at a time. Keyword arguments are those of `Node`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("cefito_executor", **options)
        self._settings = parameters = Parameters(self, ExecutorSettings)
        self._links = Links(self, parameters, PlannerLink(self, parameters), SkillLink(self), Ticker(self))
        self._gate = Gate()
        self._tries: Counter[str] = Counter()
        self._journals: dict[str, Journal] = {}  # by dataset; each remembers what the server has reported
        self._current: tuple[RosRobot, Run] | None = None
        self._stopping = False
        self.create_service(Trigger, "confirm_step", self._confirm)
        self._action = self.resolve_service_name("achieve")  # Jazzy does not remap an action's name
        ActionServer(
            self,
            Achieve,
            self._action,
            self._execute,
            goal_callback=self._admit,
            handle_accepted_callback=self._begin,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=60,  # each kept goal holds its pictures
        )
        switches = ", ".join(f"{name}: {getattr(parameters.current, name)}" for name in _SWITCHES)
        self.get_logger().info(f"Ready. {switches}.")

    @property
    def finish_timeout_s(self) -> float:
        """For `run_node`: a canceled skill has as long to stop after a signal as at any other time."""
        return self._settings.current.server_timeout_s + 2

    def finishing(self) -> bool:
        """After a signal: stop the robot's skill and tell the client before the process ends."""
        self._stopping = True
        if self._current:
            self._current[0].shutting_down = True
        return self._current is not None

    def _admit(self, _: Any) -> GoalResponse:
        if not (self._stopping or self._current):
            return GoalResponse.ACCEPT
        obstacle = "the executor is stopping." if self._stopping else "another one runs. Cancel that first."
        self.get_logger().warning(f"Rejected a goal: {obstacle}")
        return GoalResponse.REJECT

    def _begin(self, handle: Any) -> None:
        # Set here, since other goals can arrive before execution starts.
        robot, dataset = RosRobot(self._links, handle, self._action), self._settings.current.dataset
        if dataset and dataset not in self._journals:
            self._journals[dataset] = Journal(Path(dataset).expanduser().absolute())
        self._current = robot, Run(robot, robot.order, self._gate, self._journals.get(dataset), self._tries)
        handle.execute()

    async def _execute(self, handle: Any) -> Any:
        assert self._current is not None
        robot, run = self._current
        try:
            summary = await run.result()
        finally:
            self._current = None
        # A client that reads only the goal's state must not take a dry run for a reached goal.
        if summary.ending in _SUCCESSES:
            handle.succeed()
        elif summary.ending is Ending.CANCELED:
            handle.canceled()
        else:
            handle.abort()
        if summary.ending in (*_SUCCESSES, Ending.CANCELED, Ending.DRY_RUN):
            self.get_logger().info(summary.message)
        else:
            self.get_logger().error(summary.message)
        return robot.result(summary)

    def _confirm(self, _: Any, response: Any) -> Any:
        skill = self._current[1].confirm() if self._current else None
        response.success = skill is not None
        response.message = f"Confirmed {skill!r}." if skill else "No skill is waiting for confirmation."
        return response


def main() -> None:
    run_node(ExecutorNode)


if __name__ == "__main__":
    main()
