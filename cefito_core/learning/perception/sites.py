"""Where a skill always changes the picture, and how. The arm, which may be anywhere, averages out."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from scipy.sparse.csgraph import connected_components
from torch import Tensor
from torch.nn import functional as F

from cefito_core.learning.perception.steps import Flags, Floats, Ints, Steps, at_most

_MOST_EXAMPLES = 40
_MOST_STEPS = 600
_FAINTEST = 0.12  # of a skill's strongest change, for a further site
_EDGE = 0.2  # of a site's strongest change, where it ends
_FEWEST_CELLS = 5
_RELATED = 0.3  # the cosine from which two changes are of one fixture
_MINOR = 0.15  # of the energy of a site's main direction of change


@dataclass(frozen=True, eq=False)
class Site:
    """cells: [cells of the grid]. directions: [n, cells * channels], orthonormal, along which it changes.

    setting: the skills that leave it in one look. skills: all that were seen to change it.
    """

    cells: Flags
    directions: Tensor
    setting: tuple[int, ...]
    skills: tuple[int, ...]


class Changes:
    """explained: [steps, cells], the changes that are accounted for already.

    energy: [sample, cells], of the change in the steps of `sample`.
    """

    def __init__(self, grids: Tensor, steps: Steps) -> None:
        self.shape = tuple(grids.shape[1:3])
        self._grids, self._steps = grids.flatten(1, 2), steps
        self.explained = np.zeros((len(steps), self._grids.shape[1]), bool)
        self.sample = at_most(np.arange(len(steps)), _MOST_STEPS)
        changes = (self._between(steps.before[[step]], steps.after[[step]])[0] for step in self.sample)
        self.energy = torch.stack([change.square().sum(dim=1) for change in changes]).numpy()
        self._least = 0.01 * float(np.median(self.energy.max(axis=1)))

    def turning(self, skill: int) -> Iterator[Site]:
        """The sites that the skill changes one way and back, or round: toggles and dials without a stop."""
        if self._steps.of_skills([skill]).sum() < 3:
            return
        change, floor = self._of(skill, _MOST_EXAMPLES // 2)
        products = torch.einsum("icd,jcd->cij", change, change).numpy()
        pairs = products[:, np.tri(len(change), k=-1, dtype=bool)]
        either_way, energy = np.median(np.abs(pairs), axis=1), np.median(products.diagonal(0, 1, 2), axis=1)
        open_ = (either_way > 0.42 * energy) & (pairs.mean(axis=1) < 0.4 * either_way)
        open_ &= either_way > max(floor, _FAINTEST * either_way.max())
        while open_.any():
            seed = int((either_way * open_).argmax())
            centred = self.energy - self.energy.mean(axis=0)
            together = (
                centred.T
                @ centred[:, seed]
                / (np.linalg.norm(centred, axis=0) * np.linalg.norm(centred[:, seed]) + 1e-9)
            )
            cells = self._patch((together > 0.8) & (either_way > _EDGE * either_way[seed]), seed)
            open_ &= ~self.around(cells)
            yield Site(cells, _main_directions(change[:, torch.from_numpy(cells)].flatten(1)), (), (skill,))

    def setting(self, skills: Sequence[int]) -> list[Site]:
        """The sites that these skills change alike each time. Changes that undo each other share one."""
        effects = [(skill, *effect) for skill in skills for effect in self._effects(skill)]
        related = np.eye(len(effects), dtype=bool)
        for one, other in zip(*np.triu_indices(len(effects), 1), strict=True):
            (_, cells, mean, power), (_, other_cells, other_mean, other_power) = effects[one], effects[other]
            if (both := torch.from_numpy(cells & other_cells)).any():
                cosine = float((mean[both] * other_mean[both]).sum()) / np.sqrt(
                    power[cells].sum() * other_power[other_cells].sum()
                )
                phrases = [self._steps.phrases[effects[number][0]] for number in (one, other)]
                namesakes = bool(phrases[0].subject) and phrases[0].subject == phrases[1].subject
                # A thing has one position, however unlike the ways to its places look.
                positions = namesakes and all(phrase.destination for phrase in phrases)
                related[one, other] = positions or abs(cosine) > _RELATED / (2 if namesakes else 1)
        count, groups = connected_components(related)
        sites = []
        for group in range(count):
            members, masks, means, _ = zip(
                *(effects[n] for n in np.flatnonzero(groups == group)), strict=True
            )
            cells = np.any(masks, axis=0)
            lone = self._lone_skills(cells, members, set(skills) - {skill for skill, *_ in effects})
            own = tuple(dict.fromkeys((*members, *lone)))
            templates = torch.stack([mean[cells].flatten() for mean in (*means, *lone.values())])
            sites.append(Site(cells, _main_directions(F.normalize(templates)), own, own))
        return sites

    def power(self, skill: int) -> Floats:
        """[cells]: the energy of the change that the skill's steps have in common."""
        return _moments(self._of(skill, _MOST_EXAMPLES // 2)[0])[2]

    def is_one_spot(self, power: Floats) -> bool:
        strong = power > 2 * _EDGE * power.max()
        return bool(power[self._patch(strong, int(power.argmax()))].sum() > 0.9 * power[strong].sum())

    def around(self, cells: Flags) -> Flags:
        """`cells` and their neighbours. The values of a feature vector have none."""
        if self.shape[0] == 1:
            return cells
        return np.asarray(ndimage.binary_dilation(cells.reshape(self.shape), np.ones((3, 3)))).ravel()

    def _lone_skills(self, cells: Flags, members: Sequence[int], others: set[int]) -> dict[int, Tensor]:
        """Those of `others` whose only step changes `cells`, where nothing else but `members` does."""
        steps, energy = self._steps, self.energy[:, cells].sum(axis=1)
        known = steps.of_skills(members)[self.sample]
        besides = self.sample[~known & (energy > _EDGE * np.median(energy[known] if known.any() else np.inf))]
        skills = steps.skill[besides].tolist()
        if not all(skill in others and (steps.skill == skill).sum() == 1 for skill in skills):
            return {}
        return dict(zip(skills, self._between(steps.before[besides], steps.after[besides]), strict=True))

    def _effects(self, skill: int) -> Iterator[tuple[Flags, Tensor, Floats]]:
        """Each patch that the skill changes, with the mean change and its energy less that of noise."""
        change, floor = self._of(skill, _MOST_EXAMPLES)
        if (count := len(change)) < 2:
            return
        mean, energy, power = _moments(change)
        by_chance = min(0.6, 2 / np.sqrt(count * (count - 1)))
        sure = power > by_chance * energy
        open_ = sure & (power > max(floor, _FAINTEST * power.max()))
        while open_.any():
            seed = int((power * open_).argmax())
            cells = self._patch(sure & (power > _EDGE * power[seed]), seed)
            # A patch is the fringe of a stronger one if it touches that, or is smaller than features resolve.
            small = self.shape[0] > 1 and cells.sum() < _FEWEST_CELLS and power[seed] < power[sure].max()
            if power[seed] >= power[cells].max() and not small:
                yield cells, mean, power
            open_ &= ~cells

    def _of(self, skill: int, most: int) -> tuple[Tensor, float]:
        """The unexplained change [examples, cells, channels], and the energy under which it is no news."""
        steps = self._steps
        own = at_most(np.flatnonzero(steps.of_skills([skill])), most)
        before, after = steps.before[own], steps.after[own]
        if len(own) == 1:  # the frames around a lone step show the same change, with the arm elsewhere
            beside = np.clip(own + np.array([-1, 1]), 0, len(steps) - 1)
            inside = steps.episode[beside] == steps.episode[own]
            wide = np.where(inside, [steps.before[beside[0]], steps.after[beside[1]]], [*before, *after])
            if inside.any() and (wide != [*before, *after]).any():
                own, before, after = own.repeat(2), np.append(before, wide[0]), np.append(after, wide[1])
        change, explained = self._between(before, after), torch.from_numpy(self.explained[own])
        accounted = (change.square().sum(dim=2) * explained).amax(dim=1).median() if len(own) else 0
        return change * ~explained[..., None], max(self._least, _EDGE * float(accounted))

    def _between(self, before: Ints, after: Ints) -> Tensor:
        return self._grids[after].float() - self._grids[before]

    def _patch(self, cells: Flags, seed: int) -> Flags:
        """Those of `cells` that hang together with `seed`."""
        cells = cells | (np.arange(len(cells)) == seed)
        if self.shape[0] == 1:
            return cells
        patches = ndimage.label(cells.reshape(self.shape), np.ones((3, 3)))[0].ravel()
        return np.asarray(patches == patches[seed])


def _moments(change: Tensor) -> tuple[Tensor, Floats, Floats]:
    """The mean change, and for each cell the mean energy and the mean product of two different examples."""
    mean, energy = change.mean(dim=0), change.square().sum(dim=2).mean(dim=0).numpy()
    return mean, energy, (len(change) * mean.square().sum(dim=1).numpy() - energy) / max(1, len(change) - 1)


def _main_directions(changes: Tensor) -> Tensor:
    _, sizes, directions = torch.linalg.svd(changes, full_matrices=False)
    return directions[sizes**2 > _MINOR * sizes[0] ** 2]
