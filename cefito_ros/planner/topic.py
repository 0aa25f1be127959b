"""The latched topic `plan`: when to replan, and when to withdraw."""

from __future__ import annotations

import math
import time
from functools import partial

from cefito import msg
from rclpy.node import Node
from std_msgs.msg import Header

from cefito_core import Plan
from cefito_core.errors import DeadlineError
from cefito_core.planning.request import Request
from cefito_ros.planner.goals import Goal
from cefito_ros.planner.messages import describe, plan_message
from cefito_ros.planner.pace import Pace
from cefito_ros.planner.pictures import PlanPictures
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.worker import Cancelled, Job
from cefito_ros.runtime.cameras import Cameras, View
from cefito_ros.runtime.qos import LATCHED


class PlanTopic:
    """Keeps the latched message true: a plan stands only while its goal and the camera do.

    latest: what is latched. failed: the last search raised an error, which `latest.reason` gives.
    """

    def __init__(self, node: Node, pictures: PlanPictures) -> None:
        self._node, self._pictures = node, pictures
        self._publisher = node.create_publisher(msg.Plan, "plan", LATCHED)
        self.latest = msg.Plan()
        self.failed = False
        self.bundle_id = ""
        self._goal: Goal | None = None
        self._constraints: object = None
        self._pace = Pace()
        self._renewed = -math.inf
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
        self._pace.reset()
        self.failed = False
        withdrawn = f"withdrawn: {cause}"
        self._publish_none(
            withdrawn if self.standing or self.latest.reason == withdrawn else f"waiting: {cause}"
        )

    def withdraw_if_starved(self, settings: PlannerSettings) -> None:
        """A plan that is not being renewed, though frames come, is as stale as one without frames."""
        overdue_s = time.monotonic() - self._renewed - 1 / settings.replan_rate_hz
        if self.standing and self._pace.job is None and overdue_s > settings.frame_timeout_s:
            self.withdraw("Requests keep the planner busy.")

    def yield_worker(self) -> None:
        """Cancel the search under way; it starts again when the worker is free."""
        self._pace.interrupt()

    def due(self, cameras: Cameras, settings: PlannerSettings) -> float:
        """When the next search should start, as a `time.monotonic()` value; infinite if none is wanted."""
        return math.inf if self._goal is None else self._pace.due(cameras, settings)

    def next_job(self, cameras: Cameras, settings: PlannerSettings) -> Job | None:
        goal, followed = self._goal, self._followed
        if goal is None or (view := self._pace.begin(cameras, settings)) is None:
            return None
        deadline = time.monotonic() + settings.deadline_s if settings.deadline_s else None

        def work(searcher: Searcher, cancelled: Cancelled) -> Plan:
            request = Request(
                steps=settings.steps or None,
                task=settings.task or None,
                forbidden=settings.forbidden,
                min_confidence=settings.threshold,
                cancelled=cancelled,
            )
            tracker = None
            if searcher.planner.model == "facts":
                tracker = searcher.memories.live(searcher.look(view), view.received, settings.max_gap_s)
            return searcher.continue_plan(view, goal, request, deadline, tracker, followed)

        self._pace.job = Job(work, partial(self._deliver, view, goal))
        return self._pace.job

    def _deliver(self, view: View, goal: Goal, answer: Plan | Exception) -> None:
        self._pace.job = None
        self.failed = isinstance(answer, Exception)
        if isinstance(answer, DeadlineError):
            self._publish_none("out of time: No plan was scored within deadline_s. Raise it.")
        elif isinstance(answer, Exception):
            self._publish_none(f"waiting: Planning failed. {answer}")
        else:
            self._followed = list(answer.actions) or self._followed
            self._renewed = time.monotonic()
            now = self._node.get_clock().now().to_msg()
            self._publish(plan_message(answer, view, goal, self.bundle_id, now))
            self._pictures.show(view, goal, answer)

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
