"""Which rows make an episode, when rows of one name do not all lie together."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count, groupby
from pathlib import Path

from cefito_core.data.episodes import Episode, Step
from cefito_core.data.names import name_key
from cefito_core.data.problems import Problem
from cefito_core.data.table.rows import Row

# For each file, the start and the episode of its rows, in order of time.
_Starts = dict[Path, list[tuple[float, str]]]


def group_rows(rows: list[Row], warnings: list[Problem]) -> list[list[Row]]:
    """The rows of each episode, in order of first appearance.

    A name that comes back after other episodes goes on with its episode if the frames do. Otherwise it was
    used twice, and joining the two would teach a change of scene that no skill made.
    """
    by_file: _Starts = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.step.before.at or 0):
        by_file[row.step.before.path].append((row.step.before.at or 0, row.episode))
    taken = {name_key(row.episode) for row in rows}
    groups: list[list[Row]] = []
    latest: dict[str, list[Row]] = {}
    for previous, row in zip([None, *rows], rows, strict=False):
        group = latest.get(row.episode)
        if (
            group
            and previous
            and previous.episode != row.episode
            and not _goes_on(group[-1].step, row, by_file)
        ):
            name = _take_next_name(row.episode, taken)
            message = (
                f"the episode name {row.episode!r} is used again after line {group[-1].step.line}, with "
                f"other frames, so these rows are read as the episode {name!r}. Give each demonstration a "
                "name of its own, and keep its rows together."
            )
            warnings.append(Problem(row.step.line, message))
            group = latest[row.episode] = [replace(row, episode=name)]
            groups.append(group)
        elif group:
            group.append(row)
        else:
            groups.append(latest.setdefault(row.episode, [row]))
    _share_labels(rows, groups)
    return groups


def cut_at(lines: set[int], episodes: list[Episode]) -> Iterator[Episode]:
    """Without the steps on these lines. One may have changed the scene, so a new episode starts after it."""
    taken = {name_key(episode.name) for episode in episodes}
    for episode in episodes:
        runs = groupby(episode.steps, key=lambda step: step.line in lines)
        for number, steps in enumerate(tuple(run) for left_out, run in runs if not left_out):
            yield replace(
                episode, name=_take_next_name(episode.name, taken) if number else episode.name, steps=steps
            )


def _take_next_name(name: str, taken: set[str]) -> str:
    free = next(n for k in count(2) if name_key(n := f"{name} ({k})") not in taken)
    taken.add(name_key(free))
    return free


def _goes_on(last: Step, row: Row, by_file: _Starts) -> bool:
    """Whether `row` starts with the frame that `last` ended on, or later in a recording of their own."""
    start = row.step.before
    if start == last.after:
        return True
    if start.path != last.after.path or start.at is None or last.before.at is None:
        return False
    starts = by_file[start.path]
    first = bisect_right(starts, last.before.at, key=lambda entry: entry[0])
    between = range(first, bisect_left(starts, start.at, key=lambda entry: entry[0]))
    return start.at > last.before.at and all(starts[index][1] == row.episode for index in between)


def _share_labels(rows: list[Row], groups: list[list[Row]]) -> None:
    """One row may give the task or split for all rows of its name, even if they became two episodes."""
    typed_names = {row.step.line: row.episode for row in rows}
    tasks = {row.episode: row.task for row in reversed(rows) if row.task}
    splits = {row.episode: row.split for row in reversed(rows) if row.split}
    for group in groups:
        name = typed_names[group[0].step.line]
        if name in tasks and not any(row.task for row in group):
            group[0] = replace(group[0], task=tasks[name])
        if name in splits and not any(row.split for row in group):
            group[0] = replace(group[0], split=splits[name])
