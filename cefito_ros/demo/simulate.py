"""`cefito demo --sim`: planner and executor solve a task in the simulator."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rclpy.parameter import Parameter

from cefito_core.console import console
from cefito_core.errors import CefitoError
from cefito_ros.demo.network import EXECUTOR, PLANNER, local_network
from cefito_ros.demo.scene_node import SceneNode
from cefito_ros.demo.showing import draw, save_animation, save_picture
from cefito_ros.planner.messages import describe

# Software rendering on a busy machine can take seconds, and the simulated camera has no delay.
PLANNER_SETTINGS = {"replan_rate_hz": 1.0, "frame_timeout_s": 10.0}
EXECUTOR_SETTINGS = {
    "settle_time_s": 0.2,
    "plan_timeout_s": 60.0,
    "server_timeout_s": 30.0,
    "max_frame_age_s": 10.0,
}


def scene_parameters(**values: Any) -> list[Parameter]:
    """For a `SceneNode` in this process, whose goal the caller sends."""
    return [Parameter(name, value=value) for name, value in (values | {"autostart": False}).items()]


def simulate(bundle: Path, task: int, seed: int, picture: Path, animation: Path | None) -> None:
    """Print each plan as it is followed. Raises unless both the executor and OGBench report success."""
    plans: list[Any] = []
    film: list[tuple[NDArray[np.uint8], Any]] = []

    def follow(feedback: Any) -> None:
        if feedback.phase == feedback.EXECUTING:
            plans.append(feedback.plan)
            print(f"Running {feedback.action!r}. {describe(feedback.plan)}", flush=True)

    with local_network(
        {PLANNER: {"bundle": bundle, **PLANNER_SETTINGS}, EXECUTOR: EXECUTOR_SETTINGS}
    ) as network:
        console.print(f"Started cefito_planner and cefito_executor. Simulating OGBench's task {task}.")
        parameters = scene_parameters(task=task, seed=seed, show_motion=animation is not None)
        network.add(node := SceneNode(parameter_overrides=parameters))
        start = node.scene.picture()
        node.on_picture = lambda frame: film.extend((frame, plan) for plan in plans[-1:])
        network.wait(node.ready, "the planner and the executor")
        call = node.pursue(on_feedback=follow)
        network.wait(lambda: call.done, "the executor's result", timeout_s=1800)
        end, solved = node.scene.picture(), node.scene.succeeded()

    plans.append(call.result.plan)
    print(f"{call.result.message} OGBench's verdict: {'solved' if solved else 'not solved'}.", flush=True)
    save_picture(draw(start, node.goal, plans[0]), picture)
    if animation:
        shots = [(start, plans[0]), *film, (end, plans[-1])]
        save_animation([draw(frame, node.goal, plan) for frame, plan in shots], animation)
    if not (solved and call.succeeded):
        raise CefitoError("This run failed. The scripted skills sometimes do: try another --seed.")
