"""A tray that is always packed in one order, so the last item alone tells a model how far the job is."""

import numpy as np
from PIL import Image, ImageDraw

from tests import toy

ITEMS = {"red": (210, 45, 45), "green": (45, 165, 75), "blue": (45, 85, 215), "yellow": (235, 205, 45)}
FULL = tuple(ITEMS)
_SLOTS = ((50, 50), (100, 50), (50, 100), (100, 100))


def packed(count):
    return FULL[:count] + (None,) * (len(FULL) - count)


def picture(slots, rng, mug=False):
    """`slots` names the item in each, or None. Items lie loosely, and the arm rests anywhere beside them."""
    image = Image.new("RGB", (224, 224), (200, 199, 194))
    pen = ImageDraw.Draw(image)
    pen.rectangle((22, 22, 128, 128), (150, 160, 172), (64, 64, 64), 2)
    for item, slot in zip(slots, _SLOTS, strict=True):
        x, y = slot + rng.uniform(-3, 3, 2)
        if item:
            pen.ellipse((x - 11, y - 11, x + 11, y + 11), ITEMS[item], (25, 25, 28))
    x, y = rng.uniform((30, 125), (200, 200))
    pen.line((150, 234, x, y), (238, 135, 25), 13)
    pen.rectangle((x - 10, y - 7, x + 10, y + 7), (55, 55, 58))
    if mug:
        pen.ellipse((190, 8, 216, 34), (145, 65, 185), (25, 25, 28))
    lit = np.array(image) * rng.uniform(0.9, 1.05) + rng.uniform(-3, 3, (224, 224, 1))
    return lit.clip(0, 255).astype(np.uint8)


def write_dataset(folder, episodes):
    rng, rows = np.random.default_rng(0), [("episode", "action", "before", "after")]
    folder.mkdir(parents=True)
    for number in range(episodes):
        names = [f"{number}_{count}.bmp" for count in range(len(FULL) + 1)]
        for count, name in enumerate(names):
            Image.fromarray(picture(packed(count), rng)).save(folder / name)
        rows += [(number, f"pack {item}", *names[i : i + 2]) for i, item in enumerate(FULL)]
    return toy._write_rows(folder, rows)
