"""Noise and exposure are no motion; a small object's is."""

import cv2
import numpy as np

from cefito_core.execution.stillness import is_still
from tests import toy

SCENE = cv2.resize(toy.picture((True, False, False)), (640, 480))


def test_noise_and_exposure_leave_a_scene_still():
    noisy = 0.9 * SCENE + np.random.default_rng(0).normal(0, 8, SCENE.shape)
    assert is_still(SCENE, noisy.clip(0, 255).astype(np.uint8))


def test_a_small_change_counts_unless_it_is_far_from_the_place_in_question():
    changed = SCENE.copy()
    changed[400:412, 60:72] = 0
    assert not is_still(SCENE, changed)
    assert not is_still(SCENE, changed, near=(0.1, 0.8))
    assert is_still(SCENE, changed, near=(0.8, 0.1))


def test_darkness_and_another_size_are_changes():
    assert not is_still(SCENE, 0 * SCENE)
    assert not is_still(SCENE, SCENE[::2, ::2])
