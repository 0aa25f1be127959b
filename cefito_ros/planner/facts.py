"""The topics `facts` and `facts/image`: what holds in the newest frames, and where it was seen."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from cefito import msg
from numpy.typing import NDArray
from rclpy.node import Node
from std_msgs.msg import Header

from cefito_core.planning.picture import draw_facts
from cefito_core.planning.request import needs_facts
from cefito_ros.planner.messages import facts_of
from cefito_ros.planner.pace import Pace
from cefito_ros.planner.pictures import Display
from cefito_ros.planner.search import Searcher
from cefito_ros.planner.settings import PlannerSettings
from cefito_ros.planner.worker import Cancelled, Job
from cefito_ros.runtime.cameras import Cameras, View

_Seen = tuple[msg.Facts, NDArray[np.uint8] | None]


class FactsTopic:
    """Needs no goal, and looks only while someone subscribes."""

    def __init__(self, node: Node) -> None:
        self.bundle_id = ""
        self._node, self._pace = node, Pace()
        self._publisher = node.create_publisher(msg.Facts, "facts", 1)
        self._display = Display(node, "facts/image", "No facts")

    def withdraw(self, reason: str) -> None:
        self._pace.reset()
        self._publish(msg.Facts(reason=reason), None)

    def due(self, cameras: Cameras, settings: PlannerSettings) -> float:
        """When the next look should start, as a `time.monotonic()` value; infinite if none is wanted."""
        watched = self._publisher.get_subscription_count() or self._display.watched
        return self._pace.due(cameras, settings) if watched else math.inf

    def next_job(self, cameras: Cameras, settings: PlannerSettings) -> Job | None:
        if self.due(cameras, settings) == math.inf or (view := self._pace.begin(cameras, settings)) is None:
            return None
        self._pace.job = Job(partial(_look, view, self._display.watched), partial(self._deliver, view))
        return self._pace.job

    def _deliver(self, view: View, answer: _Seen | Exception) -> None:
        self._pace.job = None
        message, picture = (msg.Facts(reason=str(answer)), None) if isinstance(answer, Exception) else answer
        message.frame_stamp = view.stamp
        self._publish(message, picture, view.frame_id)

    def _publish(self, message: msg.Facts, picture: NDArray[np.uint8] | None, frame_id: str = "") -> None:
        message.header = Header(stamp=self._node.get_clock().now().to_msg(), frame_id=frame_id)
        message.bundle_id = self.bundle_id
        self._publisher.publish(message)
        if picture is not None:
            self._display.show(picture)
        elif not message.readable:
            self._display.say(message.reason)


def _look(view: View, drawn: bool, searcher: Searcher, _: Cancelled) -> _Seen:
    planner, verdict = searcher.planner, searcher.planner.manifest.verdict
    if planner.model != "facts":
        raise needs_facts("Seeing facts")
    if verdict and not verdict.usable:
        return msg.Facts(reason=f"Training judged this bundle not usable. {verdict.summary}"), None
    seen = searcher.look(view)
    if not seen.familiar:
        return msg.Facts(reason=seen.reason), None
    probabilities, places = planner.see(seen), planner.locate(seen)
    picture = draw_facts(view.pictures, probabilities, places) if drawn else None
    return msg.Facts(readable=True, facts=facts_of(probabilities, places)), picture
