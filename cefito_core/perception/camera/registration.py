"""Where a frame lies in the training view, told by the edges that all training frames share.

Keypoints fail in a cell: a bare table has few, and most lie on objects that skills move. So whole maps of
edges are matched, coarsely by `cv2.matchTemplate` and then to a fraction of a pixel by Gauss-Newton steps.
A *pose* is a homography from the view to the frame, about the centre and in shares of the width.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array, Size

UNMOVED = np.eye(3)
FLIPS = ((-1, 1), (1, -1), (-1, -1))  # the direction of x and of y
_SIDES = (48, 96, 192)  # of the coarse, the middle and the fine map
_FAINT = 0.02  # a slope of the logarithm below this is shading or noise, and above it an edge
_NEAR = tuple(product((-4, 0, 4), (0.92, 1.0, 1.08)))  # degrees and zoom
_FAR = tuple(product(range(-24, 25, 6), 1.1 ** np.arange(-4, 8)))
_REACH = 0.3  # the largest shift that is searched
_POINTS = 2000
_LEAST_GAIN = 0.02
# Shift, zoom and turn are free. Stretch, shear and perspective stay small unless the edges insist.
_STIFFNESS = np.array([0, 0, 0, 0, 3e-3, 3e-3, 1e-5, 1e-5])


class Match(NamedTuple):
    """score: the share of the lasting edges in view that were found; about 1 for a training frame."""

    pose: Array
    score: float
    covered: float = 1.0

    @property
    def merit(self) -> float:
        """Where a pattern repeats, the pose that keeps more of the view wins."""
        return float(self.score * self.covered**0.5)


def edges_of(rgb: Array) -> list[Array]:
    """Three maps [height, width, 2] of the direction of edges, whatever their contrast."""
    grey, maps = arrays.grey(rgb), []
    for side in reversed(_SIDES):
        grey = arrays.resize(grey, arrays.with_side(arrays.size_of(rgb), side))
        across, down = arrays.slopes(arrays.blur(arrays.log(grey), 0.8))
        length = np.sqrt(across * across + down * down + _FAINT**2)
        maps.append(cv2.merge([across / length, down / length]))
    return maps[::-1]


def flipped(edges: list[Array], flip: tuple[int, int]) -> list[Array]:
    """The edges of the flipped picture."""
    code = {(-1, 1): 1, (1, -1): 0, (-1, -1): -1}[flip]
    return [cv2.transform(cv2.flip(level, code), np.diag(flip).astype(np.float32)) for level in edges]


def in_pixels(pose: Array, view: Size, frame: Size, aspect: float) -> Array:
    """`pose` from a pixel of the view to one of the frame. `aspect` is the view's height over its width."""
    start, end = (
        np.array([[width, 0, (width - 1) / 2], [0, height / aspect, (height - 1) / 2], [0, 0, 1]])
        for width, height in (view, frame)
    )
    return np.asarray(end @ pose @ np.linalg.inv(start))


def motion(pose: Array) -> tuple[float, float, float, float]:
    """How the picture moved: right and down in shares of the width, clockwise in degrees, and its zoom."""
    cosine, sine = (pose[0, 0] + pose[1, 1]) / 2, (pose[1, 0] - pose[0, 1]) / 2
    return pose[0, 2], pose[1, 2], np.degrees(np.arctan2(sine, cosine)), np.hypot(cosine, sine)


