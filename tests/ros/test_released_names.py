"""The topics, services, actions and parameters that release 3fc8d6b documents."""

import pytest
from rclpy.parameter import Parameter

from cefito_ros.executor.node import ExecutorNode
from cefito_ros.planner.node import PlannerNode
from cefito_ros.recorder.node import RecorderNode

IMAGE, TRIGGER = "sensor_msgs/msg/Image", "std_srvs/srv/Trigger"
SERVICES = {"check_skill": "cefito/srv/CheckSkill", "suggest_skills": "cefito/srv/Explore"}
CAMERA = {"image_transport": "raw", "image_reliability": "best_effort", "frame_timeout_s": 2}
CAMERA |= {"max_camera_delay_s": 10, "max_camera_skew_s": 0.5}


@pytest.fixture
def check(probe, namespace):
    def check(node_class, node_name, given, defaults, names):
        overrides = [Parameter(name, value=value) for name, value in given.items()]
        node = probe.also_spin(node_class(namespace=namespace, parameter_overrides=overrides))
        assert node.get_name() == node_name
        assert {name: node.get_parameter(name).value for name in defaults} == defaults

        def missing():
            found = dict(node.get_topic_names_and_types() + node.get_service_names_and_types())
            return [name for name, kind in names.items() if found.get(f"{namespace}/{name}") != [kind]]

        try:
            probe.until(lambda: not missing())
        finally:
            assert missing() == []
        return node

    return check


def action(name, kind):
    return {f"{name}/_action/send_goal": f"cefito/action/{kind}_SendGoal"}


def test_the_planner(check, toy_bundle):
    defaults = {"device": "auto", "threads": 0, "fp16": False, "tensorrt": False, "autostart": True}
    defaults |= {"replan_rate_hz": 5, "min_confidence": -1, "task": "", "steps": 0, "deadline_s": 0} | CAMERA
    names = {"image": IMAGE, "goal_image": IMAGE, "goal_image/compressed": "sensor_msgs/msg/CompressedImage"}
    names |= {"capture_goal": TRIGGER, "plan": "cefito/msg/Plan", "plan/image": IMAGE}
    names |= {"plan/goal": "cefito/msg/Goal", "planner_info": "cefito/msg/PlannerInfo"}
    names |= {"facts": "cefito/msg/Facts", "facts/image": IMAGE} | action("plan_for", "PlanFor") | SERVICES
    node = check(PlannerNode, "cefito_planner", {"bundle": str(toy_bundle)}, defaults, names)
    assert not node.get_parameter("forbidden_actions").value
    assert node.count_publishers("/diagnostics") >= 1


def test_the_executor(check):
    defaults = {"dry_run": False, "confirm_steps": False, "settle_time_s": 0.5, "skill_timeout_s": 120}
    defaults |= {"plan_timeout_s": 10, "server_timeout_s": 10, "max_skills": 32, "max_failures": 3}
    defaults |= {"max_revisits": 2, "max_refusals": 3, "clear_view_timeout_s": 60, "dataset": ""}
    defaults |= {
        "confirm_irreversible": False,
        "watch_skills": False,
        "steady_time_s": 1,
        "allow_exploring": False,
    }
    names = {"confirm_step": TRIGGER} | action("achieve", "Achieve")
    names |= action("execute_skill", "ExecuteSkill") | action("plan_for", "PlanFor") | SERVICES
    check(ExecutorNode, "cefito_executor", {}, defaults, names)


def test_the_recorder(check, tmp_path):
    names = {"image": IMAGE, "step": "std_msgs/msg/String", "discard_step": TRIGGER, "fail_step": TRIGGER}
    check(RecorderNode, "cefito_recorder", {"dataset": str(tmp_path)}, {"task": ""} | CAMERA, names)
