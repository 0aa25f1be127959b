"""Trees are loaded and ticked by the real BehaviorTree.CPP."""

import behaviortreepy as bt
import pytest

from cefito_core.errors import RequestError
from cefito_core.planning.plan import Plan, Status
from cefito_ros.adapters.btcpp import to_xml


def tick(xml, nodes=("ExecuteSkill",), failing=None):
    ran = []
    factory = bt.BehaviorTreeFactory()
    for node_id in nodes:

        def run(node, node_id=node_id):
            ran.append((node_id, node.name()))
            return bt.NodeStatus.FAILURE if node.name() == failing else bt.NodeStatus.SUCCESS

        factory.register_simple_action(node_id, run)
    return factory.create_tree_from_text(xml).tick_while_running(), ran


def planned(*actions):
    return Plan(Status.PLANNED, actions=list(actions))


def test_steps_run_in_order_on_their_nodes():
    xml = to_xml(planned("unlock", "open drawer", "unlock"), {"Open Drawer ": "OpenDrawer"})
    status, ran = tick(xml, ("ExecuteSkill", "OpenDrawer"))
    assert status == bt.NodeStatus.SUCCESS
    assert ran == [("ExecuteSkill", "unlock"), ("OpenDrawer", "open drawer"), ("ExecuteSkill", "unlock")]


def test_a_failed_step_ends_the_tree():
    status, ran = tick(to_xml(planned("a", "b", "c")), failing="b")
    assert status == bt.NodeStatus.FAILURE
    assert [name for _, name in ran] == ["a", "b"]


def test_a_reached_goal_is_a_tree_that_succeeds_and_runs_nothing():
    assert tick(to_xml(Plan(Status.GOAL_REACHED))) == (bt.NodeStatus.SUCCESS, [])


@pytest.mark.parametrize("status", [Status.UNCERTAIN, Status.UNFAMILIAR_SCENE])
def test_a_refusal_never_becomes_a_tree(status):
    with pytest.raises(RequestError, match=r"no plan to execute\. the lens is covered"):
        to_xml(Plan(status, reason="the lens is covered"))


def test_action_names_stay_text():
    names = [
        'say "hi"',
        "it's",
        "{goal}",
        "=",
        "a < b & c",
        '"/><AlwaysFailure/>',
        "引き出しを開ける",
        "&amp;",
    ]
    status, ran = tick(to_xml(planned(*names)))
    assert status == bt.NodeStatus.SUCCESS
    assert [name for _, name in ran] == names


def test_a_name_that_xml_cannot_hold_is_refused_by_name():
    with pytest.raises(RequestError, match=r"'ring\\x07'"):
        to_xml(planned("ring\x07"))


@pytest.mark.parametrize("node", ["Open Drawer", "a.b", "<x>", ""])
def test_a_bad_node_id_is_refused_by_name(node):
    with pytest.raises(RequestError, match="'open' is mapped to"):
        to_xml(planned("open"), {"open": node})
