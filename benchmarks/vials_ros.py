"""Goals in the drawn vials through the real planner, executor and `SkillServer`, with things going wrong.

    python benchmarks/vials_ros.py BUNDLE [--goals 100] [--seed 0] [--endless]

A tenth of the skills report success and do nothing. After another tenth a hand comes into view and moves
something. The world judges each ending. Prints one JSON object; each goal's line goes to standard error.

With --endless no skill ends by itself, and the executor has to end it by the camera. A vial is then seen on
its way, so its result seems to hold before it does, and a fifth of the skills fumble: they get there, fall
back and start again. A skill that is stopped before its work is done has been ended early, and does nothing.
"""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer
from cefito.action import Achieve
from cefito.msg import CameraImage
from rclpy.action import ActionClient
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from cefito_core.console import console
from cefito_core.worlds import make_world
from cefito_core.worlds.cameras import with_hand
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import Layout
from cefito_ros.demo.network import EXECUTOR, PLANNER, local_network
from cefito_ros.runtime.call import Call
from cefito_ros.runtime.images import to_image
from cefito_ros.skills import SkillServer

IDLE_SHARE = DISTURBED_SHARE = 0.1
FUMBLE_SHARE = 0.2
CAMERA_HZ = 30
HAND_S = 0.3
WAY_S = 0.2
_WAY_STEPS = 4
_OUTCOMES = {code: name.lower() for name, code in vars(Achieve.Result).items() if type(code) is int}


class VialsCell(SkillServer):
    """The camera and the skills. `counts` says what became of the skills.

    overruns_s: for each endless skill that did its work, how long it then ran on.
    """

    def __init__(self, endless: bool) -> None:
        super().__init__("vials")
        self.world, self.counts, self._endless = make_world("vials"), Counter[str](), endless
        self.overruns_s: list[float] = []
        self.camera = self.create_publisher(Image, "image", 1)
        self.reset(np.random.default_rng(0))
        self.create_timer(1 / CAMERA_HZ, self._publish)

    def reset(self, rng: np.random.Generator) -> None:
        self._rng, self._hand, self._layout = rng, (0.0, None), Layout()
        self._settle(self.world.random_state(rng))

    def run(self, name: str, should_stop: Callable[[], bool]) -> None:
        world, fate = self.world, self._rng.random()
        after = world.after(self.state, name)
        self.counts["started"] += 1
        done_at = None
        if after is None or fate < IDLE_SHARE:
            self.counts["could_not_run" if after is None else "did_nothing"] += 1
        elif not self._endless:
            self._settle(after)
        elif self._carry(after, should_stop):
            done_at = time.monotonic()
        else:
            self.counts["ended_early"] += 1
            self._settle(self.state)
        while self._endless and not should_stop():
            time.sleep(0.005)
        if done_at:
            self.overruns_s.append(time.monotonic() - done_at)
        if fate > 1 - DISTURBED_SHARE:
            self._disturb()

    def halt(self) -> None:
        """A drawn arm has no momentum."""

    def _carry(self, after: State, should_stop: Callable[[], bool]) -> bool:
        """Whether the work was done before the skill was told to stop."""
        begin, end = self._layout, self.world.lay_out(after, self._rng, self._layout)
        way = list(np.linspace(0, 1, _WAY_STEPS + 1)[1:])
        way = [*way, 0.0, 0.0, *way] if self._rng.random() < FUMBLE_SHARE else way
        began = time.monotonic()
        # By the clock, as a real arm moves: a busy machine must not stretch the way.
        while (step := int((time.monotonic() - began) * _WAY_STEPS / WAY_S)) < len(way):
            if should_stop():
                return False
            share = way[step]
            moving = {
                thing: (value, tuple(np.add(begin[thing][1], share * np.subtract(point, begin[thing][1]))))
                for thing, (value, point) in end.items()
            }
            shown = after if share > 0.5 else self.state
            layout = {thing: (self.world.value(shown, thing), at) for thing, (_, at) in moving.items()}
            self._picture = self.world.draw(shown, self._rng, layout)
            time.sleep(WAY_S / _WAY_STEPS)
        self._layout = end
        self._settle(after)
        return True

    def _disturb(self) -> None:
        """Any one change that leaves every goal within reach."""
        world = self.world
        changes = [world.after(self.state, skill) for skill in world.skills if "discard" not in skill]
        possible = [state for state in changes if state]
        self._settle(possible[self._rng.integers(len(possible))])
        self._hand = time.monotonic() + HAND_S, with_hand(self._picture, self._rng)
        self.counts["disturbed"] += 1

    def _settle(self, state: State) -> None:
        self.state, self._layout = state, self.world.lay_out(state, self._rng, self._layout)
        self._picture = self.world.draw(state, self._rng, self._layout)

    def _publish(self) -> None:
        header = Header(stamp=self.get_clock().now().to_msg())
        until, covered = self._hand
        self.camera.publish(to_image(covered if time.monotonic() < until else self._picture, header))


def main(
    bundle: Path,
    goals: int = 100,
    seed: int = 0,
    endless: bool = False,
    steady_time_s: float = 0.3,
    skill_timeout_s: float = 3.0,
) -> None:
    """The two times are the executor's parameters with --endless, shortened as the drawn skills are."""
    planning = {"bundle": bundle.resolve(), "threads": 1, "frame_timeout_s": 10.0}
    executing = {"settle_time_s": 0.05, "plan_timeout_s": 60.0, "server_timeout_s": 60.0}
    if endless:
        executing |= {
            "watch_skills": True,
            "steady_time_s": steady_time_s,
            "skill_timeout_s": skill_timeout_s,
        }
    reached, false_claims, noticed, endings = 0, 0, 0, Counter[str]()
    with local_network({PLANNER: planning, EXECUTOR: executing}) as network:
        network.add(cell := VialsCell(endless))
        client = ActionClient(cell, Achieve, "achieve")
        network.wait(lambda: client.server_is_ready() and cell.camera.get_subscription_count(), "the nodes")
        began = time.monotonic()
        for number in range(goals):
            rng = np.random.default_rng([seed, 3, number])
            goal = cell.world.random_state(rng)
            picture = CameraImage(image=to_image(cell.world.draw(goal, rng)))
            cell.reset(rng)
            call = Call(client, Achieve.Goal(goal_images=[picture]))
            network.wait(lambda call=call: call.done, "the executor's result", timeout_s=600)
            reached += call.succeeded and cell.state == goal
            false_claims += call.succeeded and cell.state != goal
            noticed += len(call.result.failed_actions)
            endings[_OUTCOMES[call.result.outcome]] += 1
            console.print(
                f"Goal {number}, {'met' if cell.state == goal else 'NOT met'}: {call.result.message} "
                f"So far: {dict(cell.counts)}"
            )
        seconds = round(time.monotonic() - began)
    figures = {"goals": goals, "reached": reached, "false_goal_reached": false_claims, "endings": endings}
    if cell.overruns_s:
        figures["overrun_s_median_p95"] = np.percentile(cell.overruns_s, [50, 95]).round(2).tolist()
    print(json.dumps(figures | {"skills": cell.counts, "reported_failed": noticed, "seconds": seconds}))


if __name__ == "__main__":
    typer.run(main)
