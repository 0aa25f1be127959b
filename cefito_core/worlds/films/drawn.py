"""Any drawn world in motion. Where the arm must go, and what it carries, is found by comparing pictures."""

from __future__ import annotations

import copy

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw

from cefito_core.worlds.drawn.canvas import SIZE, DrawnWorld, point_in
from cefito_core.worlds.films.rig import Move, Posed, Spot
from cefito_core.worlds.graph import State
from cefito_core.worlds.world import HELD, MISSING, Layout, Rgb

_NOISE = 3  # grey levels either way
_GRIP = 4, 16  # how far below an object's centre the gripper takes it, in pixels


class DrawnRig:
    """Implements `Rig`. A fixture fades from one look to the next."""

    def __init__(self, world: DrawnWorld, rng: np.random.Generator) -> None:
        self._world, self._rng = world, rng
        self._light = rng.uniform(0.92, 1.06)

    def home(self) -> Spot:
        return np.array(point_in(self._world.reach, self._rng))

    def between(self, start: Spot, end: Spot, share: float) -> Spot:
        return start + share * (end - start)

    def move(self, before: Posed, after: Posed) -> Move:
        first, last = self._paint(*before), self._paint(*after)
        if HELD in before[0] or HELD in after[0]:
            return self._with_gripper(before[0], after[0], first, last)
        bare = self._without_the_object(before, after)
        taken, put = _difference(first, bare or last), _difference(last, bare or first)
        grip = np.array([0, self._rng.uniform(*_GRIP)])
        origin, target = _centre(taken) + grip, _centre(put) + grip

        def show(spot: Spot, progress: float) -> Rgb:
            if bare is None or progress in (0, 1):
                return self._finish(Image.blend(first, last, progress), spot, before[0])
            picture, (right, down) = bare.copy(), np.rint(spot - origin).astype(int).tolist()
            picture.paste(first, (right, down), Image.fromarray(taken))
            return self._finish(picture, spot, before[0])

        return Move(origin, target, show)

    def _with_gripper(self, before: State, after: State, first: Image.Image, last: Image.Image) -> Move:
        """The world draws a held object with its arm."""
        place, holding = _centre(_difference(first, last)), HELD in before

        def show(spot: Spot, progress: float) -> Rgb:
            is_first = progress < 1 if holding else progress == 0
            return self._finish((first if is_first else last).copy(), spot, before if is_first else after)

        return Move(None, place, show) if holding else Move(place, None, show)

    def _without_the_object(self, before: Posed, after: Posed) -> Image.Image | None:
        """The scene while an object is carried; None if none is."""
        world, (old, laid), (new, relaid) = self._world, before, after
        kept = {name: put for name, put in laid.items() if put in relaid.values()}
        for thing in world.loose:
            if world.value(old, thing) != world.value(new, thing):
                return self._paint(world.changed(old, thing, MISSING), kept)
        if len(kept) < len(laid):
            return self._paint(old, kept)
        return self._paint(new, kept) if len(kept) < len(relaid) else None

    def _paint(self, state: State, layout: Layout) -> Image.Image:
        picture = Image.new("RGB", SIZE, self._world.table)
        self._world.paint(ImageDraw.Draw(picture, "RGBA"), state, layout)
        return picture

    def _finish(self, picture: Image.Image, spot: Spot, state: State) -> Rgb:
        posed, (x, y) = copy.copy(self._world), spot.tolist()
        posed.reach = x, y, x, y
        posed.paint_arm(ImageDraw.Draw(picture, "RGBA"), state, self._rng)
        lit = picture.point((self._light * np.arange(256)).clip(0, 255).astype(int).tolist() * 3)
        noise = Image.fromarray(self._rng.integers(2 * _NOISE + 1, size=SIZE[::-1], dtype=np.uint8))
        return np.array(ImageChops.add(lit, noise.convert("RGB"), offset=-_NOISE))


def _difference(one: Image.Image, other: Image.Image) -> NDArray[np.bool_]:
    return np.asarray((np.asarray(one) != np.asarray(other)).any(axis=2))


def _centre(marked: NDArray[np.bool_]) -> Spot:
    """The marked pixel that is nearest to the middle of them all."""
    points = np.argwhere(marked)[:, ::-1].astype(np.float64)
    return np.asarray(points[np.abs(points - points.mean(axis=0)).sum(axis=1).argmin()])
