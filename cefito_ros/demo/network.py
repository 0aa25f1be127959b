"""A private ROS network for one demo: real nodes as child processes, and one node in this process."""

from __future__ import annotations

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from cefito_core.errors import CefitoError
from cefito_ros.runtime.local import keep_on_loopback, node_process

PLANNER = "cefito_ros.planner.node"
EXECUTOR = "cefito_ros.executor.node"


class Network:
    """Spins our own node only while the caller waits. The children's log is shown if they fail."""

    def __init__(self, children: list[subprocess.Popen[bytes]], log: Path) -> None:
        self.spinner = SingleThreadedExecutor()
        self._children, self._log = children, log

    def wait(self, condition: Callable[[], object], what: str, timeout_s: float = 120) -> None:
        """Spin until `condition()` is true; `what` names it in the error if it never is."""
        end = time.monotonic() + timeout_s
        while not condition():
            died = any(child.poll() is not None for child in self._children)
            if died or time.monotonic() > end:
                cause = "A node ended" if died else f"{timeout_s:g} s passed"
                log = "\n".join(self._log.read_text(errors="replace").splitlines()[-10:])
                raise CefitoError(f"{cause} while waiting for {what}. The nodes' log ends:\n{log}")
            self.spinner.spin_once(timeout_sec=0.05)

    def add(self, node: Node) -> None:
        self.spinner.add_node(node)


@contextmanager
def local_network(nodes: Mapping[str, Mapping[str, Any]]) -> Iterator[Network]:
    """nodes: the module of each child process -> its parameters."""
    keep_on_loopback()
    with ExitStack() as stack:
        # Python's default would end this process at once, and leave the children running.
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        stack.callback(signal.signal, signal.SIGTERM, previous)
        log = stack.enter_context(tempfile.NamedTemporaryFile(prefix="cefito-demo-", suffix=".log"))
        children = [
            stack.enter_context(node_process(module, parameters, output=log))
            for module, parameters in nodes.items()
        ]
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.try_shutdown)
        yield Network(children, Path(log.name))