class _Level:
    """The most telling pixels of one map, ready for inverse compositional steps."""

    def __init__(self, stats: Array, aspect: float) -> None:
        mean, spread = np.ascontiguousarray(stats[..., :2], np.float32), stats[..., 2].astype(np.float32)
        self.size, self.aspect = arrays.size_of(mean), aspect
        self.pad = round(_REACH * self.size[0])
        weight = (mean**2).sum(2) / (spread + 0.05)
        across, down = (slope * self.size[0] for slope in arrays.slopes(mean))
        telling = arrays.blur(weight, 1.0) / (spread + 0.05) * (across**2 + down**2).sum(2) ** 0.25
        rows, columns = np.unravel_index(np.argsort(-telling, axis=None)[:_POINTS], telling.shape)
        self.pixels = np.stack([columns, rows], 1).astype(np.float32)[None]
        self.wanted, self.weight = mean[rows, columns], 1 / (spread[rows, columns] + 0.05)
        x, y = (columns + 0.5) / self.size[0] - 0.5, ((rows + 0.5) / self.size[1] - 0.5) * aspect
        one, nil = np.ones_like(x), np.zeros_like(x)
        right = np.stack([one, nil, x, -y, x, y, -x * x, -x * y], 1)[:, None]
        below = np.stack([nil, one, y, x, -y, x, -x * y, -y * y], 1)[:, None]
        jacobian = across[rows, columns, :, None] * right + down[rows, columns, :, None] * below
        self.jacobian = jacobian.reshape(-1, 8).astype(np.float32)
        self.template = mean * (weight * (mean**2).sum(2))[..., None]
        self.mass = np.asarray((self.template * mean).sum(2) + 1e-9, np.float32)
        self.inner = np.pad(np.ones_like(self.mass)[2:-2, 2:-2], 2)  # an edge at the rim is half lost

    def match(self, edges: Array, pose: Array) -> Match:
        found, covered = self.warped(edges, pose), self.warped(self.inner, pose)
        covered = np.ones_like(covered) if pose is UNMOVED else covered
        mass = float(np.vdot(covered, self.mass))
        share = mass / float(self.mass.sum())
        return Match(
            pose,
            float(np.vdot(found * covered[..., None], self.template)) / mass if share > 0.15 else 0.0,
            share,
        )

    def warped(self, picture: Array, pose: Array) -> Array:
        if pose is UNMOVED:
            return picture
        matrix = in_pixels(pose, self.size, self.size, self.aspect)
        return cv2.warpPerspective(picture, matrix, self.size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)

    def trial(self, degrees: float, zoom: float) -> tuple[Array, Array, Array]:
        """A pose to search shifts from, its padded matrix, and what makes each shift's sum a `merit`."""
        pose = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, zoom), [0, 0, 1]])
        padding = np.array([[1.0, 0, -self.pad], [0, 1, -self.pad], [0, 0, 1]])
        matrix = (in_pixels(pose, self.size, self.size, self.aspect) @ padding)[:2]
        covered = self.correlate(np.ones_like(self.mass), matrix, self.mass) / self.mass.sum()
        return pose, matrix, np.maximum(covered, 0.2) ** -0.5

    def correlate(self, picture: Array, matrix: Array, template: Array) -> Array:
        padded = (self.size[0] + 2 * self.pad, self.size[1] + 2 * self.pad)
        seen = cv2.warpAffine(picture, matrix, padded, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        return cv2.matchTemplate(seen, template, cv2.TM_CCORR)

    def refined(self, edges: Array, pose: Array, steps: int = 8) -> Array:
        for _ in range(steps):
            at = cv2.perspectiveTransform(self.pixels, in_pixels(pose, self.size, self.size, self.aspect))
            x, y = at[0].T
            inside = (x >= 1) & (y >= 1) & (x <= self.size[0] - 2) & (y <= self.size[1] - 2)
            error = cv2.remap(edges, x[None].copy(), y[None].copy(), cv2.INTER_LINEAR)[0] - self.wanted
            weight = inside * self.weight / (1 + (error[:, 0] ** 2 + error[:, 1] ** 2) * self.weight / 4)
            weighted = self.jacobian.T * np.repeat(weight, 2)
            hessian = (weighted @ self.jacobian).astype(float)
            scale = (hessian[0, 0] + hessian[1, 1]) / 2 + 1e-6
            (a, b, _), (c, d, _), (e, f, _) = pose
            bent = np.array([0, 0, 0, 0, (a - d) / 2, (b + c) / 2, e, f])
            step = np.linalg.solve(
                hessian + scale * np.diag(_STIFFNESS + 1e-5),
                weighted @ error.ravel() + scale * _STIFFNESS * bent,
            ).clip(-0.05, 0.05)
            right, down, zoom, turn, stretch, shear, pan, tilt = step
            change = [[1 + zoom + stretch, shear - turn, right], [shear + turn, 1 + zoom - stretch, down]]
            pose = pose @ np.linalg.inv([*change, [pan, tilt, 1]])
            pose = pose / pose[2, 2]
            if np.abs(step[:4]).max() * self.size[0] < 0.05:
                break
        return pose


@dataclass(frozen=True)
class Landmarks:
    """The edges of the training view.

    coarse, middle, fine: [height, width, 3], the mean of `edges_of` and its variance.
    bare: where training never had an edge nearby.
    usual, lowest: the median and the lowest score of training frames.
    least_gain, flip_gain: by how much a pose or a flip must beat the frame as it is; training's gained less.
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
        return cls(coarse, middle, fine, ~arrays.grown(_strong(stacks[1]).any(0), 3))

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
            flip_gain=max(0.3, 2 * float((flips - unmoved).max())),
            chance=float(np.median(chances)),
            most_new=0.001 + float(np.quantile(new, 0.9, axis=0)[0]),
            flipped_new=np.quantile(new, 0.2, axis=0)[1:],
        )

    @cached_property
    def _levels(self) -> list[_Level]:
        aspect = self.fine.shape[0] / self.fine.shape[1]
        return [_Level(stats, aspect) for stats in (self.coarse, self.middle, self.fine)]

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
        for flip, telling in zip(FLIPS, self.flipped_new, strict=True):
            other = flipped(edges[:2], flip)
            score, other_new = self.score(other), self.new_edges(other, UNMOVED)
            ordinary = score >= 0.9 * self.usual and other_new <= max(self.most_new, telling / 3)
            tidier = telling > 2 * self.most_new and new > 3 * other_new + 0.001 and score > match.score - 0.1
            # A cell that is symmetric about another line than the picture's middle looks shifted.
            nearer = shifted and score > match.score - 0.03
            if (ordinary and (tidier or nearer)) or score > max(
                0.8 * self.usual, match.score + self.flip_gain
            ):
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
        return best if best.merit > unmoved.score + self.least_gain and self.bears_out(best) else unmoved

    def best(self, edges: list[Array]) -> Match:
        """The best pose near the training view's, however little it gains."""
        if (score := self.score(edges)) >= 1:
            return Match(UNMOVED, score)
        return self._polished(edges, [UNMOVED]) if score > 0.9 else self.search(edges)

    def search(self, edges: list[Array], *, far: bool = False) -> Match:
        """The best of many poses near the training view's; with `far`, also well past what is corrected."""
        level, peaks = self._levels[0], []
        for pose, matrix, fairness in self._far if far else self._near:
            sums = level.correlate(edges[0], matrix, level.template)
            _, height, _, at = cv2.minMaxLoc(sums * fairness)
            right, down = (np.array(at) - level.pad) / level.size[0]
            peaks.append((height, pose @ [[1, 0, right], [0, 1, down], [0, 0, 1]]))
        peaks.sort(key=lambda peak: -peak[0])
        starts = [level.refined(edges[0], pose, 3) for _, pose in peaks[: 6 if far else 3]]
        return self._polished(edges, [UNMOVED, *starts])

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
        matches = [middle.match(edges[1], middle.refined(edges[1], pose)) for pose in starts]
        best = max(matches, key=lambda match: match.merit)
        return middle.match(edges[1], fine.refined(edges[2], best.pose))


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
