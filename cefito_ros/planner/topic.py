"""The latched `plan` topic: when to replan, and when to withdraw."""

from __future__ import annotations

import math
import time

from cefito import msg
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from cefito_core.errors import DeadlineError
from cefito_ros.planner.goals import Goal
from cefito_ros.planner.pictures import PlanPictures
from cefito_ros.planner.search import Question
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.worker import Job
from cefito_ros.runtime.camera import Camera, Frame


class PlanTopic:
    """Keeps the latched message true: a plan stands only while its goal and the camera do.

    latest: what is latched. failed: the last search raised an error, which `latest.reason` gives.
    """

    def __init__(self, node: Node, pictures: PlanPictures) -> None:
        self._node, self._pictures = node, pictures
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._publisher = node.create_publisher(msg.Plan, "plan", latched)
        self.latest = msg.Plan()
        self.failed = False
        self.bundle_id = ""
        self._goal: Goal | None = None
        self._constraints: object = None
        self._job: Job | None = None
        self._planned_frame: Frame | None = None
        self._started = self._renewed = -math.inf
        self._followed: list[str] = []

    @property
    def standing(self) -> bool:
        return bool(self.latest.status != msg.Plan.NO_PLAN)

    def use_bundle(self, bundle_id: str) -> None:
        """Forget the plan being followed: another bundle may not have its actions."""
        self.bundle_id, self._followed = bundle_id, []

    def follow(self, goal: Goal | None, settings: PlannerSettings) -> bool:
        """Withdraw the plan if it answers another question than the one now asked. Returns whether."""
        constraints = settings.task, settings.steps, settings.forbidden_actions, settings.min_confidence
        new_goal, new_constraints = goal is not self._goal, self._constraints not in (None, constraints)
        self._goal, self._constraints = goal, constraints
        if new_goal or new_constraints:
            self._followed = []
            self.withdraw("There is a new goal." if new_goal else "A parameter has changed.")
        return new_goal or new_constraints

    def withdraw(self, cause: str) -> None:
        """Latch NO_PLAN and drop the search under way. The next search need not wait for its turn."""
        self.yield_worker()
        self._started, self._planned_frame, self.failed = -math.inf, None, False
        withdrawn = f"withdrawn: {cause}"
        self._publish_none(
            withdrawn if self.standing or self.latest.reason == withdrawn else f"waiting: {cause}"
        )

    def withdraw_if_starved(self, settings: PlannerSettings) -> None:
        """A plan that is not being renewed, though frames come, is as stale as one without frames."""
        overdue_s = time.monotonic() - self._renewed - 1 / settings.replan_rate_hz
        if self.standing and self._job is None and overdue_s > settings.frame_timeout_s:
            self.withdraw("compute_plan requests keep the planner busy.")

    def yield_worker(self) -> None:
        """Cancel the search under way; it starts again when the worker is free."""
        if self._job is not None:
            self._job.cancelled.set()
            self._job = self._planned_frame = None

    def due(self, camera: Camera, settings: PlannerSettings) -> float:
        """When the next search should start, as a `time.monotonic()` value; infinite if none is wanted."""
        frame = camera.peek()
        if self._goal is None or self._job is not None or frame is None or frame is self._planned_frame:
            return math.inf
        return self._started + 1 / settings.replan_rate_hz

    def next_job(self, camera: Camera, settings: PlannerSettings) -> Job | None:
        now = time.monotonic()
        if self._goal is None or now < self.due(camera, settings):
            return None
        frame = camera.newest()
        if frame is None or frame is self._planned_frame or not camera.is_fresh(settings.frame_timeout_s):
            return None
        question = Question(
            frame,
            self._goal,
            settings.task,
            settings.steps,
            settings.forbidden_actions,
            self._followed,
            settings.min_confidence,
            deadline=now + settings.deadline_s if settings.deadline_s else None,
        )
        self._job, self._planned_frame, self._started = Job(question, self._deliver), frame, now
        return self._job

    def _deliver(self, answer: msg.Plan | Exception) -> None:
        self._job = None
        self.failed = isinstance(answer, Exception)
        if isinstance(answer, DeadlineError):
            self._publish_none("out of time: No plan was scored within deadline_s. Raise it.")
        elif isinstance(answer, Exception):
            self._publish_none(f"waiting: Planning failed. {answer}")
        else:
            self._followed = list(answer.actions) or self._followed
            self._renewed = time.monotonic()
            self._publish(answer)

    def _publish_none(self, reason: str) -> None:
        message = msg.Plan(header=self.latest.header, reason=reason, bundle_id=self.bundle_id)
        if self._goal is not None:
            message.goal_stamp, message.goal_id = self._goal.stamp, self._goal.id
        if message == self.latest:
            return
        if self.standing:
            self._pictures.withdraw(reason)
        message.header = Header(stamp=self._node.get_clock().now().to_msg())
        self._publish(message)

    def _publish(self, message: msg.Plan) -> None:
        self._publisher.publish(message)
        changed = (message.status, message.actions) != (self.latest.status, self.latest.actions)
        self.latest = message
        if self.failed:
            self._node.get_logger().error(describe(message))
        elif changed:
            self._node.get_logger().info(describe(message))


def describe(plan: msg.Plan) -> str:
    """One line for people."""
    if plan.status == msg.Plan.PLANNED:
        return f"Plan: {', '.join(plan.actions)} (confidence {plan.confidence:.2f})."
    if plan.status == msg.Plan.GOAL_REACHED:
        return "The goal is reached."
    return f"No plan, {plan.reason}" if plan.status == msg.Plan.NO_PLAN else f"Refused. {plan.reason}"
