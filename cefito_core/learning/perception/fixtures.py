"""Fixtures, such as doors, lamps and dials: a few looks in one spot, read by a linear classifier."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.perception.factors import remainder
from cefito_core.learning.perception.looks import find_looks
from cefito_core.learning.perception.ridge import Ridge, fit_ridge
from cefito_core.learning.perception.sites import Changes, Site
from cefito_core.learning.perception.steps import NONE, Flags, Ints, Steps, at_most

_READABLE = 0.85  # the share of frames, from episodes left out, that must be read as they were marked
_SMOOTHING = 1.3  # cells
_MOST_MISSES = 5  # sites of one skill, the strongest first, that turn out to be no toggle
_REVISIONS = 2
_PLAIN, _EXACT = 0.125, 0.05  # the spreads up to which a fixture is read well, and all but without error
_BY_CHANCE = 0.005
_AMPLE = 40  # changes
_TWINS = 0.87  # the cosine from which two changes are the same
_MOST_POSITIONS = 4  # of a toggle


@dataclass(frozen=True, eq=False)
class FoundFixture:
    """shown: [frames], its look in each. skills: those that were seen to change it.

    sets: they leave it in looks of their own, and do not toggle it.
    """

    cells: Flags
    shown: Ints
    skills: frozenset[int]
    sets: bool
    ridge: Ridge

    def changes(self, steps: Steps) -> Flags:
        """[steps]: those in which its look changes."""
        return _changed(self.shown, steps)

    @property
    def spread(self) -> float:
        """Of the outputs around 0 and 1, on episodes left out. A wrong mark says nothing about that."""
        known = self.shown != NONE
        misses = self.ridge.outputs[known].clip(0, 1) - np.eye(self.shown.max() + 1)[self.shown[known]]
        return float(np.sqrt(((misses**2).sum(axis=1) / 2).clip(max=0.25).mean()))

    @property
    def accuracy(self) -> float:
        """On episodes left out."""
        known = self.shown != NONE
        return float((self.ridge.outputs.argmax(axis=1) == self.shown)[known].mean())


class FixtureFinder:
    """unreadable: the skills that change some site in a way that could not be read."""

    def __init__(self, grids: Tensor, steps: Steps, changes: Changes) -> None:
        self._grids, self._steps, self._changes = grids.flatten(1, 2), steps, changes
        self.unreadable: set[int] = set()

    def toggles(self, skills: Sequence[int]) -> list[FoundFixture]:
        """What these skills switch back and forth. Noise does not pass: each skill must be regular.

        A skill that names where it leads is no toggle, although `set dial to medium` comes from both sides.
        """
        found: list[FoundFixture] = []
        for skill in (skill for skill in skills if not self._steps.phrases[skill].destination):
            before = len(found)
            for tried, site in enumerate(self._changes.turning(skill)):
                if tried - (len(found) - before) == _MOST_MISSES:
                    break
                fixture = self._at(site)
                if fixture and self._is_toggled(fixture, skill):
                    found.append(fixture)
                    changed = fixture.changes(self._steps)
                    self._changes.explained[np.ix_(changed, self._changes.around(fixture.cells))] = True
        return found

    def others(self, skills: Sequence[int]) -> list[FoundFixture]:
        """What these skills leave in a look of their own."""
        fixtures = {site: self._at(site) for site in self._changes.setting(skills)}
        self.unreadable |= {
            skill for site, fixture in fixtures.items() if not fixture for skill in site.skills
        }
        return [fixture for fixture in fixtures.values() if fixture and self._lasts(fixture)]

    def factored(self, fixtures: Sequence[FoundFixture]) -> list[FoundFixture]:
        """Each without what it only repeats of a plainer one."""
        for one, factor in permutations(fixtures, 2):
            others = [other for other in fixtures if other is not one]
            if one.sets and factor.skills <= one.skills and factor.spread < _PLAIN:
                its_steps, looks = self._steps.of_skills(list(factor.skills)), [x.shown for x in others]
                if (rest := remainder(one.shown, factor.shown, its_steps, looks, self._steps)) is not None:
                    if rest.max() and (skills := one.skills - factor.skills):
                        others.append(self._fitted(one.cells, rest, skills, True))
                    return self.factored(others)
        return list(fixtures)

    def is_firm(self, fixture: FoundFixture) -> bool:
        """Whether its skills end in one look each, and make the very same changes again and again,
        or so many that it has been seen in every way.

        Otherwise it may be an object that lies anywhere in a place, or one of several.
        """
        steps = self._steps
        ends = (fixture.shown[steps.after[steps.of_skills([skill])]] for skill in fixture.skills)
        if fixture.sets and any(np.bincount(end + 1).max() < 0.8 * len(end) for end in ends):
            return False
        if fixture.changes(steps).sum() >= _AMPLE and fixture.accuracy > 0.95:
            return True
        own = at_most(np.flatnonzero(fixture.changes(steps)), 12)
        features = self._features(fixture.cells)
        changes = F.normalize(features[steps.after[own]] - features[steps.before[own]], dim=1)
        twins = (
            (changes @ changes.T)
            .abs()
            .masked_fill(torch.from_numpy(steps.episode[own, None] == steps.episode[own]), 0)
        )
        return bool(len(own) and twins.amax(dim=1).quantile(0.2) > _TWINS)

    def joined(self, fixtures: Sequence[FoundFixture]) -> list[FoundFixture]:
        """One fixture for those that change together, such as the two ends of a sliding door."""
        sure = [one for one in fixtures if self._chance(one) < _BY_CHANCE]
        fixtures = [one for one in fixtures if one in sure or not _accounted_for(one, sure, self._steps)]
        fixtures = [one for one in fixtures if not any(_shows_badly(one, other) for other in fixtures)]
        for one, other in combinations(fixtures, 2):
            if one.skills & other.skills and (shown := _joint(one.shown, other.shown)) is not None:
                both = self._fitted(
                    one.cells | other.cells, shown, one.skills | other.skills, one.sets and other.sets
                )
                return self.joined([both, *(kept for kept in fixtures if kept not in (one, other))])
        return fixtures

    def _chance(self, fixture: FoundFixture) -> float:
        """That the arm, or whatever else changes its cells, did so in all the steps that seem to."""
        sample = self._changes.sample
        energy, skill = self._changes.energy[:, fixture.cells].sum(axis=1), self._steps.skill[sample]
        changed, counts = fixture.changes(self._steps)[sample], np.bincount(skill)
        regular = (np.bincount(skill, changed) > 0.7 * counts)[skill]
        own = regular & changed & ((counts[skill] > 2) | np.isin(skill, list(fixture.skills)))
        if not own.any() or regular.all():
            return float(not own.any())
        return float((energy[~regular] > 0.4 * np.median(energy[own])).mean() ** max(1, own.sum() - 1))

    def _at(self, site: Site) -> FoundFixture | None:
        looks = find_looks(self._features(site.cells), self._steps, site)
        if (shown := looks.shown).max() < 1:
            return None
        fixture = self._fitted(site.cells, shown, frozenset(site.skills), bool(site.setting))
        for _ in range(_REVISIONS if site.setting else 0):
            shown = looks.revised(fixture.ridge.outputs, self._steps.frame_episode)
            if (shown != fixture.shown).any():
                fixture = self._fitted(site.cells, shown, fixture.skills, fixture.sets)
        steps, own = self._steps, self._steps.of_skills(site.skills)
        few = len(np.unique(steps.episode[own])) < 3  # then an episode left out takes a look with it
        read = shown if few else fixture.ridge.outputs.argmax(axis=1)
        if few:  # an object that lies anywhere in a place would look like several fixtures
            readable = fixture.spread < (0.25 if self.is_firm(fixture) else _EXACT)
        else:
            readable = fixture.accuracy > _READABLE
        sound = readable and _predictable(read, steps, ~steps.failed) > _READABLE
        follows = _changed(read, steps)[own].mean() > 0.5 and _predictable(read, steps, own) > 0.7
        return fixture if sound and follows else None

    def _fitted(self, cells: Flags, shown: Ints, skills: frozenset[int], sets: bool) -> FoundFixture:
        trust, episode = self._trust(cells, shown), self._steps.frame_episode
        blend = self._blend(cells) * trust
        features = (blend @ self._features(cells).unflatten(1, (len(blend), -1))).flatten(1)
        ridge = fit_ridge(features, shown, episode)
        # What the other episodes plainly contradict was marked by a misnamed step.
        wrong = (ridge.outputs.argmax(axis=1) != shown) & (ridge.outputs.max(axis=1) > 0.8) & (shown != NONE)
        if wrong.any() and all(wrong[shown == look].mean() < 0.2 for look in range(shown.max() + 1)):
            ridge = fit_ridge(features, np.where(wrong, NONE, shown), episode)
        weight = blend.T @ ridge.weight.unflatten(1, (len(blend), -1))
        return FoundFixture(cells, shown, skills, sets, ridge._replace(weight=weight.flatten(1)))

    def _blend(self, cells: Flags) -> Tensor:
        """[cells, cells]: mixes neighbours, since a look may lie a little elsewhere next time."""
        if self._changes.shape[0] == 1:
            return torch.eye(int(cells.sum()))
        at = torch.from_numpy(np.argwhere(cells.reshape(self._changes.shape))).float()
        return torch.exp(-0.5 * (torch.cdist(at, at) / _SMOOTHING) ** 2) + torch.eye(len(at))

    def _trust(self, cells: Flags, shown: Ints) -> Tensor:
        """A weight for each cell: low in those that other things change too, and may cover next time."""
        changed = _changed(shown, self._steps)[self._changes.sample]
        energy = self._changes.energy[:, cells]
        if changed.all() or not changed.any():
            return torch.ones(energy.shape[1])
        own, other = energy[changed].mean(axis=0), np.quantile(energy[~changed], 0.98, axis=0)
        return torch.from_numpy(own / (own + 2 * other + 1e-9)).float()

    def _features(self, cells: Flags) -> Tensor:
        return self._grids[:, torch.from_numpy(cells)].flatten(1).float()

    def _is_toggled(self, fixture: FoundFixture, skill: int) -> bool:
        """Nothing marks a toggle's looks but its own pictures, so those must be plain."""
        changed = _changed(fixture.ridge.outputs.argmax(axis=1), self._steps) & fixture.changes(self._steps)
        regular = changed[self._steps.of_skills([skill])].mean() >= 0.8
        return bool(regular and fixture.spread < 0.2 and fixture.shown.max() < _MOST_POSITIONS)

    def _lasts(self, fixture: FoundFixture) -> bool:
        """The arm stays where a skill ended only until the next one, whichever that is."""
        steps = self._steps
        own = steps.of_skills(sorted(fixture.skills))
        following = np.flatnonzero(own[:-1] & ~own[1:] & (steps.episode[:-1] == steps.episode[1:])) + 1
        return not len(following) or bool(fixture.changes(self._steps)[following].mean() < 0.75)


