"""Ten minutes of 1080p at 30 Hz, with goal changes, bad frames and camera restarts.

    python benchmarks/ros_soak.py BUNDLE DATA

Exits 1 on a crash, a plan for an old goal, a goal or a restart that got no answer, or memory growth
of 5% or more after the first minute; also if the machine was too busy to send 30 frames a second.
"""

from __future__ import annotations

import hashlib
import json
import random
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer
from cefito.msg import Plan
from ros_rig import Rig, episode_ends, running_planner
from sensor_msgs.msg import Image

from cefito_ros.runtime.images import to_image

_RATE_HZ = 30
_GOAL_EVERY_S = 11
_RESTART_EVERY_S = 47
_RESTART_LASTS_S = 4  # longer than frame_timeout_s, so each must withdraw the plan
_BAD_SHARE = 0.03


@dataclass(frozen=True)
class SentGoal:
    """after_frame: the number of the last frame sent before this goal."""

    id: str
    after_frame: int


def main(bundle: Path, data: Path, minutes: float = typer.Option(10.0, min=1.5), seed: int = 0) -> None:
    pairs = episode_ends(data, 6, (1920, 1080))
    with running_planner(bundle=bundle) as rig:
        goals, memory, report = _play(rig, pairs, minutes * 60, random.Random(seed))
        plans = [plan for _, plan in rig.plans]

    answers = [plan for plan in plans if plan.status != Plan.NO_PLAN]
    # The first frames after a goal may overtake it on their own topic; a second's worth may not.
    late = [
        plan
        for plan in answers
        if any(
            number > plan.goal_stamp.sec and plan.frame_stamp.sec > goal.after_frame + _RATE_HZ
            for number, goal in enumerate(goals, 1)
        )
    ]
    newest = np.maximum.accumulate([plan.goal_stamp.sec for plan in plans])
    backwards = [plan for plan, number in zip(plans, newest, strict=True) if plan.goal_stamp.sec < number]
    mislabelled = [plan for plan in answers if plan.goal_id != goals[plan.goal_stamp.sec - 1].id]
    # A second's reading swings by the frames in flight, so compare medians of half a minute.
    early, final = (float(np.median(window)) / 2**20 for window in (memory[60:90], memory[-30:]))
    report |= {
        "plans": len(answers),
        "plans_for_an_old_goal": len(late) + len(backwards) + len(mislabelled),
        "goals": len(goals),
        "goals_answered": len({plan.goal_stamp.sec for plan in answers}),
        "withdrawals_for_silence": sum(plan.reason.startswith("withdrawn: No frame") for plan in plans),
        "memory_after_first_minute_mb": round(early, 1),
        "memory_at_end_mb": round(final, 1),
        "memory_growth_percent": round(100 * (final / early - 1), 2),
    }
    print(json.dumps(report, indent=2))
    passed = (
        report["plans_for_an_old_goal"] == 0
        and report["goals_answered"] == len(goals)
        and report["withdrawals_for_silence"] >= report["camera_restarts"]
        and report["memory_growth_percent"] < 5
    )
    if report["rate_hz"] < 0.98 * _RATE_HZ:
        typer.echo(
            f"The camera reached only {report['rate_hz']} Hz. Run this on a quieter machine.", err=True
        )
        passed = False
    raise typer.Exit(int(not passed))


def _play(
    rig: Rig, pairs: list[tuple[np.ndarray, np.ndarray]], seconds: float, chance: random.Random
) -> tuple[list[SentGoal], list[int], dict[str, float]]:
    """Frames and goals carry their numbers as stamps. Memory is the planner's resident bytes each second."""
    frames, pictures = ([to_image(pair[side]) for pair in pairs] for side in (0, 1))
    ids = [hashlib.sha256(picture.data).hexdigest()[:16] for picture in pictures]
    bad = _bad_frames(frames[0])
    goals: list[SentGoal] = []
    memory: list[int] = []
    sent = bad_sent = restarts = 0
    began, filming_s = time.monotonic(), 0.0
    while (now := time.monotonic() - began) < seconds:
        while len(memory) <= now:
            memory.append(rig.planner.memory_info().rss)
        if now < seconds - 2 * _RESTART_LASTS_S and now >= len(goals) * _GOAL_EVERY_S:
            which = len(goals) % len(pairs)
            goals.append(SentGoal(ids[which], sent))
            pictures[which].header.stamp.sec = len(goals)
            rig.goals.publish(pictures[which])
        if now < seconds - 2 * _RESTART_LASTS_S and now >= (restarts + 1) * _RESTART_EVERY_S:
            restarts += 1
            rig.destroy_publisher(rig.camera)
            rig.wait(_RESTART_LASTS_S)
            rig.camera = rig.new_camera()
            continue
        is_bad = chance.random() < _BAD_SHARE
        frame = chance.choice(bad) if is_bad else frames[(len(goals) - 1) % len(pairs)]
        sent, bad_sent = sent + 1, bad_sent + is_bad
        frame.header.stamp.sec = sent
        rig.camera.publish(frame)
        filming_s = time.monotonic() - began - restarts * _RESTART_LASTS_S
        rig.wait(max(sent / _RATE_HZ - filming_s, 0.001))
    rate = round(sent / filming_s, 1)
    return (
        goals,
        memory,
        {"frames": sent, "rate_hz": rate, "bad_frames": bad_sent, "camera_restarts": restarts},
    )


def _bad_frames(good: Image) -> list[Image]:
    size = {"width": good.width, "height": good.height}
    return [
        Image(**size, encoding="rgb8", step=good.step, data=good.data[:1000]),
        Image(**size, encoding="16UC1", step=2 * good.width, data=good.data[: 2 * good.width * good.height]),
        Image(width=60_000, height=60_000, encoding="rgb8", step=180_000),
        Image(),
    ]


if __name__ == "__main__":
    typer.run(main)
