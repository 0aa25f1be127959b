"""Which objects there are. Names propose them, or else the pictures do; the pictures decide."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

from cefito_core.learning.perception.fixtures import FoundFixture
from cefito_core.learning.perception.sightings import Look, Looker
from cefito_core.learning.perception.sites import Changes
from cefito_core.learning.perception.steps import Flags, Floats, Steps, at_most
from cefito_core.perception.peaks import find_peaks

SAME_SPOT = 1.5  # cells
_LEAST_TRAVEL = 3.0  # cells between the furthest sightings; what moves less is a fixture
_NAMED_CONFUSION, _UNNAMED_CONFUSION = 0.55, 0.18  # the most; a name is evidence too
_FAINT = 0.4  # of the change that an object usually makes
_LEAST_SIZE = 0.1  # among many features, a few steps always share some faint one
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


def named_candidates(looker: Looker, changes: Changes, steps: Steps, open_: Flags) -> list[Candidate]:
    """The subjects that have a look of their own, and travel. `set lamp to red` has none such."""
    proposed = moving_steps(steps)
    fixed = _fixed_subjects(changes, steps, proposed)
    proposed = {name: own for name, own in proposed.items() if open_[own].all() and name not in fixed}
    return [
        Candidate(name, _on_other_ground(look, looker, steps), _seems_many(look, steps))
        for name, look in zip(proposed, looker.look(list(proposed.values())), strict=True)
        if look.confusion < _NAMED_CONFUSION and _travels(look)
    ]


def _on_other_ground(look: Look, looker: Looker, steps: Steps) -> Look:
    """Adds a second look for each destination where the first hardly sees it arrive."""
    destinations = np.array([phrase.destination for phrase in steps.phrases])[steps.skill]
    for destination in filter(None, np.unique(destinations[look.own])):
        own = look.own & (destinations == destination)
        if own.sum() >= _FEWEST_UNNAMED and np.median(look.change(steps, own).max(axis=(1, 2))) < _FAINT:
            left = ndimage.binary_dilation((look.change(steps, own) < -_FAINT).any(axis=0))
            (second,) = looker.look([own], [[left]])
            second = replace(second, sightings=[one for one in second.sightings if one.arrives])
            shows = len(second.sightings) > 0.7 * own.sum() and second.size > _LEAST_SIZE
            if shows and second.confusion < _NAMED_CONFUSION and _lasts(second, steps):
                kept = [one for one in look.sightings if not (one.arrives and own[one.step])]
                energy = np.maximum(look.energy, second.energy)
                look = replace(look, energy=energy, sightings=[*kept, *second.sightings])
    return look


def with_other_skills(
    candidate: Candidate, looker: Looker, steps: Steps, free: Flags, fixtures: Sequence[FoundFixture]
) -> Candidate:
    """Adds the `free` steps that carry it although their names give no place, such as `discard the vial`."""
    own = candidate.look.own.copy()
    for skill in np.unique(steps.skill[free]):
        its = free & (steps.skill == skill)
        fixed = any(fixture.changes(steps)[its].mean() > 0.5 for fixture in fixtures)  # a lid only hides it
        if (
            not fixed
            or (steps.phrases[skill].subject == candidate.name and _leaves(candidate.look, steps, its))
        ) and np.median(candidate.look.strength[its]) > 0.5:
            own |= its
    return candidate if (own == candidate.look.own).all() else replace(candidate, look=looker.look([own])[0])


def _leaves(look: Look, steps: Steps, chosen: Flags) -> bool:
    """Whether it both goes from one spot and comes to another."""
    change = look.change(steps, chosen)
    return bool(np.median(np.minimum(change.max(axis=(1, 2)), -change.min(axis=(1, 2)))) > 0.25)


def unnamed_candidates(
    looker: Looker, steps: Steps, free: Flags, fixtures: Sequence[FoundFixture], explained: Flags
) -> list[Candidate]:
    """What the `free` steps carry, beside changing `fixtures`: a look that comes or goes at varying spots.

    explained: [steps], those that change any fixture, also one that may turn out to be an object.
    """
    owns = [own for skill in range(len(steps.phrases)) if (own := free & steps.of_skills([skill])).any()]

    def taken(own: Flags) -> list[Flags]:
        return [fixture.cells for fixture in fixtures if fixture.changes(steps)[own].mean() > 0.3]

    looks = looker.look(owns, list(map(taken, owns)))
    carrying = np.array([_carries(look, steps, bool(explained[look.own].any())) for look in looks], np.bool_)
    if not carrying.any():
        return []
    # Another skill carries the same object if each one's look changes in the other's steps.
    answers = np.array([[np.median(look.strength[own]) for own in owns] for look in looker.look(owns)])
    same = (np.minimum(answers, answers.T) > 0.3)[carrying]
    count, groups = connected_components(same[:, carrying])
    members, found = np.array([same[groups == group].any(axis=0) for group in range(count)]), []
    # A skill that answers to two objects turns one into the other, and carries neither.
    for skills in members & ((members.sum(axis=0) == 1) | carrying):
        own = np.array(owns)[skills & carrying].any(axis=0)
        (look,) = looker.look([own], [taken(own)])
        if not (many := _seems_many(look, steps)):  # then it is followed also to spots where it looks fixed
            (look,) = looker.look([np.array(owns)[skills].any(axis=0)])
        found.append(Candidate("", look, many))
    return found


def _carries(look: Look, steps: Steps, changes_a_fixture: bool) -> bool:
    """Without other steps to compare with, the arm would pass. Few steps cannot show it at varying spots."""
    few = look.own.sum() < _FEWEST_UNNAMED and not changes_a_fixture
    return (
        not look.own.all()
        and look.size > _LEAST_SIZE
        and look.confusion < _UNNAMED_CONFUSION
        and _travels(look)
        and (_leaves(look, steps, look.own) if few else _wanders(look, steps))
        and _lasts(look, steps)
    )


def likely_name(candidate: Candidate, steps: Steps) -> str:
    """Of a single object that no name sends anywhere."""
    own = np.flatnonzero(candidate.look.own)
    subjects = Counter(steps.phrase(step).subject for step in own)
    skill = Counter(steps.phrase(step).name for step in own).most_common(1)[0][0]
    return next(iter(subjects)) if len(subjects) == 1 and all(subjects) else f'object of "{skill}"'


def _fixed_subjects(changes: Changes, steps: Steps, subjects: Mapping[str, Flags]) -> set[str]:
    """Those whose skills all change one spot, which no other subject's do, whatever their destination."""
    spots = {}
    for name, own in subjects.items():
        skills, counts = np.unique(steps.skill[own], return_counts=True)
        powers = np.array([changes.power(skill) for skill in skills[np.argsort(-counts)[:4]]]).clip(min=0)
        spots[name] = powers / (np.linalg.norm(powers, axis=1, keepdims=True) + 1e-9)
    return {
        name
        for name, own in spots.items()
        if len(own) > 1 and (own @ own.T).min() > 0.35 and changes.is_one_spot(own.sum(axis=0))
        if all((own @ other.T).max() < 0.5 for other in spots.values() if other is not own)
    }


