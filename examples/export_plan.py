"""Plan from two pictures, and print the plan for BehaviorTree.CPP and for PlanSys2. Needs no ROS.

Run: python3 examples/export_plan.py BUNDLE start.png goal.png
"""

from __future__ import annotations

import sys
from pathlib import Path

from cefito_core import CefitoError, Planner
from cefito_core.data.pictures import read_picture
from cefito_ros.adapters import btcpp, plansys2


def main(bundle: Path, start: Path, goal: Path) -> None:
    planner = Planner.load(bundle)
    plan = planner.plan(read_picture(start), read_picture(goal))
    print(btcpp.to_xml(plan))

    # Here each action has a PDDL action of its own name. Yours may take arguments: "(open arm drawer)".
    pddl_actions = {action: action.replace(" ", "_") for action in planner.actions}
    for item in plansys2.to_items(plan, pddl_actions, duration_s=5):
        print("{time:.3f}: {action} [{duration:.3f}]".format(**item))


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    try:
        main(*map(Path, sys.argv[1:]))
    except CefitoError as error:
        sys.exit(f"error: {error}")
