"""`cefito_scene`: the OGBench scene as a camera and a skill server, asking the executor to solve a task."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from cefito.action import Achieve, ExecuteSkill
from cefito.msg import CameraImage
from numpy.typing import NDArray
from pydantic import Field
from rclpy.action import ActionClient, ActionServer, CancelResponse, GoalResponse
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from cefito_core.worlds.ogbench.rules import SKILLS
from cefito_core.worlds.ogbench.scene import TASKS, Scene
from cefito_ros.demo.stored import DEMO_SEED, DEMO_TASK
from cefito_ros.runtime.call import Call
from cefito_ros.runtime.images import to_image
from cefito_ros.runtime.parameters import NodeSettings, Parameters
from cefito_ros.runtime.spin import run_node
from cefito_ros.runtime.ticker import Ticker

_CAMERA_HZ = 10
_MOVES_PER_FRAME = 4


class SceneSettings(NodeSettings):
    task: int = Field(
        DEMO_TASK, ge=min(TASKS), le=max(TASKS), description="Which of OGBench's tasks. Read at start."
    )
    seed: int = Field(
        DEMO_SEED, ge=0, le=2**31 - 1, description="Varies the arm, cube and skills. Read at start."
    )
    show_motion: bool = Field(True, description="Render during skills too, which is slower.")
    autostart: bool = Field(True, description="Send the goal once planner and executor are up.")


class SceneNode(Node):
    """Keyword arguments are those of `Node`.

    on_picture: called with each newly rendered RGB frame.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("cefito_scene", **options)
        self._arguments = Parameters(self, SceneSettings)
        self.scene = Scene()
        self.on_picture: Callable[[NDArray[np.uint8]], None] = lambda _: None
        self._ticker = Ticker(self)
        self._busy = False
        self._call: Call | None = None
        self._camera = self.create_publisher(Image, "image", 1)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._goal_topic = self.create_publisher(Image, "goal_image", latched)
        self._client = ActionClient(self, Achieve, "achieve")
        ActionServer(
            self,
            ExecuteSkill,
            "execute_skill",
            self._execute,
            goal_callback=self._admit,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )
        settings = self._arguments.current
        self.start_task(settings.task, settings.seed)
        self.create_timer(1 / _CAMERA_HZ, self._publish)
        if settings.autostart:
            self._starter = self.create_timer(0.2, self._start_and_judge)

    def start_task(self, task: int, seed: int) -> None:
        """Reset the scene, and publish its first frame and its goal."""
        self.goal = self.scene.start_task(task, seed)
        self._goal_topic.publish(to_image(self.goal, self._header()))
        self.render()

    def render(self) -> None:
        """Show the camera the scene as it is now; until the next call it repeats this frame."""
        self._picture = self.scene.picture()
        self._publish()
        self.on_picture(self._picture)

    def ready(self) -> bool:
        """Whether the executor is up, and the planner has loaded its bundle and watches the camera."""
        return bool(self._client.server_is_ready() and self._camera.get_subscription_count())

    def pursue(self, max_skills: int = 0, on_feedback: Callable[[Any], None] | None = None) -> Call:
        """Send the task's goal picture to `achieve`."""
        goal = Achieve.Goal(
            goal_images=[CameraImage(image=to_image(self.goal, self._header()))], max_skills=max_skills
        )
        return Call(self._client, goal, on_feedback)

    async def perform(self, skill: str, handle: Any) -> None:
        """Move the robot until the skill has ended or is canceled."""
        for count, _ in enumerate(self.scene.moves(skill), start=1):
            if count % _MOVES_PER_FRAME == 0:
                if self._arguments.current.show_motion:
                    self.render()
                await self._ticker.tick()
                if handle.is_cancel_requested:
                    return

    def _admit(self, goal: Any) -> GoalResponse:
        if self._busy or goal.action not in SKILLS:
            self.get_logger().warning(f"Rejected {goal.action!r}. One at a time of: {', '.join(SKILLS)}.")
            return GoalResponse.REJECT
        self._busy = True
        return GoalResponse.ACCEPT

    async def _execute(self, handle: Any) -> Any:
        """Like many real skills, these report success whenever they ran to their end."""
        try:
            await self.perform(handle.request.action, handle)
            self.render()
        finally:
            self._busy = False
        (handle.canceled if handle.is_cancel_requested else handle.succeed)()
        return ExecuteSkill.Result()

    def _start_and_judge(self) -> None:
        if self._call is None and self.ready():
            self._call = self.pursue()
        elif self._call and self._call.done:
            self._starter.cancel()
            self.get_logger().info(
                f"OGBench's verdict: {'solved' if self.scene.succeeded() else 'not solved'}."
            )

    def _publish(self) -> None:
        self._camera.publish(to_image(self._picture, self._header()))

    def _header(self) -> Any:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id="scene_camera")


def main() -> None:
    run_node(SceneNode)


if __name__ == "__main__":
    main()
