"""The one server that you write. Copy this file and put your robot's motions into `move`.

Run: python3 examples/skill_server.py
As it stands it only waits, so you can try the executor while you move things by hand.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import suppress

import rclpy
from cefito.action import ExecuteSkill
from rclpy.action import ActionServer, CancelResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.executors import ExternalShutdownException, MultiThreadedExecutor
from rclpy.node import Node


class SkillServer(Node):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("skill_server")
        self.declare_parameter("duration_s", 5.0)
        ActionServer(
            self,
            ExecuteSkill,
            "execute_skill",
            self.execute,
            cancel_callback=lambda _: CancelResponse.ACCEPT,  # rclpy rejects a cancel by default
            callback_group=ReentrantCallbackGroup(),
        )

    def move(self, action: str) -> Iterator[float]:
        """Run the skill named `action`, yielding its progress from 0 to 1. Raise RuntimeError if it fails."""
        self.get_logger().info(f"Please {action}.")
        for tenth in range(1, 11):
            time.sleep(self.get_parameter("duration_s").value / 10)
            yield tenth / 10

    def halt(self) -> None:
        """Bring the robot to a safe stop."""
        self.get_logger().info("Stopped.")

    def execute(self, handle: ServerGoalHandle) -> ExecuteSkill.Result:
        try:
            for progress in self.move(handle.request.action):
                if handle.is_cancel_requested or not rclpy.ok():
                    self.halt()
                    handle.canceled()
                    return ExecuteSkill.Result(message="Canceled.")
                handle.publish_feedback(ExecuteSkill.Feedback(progress=progress))
        except RuntimeError as error:
            handle.abort()
            return ExecuteSkill.Result(message=str(error))
        handle.succeed()
        return ExecuteSkill.Result()


if __name__ == "__main__":
    rclpy.init()
    with suppress(KeyboardInterrupt, ExternalShutdownException):
        # `execute` blocks its thread, so a second one must hear the cancel.
        rclpy.spin(SkillServer(), MultiThreadedExecutor(num_threads=2))
    rclpy.try_shutdown()
