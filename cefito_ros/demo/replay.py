"""`cefito demo --scene`: the planner follows a recorded run in OGBench's scene."""

from __future__ import annotations

from pathlib import Path

from cefito_core.console import console
from cefito_ros.demo.network import PLANNER, local_network
from cefito_ros.demo.player import Player
from cefito_ros.demo.showing import draw, save_picture
from cefito_ros.demo.stored import read_take
from cefito_ros.planner.messages import describe


def replay(bundle: Path, picture: Path) -> None:
    """Print the plan for each recorded frame, and save a picture of the first."""
    take = read_take()
    moments = ["at the start", *(f"after {skill!r}" for skill in take.skills)]
    plans = []
    with local_network({PLANNER: {"bundle": bundle}}) as network:
        console.print("Started cefito_planner. Playing a recorded run on /image, its goal on /plan/goal.")
        player = Player(network)
        for moment, frame in zip(moments, take.frames, strict=True):
            plans.append(player.ask(frame, take.goal))
            print(f"Frame {moment}. {describe(plans[-1])}", flush=True)
    save_picture(draw(take.frames[0], take.goal, plans[0]), picture)
