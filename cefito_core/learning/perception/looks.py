"""Which looks a fixture has, and which of them each frame shows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from cefito_core.learning.perception.sites import Site
from cefito_core.learning.perception.steps import NONE, Flags, Floats, Ints, Steps, Stretch, at_most

_MOST_STEPS = 400
_TOLD = 0.7  # how much the name of a step counts, where a plain picture counts 1
_MOST_LOOKS = 32
_ALIKE = 0.45  # of the change that a step makes; looks that differ less are one


class Looks(NamedTuple):
    """shown: [frames], the number of a look or `NONE`. stretches: the frames of each have one look.

    told: [stretches], the look that the step before each should leave, or `NONE`.
    """

    shown: Ints
    stretches: Sequence[Stretch]
    told: Ints

    def revised(self, outputs: Floats, episode: Ints) -> Ints:
        """`shown` as a classifier's `outputs` [frames, looks] for episodes left out and the steps agree."""
        shown, looks = self.shown.copy(), np.arange(outputs.shape[1])
        common = np.array([len(np.unique(episode[self.shown == look])) > 2 for look in looks] + [False])
        for stretch, told in zip(self.stretches, self.told, strict=True):
            if common[shown[stretch.frames]].all():
                votes = np.median(outputs[stretch.frames], axis=0).clip(0, 1) + _TOLD * (looks == told)
                shown[stretch.frames] = votes.argmax()
        return shown if np.isin(looks, shown).all() else self.shown


def find_looks(features: Tensor, steps: Steps, site: Site) -> Looks:
    """`features` [frames, values] are the site's."""
    own = steps.of_skills(site.skills)
    changing = own | _along(features, steps, site, own)
    position = _steady(features, steps, site, ~changing & ~steps.failed)
    moved = np.linalg.norm(position[steps.after] - position[steps.before], axis=1)
    position /= (unit := np.median(moved[own]) + 1e-9)

    stretches = steps.stretches(changing | steps.failed)
    centres = np.array([np.median(position[stretch.frames], axis=0) for stretch in stretches])
    opening, closing = (np.array([stretch[end] for stretch in stretches]) for end in (1, 2))
    looks: list[Floats] = []
    expected = np.full(len(stretches), NONE)
    ends = {skill: steps.of_skills([skill]) for skill in site.setting}
    for done in sorted(ends.values(), key=lambda done: -done.sum()):
        after = (opening != NONE) & done[opening]
        expected[after] = _add(looks, np.median(centres[after], axis=0))
    for done in ends.values():  # a look that a skill leaves, and none leads to
        before, result = (
            centres[(closing != NONE) & done[closing]],
            expected[(opening != NONE) & done[opening]][0],
        )
        if (_distances(before, looks).argmin(axis=1) == result).mean() > 0.5:
            _add(looks, np.median(before, axis=0))

    # Further looks, each of which at least two stretches share.
    noise = np.sqrt(np.square(moved / unit)[~changing].sum() / 2 / max(1, (~changing).sum()))
    if (expected != NONE).sum() > 2:
        scatter = _distances(centres, looks)[expected != NONE, expected[expected != NONE]]
        noise = max(noise, 1.5 * np.median(scatter))
    reach = max(_ALIKE, 4 * noise) if looks else _ALIKE
    distinct = np.unique(centres, axis=0)  # one picture may serve in many steps
    while len(looks) < _MOST_LOOKS and len(
        apart := distinct[_distances(distinct, looks).min(axis=1, initial=9) > reach]
    ):
        company = _distances(apart, list(apart)) < _ALIKE
        if company.sum(axis=1).max() < max(2, 0.02 * len(distinct)):
            break
        looks.append(np.median(apart[company[company.sum(axis=1).argmax()]], axis=0))

    distances = _distances(centres, looks)
    distances[expected != NONE, expected[expected != NONE]] -= 2 * noise
    shown = np.full(len(features), NONE)
    for stretch, row in zip(stretches, distances, strict=True):
        if row.min(initial=9) <= reach:
            shown[stretch.frames] = row.argmin()
    known = shown != NONE
    used, shown[known] = np.unique(shown[known], return_inverse=True)
    return Looks(shown, stretches, np.where(np.isin(expected, used), np.searchsorted(used, expected), NONE))


def _along(features: Tensor, steps: Steps, site: Site, own: Flags) -> Flags:
    """The steps, of whichever skill, whose change is mostly the site's own kind of change."""
    whole, along = [], []
    for part in np.array_split(np.arange(len(steps)), 1 + len(steps) // 200):
        change = features[steps.after[part]] - features[steps.before[part]]
        whole.append(change.square().sum(dim=1))
        along.append((change @ site.directions.T).square().sum(dim=1))
    size, share = torch.cat(along).numpy(), (torch.cat(along) / (torch.cat(whole) + 1e-9)).numpy()
    return np.asarray((size > 0.25 * np.median(size[own])) & (share > 0.5 * np.median(share[own])))


def _steady(features: Tensor, steps: Steps, site: Site, still: Flags) -> Floats:
    """[frames, n]: the position along the site's directions, made blind to what the `still` steps change."""
    chosen = at_most(np.flatnonzero(still), _MOST_STEPS)
    others, directions = features[steps.after[chosen]] - features[steps.before[chosen]], site.directions.T
    if len(chosen):
        own = np.flatnonzero(steps.of_skills(site.skills))
        size = (
            ((features[steps.after[own]] - features[steps.before[own]]) @ directions)
            .square()
            .sum(dim=1)
            .median()
        )
        products = others @ others.T
        penalty = 0.2 * size + products.diagonal().median() + 1e-9
        directions = directions - others.T @ torch.linalg.solve(
            products + penalty * torch.eye(len(chosen)), others @ directions
        )
    return (features @ directions).double().numpy()


def _add(looks: list[Floats], look: Floats) -> int:
    """The number of the look, which is added unless it is like a known one."""
    distances = _distances(look[None], looks)[0]
    if distances.min(initial=9) < _ALIKE:
        return int(distances.argmin())
    looks.append(look)
    return len(looks) - 1


def _distances(points: Floats, looks: list[Floats]) -> Floats:
    return np.linalg.norm(points[:, None] - np.reshape(looks, (len(looks), points.shape[1])), axis=2)
