"""Which facts exclude each other, and so describe one thing."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from cefito_core.learning.facts.arguments import Phrase, pattern, shared_words
from cefito_core.learning.facts.steps import Flags, Ints, Steps

_EXCLUSIVE = 0.62
_SAME_SUBJECT = 0.15
_MOST_VOTES = 6  # steps


@dataclass
class Part:
    """A thing while it is being learned. Its values are its `facts`, and last, that none of them holds.

    table: [skills, values], the value after each skill.
    rest: the fact that stands for "none of them"; None while that is not known to occur.
    """

    name: str
    facts: list[int]
    table: Ints
    rest: int | None = None
    toggled: bool = False
    own: list[int] = field(default_factory=list)  # the skills whose result is one of `facts`

    @classmethod
    def of(cls, facts: list[int], results: Ints, skills: Sequence[str]) -> Part:
        """Each skill sets its own result, and leaves the other things alone."""
        table = np.tile(np.arange(len(facts) + 1), (len(results), 1))
        for value, fact in enumerate(facts):
            table[results == fact] = value
        own = np.flatnonzero(np.isin(results, facts)).tolist()
        names = [skills[skill] for skill in own]
        return cls(shared_words(names) or " / ".join(names[:3]), facts, table, own=own)

    @property
    def all_facts(self) -> list[int]:
        """The fact of each value that occurs."""
        return self.facts if self.rest is None else [*self.facts, self.rest]

    def changed_by(self) -> Flags:
        """[skills]."""
        count = len(self.all_facts)
        return np.asarray((self.table[:, :count] != np.arange(count)).any(axis=1))


def merge_equal_results(holds: Flags, steps: Steps, results: Ints) -> Ints:
    """`results` with one fact for skills that bring about the same, such as `pick up red` and `unstack red`.

    holds: [frames, facts]. results: [skills], each one's fact or -1.
    """
    done = _steps_by_result(steps, results, holds.shape[1])
    appears = done.T @ (holds[steps.after] & ~holds[steps.before]) / (done.sum(axis=0)[:, None] + 1)
    _, groups = connected_components((appears > 0.75) & (appears.T > 0.75), directed=False)
    first = np.unique(groups, return_index=True)[1][groups]
    return np.where(results < 0, -1, first[results])


def group_facts(holds: Flags, steps: Steps, results: Ints, facts: Sequence[Phrase]) -> list[list[int]]:
    """Join facts whose skills clear each other, the clearest evidence first."""
    used = np.unique(results[results >= 0])
    if not len(used):
        return []
    done = _steps_by_result(steps, results, holds.shape[1])[:, used]
    before, after = holds[steps.before][:, used], holds[steps.after][:, used]
    held, cleared = (np.asarray(done.T @ seen, np.float64) for seen in (before, before & ~after))
    # What most pairs of one pattern do stands in where this pair was seldom seen.
    numbers: dict[object, int] = {}
    kinds = np.array(
        [[numbers.setdefault(pattern(facts[a], facts[b]), len(numbers)) for b in used] for a in used]
    )
    kinds = kinds.reshape(held.shape)
    # A fact that the reader sees everywhere is never cleared, so no pair may outvote the others.
    capped = np.minimum(held, _MOST_VOTES) * (1 - np.eye(len(used)))
    held, cleared, flat = capped, cleared * capped / np.maximum(held, 1), kinds.ravel()
    shared = (np.bincount(flat, cleared.ravel()) + 0.5) / (np.bincount(flat, held.ravel()) + 1)
    weight = np.clip(np.bincount(flat) / 2, 1, 3 * _MOST_VOTES)[kinds]
    held, cleared = held + weight, cleared + weight * shared[kinds]
    # Where nothing leaves the waste bin, no step contradicts a reader that takes it for the rack. Names do.
    subjects = np.array([facts[fact].subject for fact in used])
    cleared += _SAME_SUBJECT * held * ((subjects[:, None] == subjects) & (subjects != ""))
    groups = [[int(fact)] for fact in used]
    while len(groups) > 1:
        # Clearing one way only may be a side effect, or a lid that hides a part from an untrained reader.
        exclusive = (cleared / held + (cleared / held).T) / 2 - 2 * np.eye(len(groups))
        first, second = sorted(np.unravel_index(exclusive.argmax(), exclusive.shape))
        if exclusive[first, second] < _EXCLUSIVE:
            break
        groups[first] += groups.pop(second)
        held, cleared = (_join(counts, int(first), int(second)) for counts in (held, cleared))
    return [sorted(group) for group in groups]


def _steps_by_result(steps: Steps, results: Ints, facts: int) -> NDArray[np.float32]:
    """[steps, facts]: 1 where the step worked and has that result."""
    return ((results[steps.skill, None] == np.arange(facts)) & ~steps.failed[:, None]).astype(np.float32)


def _join(counts: NDArray[np.float64], first: int, second: int) -> NDArray[np.float64]:
    counts[first] += counts[second]
    counts[:, first] += counts[:, second]
    return np.delete(np.delete(counts, second, axis=0), second, axis=1)
