"""`cefito_executor`: serves `reach_goal` with the planner's `compute_plan` and the user's `execute_skill`."""

from __future__ import annotations

from typing import Any

from cefito.action import ComputePlan, ExecuteSkill, ReachGoal
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from std_srvs.srv import Trigger

from cefito_ros.executor.run import Links, Run
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.runtime.call import Call
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.spin import run_node
from cefito_ros.runtime.ticker import Ticker


class ExecutorNode(Node):
    """Runs one goal at a time. Keyword arguments are those of `Node`."""

    def __init__(self, **options: Any) -> None:
        super().__init__("cefito_executor", **options)
        remapped = self.resolve_service_name  # Jazzy does not apply remappings to an action's name
        self._links = Links(
            node=self,
            parameters=Parameters(self, ExecutorSettings),
            planner=ActionClient(self, ComputePlan, remapped("compute_plan")),
            skills=ActionClient(self, ExecuteSkill, remapped("execute_skill")),
            ticker=Ticker(self),
        )
        self._run: Run | None = None
        self._last_skill: Call | None = None
        self._stopping = False
        self.create_service(Trigger, "confirm_step", self._confirm)
        ActionServer(
            self,
            ReachGoal,
            remapped("reach_goal"),
            self._execute,
            goal_callback=self._admit,
            handle_accepted_callback=self._begin,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
            result_timeout=60,  # each kept goal holds its picture
        )
        settings = self._links.parameters.current
        self.get_logger().info(
            f"Ready. dry_run: {settings.dry_run}, confirm_steps: {settings.confirm_steps}."
        )

    def finishing(self) -> bool:
        """After a signal: stop the robot's skill and tell the client before the process ends."""
        self._stopping = True
        if self._run:
            self._run.shutting_down = True
        return self._run is not None

    def _admit(self, _: Any) -> GoalResponse:
        if not (self._stopping or self._run):
            return GoalResponse.ACCEPT
        obstacle = "the executor is stopping." if self._stopping else "another one runs. Cancel that first."
        self.get_logger().warning(f"Rejected a goal: {obstacle}")
        return GoalResponse.REJECT

    def _begin(self, handle: Any) -> None:
        # Set here, since other goals can arrive before execution starts.
        self._run = Run(self._links, handle, self._last_skill)
        handle.execute()

    async def _execute(self, handle: Any) -> Any:
        run = self._run
        assert run is not None
        try:
            result = await run.result()
        finally:
            self._run, self._last_skill = None, run.skill or self._last_skill
        # A client that reads only the goal's state must not take a dry run for a reached goal.
        endings = {result.GOAL_REACHED: handle.succeed, result.CANCELED: handle.canceled}
        endings.get(result.outcome, handle.abort)()
        if result.outcome in (result.GOAL_REACHED, result.CANCELED, result.DRY_RUN):
            self.get_logger().info(result.message)
        else:
            self.get_logger().error(result.message)
        return result

    def _confirm(self, _: Any, response: Any) -> Any:
        action = self._run.confirm() if self._run else None
        response.success = action is not None
        response.message = f"Confirmed {action!r}." if action else "No skill is waiting for confirmation."
        return response


def main() -> None:
    run_node(ExecutorNode)


if __name__ == "__main__":
    main()
