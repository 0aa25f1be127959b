"""What every importer of recordings produces."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from pathlib import Path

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
