"""Training, validation and test episodes."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

from cefito_core.data.episodes import Dataset, Episode, Split
from cefito_core.data.names import name_key
from cefito_core.errors import DataError

_HELD_OUT_SHARE = 0.1
_Group = list[Episode]


def split_episodes(dataset: Dataset, seed: int) -> dict[Split, list[Episode]]:
    """Keep the marked splits, and divide the open episodes about 80/10/10.

    Validation episodes come out of `train` when none are marked. Episodes cut from the same footage stay
    together. The result depends on the seed and the names, not on the order of the rows.
    """
    parts: dict[Split | None, list[_Group]] = {"train": [], "val": [], "test": [], None: []}
    for group in sorted(overlapping_groups(dataset.episodes), key=lambda group: _lot(group, seed)):
        marks = [episode.split for episode in group if episode.split]
        by_split = defaultdict(list)
        for episode in group:
            by_split[episode.split or min(marks, key=list(parts).index, default=None)].append(episode)
        for split, episodes in by_split.items():
            parts[split].append(episodes)

    pool = parts[None] + parts["train"]
    supply = Counter(label for group in pool for label in _labels(group))
    needs_val = not parts["val"]
    open_count = _share(len(parts[None]), at_least_one=not parts["test"] and len(pool) > 1 + needs_val)
    parts["test"] += _hold_out(parts[None], open_count, supply, must=not parts["test"])
    rest = parts[None] + parts["train"] if needs_val else parts[None]
    val_count = _share(len(pool), at_least_one=True) if needs_val else open_count
    parts["val"] += _hold_out(rest, min(val_count, len(pool) - 1), supply, must=needs_val)
    parts["train"] = rest if needs_val else rest + parts["train"]
    if not parts["train"] or not parts["val"]:
        raise DataError(
            f"{dataset.path}: training needs an episode to learn from and a separate one to validate on, "
            "apart from those marked test. Record more episodes."
        )
    split_of = {e.name: split for split in parts if split for group in parts[split] for e in group}
    splits: tuple[Split, ...] = ("train", "val", "test")
    return {split: [e for e in dataset.episodes if split_of[e.name] == split] for split in splits}


def overlapping_groups(episodes: Sequence[Episode]) -> list[list[Episode]]:
    """Episodes that share footage: the same step, or overlapping spans of one recording."""
    parent = list(range(len(episodes)))

    def root(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    owners: dict[Hashable, int] = {}
    spans = defaultdict(list)
    for index, episode in enumerate(episodes):
        for step in episode.steps:
            parent[root(index)] = root(owners.setdefault((step.before, step.after), index))
            if step.before.at is not None and step.after.at is not None:
                spans[step.before.path].append((step.before.at, step.after.at, index))
    for recording in spans.values():
        reach, owner = -1.0, 0
        for start, end, index in sorted(recording):
            if start < reach:
                parent[root(index)] = root(owner)
            if end > reach:
                reach, owner = end, index
    groups = defaultdict(list)
    for index, episode in enumerate(episodes):
        groups[root(index)].append(episode)
    return list(groups.values())


def _lot(group: _Group, seed: int) -> bytes:
    return hashlib.sha256(f"{seed}/{min(name_key(episode.name) for episode in group)}".encode()).digest()


def _share(count: int, *, at_least_one: bool) -> int:
    return max(round(_HELD_OUT_SHARE * count), int(at_least_one))


def _labels(group: _Group) -> set[tuple[str, str]]:
    return {(episode.task, step.action) for episode in group for step in episode.steps if not step.failed}


def _hold_out(
    groups: list[_Group], count: int, supply: Counter[tuple[str, str]], *, must: bool
) -> list[_Group]:
    """Remove and return up to `count` groups, sparing the last that shows an action of a task.

    supply: how many groups left for training show each (task, action). must: take one even so.
    """
    taken: list[int] = []
    for index, group in enumerate(groups):
        if len(taken) < count and all(supply[label] > 1 for label in _labels(group)):
            taken.append(index)
            supply.subtract(_labels(group))
    if must and count > 0 and groups and not taken:
        taken.append(0)
        supply.subtract(_labels(groups[0]))
    return [groups.pop(index) for index in reversed(taken)]
