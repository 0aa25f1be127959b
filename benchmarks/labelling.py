"""`cefito label` and the tracker, on continuous video of a policy that sometimes fails.

    python benchmarks/labelling.py film WORLD FILMS [--count 16] [--seed 0] [--longest 5]
    python benchmarks/labelling.py label BUNDLE FILMS [--failures]
    python benchmarks/labelling.py track BUNDLE FILMS [--count N] [--failures]

`film` takes a drawn world, or `packing` in its simulator's environment. The others print one JSON object of
counts, and exit 1 if a target is missed. `label` counts:

steps_right: named rightly, with start and end each within a second. false_steps: reported, but never done.
retries_told: of the failed attempts that were tried again, those found. false_failures: where none was.
verdicts_*: of whole films, with the job's name as the want. times_real_time: by one thread's CPU time.

`track` asks `Tracker.done` at every frame, for the job and for each result of a skill in it. An answer is
free to change once while an attempt changes the truth, and may be None until it is first given.

flips: all other changes. false_true, false_false, not_told: answers, outside such an attempt and the
    second after it.
early_true: answers of True more than `EARLY_S` before the gripper has finished.
"""

from __future__ import annotations

import json
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import typer

from cefito_core.console import console
from cefito_core.worlds import make_world
from cefito_core.worlds.films.folder import Film, read_films, write_films
from cefito_core.worlds.films.policy import FPS

if TYPE_CHECKING:
    from cefito_core.labelling.labeller import Labels

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)
WITHIN_S, EARLY_S = 1.0 + 1e-6, 0.5


@app.command()
def film(world: str, films: Path, count: int = 16, seed: int = 0, longest: int = 5) -> None:
    write_films(make_world(world), films, count, seed, longest)


@app.command()
def label(bundle: Path, films: Path, failures: bool = False) -> None:
    from cefito_core import Planner
    from cefito_core.data.importers.lerobot.pictures import VideoStore
    from cefito_core.labelling.labeller import Labeller
    from cefito_core.labelling.sources import read_source

    planner, truths, counts = Planner.load(bundle, "cpu", threads=1), read_films(films), Counter[str]()
    started = time.process_time()
    source = read_source(films, VideoStore(films), planner.cameras, ())
    for episode in source.episodes:
        truth = truths[episode.name]
        labels = Labeller(planner).label(source, replace(episode, task=truth.task))
        counts += (found := count_labels(labels, truth))
        if failures and is_flawed(found):
            console.print(describe(labels, truth))
    film_s = sum(truth.frames for truth in truths.values()) / FPS
    speed = round(film_s / (time.process_time() - started), 1)
    print(json.dumps({**dict(sorted(counts.items())), "film_s": round(film_s), "times_real_time": speed}))
    met = (
        counts["steps_right"] >= 0.95 * (counts["steps"] + counts["false_steps"])
        and counts["verdicts_right"] >= 0.98 * counts["films"]
        and counts["verdicts_false_success"] <= 0.005 * counts["films"]
        and speed >= 5
    )
    raise typer.Exit(not met)


@app.command()
def track(bundle: Path, films: Path, count: int | None = None, failures: bool = False) -> None:
    from cefito_core import Planner
    from cefito_core.data.media.videos import read_video_frames

    planner, counts = Planner.load(bundle, "cpu", threads=1), Counter[str]()
    for name, truth in list(read_films(films).items())[:count]:
        tracker, answers = planner.track(), {want: list[bool | None]() for want in truth.at_first}
        for _, rgb in read_video_frames(films / f"{name}.mp4", (np.arange(truth.frames) / FPS).tolist()):
            assert isinstance(rgb, np.ndarray)
            tracker.see(rgb)
            for want, said in answers.items():
                said.append(tracker.done([want]))
        counts.update(films=1, frames=truth.frames)
        for want, said in answers.items():
            counts += (found := count_answers(said, truth, want))
            if failures and not found["wants_steady"]:
                runs = (f"{key} from {next(run)[0] / FPS}" for key, run in groupby(enumerate(said), _second))
                console.print(f"{name}, {want}: {', '.join(runs)}")
    print(json.dumps(dict(sorted(counts.items()))))
    raise typer.Exit(counts["wants_steady"] < counts["wants"])


def _second(pair: tuple[int, bool | None]) -> bool | None:
    return pair[1]


def count_labels(labels: Labels, truth: Film) -> Counter[str]:
    """A reported attempt is paired with a real one of its skill and outcome that it overlaps."""
    counts, left = Counter(films=1), labels.attempts
    for real in truth.attempts:
        failed = real.outcome != "worked"
        counts.update(steps=int(not failed), retries=int(failed and real is not truth.attempts[-1]))
        for one in left:
            start, end = one.before.at or 0, one.after.at or 0
            if (one.skill, one.failed) == (real.skill, failed) and start < real.end_s and real.start_s < end:
                left.remove(one)
                counts["retries_told" if failed else "steps_named"] += 1
                timely = max(abs(start - real.start_s), abs(end - real.end_s)) <= WITHIN_S
                counts["steps_right"] += timely and not failed
                break
    counts.update("false_failures" if one.failed else "false_steps" for one in left)
    wrong = {None: "not_told", True: "false_success", False: "false_failure"}[labels.reached]
    counts[f"verdicts_{'right' if labels.reached == truth.attempts[-1].holds[truth.task] else wrong}"] += 1
    return counts


def count_answers(said: Sequence[bool | None], truth: Film, want: str) -> Counter[str]:
    """`said` has an answer for each frame."""
    real: list[bool | None] = [truth.at_first[want]] * (len(said) + 1)
    counts, free = Counter(wants=1, answers=len(said)), 0
    for one in truth.attempts:
        start, done, end = (round(FPS * s) for s in (one.start_s, one.done_s - EARLY_S, one.end_s + 1))
        if one.holds[want] != real[-1]:
            real[start:] = [None] * (end - start) + [one.holds[want]] * (len(real) - end)
            counts["early_true"] += one.holds[want] * said[start:done].count(True)
            free += 1
    given = next((frame for frame, answer in enumerate(said) if answer is not None), len(said))
    counts["flips"] = max(sum(a != b for a, b in pairwise(said[given:])) - free, 0)
    names = {True: "false_true", False: "false_false", None: "not_told"}
    counts.update(names[a] for a, b in zip(said[given:], real[given:], strict=False) if b not in (None, a))
    counts["wants_steady"] = not any(counts[key] for key in ("flips", "early_true", *names.values()))
    counts["not_yet_told"] = given
    return counts


def is_flawed(counts: Counter[str]) -> bool:
    wrong = counts["false_steps"] + counts["false_failures"] + counts["steps"] - counts["steps_right"]
    return bool(wrong or not counts["verdicts_right"])


def describe(labels: Labels, truth: Film) -> str:
    real = truth.attempts[-1].holds[truth.task]
    lines = [f"{labels.name}, {truth.task}: {real}, said {labels.reached}. {labels.reason}"]
    lines += [
        f"  real {one.start_s:5.1f} {one.end_s:5.1f} {one.skill}: {one.outcome}" for one in truth.attempts
    ]
    lines += [
        f"  said {one.before.at:5.1f} {one.after.at:5.1f} {one.skill}{': failed' * one.failed}"
        for one in labels.attempts
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    app()
