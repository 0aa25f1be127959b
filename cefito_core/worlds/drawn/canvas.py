"""What the drawn worlds share: the table, the arm, changing light and sensor noise."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np
from PIL import Image, ImageChops, ImageDraw

from cefito_core.worlds.graph import State
from cefito_core.worlds.world import MISSING, Layout, Point, Rgb, World

Pen = ImageDraw.ImageDraw
Box = tuple[float, float, float, float]  # left, top, right, bottom, in pixels
Colour = tuple[int, int, int]

SIZE = (320, 240)
INK = (25, 25, 28)
COLOURS: dict[str, Colour] = {
    "red": (210, 45, 45),
    "green": (45, 165, 75),
    "blue": (45, 85, 215),
    "yellow": (235, 205, 45),
    "purple": (145, 65, 185),
    "white": (245, 245, 245),
}
_NOISE = 3  # grey levels either way
_TRIES = 2000


class DrawnWorld(World):
    """A subclass says where each thing may lie, and paints it."""

    table: Colour = (200, 199, 194)
    gap = 0.0  # the least distance between two things' centres, in pixels
    reach: Box = (150, 186, 295, 215)  # where the gripper may rest
    strays: ClassVar[Mapping[str, Sequence[Box]]] = {}  # where a lost object's centre may lie

    @property
    def mishaps(self) -> tuple[str, ...]:
        return MISSING, *self.strays

    @abstractmethod
    def paint(self, pen: Pen, state: State, layout: Layout) -> None:
        """Everything but the table and the arm."""

    def room(self, thing: str, value: str) -> Box | None:
        """Where the thing's centre may lie when it has this value; None if it does not move."""
        return None

    def lay_out(self, state: State, rng: np.random.Generator, earlier: Layout | None = None) -> Layout:
        values = dict(zip(self.things, state, strict=True))
        layout = {thing: put for thing, put in (earlier or {}).items() if put[0] == values[thing]}
        for thing, value in values.items():
            if thing in layout or value == MISSING:
                continue
            boxes = self.strays.get(value)
            if room := boxes[int(rng.integers(len(boxes)))] if boxes else self.room(thing, value):
                layout[thing] = value, self.free_point(room, layout, rng)
        return layout

    def free_point(self, room: Box, layout: Layout, rng: np.random.Generator) -> Point:
        """A point that keeps `gap` from all of `layout`; in a crowded room, as far from them as was found."""
        tried = []
        for _ in range(_TRIES):
            point = point_in(room, rng)
            tried.append(
                (min((math.dist(point, other) for _, other in layout.values()), default=math.inf), point)
            )
            if tried[-1][0] >= self.gap:
                break
        return max(tried)[1]

    def paint_arm(self, pen: Pen, state: State, rng: np.random.Generator) -> None:
        gripper = point_in(self.reach, rng)
        pen.line(((225, SIZE[1] + 10), gripper), (238, 135, 25), 13)
        pen.rectangle(around(gripper, 10, 7), (55, 55, 58))

    def draw(self, state: State, rng: np.random.Generator, layout: Layout | None = None) -> Rgb:
        picture = Image.new("RGB", SIZE, self.table)
        pen = ImageDraw.Draw(picture, "RGBA")
        self.paint(pen, state, self.lay_out(state, rng, layout))
        self.paint_arm(pen, state, rng)
        light = rng.uniform(0.92, 1.06) * rng.uniform(0.99, 1.01, (3, 1))
        lit = picture.point((light * np.arange(256)).clip(0, 255).astype(int).ravel().tolist())
        noise = Image.fromarray(rng.integers(2 * _NOISE + 1, size=SIZE[::-1], dtype=np.uint8))
        return np.array(ImageChops.add(lit, noise.convert("RGB"), offset=-_NOISE))


def point_in(box: Box, rng: np.random.Generator) -> Point:
    return rng.uniform(box[0], box[2]), rng.uniform(box[1], box[3])


def around(centre: Point, half_width: float, half_height: float | None = None) -> Box:
    (x, y), half_height = centre, half_height or half_width
    return x - half_width, y - half_height, x + half_width, y + half_height


def inset(box: Box, margin: float) -> Box:
    return box[0] + margin, box[1] + margin, box[2] - margin, box[3] - margin


def paint_shape(pen: Pen, centre: Point, radius: int, corners: int, colour: Colour) -> None:
    """A regular polygon, or a disc if it has no corners."""
    if corners:
        pen.regular_polygon((*centre, radius), corners, fill=colour, outline=INK)
    else:
        pen.ellipse(around(centre, radius), colour, INK)


def paint_lid(pen: Pen, box: Box, closed: bool) -> None:
    """A tinted lid that covers `box`, or stands folded back above it."""
    left, top, right, bottom = box
    if closed:
        pen.rounded_rectangle(box, 5, (65, 60, 45, 85), INK, 4)
        pen.rectangle(around(((left + right) / 2, bottom - 4), 12, 4), INK)
    else:
        pen.rectangle((left, top - 16, right, top - 4), (95, 82, 62))
