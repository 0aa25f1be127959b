"""One picture of a world as several cameras would see it, and what can go wrong in front of them."""

from __future__ import annotations

import io
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageDraw

from cefito_core.worlds.world import Rgb

Disturbance = Callable[[Rgb, np.random.Generator], Rgb]

_GAMMA = 2.2  # a pixel's value is the light to the power of 1 / 2.2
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


def moved(rgb: Rgb, shift: tuple[float, float], degrees: float = 0.0, zoom: float = 1.0) -> Rgb:
    """The picture of a camera that has moved. `shift` is to the right and down, in shares of the width."""
    height, width = rgb.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, zoom)
    matrix[:, 2] += np.multiply(shift, width)
    warped = cv2.warpAffine(rgb, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(warped, np.uint8)


def knocked(rgb: Rgb, rng: np.random.Generator, share: float = 0.1) -> Rgb:
    """Moved by up to `share` of the width, and turned and zoomed in proportion: 5 degrees and 10% at 0.1."""
    shift = _towards(rng, share * rng.uniform(0.2, 1))
    return moved(rgb, shift, 50 * share * rng.uniform(-1, 1), 1 + share * rng.uniform(-1, 1))


def panned(rgb: Rgb, rng: np.random.Generator, share: float = 0.08) -> Rgb:
    """A camera with a view of 53 degrees has turned on its mount, which changes the perspective too."""
    height, width = rgb.shape[:2]
    lens = np.array([[width, 0, width / 2], [0, width, height / 2], [0, 0, 1]])
    turn = cv2.Rodrigues(np.array([*_towards(rng, share * rng.uniform(0.2, 1)), 0.0]))[0]
    matrix = lens @ turn @ np.linalg.inv(lens)
    warped = cv2.warpPerspective(rgb, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)
    return np.asarray(warped, np.uint8)


def lit(rgb: Rgb, light: ArrayLike) -> Rgb:
    """Under `light` times the light: one number, one for each channel, or one for each pixel."""
    return _pixels(rgb * np.power(light, 1 / _GAMMA))


def shadowed(rgb: Rgb, rng: np.random.Generator, softness: float = 0.015) -> Rgb:
    """Something outside the picture casts a shadow across it. Its edge is `softness` of the width wide."""
    height, width = rgb.shape[:2]
    down, across = np.mgrid[:height, :width]
    right, below = _towards(rng, 1 / width)
    along = (across - width / 2) * right + (down - height / 2) * below - rng.uniform(-0.15, 0.15)
    depth = np.minimum(along, rng.uniform(0.25, 0.7) - along)
    shade = np.clip(0.5 + depth / (2 * softness), 0, 1)[..., None]
    return _pixels(rgb * (1 - shade * rng.uniform(0.25, 0.45)))


def auto_exposed(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """The camera has chosen another exposure, tone curve and white balance."""
    gain = rng.uniform(0.7, 1.15) * rng.uniform(0.95, 1.05, 3)
    return _pixels(255 * gain * (rgb / 255) ** rng.uniform(0.75, 1.3))


def resized(rgb: Rgb, factor: float) -> Rgb:
    size = round(rgb.shape[1] * factor), round(rgb.shape[0] * factor)
    return np.asarray(Image.fromarray(rgb).resize(size))


def compressed(rgb: Rgb, quality: int = 50) -> Rgb:
    file = io.BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def cropped(rgb: Rgb, across: float, down: float) -> Rgb:
    """The middle of the picture: these shares of its width and height."""
    top, left = round(rgb.shape[0] * (1 - down) / 2), round(rgb.shape[1] * (1 - across) / 2)
    return np.ascontiguousarray(rgb[top : rgb.shape[0] - top, left : rgb.shape[1] - left])


def with_clutter(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """A mug of any colour stands in the lower right corner, where no example world has a place."""
    picture, (height, width) = Image.fromarray(rgb), rgb.shape[:2]
    pen, radius, colour = ImageDraw.Draw(picture), 0.05 * height, _any_colour(rng)
    x, y = width - radius * rng.uniform(1, 1.6), height - radius * rng.uniform(1, 1.4)
    pen.line((x - 1.6 * radius, y, x, y), colour, round(radius / 2))
    pen.ellipse((x - radius, y - radius, x + radius, y + radius), (70, 45, 30), colour, round(radius / 3))
    return np.asarray(picture)


def with_passer_by(rgb: Rgb, rng: np.random.Generator) -> Rgb:
    """Someone's shoulders and head show at the lower edge."""
    picture, (height, width) = Image.fromarray(rgb), rgb.shape[:2]
    pen, x, head = ImageDraw.Draw(picture), width * rng.uniform(0.55, 0.9), 0.06 * height
    pen.ellipse((x - 3 * head, height - 1.3 * head, x + 3 * head, height + 2 * head), _any_colour(rng))
    pen.ellipse((x - head, height - 1.7 * head, x + head, height + 0.3 * head), (60, 42, 30))
    return np.asarray(picture)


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
    pen.rectangle((x - half, y - half, x + half, y + half), _any_colour(rng), "black")
    pen.line((x - half, y, x + half, y), "white", 3)
    return np.asarray(picture)


def _towards(rng: np.random.Generator, length: float) -> tuple[float, float]:
    angle = rng.uniform(0, 2 * np.pi)
    return length * np.cos(angle), length * np.sin(angle)


def _any_colour(rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(rng.integers(256, size=3).tolist())


def _pixels(values: ArrayLike) -> Rgb:
    return np.asarray(np.rint(values).clip(0, 255), np.uint8)


# What an ordinary day brings. Requests must still be answered.
DISTURBANCES: dict[str, Disturbance] = {
    "half_light": lambda rgb, _: lit(rgb, 0.5),
    "double_light": lambda rgb, _: lit(rgb, 2.0),
    "half_values": lambda rgb, _: _pixels(rgb * 0.5),
    "warm": lambda rgb, _: lit(rgb, (1.3, 1.0, 0.55)),
    "cold": lambda rgb, _: lit(rgb, (0.6, 0.95, 1.35)),
    "side_light": side_lit,
    "shadow": shadowed,
    "hard_shadow": lambda rgb, rng: shadowed(rgb, rng, 0.002),
    "side_light_and_shadow": lambda rgb, rng: side_lit(shadowed(rgb, rng), rng),
    "auto_exposure": auto_exposed,
    "nudged": lambda rgb, rng: knocked(rgb, rng, 0.025),
    "knocked": knocked,
    "panned": panned,
    "smaller": lambda rgb, _: resized(rgb, 0.6),
    "larger": lambda rgb, _: resized(rgb, 2.0),
    "jpeg_50": lambda rgb, _: compressed(rgb),
    "noise": lambda rgb, rng: _pixels(rgb + rng.normal(0, 8, rgb.shape)),
    "blur": lambda rgb, _: _pixels(cv2.GaussianBlur(rgb, (0, 0), rgb.shape[1] / 320)),
    "clutter": with_clutter,
    "passer_by": with_passer_by,
    "another_day": lambda rgb, rng: compressed(
        knocked(auto_exposed(shadowed(rgb, rng), rng), rng, 0.025), 75
    ),
}
# What may hide things. Requests must be answered rightly or refused.
OBSTRUCTIONS: dict[str, Disturbance] = {
    "hand": with_hand,
    "new_object": with_new_object,
    "double_values": lambda rgb, _: _pixels(rgb * 2.0),  # all that is brighter than mid-grey turns white
}
# What is wrong with the camera. Requests must be refused with the cause `camera`.
CAMERA_FAULTS: dict[str, Disturbance] = {
    "bgr": lambda rgb, _: np.ascontiguousarray(rgb[..., ::-1]),
    "grey": lambda rgb, _: np.asarray(Image.fromarray(rgb).convert("L").convert("RGB")),
    "mirrored": lambda rgb, _: np.ascontiguousarray(rgb[:, ::-1]),
    "flipped": lambda rgb, _: np.ascontiguousarray(rgb[::-1]),
    "upside_down": lambda rgb, _: np.ascontiguousarray(rgb[::-1, ::-1]),
    "on_its_side": lambda rgb, rng: np.ascontiguousarray(np.rot90(rgb, rng.choice((1, 3)))),
    "cropped": lambda rgb, _: cropped(rgb, 0.75, 0.75),
    "cropped_narrow": lambda rgb, _: cropped(rgb, 0.75, 1.0),
    "moved_far": lambda rgb, rng: moved(rgb, _towards(rng, rng.uniform(0.17, 0.25))),
    "turned_far": lambda rgb, rng: moved(rgb, (0, 0), rng.choice((-1, 1)) * rng.uniform(10, 20)),
    "black": lambda rgb, rng: _pixels(rng.normal(4, 2, rgb.shape)),
    "unrelated": lambda rgb, rng: np.asarray(
        Image.fromarray(rng.integers(256, size=(9, 12, 3), dtype=np.uint8)).resize(rgb.shape[1::-1])
    ),
}
