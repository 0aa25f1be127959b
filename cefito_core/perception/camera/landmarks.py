"""The edges that last in a training view, and how far a match with them can be believed."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array
from cefito_core.perception.camera.registration import FLIPS, UNMOVED, Level, Match, flipped, motion

_NEAR = tuple(product((-4, 0, 4), (0.91, 0.97, 1.03, 1.09)))  # degrees and zoom
_NEAR_SHIFT = 0.14
_FAR = tuple(product(range(-24, 25, 6), 1.1 ** np.arange(-4, 8)))
_LEAST_GAIN, _LEAST_FLIP_GAIN = 0.02, 0.3


@dataclass(frozen=True)
class Landmarks:
    """The edges of the training view.

    coarse, middle, fine: [height, width, 3], the mean of `edges_of` and its variance.
    bare: where training never had an edge nearby.
    usual, lowest: the median and the lowest score of training frames.
    least_gain, flip_gain: by how much a pose or a flip must beat the frame as it is; training's gained less.
    symmetric: for each of `FLIPS`, whether it leaves the lasting edges much as they are.
    chance: the score that the search reaches on pictures that do not show the view.
    most_new: how many edges a training frame had where others were bare.
    flipped_new: how many it has at least when it is flipped, for each of `FLIPS`.
    """

    coarse: Array
    middle: Array
    fine: Array
    bare: Array
    usual: float = 1.0
    lowest: float = 1.0
    least_gain: float = _LEAST_GAIN
    flip_gain: float = 0.0
    symmetric: Array = field(default_factory=lambda: np.zeros(len(FLIPS), bool))
    chance: float = 0.0
    most_new: float = 0.0
    flipped_new: Array = field(default_factory=lambda: np.zeros(len(FLIPS)))

    @classmethod
    def of(cls, frames: Sequence[list[Array]]) -> Landmarks:
        """Without calibration. `frames` are the `edges_of` some pictures."""
        stacks = [np.stack(level) for level in zip(*frames, strict=True)]
        coarse, middle, fine = (
            np.dstack([one.mean(0), one.var(0).sum(2)]).astype(np.float16) for one in stacks
        )
        return cls(coarse, middle, fine, ~arrays.grown(np.asarray(_strong(stacks[1]).any(0)), 3))

    @classmethod
    def fit(cls, frames: Sequence[list[Array]]) -> Landmarks:
        scores, gains, chances, new = [], [], [], []
        for fitted, tried in arrays.halves(frames):
            half = cls.of(fitted)
            for edges in tried:
                versions = [edges, *(flipped(edges[:2], flip) for flip in FLIPS)]
                scores.append([half.score(version) for version in versions])
                new.append([half.new_edges(version, UNMOVED) for version in versions])
                gains.append(half.best(edges).merit - scores[-1][0])
            chances += [half.search([_scrambled(one, seed) for one in tried[0]]).score for seed in range(3)]
        unmoved, flips = np.split(np.array(scores), [1], axis=1)
        usual, lowest = np.quantile(unmoved, (0.5, 0.05)).tolist()
        return replace(
            cls.of(frames),
            usual=usual,
            lowest=lowest,
            least_gain=max(_LEAST_GAIN, 2 * float(np.quantile(gains, 0.9)), (usual - lowest) / 2),
            flip_gain=max(_LEAST_FLIP_GAIN, 2 * float((flips - unmoved).max())),
            symmetric=np.median(flips, axis=0) > 0.7 * usual,
            chance=float(np.median(chances)),
            most_new=0.001 + float(np.quantile(new, 0.9, axis=0)[0]),
            flipped_new=np.quantile(new, 0.2, axis=0)[1:],
        )

    @cached_property
    def _levels(self) -> list[Level]:
        aspect = self.fine.shape[0] / self.fine.shape[1]
        return [Level(stats, aspect) for stats in (self.coarse, self.middle, self.fine)]

    @property
    def matchable(self) -> bool:
        """Whether training frames share enough edges to tell their view from any other."""
        return self.usual > max(0.5, 1.4 * self.chance) and self.least_gain < 0.4

    def bears_out(self, match: Match) -> bool:
        """Whether a pose is sure. A hand may hide some edges, but the more frames vary, the more must fit."""
        return match.score >= 0.7 * self.usual + min(0.15, self.usual - self.lowest)

    def is_unrelated(self, score: float) -> bool:
        """Whether a score is far lower than those of training, however much they vary."""
        return score < min(0.55 * self.usual, self.lowest - 2 * (self.usual - self.lowest))

    def flip_of(self, edges: list[Array], match: Match) -> tuple[int, int] | None:
        """The flip that makes this frame like a training frame, where without one it is not.

        In a symmetric cell both fit the lasting edges. Then only one has nothing where training was bare.
        """
        new, found = self.new_edges(edges, match.pose), []
        as_trained = match.pose is UNMOVED and match.score >= self.lowest and new <= self.most_new
        if as_trained or self.usual < 0.5:
            return None
        shifted = np.hypot(*motion(match.pose)[:2]) > 0.02
        for flip, telling, symmetric in zip(FLIPS, self.flipped_new, self.symmetric, strict=True):
            other = flipped(edges[:2], flip)
            score, other_new = self.score(other), self.new_edges(other, UNMOVED)
            ordinary = score >= 0.9 * self.usual and other_new <= max(self.most_new, telling / 3)
            tidier = telling > 2 * self.most_new and new > 3 * other_new + 0.001 and score > match.score - 0.1
            # A cell that is symmetric about another line than the picture's middle looks shifted.
            nearer = shifted and score > match.score - 0.03
            better = score > max(min(0.8 * self.usual, max(0.5, self.lowest)), match.score + self.flip_gain)
            if (better and not symmetric) or (ordinary and (tidier or nearer)):
                found.append((other_new - score / 100, flip))
        return min(found)[1] if found else None

    def score(self, edges: list[Array]) -> float:
        """Of the unmoved pose."""
        return self._levels[1].match(edges[1], UNMOVED).score

    def locate(self, edges: list[Array]) -> Match:
        """The frame's pose: exactly `UNMOVED`, unless another fits clearly better."""
        unmoved = Match(UNMOVED, self.score(edges))
        if not self.matchable or unmoved.score >= self.usual - self.least_gain / 2:
            return unmoved
        best = self.best(edges)
        gains = best.merit > unmoved.score + self.least_gain and self.bears_out(best)
        return best if gains and not self._is_a_repeat(edges, best, unmoved) else unmoved

    def locate_far(self, edges: list[Array], near: Match) -> Match:
        """A pose well past what is corrected, if it is clearly better than `near`; otherwise `near`."""
        far = self.search(edges, far=True)
        gains = far.score >= 0.85 * self.usual and far.merit > near.score + 0.15 + self.least_gain
        return far if gains and not self._is_a_repeat(edges, far, near) else near

    def _is_a_repeat(self, edges: list[Array], match: Match, near: Match) -> bool:
        """Whether a long shift only passes over a part of a pattern that a hand hides: the hand remains."""
        if self.is_unrelated(near.score) or np.hypot(*motion(match.pose)[:2]) <= _NEAR_SHIFT:
            return False
        level = self._levels[1]
        left_out = level.warped(np.ones_like(level.mass), np.linalg.inv(match.pose)) < 0.5
        remaining = self.new_edges(edges, match.pose) + np.mean(_strong(edges[1]) & self.bare & left_out)
        return bool(remaining > max(self.most_new, self.new_edges(edges, near.pose) / 2))

    def best(self, edges: list[Array]) -> Match:
        """The best pose near the training view's, however little it gains."""
        if (score := self.score(edges)) >= 1:
            return Match(UNMOVED, score)
        # An edge that runs along a shift keeps the score high, so only a full score spares the search.
        if score > 0.9 and (nudged := self._polished(edges, [UNMOVED])).score > self.usual - self.least_gain:
            return nudged
        return self.search(edges)

    def search(self, edges: list[Array], *, far: bool = False) -> Match:
        """The best of many poses near the training view's; with `far`, also well past what is corrected."""
        level, starts = self._levels[0], [UNMOVED]
        trials = self._far if far else self._near
        merits = np.stack(
            [level.correlate(edges[0], matrix, level.template) * fair for _, matrix, fair in trials]
        )
        shifts = (np.mgrid[: merits.shape[1], : merits.shape[2]] - level.pad) / level.size[0]
        near = np.hypot(*shifts) <= _NEAR_SHIFT
        # Near and distant shifts each get their turn, or a repeat of the pattern could crowd out the truth.
        for where, count in ((near, 3), (~near, 3 if far else 1)):
            heights = merits[:, where]
            for at in np.argsort(-heights.max(1), kind="stable")[:count]:
                down, right = shifts[:, where][:, heights[at].argmax()]
                starts.append(trials[at][0] @ [[1, 0, right], [0, 1, down], [0, 0, 1]])
        return self._polished(edges, starts)

    @cached_property
    def _near(self) -> list[tuple[Array, Array, Array]]:
        return [self._levels[0].trial(*tried) for tried in _NEAR]

    @cached_property
    def _far(self) -> list[tuple[Array, Array, Array]]:
        return [self._levels[0].trial(*tried) for tried in _FAR]

    def new_edges(self, edges: list[Array], pose: Array) -> float:
        """The share of the view that has an edge where training was bare."""
        return float(np.mean(_strong(self._levels[1].warped(edges[1], pose)) & self.bare))

    def _polished(self, edges: list[Array], starts: list[Array]) -> Match:
        _, middle, fine = self._levels
        matches = [middle.match(edges[1], middle.refined(edges[1], pose, bends=True)) for pose in starts]
        start = max(matches, key=lambda match: match.merit).pose
        bent = middle.match(edges[1], fine.refined(edges[2], start, bends=True))
        # Few edges leave a perspective loose, so it has to earn its place.
        flat = middle.match(edges[1], fine.refined(edges[2], middle.refined(edges[1], bent.pose, 3), 4))
        return bent if bent.score > flat.score + _LEAST_GAIN / 2 else flat


def _strong(edges: Array) -> Array:
    return np.asarray(edges[..., 0] ** 2 + edges[..., 1] ** 2 > 0.75)


def _scrambled(edges: Array, seed: int) -> Array:
    """The same kind of edges in no order: a grid of tiles, shuffled."""
    tiles = 6
    side = (edges.shape[1] // tiles or 1, edges.shape[0] // tiles or 1)
    whole = cv2.resize(edges, (side[0] * tiles, side[1] * tiles))
    cut = whole.reshape(tiles, side[1], tiles, side[0], 2).swapaxes(1, 2).reshape(-1, side[1], side[0], 2)
    mixed = cut[np.random.default_rng(seed).permutation(len(cut))].reshape(tiles, tiles, side[1], side[0], 2)
    return cv2.resize(mixed.swapaxes(1, 2).reshape(whole.shape), arrays.size_of(edges))
