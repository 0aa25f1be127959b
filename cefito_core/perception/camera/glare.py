"""Overexposed pixels. Dimming one does not give its colour back: it only says `at least this bright`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array
from cefito_core.perception.camera.light import Lighting

_SLACK = 14  # grey levels by which two looks of one colour differ
_COLOURS = 48


@dataclass(frozen=True)
class Glare:
    """What training showed, to choose from where a frame is too bright to tell.

    usual, pale: each pixel's median and its palest common look. colours: [n, 3], of the things that move.
    blinding: [height, width]. Where the frame is white from this level on, two looks would both be white.
    """

    usual: Array
    pale: Array
    colours: Array
    blinding: Array

    @classmethod
    def fit(cls, pictures: Sequence[Array]) -> Glare:
        stack = np.stack(pictures)
        usual = np.sort(stack, axis=0)[len(stack) // 2]
        palest = np.argsort(arrays.darkest(stack), axis=0, kind="stable")[int(0.8 * len(stack))]
        pale = np.take_along_axis(stack, palest[None, ..., None], 0)[0]
        blinding, moving = np.zeros(usual.shape[:2], np.uint8), []
        for rgb in pictures:
            differs = ~arrays.grown(arrays.brightest(cv2.absdiff(rgb, usual)) < 2 * _SLACK, 1)
            blinding = np.maximum(blinding, differs * arrays.darkest(np.minimum(rgb, usual)))
            moving.append(rgb[differs][::5])
        pixels = np.concatenate([*moving, usual[::16, ::16].reshape(-1, 3)])
        _, bins, counts = np.unique(pixels // 16 @ [256, 16, 1], return_inverse=True, return_counts=True)
        colours = [pixels[bins == number].mean(0) for number in np.argsort(-counts, kind="stable")[:_COLOURS]]
        reach = max(3, usual.shape[1] // 10)
        return cls(
            usual, pale, np.array(colours, np.uint8), cv2.dilate(blinding, np.ones((reach, reach), np.uint8))
        )

    def restore(self, frame: Array, picture: Array, lighting: Lighting) -> tuple[Array, Array]:
        """`picture`, which is `frame` in the light of training, with the overexposed channels filled in.

        Also returns the mask of the pixels at which there is no telling.
        """
        clipped = frame >= arrays.CLIPPED
        at = np.flatnonzero(arrays.brightest(clipped & (picture < 255 - 2 * _SLACK)))
        blind = np.zeros(frame.shape[:2], bool)
        if not len(at):
            return picture, blind
        seen, cut = picture.reshape(-1, 3)[at].astype(np.int16), clipped.reshape(-1, 3)[at]

        def misfit(looks: Array, seen: Array, cut: Array) -> Array:
            return arrays.brightest(np.where(cut, seen - looks, np.abs(seen - looks)))

        scene = cv2.resize(cv2.convertScaleAbs(np.exp(lighting.scene), beta=-1), arrays.size_of(frame))
        guess, open_ = seen.copy(), np.arange(len(at))
        for known in (self.usual, self.pale, scene):
            looks = known.reshape(-1, 3)[at[open_]]
            fits = misfit(looks, seen[open_], cut[open_]) < _SLACK
            guess[open_[fits]], open_ = looks[fits], open_[~fits]
        # The commonest colour that fits; a colour that training never showed stays as it is.
        codes = (seen[open_] // 4 * 2 + cut[open_]) @ np.array([1 << 16, 1 << 8, 1])
        _, first, same = np.unique(codes, return_index=True, return_inverse=True)
        fits = misfit(self.colours, seen[open_[first], None], cut[open_[first], None]) < _SLACK
        guess[open_] = np.where(
            fits[same].any(1, keepdims=True), self.colours[fits.argmax(1)][same], seen[open_]
        )

        restored = picture.copy()
        restored.reshape(-1, 3)[at] = np.where(cut, np.maximum(guess, seen), seen)
        blind.flat[at] = arrays.darkest(cut) & (arrays.brightest(seen) < self.blinding.flat[at] + _SLACK)
        return restored, blind
