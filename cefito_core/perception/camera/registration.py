"""Where a frame lies in the training view, told by the edges that all training frames share.

Keypoints fail in a cell: a bare table has few, and most lie on objects that skills move. So whole maps of
edges are matched, coarsely by `cv2.matchTemplate` and then to a fraction of a pixel by Gauss-Newton steps.
A *pose* is a homography from the view to the frame, about the centre and in shares of the width.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array, Size

UNMOVED = np.eye(3)
FLIPS = ((-1, 1), (1, -1), (-1, -1))  # the direction of x and of y
_SIDES = (48, 96, 192)  # of the coarse, the middle and the fine map
_FAINT = 0.02  # a slope of the logarithm below this is shading or noise, and above it an edge
_REACH = 0.3  # the largest shift that is searched
_POINTS = 2000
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
        return float(self.score * self.covered**0.25)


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


class Level:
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
        # A long horizon must not outvote the few edges that tell left from right.
        shares = (self.template * mean).sum((0, 1)) + 1e-9
        self.template *= np.minimum(shares.max() / shares, 5)
        self.mass = np.asarray((self.template * mean).sum(2) + 1e-9, np.float32)
        self.inner = np.pad(np.ones_like(self.mass)[2:-2, 2:-2], 2)  # an edge at the rim is half lost

    def match(self, edges: Array, pose: Array) -> Match:
        found, covered = self.warped(edges, pose), self.warped(self.inner, pose)
        covered = np.ones_like(covered) if pose is UNMOVED else covered
        mass = float(np.vdot(covered, self.mass))
        share = min(1.0, mass / float(np.vdot(self.inner, self.mass) + 1e-9))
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

    def refined(self, edges: Array, pose: Array, steps: int = 8, *, bends: bool = False) -> Array:
        """Shifted, turned and zoomed to fit; with `bends`, also stretched and in another perspective."""
        stiffness = _STIFFNESS if bends else np.sign(_STIFFNESS) * 1e3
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
                hessian + scale * np.diag(stiffness + 1e-5),
                weighted @ error.ravel() + scale * stiffness * bent,
            ).clip(-0.05, 0.05)
            right, down, zoom, turn, stretch, shear, pan, tilt = step
            change = [[1 + zoom + stretch, shear - turn, right], [shear + turn, 1 + zoom - stretch, down]]
            pose = pose @ np.linalg.inv([*change, [pan, tilt, 1]])
            pose = pose / pose[2, 2]
            if np.abs(step[:4]).max() * self.size[0] < 0.05:
                break
        return pose
