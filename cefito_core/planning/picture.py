"""A plan drawn beside its start and goal, for `--picture` and the node's `plan/image`."""

from __future__ import annotations

import contextlib
import functools
import textwrap

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cefito_core.planning.plan import Plan, Status

_TILE, _GAP, _LINE, _TEXT_WIDTH, _COLUMNS = 256, 12, 24, 320, 34
_COLOURS = {Status.PLANNED: "#7cc4ff", Status.GOAL_REACHED: "#7be0a0"}


def draw_plan(start: NDArray[np.uint8], goal: NDArray[np.uint8], plan: Plan) -> NDArray[np.uint8]:
    """Frame, goal, status, confidence and numbered steps in one uint8 RGB picture."""
    body = [f"{number}. {action}" for number, action in enumerate(plan.actions, 1)] or [plan.reason]
    lines = [line for text in body for line in textwrap.wrap(text, _COLUMNS, max_lines=4)]
    top, left = _GAP + _LINE, 2 * _TILE + 3 * _GAP
    height = top + max(_TILE, _LINE * len(lines)) + _GAP
    canvas = Image.new("RGB", (left + _TEXT_WIDTH, height), "#1c2028")
    draw, font = ImageDraw.Draw(canvas), _font()
    for column, (title, rgb) in enumerate((("now", start), ("goal", goal))):
        x = _GAP + column * (_TILE + _GAP)
        draw.text((x, _GAP - 4), title, fill="#aab2c0", font=font)
        canvas.paste(ImageOps.pad(Image.fromarray(rgb), (_TILE, _TILE), color="#1c2028"), (x, top))
    headline = f"{plan.status.value.replace('_', ' ')}, confidence {plan.confidence:.0%}"
    draw.text((left, _GAP - 4), headline, fill=_COLOURS.get(plan.status, "#ffb070"), font=font)
    for row, line in enumerate(lines):
        draw.text((left, top + row * _LINE), line, fill="white", font=font)
    return np.array(canvas)


@functools.cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    with contextlib.suppress(OSError):  # DejaVu has Greek and Cyrillic; Pillow's own font is Latin only
        return ImageFont.truetype("DejaVuSans.ttf", 16)
    return ImageFont.load_default(16)
