"""States and parameters."""

import re
import shutil
from pathlib import Path

import pytest
from cefito.msg import Plan
from diagnostic_msgs.msg import DiagnosticStatus
from lifecycle_msgs.srv import GetState
from rcl_interfaces.srv import DescribeParameters

from cefito_core import Planner
from cefito_core.bundle.folder import seal
from cefito_core.bundle.manifest import Manifest
from cefito_core.planning.runtime import cuda_problem
from cefito_ros.executor.settings import ExecutorSettings
from cefito_ros.planner.settings import PlannerSettings
from tests.ros.planner.rig import GOAL, START, image


def state(probe):
    return probe.call(GetState, "cefito_planner/get_state").current_state.label


def test_nothing_is_planned_until_activation_and_deactivation_withdraws(planner, rig, probe, searches):
    planner(autostart=False)
    rig.stream(image(START))
    rig.send_goal(image(GOAL))
    assert state(probe) == "unconfigured"
    assert rig.transition("configure")
    rig.diagnosis("goal", "A goal is set")
    assert not searches.calls

    assert rig.transition("activate")
    rig.next_plan()
    assert rig.transition("deactivate")
    rig.diagnosis("planner", "not active")
    assert (rig.plans[-1].status, rig.plans[-1].reason) == (
        Plan.NO_PLAN,
        "withdrawn: The planner is not active.",
    )
    assert rig.transition("activate")
    rig.next_plan()
    assert rig.transition("shutdown")
    probe.until(lambda: "shut down" in rig.plans[-1].reason)


def test_an_invalid_transition_is_refused_and_the_node_lives(planner, rig, probe):
    planner(autostart=False)
    assert not rig.transition(number=2)
    assert not rig.transition(number=200)
    assert not rig.transition("activate")
    assert state(probe) == "unconfigured"
    assert rig.transition("configure")


@pytest.mark.parametrize(("bundle", "words"), [("", "'bundle' is not set"), ("nowhere", "nowhere")])
def test_a_failed_configure_says_why_and_can_be_repeated(planner, rig, probe, toy_bundle, bundle, words):
    planner(bundle=bundle)
    assert rig.diagnosis("planner", words).level == DiagnosticStatus.ERROR
    assert not rig.transition("configure")
    assert state(probe) == "unconfigured"

    rig.set("bundle", str(toy_bundle))
    assert rig.transition("configure") and rig.transition("activate")
    rig.run()


def test_demanding_cuda_never_falls_back_to_the_cpu(planner, probe):
    planner(device="cuda")
    assert state(probe) == ("unconfigured" if cuda_problem() else "active")


def test_cleanup_then_configure_loads_another_bundle(planner, rig, toy_bundle, tmp_path):
    other = shutil.copytree(toy_bundle, tmp_path / "other")
    planner()
    first = rig.run()
    action = first.actions[0]
    renamed = (other / "manifest.json").read_text().replace(f'"{action}"', '"renamed"')
    seal(other, Manifest.model_validate_json(renamed))

    assert rig.transition("deactivate") and rig.transition("cleanup")
    rig.set("bundle", str(other))
    assert rig.transition("configure") and rig.transition("activate")
    plan = rig.next_plan()
    assert "renamed" in plan.actions
    assert plan.bundle_id == Planner.load(other, "cpu").bundle_id != first.bundle_id


def test_every_parameter_has_a_description_and_every_number_a_range(planner, probe):
    planner(autostart=False)
    request = DescribeParameters.Request(names=list(PlannerSettings.model_fields))
    descriptors = probe.call(DescribeParameters, "cefito_planner/describe_parameters", request).descriptors
    for descriptor, (_, default) in zip(descriptors, PlannerSettings(), strict=True):
        assert descriptor.description
        assert bool(descriptor.integer_range) == (type(default) is int)
        assert bool(descriptor.floating_point_range) == (type(default) is float)


def test_bad_values_are_refused_by_name_and_whole_numbers_stand_for_floats(planner, rig):
    planner(autostart=False)
    for name, value in [
        ("replan_rate_hz", 0),
        ("replan_rate_hz", float("nan")),
        ("min_confidence", 1.5),
        ("device", "tpu"),
        ("threads", "many"),
    ]:
        result = rig.set(name, value)
        assert not result.successful
        assert name in result.reason
    assert rig.set("replan_rate_hz", 2).successful


@pytest.mark.parametrize(("page", "settings"), [("ros", PlannerSettings), ("executors", ExecutorSettings)])
def test_the_manual_lists_every_parameter(page, settings):
    manual = (Path(__file__).parents[3] / f"docs/{page}.md").read_text()
    table = manual.partition("## Parameters")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\|`(\w+)`", table, re.MULTILINE)) == set(settings.model_fields)
