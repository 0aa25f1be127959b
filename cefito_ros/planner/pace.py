"""When a topic's next turn on the worker is due."""

from __future__ import annotations

import math
import time

from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.worker import Job
from cefito_ros.runtime.cameras import Cameras, View


class Pace:
    """At most `replan_rate_hz` jobs a second, each with new frames. job: the one under way, if any."""

    def __init__(self) -> None:
        self.job: Job | None = None
        self._view: View | None = None
        self._started = -math.inf

    def due(self, cameras: Cameras, settings: PlannerSettings) -> float:
        """A `time.monotonic()` value; infinite until there is something new to look at."""
        if self.job is not None or cameras.peek() in (None, self._view):
            return math.inf
        return self._started + 1 / settings.replan_rate_hz

    def begin(self, cameras: Cameras, settings: PlannerSettings) -> View | None:
        """The frames for the next job, if it is due. The caller then sets `job`."""
        now = time.monotonic()
        view = cameras.fresh(settings.frame_timeout_s) if now >= self.due(cameras, settings) else None
        if view is None or view == self._view:
            return None
        self._view, self._started = view, now
        return view

    def interrupt(self) -> None:
        """Cancel the job under way; it starts again when the worker is free."""
        if self.job is not None:
            self.job.cancelled.set()
            self.job = self._view = None

    def reset(self) -> None:
        """As `interrupt`, and the next job need not wait for its turn."""
        self.interrupt()
        self._view, self._started = None, -math.inf
