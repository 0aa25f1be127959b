"""How soon a running skill is halted, through the real planner, executor and `SkillServer`.

    python benchmarks/ros_stops.py BUNDLE [--trials 10] [--camera-hz 10]

BUNDLE is a facts bundle of the drawn vials. In each trial the arm first moves about for a second, and then a
hand enters. At the end the executor is killed during a skill. Prints one JSON object, and exits 1 if the arm
stopped a skill, a hand took more than three frames, or the kill more than two seconds. Three frames can
only hold where `reading_s`, the library's time for one frame, is under the camera's period.
"""

from __future__ import annotations

import json
import subprocess
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer
from cefito.action import Achieve
from rclpy.action import ActionClient
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from cefito_core import Planner
from cefito_core.worlds import make_world
from cefito_core.worlds.cameras import with_hand
from cefito_ros.demo.network import EXECUTOR, PLANNER, Network, local_network
from cefito_ros.runtime.call import Call
from cefito_ros.runtime.images import to_image
from cefito_ros.runtime.local import node_process
from cefito_ros.skills import SkillServer

STATE, WANT = ("spinner", "tray", "rack", "closed"), "open lid"
_PICTURES = 50


class Cell(SkillServer):
    """Skills run until they are stopped. halted: when the last one was, and after how many hand frames."""

    def __init__(self, camera_hz: float) -> None:
        super().__init__("vials")
        self.hand, self.running, self.frames, self._hand_frames = False, False, 0, 0
        self.halted: tuple[float, int] | None = None
        world, rng = make_world("vials"), np.random.default_rng(0)
        layout = world.lay_out(STATE, rng)
        # Drawn beforehand, each with the arm elsewhere: drawing would hold up this node's own answers.
        self.pictures = [world.draw(STATE, rng, layout) for _ in range(_PICTURES)]
        self._covered = [with_hand(rgb, rng) for rgb in self.pictures]
        self.camera = self.create_publisher(Image, "image", 1)
        self.client = ActionClient(self, Achieve, "achieve")
        self.create_timer(1 / camera_hz, self._publish)

    def run(self, name: str, should_stop: Callable[[], bool]) -> None:
        self.running = True
        while not should_stop():
            time.sleep(0.005)

    def halt(self) -> None:
        self.halted = self.halted or (time.monotonic(), self._hand_frames)

    def begin(self, network: Network) -> Call:
        self.hand, self.running, self.halted, self._hand_frames = False, False, None, 0
        call = Call(self.client, Achieve.Goal(wants=[WANT]))
        network.wait(lambda: self.running or call.done, "a skill")
        if call.done:
            raise SystemExit(call.result.message)
        return call

    def _publish(self) -> None:
        rgb = (self._covered if self.hand else self.pictures)[self.frames % _PICTURES]
        header = Header(stamp=self.get_clock().now().to_msg())
        self.camera.publish(to_image(rgb, header))
        self.frames, self._hand_frames = self.frames + 1, self._hand_frames + self.hand


def frames_to_halt(network: Network, cell: Cell, camera_hz: float) -> int:
    """Those that showed the hand; 0 if the skill was stopped before it came."""
    call, until = cell.begin(network), cell.frames + camera_hz
    network.wait(lambda: cell.frames >= until, "the arm's motion")
    cell.hand = True
    network.wait(lambda: cell.halted, "the halt")
    call.cancel()
    network.wait(lambda: call.done, "the executor's result")
    assert cell.halted
    return cell.halted[1]


def main(bundle: Path, trials: int = 10, camera_hz: float = 10.0) -> None:
    planning = {"bundle": bundle.resolve(), "threads": 1, "frame_timeout_s": 10.0}
    with (
        local_network({PLANNER: planning}) as network,
        node_process(EXECUTOR, {"server_timeout_s": 60.0}, output=subprocess.DEVNULL) as executor,
    ):
        network.add(cell := Cell(camera_hz))
        network.wait(lambda: cell.client.server_is_ready() and cell.camera.get_subscription_count(), "nodes")
        frames = [frames_to_halt(network, cell, camera_hz) for _ in range(trials)]
        cell.begin(network)
        executor.kill()
        killed = time.monotonic()
        network.wait(lambda: cell.halted, "the halt")
        assert cell.halted
        kill_s = round(cell.halted[0] - killed, 2)
        planner, rgb = Planner.load(bundle, "cpu", threads=1), cell.pictures[0]
        reading_s = round(timeit.timeit(lambda: planner.encode(rgb), number=10) / 10, 3)
    figures = {"stopped_by_arm": frames.count(0), "hand_frames": frames, "halt_after_kill_s": kill_s}
    print(json.dumps(figures | {"reading_s": reading_s}))
    raise typer.Exit(int(0 in frames or max(frames, default=0) > 3 or kill_s > 2))


if __name__ == "__main__":
    typer.run(main)
