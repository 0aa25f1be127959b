"""The lifecycle node `cefito_planner`: its states, and whose turn it is on the worker."""

from __future__ import annotations

import math
import time
import traceback
from collections.abc import Callable
from typing import Any

from cefito import msg
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn
from std_srvs.srv import Trigger

from cefito_core import Planner
from cefito_core.errors import CefitoError
from cefito_ros.planner import health
from cefito_ros.planner.action import PlanAction
from cefito_ros.planner.bundle import BundleSource
from cefito_ros.planner.facts import FactsTopic
from cefito_ros.planner.goals import Goal, GoalTopics
from cefito_ros.planner.lifecycle import survive_invalid_transitions
from cefito_ros.planner.markers import Markers
from cefito_ros.planner.messages import info_message
from cefito_ros.planner.pictures import PlanPictures
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.services import SkillServices
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.topic import PlanTopic
from cefito_ros.planner.waiting import Queue
from cefito_ros.planner.worker import Job, Worker
from cefito_ros.runtime.cameras import Cameras, camera_topics
from cefito_ros.runtime.freezing import NoiseDetector
from cefito_ros.runtime.parameters import Parameters
from cefito_ros.runtime.qos import LATCHED
from cefito_ros.runtime.spin import run_node

SUCCESS = TransitionCallbackReturn.SUCCESS
_UNCONFIGURED = "The planner is not configured."
_INACTIVE = "The planner is not active."
_STOPPED = "The planner has shut down."


