"""One closed-loop trial of an OGBench task, by the planner or by a replanner that reads the true state."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from cefito_core import Planner, Status
from cefito_core.execution.endings import Ending
from cefito_core.execution.robot import Look, Order
from cefito_core.execution.simulation import PlannedSimulation, Simulation
from cefito_core.worlds.ogbench.rules import shortest_plan
from cefito_core.worlds.ogbench.scene import Scene

MAX_SKILLS = 16


class Trial(NamedTuple):
    """`success` needs both `goal_reached` and OGBench's own verdict. `ending` says why the trial stopped."""

    success: bool
    skills: int
    ending: str


def run_trial(scene: Scene, planner: Planner | None, task: int, seed: int) -> Trial:
    """Run the executor's own policy. Without a planner, it plans from the simulator's state."""
    goal = scene.start_task(task, seed)
    robot = (
        PlannedSimulation(planner, planner.encode(goal), scene.picture, scene.run)
        if planner
        else _AllSeeing(scene)
    )
    summary = robot.pursue(Order(max_skills=MAX_SKILLS))
    success = summary.ending is Ending.GOAL_REACHED and scene.succeeded()
    return Trial(success, len(summary.started), summary.ending.name.lower())


class _AllSeeing(Simulation):
    def __init__(self, scene: Scene) -> None:
        super().__init__(scene.run)
        self._scene = scene

    async def look(self, avoid: Sequence[str], prefer: Sequence[str]) -> Look:
        goal = self._scene.goal_state()
        skills = shortest_plan(self._scene.state_for(goal), goal)
        if skills is None:
            return Look(Status.UNCERTAIN, reason="No skills lead from this state to the goal.")
        return Look(Status.PLANNED if skills else Status.GOAL_REACHED, tuple(skills))
