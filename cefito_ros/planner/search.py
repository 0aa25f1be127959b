"""What the worker asks of the bundle: the one path behind the topics, the action and the services."""

from __future__ import annotations

import contextlib
import time
from dataclasses import replace

from cefito_core import Observation, Plan, Planner
from cefito_core.errors import DeadlineError
from cefito_core.planning.request import Request
from cefito_core.planning.tracker import Tracker
from cefito_ros.planner.goals import Goal, Pictures, fingerprint
from cefito_ros.planner.memory import Memories
from cefito_ros.runtime.cameras import View

_KEPT = 8


class Searcher:
    """A planner that encodes each goal and each frame once. Use it from one thread."""

    def __init__(self, planner: Planner) -> None:
        self.planner = planner
        self.memories = Memories(planner)
        self._kept: dict[object, Observation] = {}
        self._last: tuple[View, Observation] | None = None

    def look(self, view: View) -> Observation:
        if self._last is None or self._last[0] != view:
            self._last = view, self.planner.encode(view.pictures)
        return self._last[1]

    def recall(self, pictures: Pictures, key: object = None) -> Observation:
        """Encode pictures that will come again, such as a goal. key: their `fingerprint`, if known."""
        key = key or fingerprint(pictures)
        observation = self._kept.pop(key, None) or self.planner.encode(pictures)
        self._kept[key] = observation
        if len(self._kept) > _KEPT:
            del self._kept[next(iter(self._kept))]
        return observation

    def answer(
        self, view: View, goal: Goal, request: Request, deadline: float | None, tracker: Tracker | None
    ) -> Plan:
        """Raises what `Planner.answer` raises.

        deadline: a `time.monotonic()` value. tracker: one that has seen `view`; None plans from that alone.
        """
        wanted = self.recall(goal.pictures, goal.fingerprint) if goal.pictures else None
        start = self.look(view)
        left_s = None if deadline is None else max(deadline - time.monotonic(), 0.0)
        request = replace(request, wants=goal.wants, about=goal.about, deadline_s=left_s)
        return tracker.answer(wanted, request) if tracker else self.planner.answer(start, wanted, request)

    def continue_plan(
        self,
        view: View,
        goal: Goal,
        request: Request,
        deadline: float | None,
        tracker: Tracker | None,
        followed: list[str],
    ) -> Plan:
        """As `answer`, but keep the rest of `followed` unless another plan is clearly better.

        Nobody says how much of it has been done, so the length of the best plan tells.
        """
        plan = self.answer(view, goal, request, deadline, tracker)
        rest = followed[-len(plan.actions) :] if plan.actions else []
        if rest and rest != plan.actions:
            with contextlib.suppress(DeadlineError):
                kept = self.answer(view, goal, replace(request, prefer=rest), deadline, tracker)
                return kept if kept.actions else plan
        return plan
