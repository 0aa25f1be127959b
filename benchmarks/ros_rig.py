"""What the ROS benchmarks share: the planner as its own process, and a node that plays its camera."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import rclpy
from cefito.msg import Plan
from numpy.typing import NDArray
from PIL import Image as Picture
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import Image

from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_ros.runtime.local import keep_on_loopback, node_process

Rgb = NDArray[np.uint8]


def episode_ends(data: Path, count: int, size: tuple[int, int]) -> list[tuple[Rgb, Rgb]]:
    """The first and last frame of the dataset's last episodes, scaled to `size`, width first."""
    dataset = read_dataset(data)
    ends = [(episode.steps[0].before, episode.steps[-1].after) for episode in dataset.episodes[-count:]]
    frames = read_frames(dataset, {frame for pair in ends for frame in pair})
    scaled = {frame: np.asarray(Picture.fromarray(rgb).resize(size)) for frame, rgb in frames}
    return [(scaled[first], scaled[last]) for first, last in ends]


class Rig(Node):
    """plans: every message from the planner, with the `time.perf_counter()` of its arrival."""

    def __init__(self, planner: psutil.Process) -> None:
        super().__init__("benchmark")
        self.planner = planner
        self.plans: list[tuple[float, Plan]] = []
        latched = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(Plan, "plan", self._receive, latched)
        latched.depth = 1
        self.goals = self.create_publisher(Image, "goal_image", latched)
        self.camera = self.new_camera()
        self._spinner = SingleThreadedExecutor()
        self._spinner.add_node(self)

    def new_camera(self) -> Any:
        return self.create_publisher(Image, "image", qos_profile_sensor_data)

    def wait(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Spin for that long, or until the condition holds. Returns whether it does."""
        end = time.monotonic() + seconds
        while not until() and (left := end - time.monotonic()) > 0:
            self._spinner.spin_once(timeout_sec=min(left, 0.1))
        return bool(until())

    def _receive(self, plan: Plan) -> None:
        self.plans.append((time.perf_counter(), plan))


@contextmanager
def running_planner(**parameters: Any) -> Iterator[Rig]:
    """Exits with the node's log if it does not come up or does not end cleanly."""
    keep_on_loopback()
    rclpy.init(args=[])
    with tempfile.TemporaryFile("w+") as log:
        with node_process("cefito_ros.planner.node", parameters, output=log) as process:
            rig = Rig(psutil.Process(process.pid))
            if started := rig.wait(120, rig.camera.get_subscription_count):
                yield rig
        rclpy.try_shutdown()
        if not started or process.returncode != 0:
            log.seek(0)
            raise SystemExit(f"The planner failed (status {process.returncode}):\n{log.read()[-3000:]}")
