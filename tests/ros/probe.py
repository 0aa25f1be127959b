"""What tests and benchmarks talk to nodes with."""

import time
from dataclasses import dataclass
from pathlib import Path
from subprocess import Popen

from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

PATIENCE_S = 90
LATCHED = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
BEST_EFFORT = QoSProfile(depth=5, reliability=ReliabilityPolicy.BEST_EFFORT)


@dataclass
class Child:
    process: Popen
    log_path: Path

    @property
    def log(self):
        return self.log_path.read_text()


class Probe(Node):
    """A node that spins only while the test waits on it, so tests need no threads and no locks."""

    def __init__(self, namespace):
        super().__init__("probe", namespace=namespace, start_parameter_services=False)
        self.spinner = SingleThreadedExecutor()
        self.spinner.add_node(self)
        self._action_clients, self._service_clients = {}, {}

    def also_spin(self, node):
        """Spin a node under test in this process; `close` destroys it."""
        self.spinner.add_node(node)
        return node

    def close(self):
        for client in self._action_clients.values():
            client.destroy()
        for node in self.spinner.get_nodes():
            self.spinner.remove_node(node)
            node.destroy_node()
        self.spinner.shutdown()

    def until(self, condition, timeout_s=PATIENCE_S):
        """Spin until `condition()` is truthy, and return that value."""
        end = time.monotonic() + timeout_s
        while not (value := condition()):
            assert time.monotonic() < end, f"Still false after {timeout_s} s"
            self.spinner.spin_once(timeout_sec=0.02)
        return value

    def spin_for(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() >= end, seconds + PATIENCE_S)

    def result_of(self, future):
        self.until(future.done)
        return future.result()

    def collect(self, message_type, topic, qos=100):
        """A list that grows with each message."""
        messages = []
        self.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def call(self, service_type, name, request=None):
        if name not in self._service_clients:
            self._service_clients[name] = self.create_client(service_type, name)
        client = self._service_clients[name]
        self.until(client.service_is_ready)
        return self.result_of(client.call_async(request or service_type.Request()))

    def send_goal(self, action_type, name, goal, feedback=None):
        """The goal's handle. `feedback` is a list that grows with each feedback message."""
        if name not in self._action_clients:
            self._action_clients[name] = ActionClient(self, action_type, name)
        client = self._action_clients[name]
        self.until(client.server_is_ready)
        relay = None if feedback is None else lambda message: feedback.append(message.feedback)
        return self.result_of(client.send_goal_async(goal, feedback_callback=relay))

    def outcome_of(self, handle):
        """The response that ends a goal: `.status` (a GoalStatus value) and `.result`."""
        return self.result_of(handle.get_result_async())
