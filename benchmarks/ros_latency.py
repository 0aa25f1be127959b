"""Frame-to-plan latency through ROS against the library call, and an idle node's CPU use.

    python benchmarks/ros_latency.py BUNDLE DATA

The ROS time runs from before `publish` of a 640x480 frame to the arrival of its plan in this process,
so both trips through DDS count. The two sides take turns on the same frames with the goal already
encoded. Exits 1 if the median ratio is over 1.25 or the idle node uses 2% of a core or more.
"""

from __future__ import annotations

import json
import time
from pathlib import Path

import numpy as np
import typer
from cefito.msg import Plan
from ros_rig import Rig, episode_ends, running_planner
from sensor_msgs.msg import Image

from cefito_core import Planner
from cefito_ros.runtime.images import to_image

_WARM_UP = 3
_PAUSE_S = 0.02  # each side starts on a quiet machine, as it would between two frames


def main(bundle: Path, data: Path, frames: int = 300, threads: int = 0, device: str = "auto") -> None:
    pairs = episode_ends(data, 10, (640, 480))
    library = Planner.load(bundle, device, threads=threads or None)
    seconds: dict[str, list[float]] = {"ros": [], "library": [], "inside_node": []}
    parameters = {"replan_rate_hz": 1000, "frame_timeout_s": 3600, "threads": threads, "device": device}
    with running_planner(bundle=bundle, **parameters) as rig:
        report = {"device": library.device, "threads": threads, "idle_cpu_percent": _cpu_percent(rig, None)}
        report["cpu_percent_30hz_no_goal"] = _cpu_percent(rig, to_image(pairs[0][0]))
        number = 0
        for start, goal in pairs:
            rig.goals.publish(to_image(goal))
            rig.wait(1.0)
            encoded, frame = library.encode(goal), to_image(start)
            for turn in range(_WARM_UP + frames // len(pairs)):
                number += 1
                frame.header.stamp.sec = number
                ros_s, plan = _round_trip(rig, frame)
                time.sleep(_PAUSE_S)
                began = time.perf_counter()
                library.plan(start, encoded)
                library_s = time.perf_counter() - began
                time.sleep(_PAUSE_S)
                if turn >= _WARM_UP:
                    for times, value in zip(
                        seconds.values(), (ros_s, library_s, plan.latency_s), strict=True
                    ):
                        times.append(value)
    for name, times in seconds.items():
        median, p99 = np.percentile(times, [50, 99]) * 1000
        report |= {f"{name}_median_ms": round(median, 2), f"{name}_p99_ms": round(p99, 2)}
    ratio = float(np.median(seconds["ros"]) / np.median(seconds["library"]))
    print(json.dumps(report | {"frames": len(seconds["ros"]), "median_ratio": round(ratio, 3)}, indent=2))
    raise typer.Exit(int(ratio > 1.25 or report["idle_cpu_percent"] >= 2))


def _round_trip(rig: Rig, frame: Image) -> tuple[float, Plan]:
    began = time.perf_counter()
    rig.camera.publish(frame)
    if not rig.wait(30, lambda: rig.plans[-1][1].frame_stamp == frame.header.stamp):
        raise SystemExit(f"No plan came for a frame: {rig.plans[-1][1].reason}")
    arrived, plan = rig.plans[-1]
    return arrived - began, plan


def _cpu_percent(rig: Rig, frame: Image | None, seconds: int = 15) -> float:
    rig.wait(2.0)
    rig.planner.cpu_percent()
    for _ in range(30 * seconds):
        if frame is not None:
            rig.camera.publish(frame)
        time.sleep(1 / 30)
    return float(rig.planner.cpu_percent())


if __name__ == "__main__":
    typer.run(main)
