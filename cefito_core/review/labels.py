"""Where to write the names on a picture so that they cover each other least. A picture is 100 units wide."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

from cefito_core.planning.facts.looking import Mark

RADIUS, LINE = 3.0, 2.1
_LETTER = 1.3  # of the stylesheet's font, on average
_SIDES = ((0, 1), (0, -1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1))
_DISTANCES = (0, 4, 8)


class Box(NamedTuple):
    """x, y: its centre."""

    x: float
    y: float
    width: float
    height: float

    def overlap(self, other: Box) -> float:
        wide = (self.width + other.width) / 2 - abs(self.x - other.x)
        high = (self.height + other.height) / 2 - abs(self.y - other.y)
        return max(0.0, min(wide, self.width, other.width)) * max(0.0, min(high, self.height, other.height))


class Label(NamedTuple):
    """ring: around the mark. text: around the name. tie: where a line from the ring ends, at the name."""

    mark: Mark
    ring: Box
    lines: list[str]
    text: Box
    tie: tuple[float, float]


def labels_for(marks: Sequence[Mark], height: float) -> list[Label]:
    """Objects choose first, and come last, so that they are drawn on top."""
    marks = sorted(marks, key=lambda mark: (mark.kind != "object", mark.kind == "place"))
    rings = [Box(100 * mark.x, height * mark.y, 2 * RADIUS, 2 * RADIUS) for mark in marks]
    labels: list[Label] = []
    for mark, ring in zip(marks, rings, strict=True):
        lines = textwrap.wrap(mark.name, 14, max_lines=3, placeholder="…") or [""]
        size = _LETTER * max(map(len, lines)), LINE * len(lines) + 0.6
        taken = [*rings, *(label.text for label in labels * 3)]  # A covered name is worse than a ring.
        _, text = min(
            (
                (distance + sum(map(box.overlap, taken)), box)
                for distance in _DISTANCES
                for box in _around(ring, *size, RADIUS + distance, height)
            ),
            key=lambda choice: round(choice[0], 3),
        )
        tie = _within(ring.x, text.x, text.width), _within(ring.y, text.y, text.height)
        labels.append(Label(mark, ring, lines, text, tie))
    return labels[::-1]


def _around(ring: Box, wide: float, high: float, gap: float, height: float) -> list[Box]:
    return [
        Box(
            _within(ring.x + across * (gap + wide / 2), 50, 100 - wide),
            _within(ring.y + down * (gap + high / 2), height / 2, height - high),
            wide,
            high,
        )
        for across, down in _SIDES
    ]


def _within(value: float, middle: float, span: float) -> float:
    return min(max(value, middle - span / 2), middle + span / 2)
