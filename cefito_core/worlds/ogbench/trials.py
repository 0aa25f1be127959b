"""One closed-loop trial of an OGBench task, by the planner or by a replanner that reads the true state."""

from __future__ import annotations

from typing import NamedTuple

from cefito_core import Planner, Status
from cefito_core.worlds.ogbench.rules import shortest_plan
from cefito_core.worlds.ogbench.scene import Scene

MAX_SKILLS = 16


class Trial(NamedTuple):
    """`success` needs both `goal_reached` and OGBench's own verdict. `ending` says why the trial stopped."""

    success: bool
    skills: int
    ending: str


def run_trial(scene: Scene, planner: Planner | None, task: int, seed: int) -> Trial:
    """Plan, run the first skill, look again. Without a planner, plan from the simulator's state."""
    goal_picture = scene.start_task(task, seed)
    goal = planner.encode(goal_picture) if planner else None
    actions: list[str] = []
    for skills in range(MAX_SKILLS + 1):
        if planner and goal:
            plan = planner.plan(scene.picture(), goal, prefer=actions[1:])
            status, actions = plan.status, plan.actions
        else:
            status, actions = _plan_from_true_state(scene)
        if status != Status.PLANNED:
            return Trial(status == Status.GOAL_REACHED and scene.succeeded(), skills, status.value)
        if skills < MAX_SKILLS:
            scene.run(actions[0])
    return Trial(False, MAX_SKILLS, "too_many_skills")


def _plan_from_true_state(scene: Scene) -> tuple[Status, list[str]]:
    goal = scene.goal_state()
    actions = shortest_plan(scene.state_for(goal), goal)
    if actions is None:
        return Status.UNCERTAIN, []
    return Status.PLANNED if actions else Status.GOAL_REACHED, list(actions)
