"""Which streams count as having a sensor's noise, so that a repeated frame is a frozen driver's."""

import cv2
import numpy as np
import pytest

from cefito_ros.runtime.freezing import NoiseDetector
from tests import toy

RNG = np.random.default_rng(0)
SCENE = cv2.GaussianBlur(cv2.resize(toy.picture((True, False, False)), (320, 240)), (0, 0), 1)
TEXTURE = cv2.resize(RNG.integers(0, 256, (24, 64, 3), np.uint8), (640, 240))


def noisy(rgb=SCENE, sigma=1.0):
    return (rgb + RNG.normal(0, sigma, rgb.shape)).round().clip(0, 255).astype(np.uint8)


def jpeg(rgb):
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, 75])[1], cv2.IMREAD_COLOR)


def with_arm(step):
    return cv2.rectangle(SCENE.copy(), (7 * step, 0), (7 * step + 30, 160), (200, 200, 200), -1)


STREAMS = {
    "a quiet sensor": (True, lambda: [noisy(sigma=0.4) for _ in range(5)]),
    "a sensor behind JPEG": (True, lambda: [jpeg(noisy(sigma=2)) for _ in range(5)]),
    "a sensor that sees the arm move": (True, lambda: [noisy(with_arm(step)) for step in range(5)]),
    "a driver that sends each frame twice": (True, lambda: [f for _ in range(5) for f in 2 * [noisy()]]),
    "a driver that starts with black": (True, lambda: 9 * [0 * SCENE] + [noisy() for _ in range(30)]),
    "a simulator's moving arm": (False, lambda: [with_arm(step) for step in range(40)]),
    "a simulator's wrist camera": (False, lambda: [TEXTURE[:, step : step + 320] for step in range(40)]),
    "one that moves fast": (
        False,
        lambda: 3 * [SCENE] + [TEXTURE[:, 9 * n : 9 * n + 320] for n in range(35)],
    ),
    "photographs, each shown for a while": (False, lambda: [f for _ in range(40) for f in 3 * [noisy()]]),
}


def verdict(frames, setting="auto"):
    detector = NoiseDetector(setting)
    for frame, previous in zip(frames, [None, *frames], strict=False):
        detector.add(lambda frame=frame: frame, repeated=np.array_equal(frame, previous))
    return detector.noisy


@pytest.mark.parametrize("name", STREAMS)
def test_noise_is_told_from_motion(name):
    expected, frames = STREAMS[name]
    assert verdict(frames()) == expected


def test_the_parameter_overrules():
    assert verdict([SCENE], "always")
    assert not verdict([noisy() for _ in range(5)], "none")
