"""Running one node until a signal asks it to end, and ending it cleanly."""

from __future__ import annotations

import signal
import socket
import sys
import threading
import time
from collections.abc import Callable

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.logging import get_logger
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from cefito_core.errors import CefitoError

_ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_FINISH_TIMEOUT_S = 4.0  # `ros2 launch` sends its second signal after five
_LAST_WORDS_S = 0.2  # for results and latched messages to leave


def run_node(make_node: Callable[[], Node]) -> None:
    """The body of a node's `main()`. All callbacks run on the calling thread, one at a time.

    After a signal ROS stays up: if the node has a method `finishing() -> bool`, it is called
    again and again, with callbacks in between, until it returns False or the node's
    `finish_timeout_s` has passed, which is four seconds if it has none.
    A CefitoError or a bad parameter ends in one log line and exit status 1.
    """
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    executor = SingleThreadedExecutor()
    signalled = _watch_signals(executor)
    node = None
    try:
        node = make_node()
        executor.add_node(node)
        while not signalled():
            executor.spin_once()
        finishing = getattr(node, "finishing", lambda: False)
        _spin_while(executor, finishing, getattr(node, "finish_timeout_s", _FINISH_TIMEOUT_S))
        _spin_while(executor, lambda: True, _LAST_WORDS_S)
    except ExternalShutdownException:
        pass
    except (CefitoError, ParameterException) as error:
        (node.get_logger() if node else get_logger("cefito")).fatal(str(error))
        sys.exit(1)
    finally:
        for number in _ENDINGS:  # Python drops its own handlers before it has exited
            signal.signal(number, signal.SIG_IGN)
        if node is not None:
            node.destroy_node()
        rclpy.try_shutdown()


def _spin_while(executor: SingleThreadedExecutor, condition: Callable[[], bool], timeout_s: float) -> None:
    end = time.monotonic() + timeout_s
    while condition() and time.monotonic() < end:
        executor.spin_once(timeout_sec=0.02)


def _watch_signals(executor: SingleThreadedExecutor) -> Callable[[], bool]:
    """Python runs no signal handler while the executor waits, so a thread wakes the executor."""
    signalled = threading.Event()
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)
    for number in _ENDINGS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, lambda *_: None)

    def wait() -> None:
        # Ctrl-C under `ros2 launch` arrives twice, so keep reading after the first.
        while number := reader.recv(1):
            if number[0] in _ENDINGS and not signalled.is_set():
                signalled.set()
                executor.create_task(lambda: None)

    threading.Thread(target=wait, name="signals", daemon=True).start()
    return signalled.is_set
