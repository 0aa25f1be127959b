"""A plan as a BehaviorTree.CPP v4 tree."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree

from cefito_core.errors import RequestError
from cefito_ros.adapters._steps import executable_actions, look_up

_TREE_ID = "CefitoPlan"
_DEFAULT_NODE = "ExecuteSkill"
_NODE_ID = re.compile(r"""[^\s<>&"'/\\:*?|.]+""")
_NOT_XML = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff\ufffe\uffff]")


def to_xml(plan: Any, nodes: Mapping[str, str] | None = None) -> str:
    """A `Sequence` with one action node for each step of a library `Plan` or a `cefito/msg/Plan`.

    nodes: action name -> ID of the registered node that runs it; the rest use `ExecuteSkill`.
    The action is the node's instance name, `name()` in C++. A port would not do: the library reads
    `{x}` and `=` in a port as blackboard references, and has no escape.
    """
    steps = [(action, look_up(action, nodes or {})) for action in executable_actions(plan)]
    root = ElementTree.Element("root", BTCPP_format="4", main_tree_to_execute=_TREE_ID)
    tree = ElementTree.SubElement(root, "BehaviorTree", ID=_TREE_ID)
    # An empty Sequence is invalid, and an empty plan means that the goal is reached.
    sequence = ElementTree.SubElement(tree, "Sequence" if steps else "AlwaysSuccess")
    for action, node in steps:
        if _NOT_XML.search(action):
            raise RequestError(f"Action {action!r} holds a control character, which XML cannot. Rename it.")
        if node is not None and (not _NODE_ID.fullmatch(node) or _NOT_XML.search(node)):
            raise RequestError(
                f"Action {action!r} is mapped to {node!r}, which is not a BehaviorTree.CPP node ID. "
                "Use one such as 'OpenDrawer'."
            )
        ElementTree.SubElement(sequence, "Action", ID=node or _DEFAULT_NODE, name=action)
    ElementTree.indent(root)
    return ElementTree.tostring(root, encoding="unicode") + "\n"
