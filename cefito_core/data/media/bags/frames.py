"""Frames of a bag at given times."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cefito_core.data.limits import END_TOLERANCE_S
from cefito_core.data.media.bags.bag import Bag, open_bag
from cefito_core.data.media.bags.camera import Camera, choose_camera
from cefito_core.data.media.timing import Warn, past_the_end, print_warning
from cefito_core.errors import DataError


def read_bag_frames(
    path: Path, topic: str | None, times: Sequence[float], warn: Warn = print_warning
) -> Iterator[tuple[float, NDArray[np.uint8] | DataError]]:
    """For each of the ascending `times` in seconds, the camera's newest frame by then, as RGB.

    A time before the camera's first frame takes that frame. `warn` hears of every frame far from its time.
    """
    with open_bag(path, warn) as bag:
        camera = choose_camera(bag, topic, "Name one in a column 'topic'.", warn)
        for time in times:
            yield time, frame_at(bag, camera, time, warn)


def frame_at(bag: Bag, camera: Camera, time: float, warn: Warn) -> NDArray[np.uint8] | DataError:
    index = camera.newest(time)
    frame_s = camera.times[index]
    # A tenth of the usual allowance: here the right frame is known to have existed.
    if abs(time - frame_s) > camera.stale_s / 10 and (loss := bag.loss_within(time, time)):
        return DataError(f"The frame at {time:g} s is lost. {loss.cause}")
    if time > camera.times[-1] + END_TOLERANCE_S:
        return past_the_end(bag.path, time, f"whose last frame is at {frame_s:.2f} s")
    try:
        index, rgb = camera.frame(index)
    except DataError as error:
        return DataError(f"{camera.source} at {time:g} s: {error}")
    if gap := camera.gap(time, index):
        warn(time, gap)
    return rgb
