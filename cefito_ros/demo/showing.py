"""Pictures of `cefito/msg/Plan` messages."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cefito_core.console import console
from cefito_core.files import atomic_file
from cefito_core.planning.picture import draw_plan
from cefito_core.planning.plan import Plan, Status

_FRAME_MS, _HOLD_MS = 150, 2000


def draw(frame: NDArray[np.uint8], goal: NDArray[np.uint8] | Sequence[str], message: Any) -> Image.Image:
    """Frame, goal, steps and confidence, as on `plan/image`. NO_PLAN is drawn as a refusal."""
    status = next((s for s in Status if getattr(message, s.name) == message.status), Status.UNCERTAIN)
    plan = Plan(
        status,
        message.task,
        list(message.actions),
        message.energy,
        message.confidence,
        message.optimal,
        reason=message.reason,
    )
    return Image.fromarray(draw_plan(frame, goal, plan))


def stack(pictures: Sequence[Image.Image]) -> Image.Image:
    """One under another, each in a box of the same size."""
    width, height = max(p.width for p in pictures), max(p.height for p in pictures)
    sheet = Image.new("RGB", (width, height * len(pictures)), pictures[0].getpixel((0, 0)))
    for index, picture in enumerate(pictures):
        sheet.paste(picture, (0, index * height))
    return sheet


def save_picture(picture: Image.Image, path: Path) -> None:
    with atomic_file(path) as draft:
        picture.save(draft)
    console.print(f"Saved {path}")


def save_animation(pictures: list[Image.Image], path: Path) -> None:
    """A looping GIF. With one palette and no dithering, only what moves is stored again."""
    sheet = stack(pictures).quantize(255, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE)
    size = sheet.width, sheet.height // len(pictures)
    first, *rest = (sheet.crop((0, top, size[0], top + size[1])) for top in range(0, sheet.height, size[1]))
    durations = [_HOLD_MS, *[_FRAME_MS] * (len(rest) - 1), _HOLD_MS]
    with atomic_file(path) as draft:
        first.save(draft, save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    console.print(f"Saved {path}")
