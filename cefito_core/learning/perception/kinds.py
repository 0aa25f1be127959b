"""Which objects there are. Names propose them, or else the pictures do; the pictures decide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse.csgraph import connected_components

from cefito_core.learning.perception.sightings import Look, Looker
from cefito_core.learning.perception.steps import Flags, Steps
from cefito_core.perception.peaks import find_peaks

SAME_SPOT = 1.5  # cells
_LEAST_TRAVEL = 3.0  # cells between the furthest sightings; what moves less is a fixture
_FEWEST_UNNAMED = 3  # steps from which the pictures alone can tell that a skill carries something


@dataclass(frozen=True, eq=False)
class Candidate:
    """name: empty where no name tells it. many: there seem to be several that look the same."""

    name: str
    look: Look
    many: bool


def moving_steps(steps: Steps) -> dict[str, Flags]:
    """For each subject that names send somewhere, the steps that do."""
    moves = np.array([bool(phrase.takes or phrase.destination) for phrase in steps.phrases])[steps.skill]
    moves &= ~steps.failed & (steps.subjects != "")
    return {str(name): moves & (steps.subjects == name) for name in np.unique(steps.subjects[moves])}


def named_candidates(looker: Looker, steps: Steps) -> list[Candidate]:
    """The subjects that have a look of their own, and travel. `set lamp to red` has none such."""
    proposed = moving_steps(steps)
    return [
        Candidate(name, look, _seems_many(look, steps))
        for name, look in zip(proposed, looker.look(list(proposed.values())), strict=True)
        if look.is_distinct and _travels(look)
    ]


def unnamed_candidates(looker: Looker, steps: Steps, free: Flags) -> list[Candidate]:
    """What the `free` steps carry: one look, which comes or goes at another spot each time."""
    owns = [own for skill in range(len(steps.phrases)) if (own := free & steps.of_skills([skill])).any()]
    looks = looker.look(owns)
    carrying = np.array([_wanders(look, steps) and look.is_distinct and _travels(look) for look in looks], bool)
    if not carrying.any():
        return []
    # Another skill carries the same object if each one's look changes in the other's steps.
    answers = np.array([[np.median(look.strength[own]) for own in owns] for look in looks])
    same = (np.minimum(answers, answers.T) > 0.3)[carrying]
    count, groups = connected_components(same[:, carrying])
    members = np.array([same[groups == group].any(axis=0) for group in range(count)])
    # A skill that answers to two objects turns one into the other, and carries neither.
    joined = [np.any(np.array(owns)[skills], axis=0) for skills in members & (members.sum(axis=0) == 1)]
    return [Candidate("", look, True) for look in looker.look(joined)]


def likely_name(candidate: Candidate, steps: Steps) -> str:
    """Of a single object that no name sends anywhere."""
    own = np.flatnonzero(candidate.look.own)
    subjects = Counter(steps.phrase(step).subject for step in own)
    skill = Counter(steps.phrase(step).name for step in own).most_common(1)[0][0]
    return next(iter(subjects)) if len(subjects) == 1 and all(subjects) else f'object of "{skill}"'


def _travels(look: Look) -> bool:
    points = np.array([sighting.at for sighting in look.sightings]).reshape(-1, 2)
    return len(points) > 1 and bool(np.hypot(*np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0)) > _LEAST_TRAVEL)


def _wanders(look: Look, steps: Steps) -> bool:
    """Whether the arrivals, or the departures, of most steps are unlike each other."""
    change = look.change(steps, look.own).reshape(int(look.own.sum()), -1)
    for part in (np.maximum(change - 0.15, 0), np.maximum(-change - 0.15, 0)):
        clear = part[part.max(axis=1) > 0.25]
        if len(clear) >= max(_FEWEST_UNNAMED, 0.75 * len(part)):
            clear /= np.linalg.norm(clear, axis=1, keepdims=True)
            if (clear @ clear.T)[np.triu_indices(len(clear), 1)].mean() < 0.6:
                return True
    return False


def _seems_many(look: Look, steps: Steps) -> bool:
    """A single object leaves from where it last came to. Failing such steps, it shows once in a frame."""
    at: dict[tuple[int, bool], list[Sequence[float]]] = {}
    for sighting in look.sightings:
        at.setdefault((sighting.step, sighting.arrives), []).append(list(sighting.at))
    broken = [
        np.linalg.norm(np.array(at[one, True])[:, None] - at[other, False], axis=2).min() > 2 * SAME_SPOT
        for one, other in pairwise(np.flatnonzero(look.own).tolist())
        if steps.episode[one] == steps.episode[other] and (one, True) in at and (other, False) in at
    ]
    if len(broken) >= 8:
        return bool(np.mean(broken) > 0.25)
    sample = look.energy[:: 1 + len(look.energy) // 200].astype(np.float32)
    varying = np.ptp(sample, axis=0) > 0.3
    at_once = max(map(len, at.values()))  # cameras that see it together
    return bool(np.mean([len(find_peaks(frame * varying, 0.6)) > at_once for frame in sample]) > 0.5)
