"""Which episodes may be scored, and which the baselines learn from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cefito_core.data.episodes import Dataset, Episode, Split
from cefito_core.data.names import name_key
from cefito_core.data.splits import overlapping_groups
from cefito_core.errors import DataError


@dataclass(frozen=True)
class Selection:
    """`notes` tell the user what may weaken the evaluation."""

    train: list[Episode]
    val: list[Episode]
    test: list[Episode]
    notes: list[str]


def select_episodes(dataset: Dataset, remembered: Mapping[Split, Sequence[str]]) -> Selection:
    """Test on what is marked test or left open, unless the bundle learned from it.

    remembered: the bundle's episode names by split. They outrank the dataset's marks, which can be edited.
    """
    train_keys = {name_key(name) for name in remembered.get("train", ())}
    val_keys = {name_key(name) for name in remembered.get("val", ())}
    train = [episode for episode in dataset.episodes if name_key(episode.name) in train_keys]
    val = [episode for episode in dataset.episodes if name_key(episode.name) in val_keys]
    learned = {episode.name for episode in train + val}
    test, leaking = [], 0
    for group in overlapping_groups(dataset.episodes):
        unseen = [episode for episode in group if episode.name not in learned]
        shares_footage = len(unseen) < len(group)
        test += [e for e in unseen if e.split == "test" or (e.split is None and not shares_footage)]
        leaking += shares_footage * sum(episode.split == "test" for episode in unseen)
    if not test:
        raise DataError(
            f"{dataset.path} has no episode to test on: the bundle learned from each one, or it is marked "
            "train or val. Add episodes under new names, with the split 'test' or none."
        )

    notes = []
    if leaking:
        notes.append(
            f"{leaking} episodes marked test share footage with training, which flatters the figures."
        )
    if missing := len(train_keys | val_keys) - len(learned):
        notes.append(
            f"{missing} episodes that the bundle learned from are not in this dataset. Episodes are known by "
            "name: if these were renamed, restore their names, or they count as unseen."
        )
    if not learned:
        train, val = ([e for e in dataset.episodes if e.split == split] for split in ("train", "val"))
    return Selection(train, val, test, notes)
