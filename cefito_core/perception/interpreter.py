"""From the network's outputs for one picture to the probability of each fact."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.variables import ABSENT, HAND
from cefito_core.perception.belief import Belief
from cefito_core.perception.peaks import EXPECTED, SHOWS, find_peaks
from cefito_core.perception.regions import Regions
from cefito_core.perception.scene import Fixture, Kind, Scene

Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]

_PEAK_SCALE = 0.03  # of a peak's height, for one unit of log odds
_SUREST = 8.0  # log odds; so an object that shows plainly in two places is in neither for sure
_STRAY = 0.01  # the odds that an object lies in no known place
_NO_KNOWN_LOOK = 0.005  # the density of a fixture's output when it is covered or half way
_MOST_UNSEEN = 0.3  # of a fixture's cells


class _Peaks(NamedTuple):
    """at: [peaks, 2]. odds: [peaks], that each is an object. held: [peaks], that it is in the gripper."""

    at: Floats
    odds: Floats
    held: Floats


class Interpreter:
    """Its beliefs give positions as [facts, 2], in cells."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self.first = np.cumsum([0, *scene.sizes])  # each variable's first fact
        regions = [(place.name, region) for place in scene.places for region in place.regions]
        self._regions = Regions([region for _, region in regions])
        self._stacking = Regions([scene.stacking] if scene.stacking else [])
        self._places = {place.name: place for place in scene.places}
        self._bases = {kind.name: number for number, kind in enumerate(scene.kinds) if not kind.counts}
        self._region_in = [
            np.array([[name == place for place in kind.places] for name, _ in regions]).reshape(
                -1, len(kind.places)
            )
            for kind in scene.kinds
        ]
        cells = np.indices((scene.rows, sum(scene.widths)))[::-1].reshape(2, -1).T.astype(float)
        near = self._regions.distances(cells) < 0.75
        # For each variable, the cells without which it cannot be read. An object needs only its own.
        self.cells = np.zeros((len(scene.sizes), len(cells)), bool)
        self._usual = np.zeros((self.first[-1], 2))
        centres = {name: np.mean(region.outline, axis=0) for name, region in regions}
        for fixture in scene.fixtures:
            self.cells[fixture.variable, list(fixture.cells)] = True
            self._usual[self.facts(fixture.variable)] = cells[list(fixture.cells)].mean(axis=0)
        for kind, region_in in zip(scene.kinds, self._region_in, strict=True):
            for number, place in enumerate(kind.places):
                if kind.variable is not None:
                    self._usual[self.first[kind.variable] + number] = centres.get(place, 0)
                else:
                    self._usual[self.facts(kind.counts[number])] = centres.get(place, 0)
                    self.cells[kind.counts[number]] = near[:, region_in[:, number]].any(axis=1)

    def facts(self, variable: int) -> slice:
        return slice(self.first[variable], self.first[variable + 1])

    def read(
        self, maps: NDArray[np.float32], looks: NDArray[np.float32], visible: Flags | None = None
    ) -> Belief:
        """maps: [kinds + 1, rows, columns]. visible: [rows, columns], the cells that the cameras cover."""
        scene, size = self._scene, self.first[-1]
        belief = Belief(np.zeros(size), np.zeros(size, bool), self._usual.copy())
        ends = np.cumsum([len(fixture.values) for fixture in scene.fixtures])
        for fixture, outputs in zip(scene.fixtures, np.split(looks, ends), strict=False):
            belief.probabilities[self.first[fixture.variable] + np.array(fixture.values)] = read_fixture(
                fixture, outputs
            )
        peaks = _peaks_of(maps if visible is None else maps * visible, scene.kinds) if scene.kinds else []
        for number, kind in enumerate(scene.kinds):
            where = self._where(number, peaks)
            hidden = np.array([self._hides(place, belief.probabilities) for place in kind.places])
            (self._count if kind.counts else self._locate)(kind, peaks[number], where, hidden, belief)
        if visible is not None:
            for variable in np.flatnonzero(self.cells @ ~visible.ravel()).tolist():
                cells = self.cells[variable]
                is_fixture = any(fixture.variable == variable for fixture in scene.fixtures)
                if (cells & ~visible.ravel()).sum() > is_fixture * _MOST_UNSEEN * cells.sum():
                    belief.probabilities[self.facts(variable)] = 0
        return belief

    def _hides(self, name: str, probabilities: Floats) -> float:
        """The probability that what lies in this place does not show."""
        if (place := self._places.get(name)) is None:
            return 0.0
        return 1 - float(np.prod(1 - probabilities[list(place.hidden_by)])) if place.regions else 1.0

    def _where(self, number: int, peaks: list[_Peaks]) -> Floats:
        """[peaks, places]: the probability of each place. What is left of 1 is that of no known place."""
        kind, (at, _, held) = self._scene.kinds[number], peaks[number]
        region_in, odds = self._region_in[number], self._regions.odds(at)
        columns = [column for column, place in enumerate(kind.places) if place in self._bases]
        standing, direct = np.zeros((len(at), len(columns))), odds
        if columns and len(at):
            standing, raised = self._standing(at, [peaks[self._bases[kind.places[n]]] for n in columns])
            direct = odds / (1 + raised * (self._regions.distances(at) > 0))
        # Where regions overlap, the smaller is meant: a plate, and not the table under it.
        fit, claim = odds @ region_in, (direct / self._regions.areas**2) @ region_in
        fit[:, columns], claim[:, columns] = standing, standing / self._stacking.areas.max(initial=1) ** 2
        best = fit.max(axis=1, keepdims=True)
        where: Floats = claim / (claim.sum(axis=1, keepdims=True) + 1e-300) * best / (1 + best)
        if HAND in kind.places:
            seems = held * (1 - (1 - self._scene.hovering) * (odds > 1).any(axis=1))
            held = seems / (seems + 1 - held + 1e-9)
            where *= 1 - held[:, None]
            where[:, kind.places.index(HAND)] = held
        return where

    def _standing(self, at: Floats, bases: Sequence[_Peaks]) -> tuple[Floats, Floats]:
        """The odds of standing on each base [points, bases], and on one in each region [points, regions].

        In a tower, only the nearest beneath counts.
        """
        assert self._scene.stacking is not None
        owner = np.repeat(np.eye(len(bases)), [len(base.at) for base in bases], axis=0)
        beneath = np.vstack([base.at for base in bases])
        offsets = at[:, None] - beneath
        shows = np.minimum(np.concatenate([base.odds for base in bases]) / np.exp(_SUREST / 2), 1)
        odds = self._stacking.odds(offsets.reshape(-1, 2)).reshape(len(at), -1) * shows
        rise = np.mean(self._scene.stacking.outline, axis=0)
        depths = offsets @ rise / (rise @ rise + 1e-9)
        between = (depths[:, None] > 0.25) & (depths[:, None] < depths[..., None] - 0.25)
        odds /= np.prod(1 + between * odds[:, None], axis=2)
        return odds @ owner, (odds * (depths > 0.25)) @ (self._regions.odds(beneath) > 1)

    def _locate(self, kind: Kind, peaks: _Peaks, where: Floats, hidden: Floats, belief: Belief) -> None:
        assert kind.variable is not None and belief.positions is not None
        # What resembles it outside every place is likely clutter, if it also shows inside one.
        weights = peaks.odds * (_STRAY + (1 - _STRAY) * where.sum(axis=1))
        facts, total = self.facts(kind.variable), 1 + weights.sum()
        unseen = hidden + (np.array(kind.places) == ABSENT)
        belief.probabilities[facts] = (weights @ where + unseen / max(1.0, unseen.sum())) / total
        belief.hidden[facts] = (hidden > 0.5) & (total < 2)
        for at, shares in zip(peaks.at[::-1], where[::-1], strict=True):
            belief.positions[facts][shares > 0.2] = at

    def _count(self, kind: Kind, peaks: _Peaks, where: Floats, hidden: Floats, belief: Belief) -> None:
        shows = peaks.odds / (1 + peaks.odds)
        none_astray = np.prod(1 - shows * (1 - where.sum(axis=1)) * self._regions.are_near(peaks.at))
        for variable, chances, covered in zip(kind.counts, shows * where.T, hidden, strict=True):
            size = self._scene.sizes[variable]
            numbers = np.eye(size)[0]
            for chance in chances:
                numbers = np.convolve(numbers, [1 - chance, chance])[:size]
            belief.probabilities[self.facts(variable)] = none_astray * (
                (1 - covered) * numbers + covered / size
            )
            belief.hidden[self.facts(variable)] = covered > 0.5


