"""The one thread that searches, so that the node keeps hearing frames, goals and cancels meanwhile."""

from __future__ import annotations

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from rclpy.node import Node

from cefito_core import CefitoError
from cefito_ros.planner.search import Searcher

Cancelled = Callable[[], bool]


@dataclass(eq=False)
class Job:
    """`work` runs on the worker's thread.

    `deliver` is called on the node's thread with its result or its error, unless the job was cancelled.
    """

    work: Callable[[Searcher, Cancelled], Any]
    deliver: Callable[[Any], None]
    cancelled: threading.Event = field(default_factory=threading.Event)


class Worker:
    """Runs one job at a time."""

    def __init__(self, node: Node, on_idle: Callable[[], None]) -> None:
        self._node, self._on_idle = node, on_idle
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="search")
        self._finished = node.create_guard_condition(self._collect)
        self._running: tuple[Job, Future[Any]] | None = None

    @property
    def busy(self) -> bool:
        return self._running is not None

    def start(self, searcher: Searcher, job: Job) -> None:
        future = self._thread.submit(job.work, searcher, job.cancelled.is_set)
        self._running = job, future
        future.add_done_callback(lambda _: self._finished.trigger())

    def close(self) -> None:
        if self._running:
            self._running[0].cancelled.set()
        self._thread.shutdown()

    def _collect(self) -> None:
        if self._running is None or not self._running[1].done():
            return
        (job, future), self._running = self._running, None
        if not job.cancelled.is_set():
            try:
                answer = future.result()
            except Exception as error:  # such as a GPU out of memory; the node must live to report it
                if not isinstance(error, CefitoError):
                    self._node.get_logger().error(traceback.format_exc(), throttle_duration_sec=30)
                answer = error
            job.deliver(answer)
        self._on_idle()
