"""Replay the recorded steps on what the reader sees in each frame alone. A lost fact shows here."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cefito_core.learning.facts.discovery import Discovery
from cefito_core.learning.facts.steps import Flags, Ints, Steps

_MOST_MISLABELLED = 0.2  # of a skill's steps; beyond it, the reader is more likely at fault than the labels


@dataclass(frozen=True)
class Replay:
    """values: [frames, things], as read. changes: [skills, things], what each skill can change.

    right: [steps, things], the thing ends as predicted, and has changed if the skill's result is about it.
    looks_like: [steps], another skill that explains a step which its own does not; otherwise -1.
    counted: [steps], those that worked and are not taken for mislabelled.
    """

    values: Ints
    changes: Flags
    right: Flags
    looks_like: Ints
    counted: Flags

    @property
    def explained(self) -> Flags:
        return np.asarray(self.right.all(axis=1))


def replay(found: Discovery, steps: Steps) -> Replay:
    values = np.column_stack([found.logits[:, part.all_facts].argmax(axis=1) for part in found.parts])
    changes = np.column_stack([part.changed_by() for part in found.parts])
    before, after = values[steps.before], values[steps.after]
    right = np.zeros(before.shape, bool)
    for thing, part in enumerate(found.parts):
        predicted = part.table[steps.skill, before[:, thing]]
        idle = np.isin(steps.skill, part.own) & (before[:, thing] == predicted)
        right[:, thing] = (after[:, thing] == predicted) & ~idle

    looks_like = np.full(len(steps), -1)
    for step in np.flatnonzero(~right.all(axis=1) & ~steps.failed & (before != after).any(axis=1)):
        ends = np.column_stack(
            [part.table[:, value] for part, value in zip(found.parts, before[step], strict=True)]
        )
        fitting = np.flatnonzero((ends == after[step]).all(axis=1))
        looks_like[step] = next((skill for skill in fitting if skill != steps.skill[step]), -1)
    odd = np.bincount(steps.skill[looks_like >= 0], minlength=len(steps.skills))
    mislabelled = (looks_like >= 0) & (odd <= np.maximum(1, _MOST_MISLABELLED * steps.examples))[steps.skill]
    return Replay(values, changes, right, looks_like, ~steps.failed & ~mislabelled)
