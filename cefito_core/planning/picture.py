"""Plans and facts drawn on their pictures, for `--picture` and the node's images."""

from __future__ import annotations

import contextlib
import functools
import textwrap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

from cefito_core.data.names import name_key
from cefito_core.planning.plan import Plan, Status

Pictures = NDArray[np.uint8] | Mapping[str, NDArray[np.uint8]]

_TILE, _GAP, _LINE, _TEXT_WIDTH, _COLUMNS = 256, 12, 24, 320, 34
_LARGE_TILE, _MARK = 448, 12
_GROUND, _MUTED = "#1c2028", "#aab2c0"
_HOLDS = 0.5
_COLOURS = {Status.PLANNED: "#7cc4ff", Status.GOAL_REACHED: "#7be0a0"}


def draw_plan(start: Pictures, goal: Pictures | Sequence[str], plan: Plan) -> NDArray[np.uint8]:
    """Frame, goal, status, confidence and numbered steps in one uint8 RGB picture.

    Cameras stand one under another. A goal in words is written in its picture's place.
    """
    steps = [f"{number}. {action}" for number, action in enumerate(plan.actions, 1)]
    lines = _wrap(steps) or _wrap([plan.reason], most=10)
    top, left = _GAP + _LINE, 2 * _TILE + 3 * _GAP
    height = top + max((_TILE + _GAP) * len(_views(start)), _LINE * len(lines) + _GAP)
    canvas = Image.new("RGB", (left + _TEXT_WIDTH, height), _GROUND)
    draw, font = ImageDraw.Draw(canvas), _font()
    for column, (title, shown) in enumerate((("now", start), ("goal", goal))):
        x = _GAP + column * (_TILE + _GAP)
        draw.text((x, _GAP - 4), title, fill=_MUTED, font=font)
        if isinstance(shown, Sequence):
            words = (textwrap.fill(want, _COLUMNS * _TILE // _TEXT_WIDTH) for want in shown)
            draw.multiline_text((x, top), "\n".join(words), fill="white", font=font)
            continue
        views = _views(shown)
        for row, camera in enumerate(sorted(views, key=name_key)):
            tile = ImageOps.pad(Image.fromarray(views[camera]), (_TILE, _TILE), color=_GROUND)
            canvas.paste(tile, (x, top + row * (_TILE + _GAP)))
    headline = f"{plan.status.value.replace('_', ' ')}, confidence {plan.confidence:.0%}"
    draw.text((left, _GAP - 4), headline, fill=_COLOURS.get(plan.status, "#ffb070"), font=font)
    for row, line in enumerate(lines):
        draw.text((left, top + row * _LINE), line, fill="white", font=font)
    return np.array(canvas)


def draw_facts(
    pictures: Pictures, facts: Mapping[str, float], places: Mapping[str, tuple[str, float, float]]
) -> NDArray[np.uint8]:
    """The frames with a numbered mark for each fact that holds, and a key, in one uint8 RGB picture.

    facts, places: as `Planner.see` and `Planner.locate` give them.
    """
    views = _views(pictures)
    holding = [name for name, probability in facts.items() if probability >= _HOLDS]
    body = [f"{number}. {name} ({facts[name]:.0%})" for number, name in enumerate(holding, 1)]
    lines = _wrap(body or ["No fact holds clearly."])
    tiles = [ImageOps.contain(Image.fromarray(rgb), (_LARGE_TILE,) * 2) for rgb in views.values()]
    height = max(_LINE * len(lines), *(tile.height for tile in tiles))
    top, left = _GAP + _LINE, len(views) * (_LARGE_TILE + _GAP) + _GAP
    canvas = Image.new("RGB", (left + _TEXT_WIDTH, top + height + _GAP), _GROUND)
    draw, font = ImageDraw.Draw(canvas), _font()
    for column, (camera, tile) in enumerate(zip(views, tiles, strict=True)):
        edge = _GAP + column * (_LARGE_TILE + _GAP)
        canvas.paste(tile, (edge, top))
        draw.text((edge, _GAP - 4), camera, fill=_MUTED, font=font)
        taken: set[tuple[int, int]] = set()
        for number, name in enumerate(holding, 1):
            seen_by, across, down = places[name]
            if len(views) == 1 or name_key(seen_by) == name_key(camera):
                x, y = edge + round(across * tile.width), top + round(down * tile.height)
                while (x, y) in taken:  # two facts may show in one place
                    x += 2 * _MARK
                taken.add((x, y))
                draw.ellipse((x - _MARK, y - _MARK, x + _MARK, y + _MARK), _GROUND, "white", 2)
                draw.text((x, y), str(number), fill="white", font=font, anchor="mm")
    for row, line in enumerate(lines):
        draw.text((left, top + row * _LINE), line, fill="white", font=font)
    return np.array(canvas)


def _views(pictures: Pictures) -> Mapping[str, NDArray[np.uint8]]:
    return pictures if isinstance(pictures, Mapping) else {"": pictures}


def _wrap(texts: Iterable[str], most: int = 4) -> list[str]:
    return [line for text in texts for line in textwrap.wrap(text, _COLUMNS, max_lines=most)]


@functools.cache
def _font() -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    with contextlib.suppress(OSError):  # DejaVu has Greek and Cyrillic; Pillow's own font is Latin only
        return ImageFont.truetype("DejaVuSans.ttf", 16)
    return ImageFont.load_default(16)
