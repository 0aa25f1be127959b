"""`cefito label` and the tracker, on continuous video of a policy that sometimes fails.

    python benchmarks/labelling.py film WORLD FILMS [--count 16] [--seed 0] [--longest 5]
    python benchmarks/labelling.py judge BUNDLE FILMS [--failures]

`film` takes a drawn world, or `packing` in its simulator's environment. `judge` prints one JSON object of
counts, and exits 1 if a target is missed:

steps_right: named rightly, with start and end each within a second. false_steps: reported, but never done.
failures_told: failed attempts that were found and named. false_failures: reported where none was.
verdicts_*: of whole films, with the job's name as the want. times_real_time: by one thread's CPU time.
live_*: `Tracker.done` ten times a second, on the frame that was last read, but for the attempt that changes
    the truth. A film is steady if the answer never changes without the truth, once it has been given.
arm_covered: frames read that were called `covered`. hand_covered: those with a hand drawn in that were.
"""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import typer

from cefito_core.console import console
from cefito_core.worlds import make_world
from cefito_core.worlds.cameras import with_hand
from cefito_core.worlds.films.folder import Film, read_films, write_films

if TYPE_CHECKING:
    from cefito_core import Planner
    from cefito_core.labelling.labeller import Labels
    from cefito_core.labelling.watching import Look

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
WITHIN_S = 1.0 + 1e-6
HANDS = 3  # for each film


@app.command()
def film(world: str, films: Path, count: int = 16, seed: int = 0, longest: int = 5) -> None:
    write_films(make_world(world), films, count, seed, longest)


@app.command()
def judge(bundle: Path, films: Path, failures: bool = False) -> None:
    from cefito_core import Planner
    from cefito_core.data.importers.lerobot.pictures import VideoStore
    from cefito_core.data.media.videos import read_video_frames
    from cefito_core.labelling.labeller import Labeller
    from cefito_core.labelling.sources import read_source

    planner, truths, counts = Planner.load(bundle, "cpu", threads=1), read_films(films), Counter[str]()
    source, rng = read_source(films, VideoStore(films), planner.cameras, ()), np.random.default_rng(0)
    film_s = cpu_s = 0.0
    for episode in source.episodes:
        truth, started = truths[episode.name], time.process_time()
        labeller = Labeller(planner, [truth.task])
        looks, fault = labeller.watch(source, episode)
        labels = labeller.explain(episode, looks, fault)
        cpu_s, end = cpu_s + time.process_time() - started, episode.steps[0].after
        film_s += end.at or 0
        found = count_labels(labels, truth) + count_live(planner, looks, truth)
        for _, rgb in read_video_frames(end.path, sorted(rng.uniform(0, end.at or 0, HANDS))):
            assert isinstance(rgb, np.ndarray)
            found.update(hands=1, hand_covered=planner.encode(with_hand(rgb, rng)).cause == "covered")
        counts += found
        if failures and is_flawed(found):
            console.print(describe(labels, truth))
    speed = round(film_s / cpu_s, 1)
    print(json.dumps({**dict(sorted(counts.items())), "film_s": round(film_s), "times_real_time": speed}))
    met = (
        counts["steps_right"] >= 0.95 * (counts["steps"] + counts["false_steps"])
        and counts["verdicts_right"] >= 0.98 * counts["films"]
        and counts["verdicts_false_success"] <= 0.005 * counts["films"]
        and counts["live_steady"] == counts["films"]
        and counts["arm_covered"] == 0
        and speed >= 5
    )
    raise typer.Exit(not met)


def count_labels(labels: Labels, truth: Film) -> Counter[str]:
    """A reported attempt is paired with a real one of its skill and outcome that it overlaps."""
    counts, left = Counter(films=1), labels.attempts
    for real in truth.attempts:
        failed = real.outcome != "worked"
        counts["failures" if failed else "steps"] += 1
        for one in left:
            start, end = one.before.frame.at or 0, one.after.frame.at or 0
            if (one.skill, one.failed) == (real.skill, failed) and start < real.end_s and real.start_s < end:
                left.remove(one)
                counts["failures_told" if failed else "steps_named"] += 1
                timely = max(abs(start - real.start_s), abs(end - real.end_s)) <= WITHIN_S
                counts["steps_right"] += timely and not failed
                break
    counts.update("false_failures" if one.failed else "false_steps" for one in left)
    wrong = {None: "not_told", True: "false_success", False: "false_failure"}[labels.reached]
    counts[f"verdicts_{'right' if labels.reached == truth.attempts[-1].reached else wrong}"] += 1
    return counts


def count_live(planner: Planner, looks: Sequence[Look], truth: Film) -> Counter[str]:
    tracker, seen = planner.track(), {look.tick: look.seen for look in looks}
    finishing = next((one for one in truth.attempts if one.reached), None)
    answers, latest = [], looks[0].seen
    for tick in range(looks[-1].tick + 1):
        tracker.see(latest := seen.get(tick, latest))
        if not finishing or not finishing.start_s <= tick / 10 < finishing.end_s:
            answers.append((bool(finishing and tick / 10 >= finishing.end_s), tracker.done([truth.task])))
    read = [look.seen for look in looks if not look.repeats]
    changes = [key for key, _ in groupby(answers)]
    return Counter(
        live_frames=len(answers),
        live_right=sum(real == said for real, said in answers),
        live_false_success=sum(said is True and not real for real, said in answers),
        live_steady=all(real == said for real, said in changes[changes[0][1] is None :]),
        frames_read=len(read),
        arm_covered=sum(one.cause == "covered" for one in read),
        arm_camera_fault=sum(one.cause == "camera" for one in read),
    )


def is_flawed(counts: Counter[str]) -> bool:
    wrong = counts["false_steps"] + counts["false_failures"] + counts["steps"] - counts["steps_right"]
    return bool(wrong or not counts["verdicts_right"])


def describe(labels: Labels, truth: Film) -> str:
    lines = [
        f"{labels.name}, {truth.task}: {truth.attempts[-1].reached}, said {labels.reached}. {labels.reason}"
    ]
    lines += [
        f"  real {one.start_s:5.1f} {one.end_s:5.1f} {one.skill}: {one.outcome}" for one in truth.attempts
    ]
    lines += [
        f"  said {one.before.frame.at:5.1f} {one.after.frame.at:5.1f} {one.skill}{': failed' * one.failed}"
        for one in labels.attempts
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    app()
