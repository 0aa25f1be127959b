"""The topics `facts`, `facts/image` and `markers`: what holds in the scene, and where it was seen."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from cefito import msg
from numpy.typing import NDArray
from rclpy.node import Node
from std_msgs.msg import Header

from cefito_core.planning.facts.looking import Mark, Place
from cefito_core.planning.picture import draw_facts
from cefito_core.planning.request import needs_facts
from cefito_ros.planner.markers import Markers
from cefito_ros.planner.messages import facts_of
from cefito_ros.planner.pace import Pace
from cefito_ros.planner.pictures import Display
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.worker import Cancelled, Job
from cefito_ros.runtime.cameras import Cameras, View


@dataclass(frozen=True)
class _Seen:
    message: msg.Facts
    picture: NDArray[np.uint8] | None = None
    marks: Sequence[Mark] = ()
    places: Mapping[str, Place] = field(default_factory=dict)


class FactsTopic:
    """Needs no goal, and looks only while someone subscribes."""

    def __init__(self, node: Node, markers: Markers) -> None:
        self.bundle_id = ""
        self._node, self._markers, self._pace = node, markers, Pace()
        self._publisher = node.create_publisher(msg.Facts, "facts", 1)
        self._display = Display(node, "facts/image", "No facts")

    def withdraw(self, reason: str) -> None:
        self._pace.reset()
        self._publish(_Seen(msg.Facts(reason=reason)), None)

    def due(self, cameras: Cameras, settings: PlannerSettings) -> float:
        """When the next look should start, as a `time.monotonic()` value; infinite if none is wanted."""
        watched = self._publisher.get_subscription_count() or self._display.watched or self._markers.watched
        return self._pace.due(cameras, settings) if watched else math.inf

    def next_job(self, cameras: Cameras, settings: PlannerSettings) -> Job | None:
        if self.due(cameras, settings) == math.inf or (view := self._pace.begin(cameras, settings)) is None:
            return None
        work = partial(_look, view, settings.max_gap_s, self._display.watched, self._markers.watched)
        self._pace.job = Job(work, partial(self._deliver, view))
        return self._pace.job

    def _deliver(self, view: View, answer: _Seen | Exception) -> None:
        self._pace.job = None
        self._publish(_Seen(msg.Facts(reason=str(answer))) if isinstance(answer, Exception) else answer, view)

    def _publish(self, seen: _Seen, view: View | None) -> None:
        message = seen.message
        message.header = Header(stamp=self._node.get_clock().now().to_msg())
        message.bundle_id = self.bundle_id
        if view:
            message.header.frame_id, message.frame_stamp = view.frame_id, view.stamp
        self._publisher.publish(message)
        if seen.picture is not None:
            self._display.show(seen.picture)
        elif not message.readable:
            self._display.say(message.reason)
        if view and seen.marks:
            self._markers.show(view, seen.marks, seen.places)
        else:
            self._markers.clear()


def _look(view: View, max_gap_s: float, drawn: bool, marked: bool, searcher: Searcher, _: Cancelled) -> _Seen:
    planner, verdict = searcher.planner, searcher.planner.manifest.verdict
    if planner.model != "facts":
        raise needs_facts("Seeing facts")
    if verdict and not verdict.usable:
        return _Seen(msg.Facts(reason=f"Training judged this bundle not usable. {verdict.summary}"))
    steady = searcher.memories.live(searcher.look(view), view.received, max_gap_s).observation
    if not steady.familiar:
        return _Seen(msg.Facts(reason=steady.reason))
    probabilities, places = planner.see(steady), planner.locate(steady)
    return _Seen(
        msg.Facts(readable=True, facts=facts_of(probabilities, places)),
        draw_facts(view.pictures, probabilities, places) if drawn else None,
        planner.layout(steady) if marked else (),
        places,
    )
