"""One picture of a world as several cameras would see it, and what can go wrong in front of them."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from cefito_core.worlds.world import Rgb

_SHARE = 0.56  # of the width for each of two cameras, so that a small thing is whole in one of them
_SKIN = (222, 170, 134)


def two_views(rgb: Rgb) -> dict[str, Rgb]:
    """Neither camera sees everything, and they differ in size."""
    height, width = len(rgb), round(_SHARE * rgb.shape[1])
    right = Image.fromarray(rgb[:, -width:]).resize((width * 5 // 4, height * 5 // 4))
    return {"left": np.ascontiguousarray(rgb[:, :width]), "right": np.asarray(right)}


def with_hand(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """Someone reaches in from below."""
    picture, (height, width) = Image.fromarray(rgb), rgb.shape[:2]
    pen, palm = ImageDraw.Draw(picture), 0.11 * height
    x, y = width * rng.uniform(0.13, 0.87), height * rng.uniform(0.28, 0.57)
    pen.line((x + rng.uniform(-palm, palm), height + palm, x, y), _SKIN, round(1.3 * palm))
    pen.ellipse((x - palm, y - palm, x + palm, y + palm), _SKIN)
    return np.asarray(picture)


def knocked(rgb: Rgb, rng: np.random.Generator, pixels: int = 20) -> Rgb:
    """The camera has moved by `pixels` in a random direction."""
    angle = rng.uniform(0, 2 * np.pi)
    down, right = pixels + round(pixels * np.sin(angle)), pixels + round(pixels * np.cos(angle))
    padded = np.pad(rgb, ((pixels, pixels), (pixels, pixels), (0, 0)), mode="edge")
    return np.ascontiguousarray(padded[down : down + rgb.shape[0], right : right + rgb.shape[1]])


def side_lit(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """Warm light from one side: half as bright at the far edge, and a third brighter at the near one."""
    near = np.linspace(0, 1, rgb.shape[1])[:: rng.choice((-1, 1)), None]
    gain = (0.5 + 0.83 * near) * (1 + near * np.array([0.06, 0.0, -0.12]))
    return np.asarray((rgb * gain).clip(0, 255), dtype=np.uint8)


def with_new_object(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """A striped box of any colour lies anywhere, perhaps on top of something."""
    picture, (height, width) = Image.fromarray(rgb), rgb.shape[:2]
    pen, half = ImageDraw.Draw(picture), 0.06 * height
    x, y = rng.uniform(half, width - half), rng.uniform(half, height - half)
    pen.rectangle(
        (x - half, y - half, x + half, y + half), tuple(rng.integers(256, size=3).tolist()), "black"
    )
    pen.line((x - half, y, x + half, y), "white", 3)
    return np.asarray(picture)
