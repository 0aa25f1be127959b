"""What a skill does beside its own result, counted from what the reader sees."""

from __future__ import annotations

import numpy as np

from cefito_core.learning.facts.steps import Floats, Ints, Steps
from cefito_core.learning.facts.things import Part

_FEWEST = 3
_NEARLY_ALWAYS = 0.7
_UNSEEN = -1


def seen_values(part: Part, logits: Floats) -> Ints:
    """[frames]: the value that the reader sees, from each frame alone."""
    scores = logits[:, part.facts]
    rest = 0 if part.rest is None else np.minimum(logits[:, part.rest], 0)
    return np.where(
        scores.max(axis=1) > rest, scores.argmax(axis=1), _UNSEEN if part.rest is None else len(part.facts)
    )


def count_effects(part: Part, logits: Floats, steps: Steps) -> None:
    """Fill in `part.table` for the skills whose result lies elsewhere."""
    values, count = seen_values(part, logits), len(part.facts) + 1
    before, after = values[steps.before], values[steps.after]
    usable = ~steps.failed & (before != _UNSEEN) & (after != _UNSEEN)
    counts = np.zeros((len(part.table), count, count))
    np.add.at(counts, (steps.skill[usable], before[usable], after[usable]), 1)
    for skill in set(range(len(counts))) - set(part.own):
        moves, kept = counts[skill], np.arange(count)
        certain = (moves.max(axis=1) >= _FEWEST) & (moves.max(axis=1) >= _NEARLY_ALWAYS * moves.sum(axis=1))
        part.table[skill] = np.where(certain, moves.argmax(axis=1), kept)
        # A skill that always ends in one value does so from the values that it was not seen in, too.
        end, ends = moves.sum(axis=0).argmax(), moves.sum(axis=0)
        others = np.delete(moves, end, axis=0)
        if (
            (part.table[skill] != kept).any()
            and ends[end] >= 0.9 * ends.sum()
            and others[:, end].sum() >= 0.9 * others.sum()
        ):
            part.table[skill] = end


def starts_elsewhere(part: Part, logits: Floats, steps: Steps) -> bool:
    """Whether the thing is often in none of its facts when taken, as in a tray that no skill fills."""
    taken = np.isin(steps.skill, part.own) & ~steps.failed
    nowhere = logits[steps.before[taken]][:, part.facts].max(axis=1) < -1
    return bool(nowhere.sum() >= max(_FEWEST, 0.1 * taken.sum()))