def changing_any(fixtures: Sequence[FoundFixture], steps: Steps) -> Flags:
    """[steps]: those in which one of `fixtures` changes its look."""
    changing = np.zeros(len(steps), bool)
    for fixture in fixtures:
        changing |= fixture.changes(steps)
    return changing


def _changed(shown: Ints, steps: Steps) -> Flags:
    before, after = shown[steps.before], shown[steps.after]
    return np.asarray((before != after) & (before != NONE) & (after != NONE))


def _predictable(shown: Ints, steps: Steps, chosen: Flags) -> float:
    """The share of the `chosen` steps that end in the look which is usual for their skill and start."""
    before, after = shown[steps.before], shown[steps.after]
    chosen = chosen & (before != NONE) & (after != NONE)
    counts = np.zeros((len(steps.phrases), shown.max() + 1, shown.max() + 1))
    np.add.at(counts, (steps.skill[chosen], before[chosen], after[chosen]), 1)
    return float(counts.max(axis=2).sum() / max(1, chosen.sum()))


def _accounted_for(fixture: FoundFixture, others: Sequence[FoundFixture], steps: Steps) -> bool:
    """Whether its skills are seen to change other fixtures."""
    changing = changing_any(others, steps)
    return all(changing[steps.of_skills([skill])].mean() > 0.5 for skill in fixture.skills)


def _shows_badly(one: FoundFixture, other: FoundFixture) -> bool:
    """Whether `one` is a poorer view of `other`, such as a burner's glow that the kettle may cover."""
    if not one.skills <= other.skills or one.spread < max(_PLAIN, 1.15 * other.spread):
        return False
    known = (one.shown != NONE) & (other.shown != NONE)
    counts = np.zeros((one.shown.max() + 1, other.shown.max() + 1))
    np.add.at(counts, (one.shown[known], other.shown[known]), 1)
    return bool(max(counts.max(axis=axis).sum() for axis in (0, 1)) > 0.7 * known.sum())


def _joint(one: Ints, other: Ints) -> Ints | None:
    """The looks of both together, if those are hardly more than either has."""
    known = (one != NONE) & (other != NONE)
    _, pair, counts = np.unique(
        np.column_stack([one, other])[known], axis=0, return_inverse=True, return_counts=True
    )
    common = counts > 0.01 * known.sum()
    if not 1 < common.sum() <= max(one.max(), other.max()) + 2:
        return None
    shown = np.full(len(one), NONE)
    shown[known] = np.where(common, common.cumsum() - 1, NONE)[pair.ravel()]
    return shown
