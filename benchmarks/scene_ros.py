"""OGBench's five tasks through ROS and through the library, on the same seeds, and two disturbances.

    python benchmarks/scene_ros.py BUNDLE [--trials 40] [--disturbed-trials 10]

A trial succeeds if OGBench says so and the planner reports goal_reached within 16 skills.
Prints one JSON object; each trial's line goes to standard error.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer
from cefito.action import Achieve

from cefito_core import Planner
from cefito_core.console import console
from cefito_core.worlds.ogbench.rules import shortest_plan
from cefito_core.worlds.ogbench.scene import TASKS
from cefito_core.worlds.ogbench.trials import MAX_SKILLS, Trial, run_trial
from cefito_ros.demo.network import EXECUTOR, PLANNER, Network, local_network
from cefito_ros.demo.scene_node import SceneNode
from cefito_ros.demo.simulate import EXECUTOR_SETTINGS, PLANNER_SETTINGS, scene_parameters

DRAWER_TASKS = (1, 4, 5)  # those that need the drawer open
_ENDINGS = {code: name.lower() for name, code in vars(Achieve.Result).items() if type(code) is int}


class DisturbedScene(SceneNode):
    """Each disturbance happens once, and is then cleared.

    idle_in: the skill this many from now reports success and does nothing.
    shut_drawer: the drawer is shut just when it matters: before the cube goes in, or at the goal.
    """

    idle_in = 0
    shut_drawer = False

    async def perform(self, skill: str, handle: Any) -> None:
        idle, self.idle_in = self.idle_in == 1, max(self.idle_in - 1, 0)
        if not idle:
            await super().perform(skill, handle)
        state, goal = self.scene.state(), self.scene.goal_state()
        if self.shut_drawer and state and goal and state.drawer_open:
            rest = shortest_plan(state, goal)
            if rest is not None and (not rest or "put cube in drawer" in rest):
                self.scene.shut_drawer()
                self.shut_drawer = False


def through_ros(network: Network, node: DisturbedScene, task: int, seed: int) -> Trial:
    node.start_task(task, seed)
    call = node.pursue(MAX_SKILLS)
    network.wait(lambda: call.done, "the executor's result", timeout_s=1800)
    success = call.succeeded and node.scene.succeeded()
    return Trial(success, len(call.result.executed_actions), _ENDINGS[call.result.outcome])


def summarise(trials: dict[tuple[int, int], Trial]) -> dict[str, Any]:
    solved = Counter(task for (task, _), trial in trials.items() if trial.success)
    return {
        "trials": len(trials),
        "solved": solved.total(),
        "solved_by_task": {task: solved[task] for task, _ in trials},
        "skills": sum(trial.skills for trial in trials.values()),
        "endings": Counter(trial.ending for trial in trials.values()),
    }


def seeds(tasks: Iterable[int], trials: int) -> list[tuple[int, int]]:
    return [(task, 1000 * task + index) for task in tasks for index in range(trials)]


def main(
    bundle: Path,
    trials: Annotated[int, typer.Option(min=0, help="For each task.")] = 40,
    disturbed_trials: Annotated[int | None, typer.Option(min=0, help="Default: a quarter as many.")] = None,
) -> None:
    disturbed_trials = -(-trials // 4) if disturbed_trials is None else disturbed_trials
    planner = Planner.load(bundle)
    runs: dict[str, dict[tuple[int, int], Trial]] = {
        name: {} for name in ("library", "ros", "drawer_shut", "skill_does_nothing")
    }

    def note(name: str, task: int, seed: int, trial: Trial) -> None:
        runs[name][task, seed] = trial
        console.print(f"{name}, task {task}, seed {seed}: {trial}")

    planning = {"bundle": bundle.resolve(), **PLANNER_SETTINGS}
    with local_network({PLANNER: planning, EXECUTOR: EXECUTOR_SETTINGS}) as network:
        network.add(node := DisturbedScene(parameter_overrides=scene_parameters(show_motion=False)))
        network.wait(node.ready, "the planner and the executor")
        for task, seed in seeds(TASKS, trials):
            note("library", task, seed, run_trial(node.scene, planner, task, seed))
            note("ros", task, seed, through_ros(network, node, task, seed))
        # A trial that ended before its disturbance stays in the count: it can only have failed.
        for task, seed in seeds(DRAWER_TASKS, disturbed_trials):
            node.shut_drawer = True
            note("drawer_shut", task, seed, through_ros(network, node, task, seed))
            assert not (node.shut_drawer and runs["drawer_shut"][task, seed].success), "never disturbed"
        node.shut_drawer = False
        for task, seed in seeds(TASKS, disturbed_trials):
            node.idle_in = 1 + seed % 2
            note("skill_does_nothing", task, seed, through_ros(network, node, task, seed))

    library, ros = runs["library"], runs["ros"]
    differing = [
        key
        for key in ros
        if (ros[key].success, ros[key].skills) != (library[key].success, library[key].skills)
    ]
    figures = {name: summarise(run) for name, run in runs.items()}
    print(json.dumps({"bundle_id": planner.bundle_id, **figures, "differing_trials": differing}, indent=2))


if __name__ == "__main__":
    typer.run(main)
