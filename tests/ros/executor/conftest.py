import pytest
from rclpy.parameter import Parameter

from cefito_ros.executor.node import ExecutorNode
from cefito_ros.planner.node import PlannerNode
from tests.planning.facts import scripted
from tests.ros.robot import ScriptedSkills


def _in_process(probe, namespace, kind, defaults):
    def start(**parameters):
        overrides = [Parameter(name, value=value) for name, value in (defaults | parameters).items()]
        return probe.also_spin(kind(namespace=namespace, parameter_overrides=overrides))

    return start


@pytest.fixture
def executor(probe, namespace):
    defaults = {"settle_time_s": 0.0, "server_timeout_s": 60.0, "plan_timeout_s": 60.0}
    defaults |= {"max_frame_age_s": 60.0, "skill_lease_s": 60.0}
    yield _in_process(probe, namespace, ExecutorNode, defaults)
    for node in probe.spinner.get_nodes():
        if isinstance(node, ExecutorNode):  # a goal that is left running would raise when it is collected
            node.set_parameters([Parameter("server_timeout_s", value=0.1)])
            probe.until(lambda node=node: not node.finishing())


@pytest.fixture
def planner(probe, namespace, toy_bundle):
    defaults = {"bundle": str(toy_bundle), "device": "cpu", "threads": 1, "frame_timeout_s": 60.0}
    return _in_process(probe, namespace, PlannerNode, defaults)


@pytest.fixture
def facts_planner(planner, tmp_path):
    def start(cameras=(), **changes):
        bundle = scripted.write_bundle(tmp_path / "bundle", scripted.domain(**changes), cameras)
        return planner(bundle=str(bundle))

    return start


@pytest.fixture
def skills(probe):
    return ScriptedSkills(probe)
