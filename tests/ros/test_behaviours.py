"""The py_trees behaviours, ticked in a real tree against real action servers."""

import py_trees
import pytest
from cefito.action import Achieve, PlanFor
from cefito.msg import Plan
from py_trees.blackboard import Blackboard
from py_trees.common import Status

from cefito_core.errors import CefitoError, RequestError
from cefito_ros.adapters import btcpp, plansys2
from cefito_ros.adapters.behaviours import AchieveGoal, PlanForGoal
from cefito_ros.executor.node import ExecutorNode
from tests.ros.robot import ScriptedPlanner, ScriptedSkills, refusal


@pytest.fixture(autouse=True)
def blackboard():
    yield
    Blackboard.clear()


def plant(probe, root):
    tree = py_trees.trees.BehaviourTree(root)
    tree.setup(node=probe)
    return tree


def finish(probe, tree):
    probe.until(lambda: tree.tick() or tree.root.status != Status.RUNNING)
    return tree.root.status


def test_planning_puts_the_plan_on_the_blackboard_and_a_refusal_replaces_it(probe):
    planner = ScriptedPlanner(probe, ["a", "b"], refusal("UNCERTAIN"))
    tree = plant(probe, PlanForGoal("plan", "request", server_timeout_s=60))
    Blackboard.set("request", PlanFor.Goal(task="tidy"))
    assert finish(probe, tree) == Status.SUCCESS
    assert Blackboard.get("plan").actions == ["a", "b"]
    assert planner.requests[0].task == "tidy"

    tree.tick()
    assert Blackboard.get("plan").status == Plan.NO_PLAN
    assert finish(probe, tree) == Status.FAILURE
    assert Blackboard.get("plan").status == Plan.UNCERTAIN


def test_executing_succeeds_only_when_the_goal_is_reached(probe, namespace):
    ScriptedPlanner(probe, ["a"], ["a"], [])
    skills = ScriptedSkills(probe)
    probe.also_spin(ExecutorNode(namespace=namespace))
    dry = plant(probe, AchieveGoal("dry", Achieve.Goal(dry_run=True), server_timeout_s=60))
    assert finish(probe, dry) == Status.FAILURE
    assert "Dry run" in dry.root.feedback_message
    assert finish(probe, plant(probe, AchieveGoal("go", server_timeout_s=60))) == Status.SUCCESS
    assert skills.actions == ["a"]


def test_a_branch_of_higher_priority_stops_the_robot(probe, namespace):
    ScriptedPlanner(probe, ["hang"])
    skills = ScriptedSkills(probe)
    probe.also_spin(ExecutorNode(namespace=namespace))
    alarm = py_trees.behaviours.CheckBlackboardVariableExists("alarm?", "alarm")
    children = [alarm, AchieveGoal("go", server_timeout_s=60)]
    tree = plant(probe, py_trees.composites.Selector("root", memory=False, children=children))
    probe.until(lambda: tree.tick() or skills.requests)
    assert finish(probe, plant(probe, AchieveGoal("second", server_timeout_s=60))) == Status.FAILURE

    Blackboard.set("alarm", True)
    tree.tick()
    probe.until(lambda: skills.canceled == ["hang"])


def test_a_missing_server_fails_by_name(probe):
    tree = plant(probe, PlanForGoal("plan", action_name="elsewhere", server_timeout_s=0.1))
    assert finish(probe, tree) == Status.FAILURE
    assert "No server on elsewhere" in tree.root.feedback_message


def test_a_tree_without_a_node_says_so():
    with pytest.raises(CefitoError, match=r"setup\(node=node\)"):
        PlanForGoal("plan").tick_once()


def test_the_other_adapters_take_plan_messages_too():
    plan = Plan(status=Plan.PLANNED, actions=["stir"])
    assert 'name="stir"' in btcpp.to_xml(plan)
    assert [item["action"] for item in plansys2.to_items(plan, {"stir": "stir pot"})] == ["(stir pot)"]
    assert "AlwaysSuccess" in btcpp.to_xml(Plan(status=Plan.GOAL_REACHED))
    with pytest.raises(RequestError, match="no plan"):
        btcpp.to_xml(Plan())
