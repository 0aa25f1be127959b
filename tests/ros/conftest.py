"""Real rclpy on loopback. Each test gets a namespace of its own."""

import uuid
from contextlib import ExitStack

import pytest
import rclpy
from rclpy.signals import SignalHandlerOptions

from cefito_ros.runtime.local import keep_on_loopback, node_process
from tests.ros.probe import Child, Probe


@pytest.fixture(scope="session", autouse=True)
def ros():
    keep_on_loopback()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    yield
    rclpy.try_shutdown()


@pytest.fixture
def namespace():
    return f"/test_{uuid.uuid4().hex[:8]}"


@pytest.fixture
def probe(namespace):
    """The test's own node, in the test's namespace."""
    probe = Probe(namespace)
    yield probe
    probe.close()


@pytest.fixture
def start(namespace, tmp_path):
    """start(module, remappings=None, **parameters) runs a node as its own process until the test ends."""
    children = []
    with ExitStack() as stack:

        def start(module, remappings=None, **parameters):
            path = tmp_path / f"node{len(children)}.log"
            log = stack.enter_context(path.open("wb"))
            process = node_process(module, parameters, remappings=remappings, namespace=namespace, output=log)
            children.append(Child(stack.enter_context(process), path))
            return children[-1]

        yield start
    for child in children:
        print(child.log)  # pytest shows it when the test has failed