def read_fixture(fixture: Fixture, outputs: NDArray[np.floating]) -> Floats:
    """[..., looks] to their probabilities. Outputs that fit no look leave the sum short of 1."""
    misses = ((outputs.clip(0, 1)[..., None, :] - np.eye(len(fixture.values))) ** 2).sum(axis=-1) / 2
    densities = np.exp(-misses / (2 * fixture.spread**2)) / (fixture.spread * np.sqrt(2 * np.pi))
    return np.asarray(densities / (densities.sum(axis=-1, keepdims=True) + _NO_KNOWN_LOOK))


def _peaks_of(maps: NDArray[np.float32], kinds: Sequence[Kind]) -> list[_Peaks]:
    found, strongest = [], maps[:-1].max(axis=0)
    for kind, heat in zip(kinds, maps[:-1], strict=True):
        peaks = find_peaks(heat)
        columns, rows = np.rint(peaks[:, :2]).astype(int).T
        # Where another kind shows far better, this one only resembles it.
        own = peaks[:, 2] > 0.6 * strongest[rows, columns]
        odds = np.exp(
            np.minimum((peaks[own, 2] - (SHOWS if kind.counts else EXPECTED)) / _PEAK_SCALE, _SUREST)
        )
        found.append(_Peaks(peaks[own, :2], odds, maps[-1, rows[own], columns[own]].astype(float)))
    return found
