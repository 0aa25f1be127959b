"""What alignment makes of each disturbance and camera fault, on a dataset's own pictures.

python benchmarks/alignment.py DATA [--frames 10]

The view is fitted on the first two thirds of the frames, and tried on the rest. `wrong` counts false faults,
or for a camera fault the frames that got none. `off` is the share of pixels that differ plainly from the
undisturbed frame, without alignment and with it. `time` is in units of decoding that frame as a JPEG.
"""

from __future__ import annotations

import time
from pathlib import Path

import cv2
import numpy as np
import typer
from PIL import Image

from cefito_core.perception.alignment import View
from cefito_core.perception.camera.arrays import Array, brightest, resize, size_of, with_side
from cefito_core.worlds.cameras import CAMERA_FAULTS, DISTURBANCES


def main(data: Path, frames: int = 10) -> None:
    files = sorted(file for file in data.rglob("*") if file.suffix in (".jpg", ".png"))
    cut = 2 * len(files) // 3
    train, tried = _sample(files[:cut], 48), _sample(files[cut:], frames)
    view = View.fit(train, with_side(size_of(train[0]), 222))
    clean = [view.align(rgb).picture for rgb in tried]
    jpeg = cv2.imencode(".jpg", tried[0])[1]
    start = time.process_time()
    for _ in range(50):
        cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    decoding = (time.process_time() - start) / 50

    print(f"{'':22} wrong  off before  off after  time")
    for name, disturb in {"none": lambda rgb, _: rgb, **DISTURBANCES, **CAMERA_FAULTS}.items():
        rng = np.random.default_rng(0)
        disturbed = [disturb(rgb, rng) for rgb in tried]
        start = time.process_time()
        results = [view.align(rgb) for rgb in disturbed]
        spent = (time.process_time() - start) / len(tried) / decoding
        wrong = sum(bool(aligned.fault) != (name in CAMERA_FAULTS) for aligned in results)
        before = [
            _off(*(resize(one, view.size) for one in pair)).mean()
            for pair in zip(disturbed, tried, strict=True)
        ]
        after = [
            _off(one.picture, right)[one.visible].mean() for one, right in zip(results, clean, strict=True)
        ]
        shares = "" if name in CAMERA_FAULTS else f"{np.mean(before):11.1%} {np.mean(after):10.1%}"
        print(f"{name:22} {wrong:2}/{len(tried):<2} {shares:22} {spent:5.0f}")


def _sample(files: list[Path], count: int) -> list[Array]:
    chosen = np.unique(np.linspace(0, len(files) - 1, count).astype(int))
    return [np.asarray(Image.open(files[at]).convert("RGB")) for at in chosen]


def _off(one: Array, other: Array) -> Array:
    return brightest(cv2.absdiff(cv2.blur(one, (3, 3)), cv2.blur(other, (3, 3)))) > 16


if __name__ == "__main__":
    typer.run(main)