def _travels(look: Look) -> bool:
    points = np.array([sighting.at for sighting in look.sightings]).reshape(-1, 2)
    return len(points) > 1 and bool(
        np.hypot(*np.ptp(np.quantile(points, [0.1, 0.9], axis=0), axis=0)) > _LEAST_TRAVEL
    )


def _lasts(look: Look, steps: Steps) -> bool:
    """Whether it is often still there a step later, or was a step earlier. The arm is not."""
    stays = []
    for step, at, arrives in look.sightings:
        beside, ends = (step + 1, steps.after) if arrives else (step - 1, steps.before)
        if 0 <= beside < len(steps) and steps.episode[beside] == steps.episode[step]:
            then, now = look.energy[ends[[beside, step]], round(at[1]), round(at[0])]
            stays.append(then > 0.4 * now)
    return not stays or bool(np.mean(stays) > 0.4)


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
    varying = look.varying
    return others_stay(
        lambda frame: find_peaks(look.energy[frame].astype(np.float32) * varying, 0.6), look.own, steps
    )


def others_stay(peaks_of: Callable[[int], Floats], own: Flags, steps: Steps) -> bool:
    """Whether one of the kind often lies still while another is moved, so that there must be several."""
    ends = (
        (peaks_of(steps.before[step]), peaks_of(steps.after[step]))
        for step in at_most(np.flatnonzero(own), 100)
    )
    return bool(
        np.mean([(cdist(before[:, :2], after[:, :2]) < SAME_SPOT / 3).any() for before, after in ends]) > 0.35
    )
