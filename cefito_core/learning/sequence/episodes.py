"""The episodes as the sequence model takes them."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from cefito_core.data.episodes import Episode
from cefito_core.errors import DataError


def without_failures(episodes: Sequence[Episode]) -> list[Episode]:
    """A failed step demonstrates nothing, and may have changed anything: it splits its episode in two."""
    return [
        replace(episode, steps=tuple(steps))
        for episode in episodes
        for failed, steps in groupby(episode.steps, key=lambda step: step.failed)
        if not failed
    ]


def task_actions(episodes: Sequence[Episode]) -> dict[str, tuple[str, ...]]:
    """A(c): the skills that each task uses in `episodes`."""
    used: dict[str, set[str]] = {}
    for episode in episodes:
        used.setdefault(episode.task, set()).update(step.action for step in episode.steps)
    return {task: tuple(sorted(used[task])) for task in sorted(used)}


def check_lengths(path: Path, train: Sequence[Episode], val: Sequence[Episode], min_steps: int) -> None:
    """Refuse a split that holds no example of the shortest plan."""
    for name, episodes in (("training", train), ("validation", val)):
        if not episodes:
            raise DataError(f"{path}: every step of the {name} episodes failed. Record some that work.")
        longest = max(episodes, key=lambda episode: len(episode.steps))
        if len(longest.steps) < min_steps:
            raise DataError(
                f"{path}, line {longest.steps[0].line}: the {name} episodes are too short for plans of "
                f"{min_steps} steps; the longest, {longest.name!r}, has {len(longest.steps)}. "
                "Lower --steps, or record longer episodes."
            )


def checksum(*splits: Sequence[Episode]) -> str:
    """Of the rows that are learned from, but not of where the dataset lies. Checkpoints store it."""
    content = [
        [
            (
                e.name,
                e.task,
                [(s.action, s.before.path.name, s.before.at, s.after.path.name, s.after.at) for s in e.steps],
            )
            for e in split
        ]
        for split in splits
    ]
    return hashlib.sha256(repr(content).encode()).hexdigest()
