"""What every importer of recordings produces."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby
from pathlib import Path

from cefito_core.console import console
from cefito_core.data.episodes import Episode, Frame, Step
from cefito_core.data.names import clean_name, name_key

Label = tuple[float, str]  # seconds, name
Span = tuple[str, float, float]  # name, start, end


@dataclass(frozen=True)
class Segment:
    """One step, in seconds. Without an action it is a whole recording that the user has yet to label."""

    episode: str
    task: str
    action: str
    recording: Path
    start: float
    end: float
    topic: str = ""


def spans(labels: Sequence[Label], end: float) -> list[Span]:
    """From labels in order of time. Each lasts until the next, or until `end`; blank ones are kept."""
    stops = [time for time, _ in labels[1:]] + [end]
    return [
        (clean_name(name), start, min(stop, end)) for (start, name), stop in zip(labels, stops, strict=False)
    ]


def without_repeats(labels: Iterable[Label]) -> list[Label]:
    """The first of each run of one name."""
    key = cache(name_key)
    return [next(run) for _, run in groupby(labels, key=lambda label: key(label[1]))]


def step_of(action: str, views: Sequence[tuple[Frame, Frame]]) -> Step:
    """A step that is in no table yet, from each camera's frames before and after it."""
    before, after = (replace(one, others=tuple(rest)) for one, *rest in zip(*views, strict=True))
    return Step(action, before, after, line=0)


def episodes_of(cameras: Sequence[Sequence[Segment]]) -> list[Episode]:
    """Join each camera's segments of one recording. A step that some camera lacks is left out."""
    by_step = [{(s.action, s.start if s.action else 0.0): s for s in segments} for segments in cameras]
    steps: dict[tuple[str, str], list[Step]] = {}
    for key, first in by_step[0].items():
        if all(key in known for known in by_step):
            views = [known[key] for known in by_step]
            # Near a recording's edges, every camera has to show the same moment.
            times = max(view.start for view in views), min(view.end for view in views)
            frames = [tuple(Frame(v.recording, time, v.topic or None) for time in times) for v in views]
            step = step_of(first.action, [(before, after) for before, after in frames])
            steps.setdefault((first.episode, first.task), []).append(step)
    if lacking := len(set().union(*by_step)) - sum(map(len, steps.values())):
        console.print(f"note: left out {lacking} steps of '{cameras[0][0].recording}' that a camera missed.")
    return [Episode(name, task, tuple(some)) for (name, task), some in steps.items()]
