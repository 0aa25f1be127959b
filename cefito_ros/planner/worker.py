"""The one thread that searches, so that the node keeps hearing frames, goals and cancels meanwhile."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from cefito import msg
from rclpy.node import Node

from cefito_core import CefitoError, Plan
from cefito_ros.planner.pictures import PlanPictures
from cefito_ros.planner.search import Question, Searcher, plan_message


@dataclass(eq=False)
class Job:
    """`deliver` is called on the node's thread with the plan or the error, unless the job was cancelled."""

    question: Question
    deliver: Callable[[msg.Plan | Exception], None]
    cancelled: threading.Event = field(default_factory=threading.Event)


class Worker:
    """Runs one job at a time. Everything but the search itself stays on the node's thread."""

    def __init__(self, node: Node, pictures: PlanPictures, on_idle: Callable[[], None]) -> None:
        self._node, self._pictures, self._on_idle = node, pictures, on_idle
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="search")
        self._finished = node.create_guard_condition(self._collect)
        self._running: tuple[Job, Future[Plan], str] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def start(self, searcher: Searcher, job: Job) -> None:
        future = self._thread.submit(searcher.answer, job.question, job.cancelled.is_set)
        self._running = job, future, searcher.planner.bundle_id
        future.add_done_callback(lambda _: self._finished.trigger())

    def close(self) -> None:
        if self._running:
            self._running[0].cancelled.set()
        self._thread.shutdown()

    def _collect(self) -> None:
        if self._running is None or not self._running[1].done():
            return
        (job, future, bundle_id), self._running = self._running, None
        if not job.cancelled.is_set():
            try:
                plan = future.result()
                message = plan_message(job.question, plan, bundle_id)
            except Exception as error:  # such as a GPU out of memory; the node must live to report it
                if not isinstance(error, CefitoError):
                    self._node.get_logger().error(traceback.format_exc(), throttle_duration_sec=30)
                job.deliver(error)
            else:
                message.header.stamp = self._node.get_clock().now().to_msg()
                job.deliver(message)
                self._pictures.show(job.question, plan)
        self._on_idle()