class PlannerNode(LifecycleNode):
    """Spin it on one thread. Configure loads the bundle; activate subscribes to the camera."""

    def __init__(self, **options: Any) -> None:
        super().__init__("cefito_planner", **options)
        self._settings = Parameters(self, PlannerSettings, self._announce)
        self._configured = self._settings.current
        self._source = BundleSource()
        self._searcher: Searcher | None = None
        self._cameras: Cameras | None = None  # set exactly while the node is active
        self._camera_topics: dict[str, str] = {}
        self._noise: dict[str, NoiseDetector] = {}
        self._info: msg.PlannerInfo | None = None
        self._broken = False
        self._explained = ""
        self._warnings: set[str] = set()

        self._markers = Markers(self)
        pictures = PlanPictures(self, self._markers)
        self._topic = PlanTopic(self, pictures)
        self._facts = FactsTopic(self, self._markers)
        self._info_publisher = self.create_publisher(msg.PlannerInfo, "planner_info", LATCHED)
        self._goals = GoalTopics(self, self._advance)
        self._requests = Queue(self, self._advance)
        SkillServices(self, self._requests, lambda: self._info)
        self._action = PlanAction(
            self, self._requests, self._goals, pictures, self._settings, lambda: self._info, self._planner
        )
        self._worker = Worker(self, self._advance)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.create_service(Trigger, "capture_goal", self._capture_goal)
        # Simulated time may stand still, but a silent camera must be noticed all the same.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(1.0, self._report, clock=steady)
        self._alarm = self.create_timer(1.0, self._advance, clock=steady, autostart=False)
        survive_invalid_transitions(self)

        self._stop(_UNCONFIGURED)
        if self._settings.current.autostart and self.trigger_configure() == SUCCESS:
            self.trigger_activate()

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        if self._settings.current.camera_noise != self._configured.camera_noise:
            self._noise.clear()
        self._configured = self._settings.current
        try:
            planner = self._source.load(self._configured)
            self._camera_topics = camera_topics(self._configured.cameras, planner.cameras)
        except Exception as error:  # rclpy would swallow it without a word
            self.get_logger().error(str(error) if isinstance(error, CefitoError) else traceback.format_exc())
            self._broken = True
            self._stop(f"{_UNCONFIGURED} {error}")
            return TransitionCallbackReturn.FAILURE
        self._use(planner)
        return self._stop(_INACTIVE)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._cameras = Cameras(self, self._camera_topics, self._configured, self._advance, self._noise)
        self._markers.use_cameras(self._cameras)
        self._requests.closed = self._explained = ""
        self._advance()
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._stop(_INACTIVE)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._searcher = None
        self._topic.use_bundle("")
        return self._stop(_UNCONFIGURED)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._searcher = None
        return self._stop(_STOPPED)

    def on_error(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.get_logger().error(f"A transition from {state.label!r} failed; the planner is unconfigured.")
        return self.on_cleanup(state)

    def finishing(self) -> bool:
        """For `run_node`: withdraw the plan and answer all requests, then wait for the search to stop."""
        self._stop(_STOPPED)
        return self._worker.busy

    def destroy_node(self) -> None:
        self._worker.close()
        self._source.close()
        self._action.destroy()
        super().destroy_node()

    def _planner(self) -> Planner | None:
        return self._searcher.planner if self._searcher else None

    def _use(self, planner: Planner) -> None:
        self.get_logger().info(f"Loaded bundle {planner.bundle_id}. {planner.device_note}")
        self._searcher, self._broken = Searcher(planner), False
        self._topic.use_bundle(planner.bundle_id)

    def _follow_bundle(self) -> None:
        """Take a bundle that was amended, or that the parameter now names."""
        settings = self._configured.model_copy(update={"bundle": self._settings.current.bundle})
        if self._searcher and (planner := self._source.successor(self._searcher.planner, settings)):
            self._use(planner)
            cause = self._requests.closed or "There is a new bundle."
            self._topic.withdraw(cause)
            self._facts.withdraw(cause)
            self._announce()

    def _stop(self, cause: str) -> TransitionCallbackReturn:
        if self._cameras is not None:
            self._cameras.close()
            self._cameras = None
        self._alarm.cancel()
        self._announce()
        self._requests.close(cause)
        self._topic.withdraw(cause)
        self._facts.withdraw(cause)
        return SUCCESS

    def _announce(self) -> None:
        """The bundle or a parameter may have changed."""
        info = info_message(self._planner(), self._settings.current.forbidden)
        if info != self._info:
            self._info = info
            self._info_publisher.publish(info)
            self._facts.bundle_id = info.bundle_id
            self._requests.restart()
        self._advance()

    def _advance(self) -> None:
        """Called after every event: withdraw what no longer holds, then start the next search."""
        cameras, searcher, settings = self._cameras, self._searcher, self._settings.current
        if cameras is None or searcher is None:
            return
        timeout_s = settings.frame_timeout_s
        wake = self._requests.expire(cameras, timeout_s)
        if self._topic.follow(self._goals.current, settings):
            self._explained = ""

        if self._requests.ready(cameras, timeout_s):
            self._topic.yield_worker()  # a request has a caller waiting, and perhaps a deadline
        if not self._worker.busy and (job := self._next_job(cameras, settings)):
            self._worker.start(searcher, job)

        fresh = cameras.is_fresh(timeout_s)
        if self._goals.current is None:
            self._explain("goal", self._goals.problem)
        elif not fresh:
            self._explain("camera", lambda: cameras.problem(timeout_s))
        else:
            self._explained = ""
            self._topic.withdraw_if_starved(settings)
        if fresh:
            turns = (
                [] if self._worker.busy else [t.due(cameras, settings) for t in (self._topic, self._facts)]
            )
            wake = min(wake, cameras.heard() + timeout_s, *turns)
        self._set_alarm(wake)

    def _next_job(self, cameras: Cameras, settings: PlannerSettings) -> Job | None:
        """Requests first, then the topic that has waited longer."""
        job = self._requests.next_job(cameras, settings.frame_timeout_s)
        topics: list[PlanTopic | FactsTopic] = [self._topic, self._facts]
        for topic in sorted(topics, key=lambda topic: topic.due(cameras, settings)):
            job = job or topic.next_job(cameras, settings)
        return job

    def _explain(self, missing: str, problem: Callable[[], str | None]) -> None:
        # Finding the cause takes graph queries: do it once a second, not for each frame.
        if self._explained != missing:
            self._explained = missing
            self._topic.withdraw(problem() or "")

    def _set_alarm(self, when: float) -> None:
        if math.isinf(when):
            self._alarm.cancel()
        else:
            self._alarm.timer_period_ns = int(max(when - time.monotonic(), 1e-4) * 1e9)
            self._alarm.reset()

    def _report(self) -> None:
        self._explained = ""
        self._follow_bundle()
        self._advance()
        planner = self._planner()
        statuses = [
            health.planner_status(planner, self._topic, broken=self._broken, fault=self._source.fault),
            health.goal_status(self._goals),
        ]
        if self._cameras is not None:
            timeout_s = self._settings.current.frame_timeout_s
            statuses += health.camera_statuses(self._cameras, timeout_s)
            problem = self._cameras.problem(timeout_s)
            self._warn_once(self._goals.problem(), problem, self._source.fault)
            if problem:
                self._facts.withdraw(problem)
        name = self.get_fully_qualified_name().lstrip("/")
        for status in statuses:
            status.name, status.hardware_id = f"{name}: {status.name}", name
        report = DiagnosticArray(status=statuses)
        report.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _warn_once(self, *problems: str | None) -> None:
        current = {problem for problem in problems if problem}
        for problem in current - self._warnings:
            self.get_logger().warning(problem)
        self._warnings = current

    def _capture_goal(self, request: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        if self._cameras is None:
            return Trigger.Response(message=self._requests.closed)
        timeout_s = self._settings.current.frame_timeout_s
        if (view := self._cameras.fresh(timeout_s)) is None:
            return Trigger.Response(message=self._cameras.problem(timeout_s) or "")
        goal = Goal.of(view)
        self._goals.take(goal)
        return Trigger.Response(success=True, message=f"The goal is now {goal.id}.")


def main() -> None:
    run_node(PlannerNode)


if __name__ == "__main__":
    main()
