import time

import pytest
from rclpy.parameter import Parameter

from cefito_core import Planner
from cefito_ros.planner.node import PlannerNode
from tests.planning.facts import scripted
from tests.ros.planner.rig import Rig


@pytest.fixture(scope="session")
def library(toy_bundle):
    return Planner.load(toy_bundle, "cpu", threads=1)


@pytest.fixture(scope="session")
def facts_bundle(tmp_path_factory):
    return str(scripted.write_bundle(tmp_path_factory.mktemp("facts")))


@pytest.fixture(scope="session")
def stereo_bundle(tmp_path_factory):
    """`left` sees the lamp, and `Right cam` the door and the bolt."""
    return str(scripted.write_bundle(tmp_path_factory.mktemp("stereo"), cameras=("left", "Right cam")))


@pytest.fixture
def rig(probe):
    return Rig(probe)


@pytest.fixture
def planner(probe, namespace, toy_bundle):
    """planner(**parameters) starts the node in this process; the probe spins it."""

    def start(remappings=None, **parameters):
        defaults = {"bundle": str(toy_bundle), "device": "cpu", "threads": 1, "frame_timeout_s": 60.0}
        defaults |= {"replan_rate_hz": 15.0}
        overrides = [Parameter(name, value=value) for name, value in (defaults | parameters).items()]
        remaps = [word for pair in (remappings or {}).items() for word in ("-r", ":=".join(pair))]
        node = PlannerNode(
            namespace=namespace, parameter_overrides=overrides, cli_args=["--ros-args", *remaps]
        )
        return probe.also_spin(node)

    return start


class Searches:
    """Records each call of `Planner.answer`, and makes it last for as long as `held` is set."""

    def __init__(self):
        self.calls = []
        self.cancels = 0
        self.held = False
        self.error = None


@pytest.fixture
def searches(monkeypatch):
    searches, answer = Searches(), Planner.answer

    def watched(self, start, goal, request):
        cancelled = request.cancelled
        if cancelled is not None:  # the node's call, not a test's own
            searches.calls.append(request)
            while searches.held and not cancelled():
                time.sleep(0.01)
            searches.cancels += cancelled()
            if searches.error:
                raise searches.error
        return answer(self, start, goal, request)

    monkeypatch.setattr(Planner, "answer", watched)
    yield searches
    searches.held = False
