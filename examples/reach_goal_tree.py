"""A py_trees tree that reaches a goal picture, but only if the planner is sure of its plan.

Run beside the planner, the executor and a skill server: python3 examples/reach_goal_tree.py goal.png
"""

from __future__ import annotations

import sys
from pathlib import Path

import py_trees
import rclpy
from cefito.action import Achieve, PlanFor
from cefito.msg import CameraImage
from py_trees.common import ComparisonExpression, Status
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from cefito_core.data.pictures import read_picture
from cefito_ros.adapters.behaviours import AchieveGoal, PlanForGoal
from cefito_ros.images import to_image


def build_tree(picture: Path) -> py_trees.behaviour.Behaviour:
    goal = [CameraImage(image=to_image(read_picture(picture)))]
    sure = ComparisonExpression("plan.confidence", 0.7, lambda found, wanted: found >= wanted)
    children = [
        PlanForGoal("plan", PlanFor.Goal(goal_images=goal, wait_for_new_frame=True)),
        py_trees.behaviours.CheckBlackboardVariableValue("sure enough?", sure),
        AchieveGoal("execute", Achieve.Goal(goal_images=goal, max_skills=12)),
    ]
    return py_trees.composites.Sequence("reach the goal", memory=True, children=children)


def main() -> None:
    arguments = remove_ros_args()[1:]
    if len(arguments) != 1:
        sys.exit(__doc__)
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # so that Ctrl-C can still cancel
    node = rclpy.create_node("reach_goal_tree")
    tree = py_trees.trees.BehaviourTree(build_tree(Path(arguments[0])))
    tree.setup(node=node)
    try:
        while tree.root.status not in (Status.SUCCESS, Status.FAILURE):
            tree.tick()
            rclpy.spin_once(node, timeout_sec=0.1)
    except KeyboardInterrupt:
        tree.root.stop(Status.INVALID)  # cancels the goal, and with it the running skill
        rclpy.spin_once(node, timeout_sec=0.5)
    print(py_trees.display.unicode_tree(tree.root, show_status=True))
    rclpy.try_shutdown()
    sys.exit(tree.root.status != Status.SUCCESS)


if __name__ == "__main__":
    main()
