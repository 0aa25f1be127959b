"""Bring a picture's light to that of training, without touching what is in it.

In logarithms, a picture is the scene plus the light. The scene is estimated from its edges alone, as a mix
of training frames, so that a closed lid is known by its rim and is not taken for a shadow. What remains
is light, except where it has another hue, or a sharp outline that is small or closed: that is an object.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from cefito_core.perception.camera import arrays
from cefito_core.perception.camera.arrays import Array

_SIDE = 80  # light is estimated on a picture of about this many pixels a side
_CHANGES = 12
_STEADY = 0.45
_MOST_HUE = 0.16  # light tints one part of a picture by less than this, in logarithms
_MOST_SHADE = 1.2
_STEP = 0.08  # the least difference in brightness that is an edge
_LOG = np.log(np.arange(256, dtype=np.float32) + 1)
_MEAN = np.full((1, 3), 1 / 3, np.float32)


class Lighting(NamedTuple):
    """A pixel's logarithm is `tone` times that of training, plus `gain`: [3] or [height, width, 3].

    scene: the logarithm of what would be seen in the light of training, without the loose objects.
    """

    tone: float
    gain: Array
    scene: Array

    def undone(self, rgb: Array) -> Array:
        values = np.exp(_LOG / self.tone)
        if self.gain.ndim == 1:
            table = np.rint(values[:, None] * np.exp(-self.gain / self.tone) - 1).clip(0, 255)
            return cv2.LUT(rgb, table.astype(np.uint8)[None])
        lit = cv2.LUT(rgb, values) * np.exp(self._at_full_size(rgb) / np.float32(-self.tone))
        return cv2.convertScaleAbs(np.maximum(lit, 1), beta=-1)

    def _at_full_size(self, rgb: Array) -> Array:
        """The gain of each pixel. At a shadow's hard edge, a pixel tells for itself on which side it is."""
        size, shade, square = arrays.size_of(rgb), _brightness(self.gain), np.ones((3, 3), np.uint8)
        gain = cv2.resize(self.gain, size)
        low, high = cv2.erode(shade, square), cv2.dilate(shade, square)
        if (high - low).max() < 1.5 * _STEP:
            return gain
        low, high, scene = (cv2.resize(one, size) for one in (low, high, self.tone * _brightness(self.scene)))
        own = _brightness(cv2.LUT(rgb, _LOG)) - scene
        on_edge = ((high - low) / _STEP - 1.5).clip(0, 1) * ((own > low - _STEP) & (own < high + _STEP))
        change = cv2.medianBlur((own.clip(low, high) - _brightness(gain)) * on_edge, 3)
        return np.asarray(gain + change[..., None])


@dataclass(frozen=True)
class Light:
    """How the scene looks in the light of training.

    mean, changes: [height, width, 3] logarithms, and n principal components, without the loose things.
    slopes: [1 + n, 2 * height * width], those of the mean and the components with everything in them.
    trust: [height, width], how well they explain a pixel of a frame that they were not fitted on.
    gains: [2, 3], the lowest and the highest even gain of training.
    most_tone, most_uneven: tone curves and uneven light up to these occur in training, and are left alone.
    """

    mean: Array
    changes: Array
    slopes: Array
    trust: Array
    gains: Array = field(default_factory=lambda: np.zeros((2, 3), np.float32))
    most_tone: float = np.inf
    most_uneven: float = np.inf

    @classmethod
    def fit(cls, pictures: Sequence[Array]) -> Light:
        size = arrays.with_side(arrays.size_of(pictures[0]), _SIDE)
        logs = np.stack([cv2.LUT(arrays.resize(rgb, size), _LOG) for rgb in pictures])
        trust, everywhere = np.ones(size[::-1], np.float32), np.ones(size[::-1], bool)
        recorded = logs.copy()
        for _ in range(2):
            usual = np.median(logs, axis=0)
            gains = np.array([_level(log - usual, trust) for log in logs])
            logs -= (gains - np.median(gains, axis=0))[:, None, None]
            trust = _trust(logs - usual)
        usual = np.median(logs, axis=0)
        plain = np.stack([usual + _median(log - usual) for log in logs])
        # Rims and handles are small too, but they come and go at one spot.
        fixed = (np.abs(logs - plain).mean(3) > 2 * _STEP).mean(0) > 0.2
        plain[:, fixed] = logs[:, fixed]
        scenes = np.empty_like(logs)
        for fitted, tried in arrays.halves(range(len(logs))):
            half = cls._of(logs[fitted], plain[fitted], trust)
            scenes[tried] = [half._scene(logs[at], everywhere) for at in tried]
        light = cls._of(logs, plain, _trust(np.stack([rest - _level(rest, trust) for rest in logs - scenes])))
        gains = np.array([_level(log - light.mean, light.trust) for log in recorded])
        tones = [
            abs(np.log(light._tone(log, scene, light.trust))) for log, scene in zip(logs, scenes, strict=True)
        ]
        uneven = [
            _spread_of(_median(_brightness(rest - _level(rest, trust))), light.trust)
            for rest in logs - scenes
        ]
        return replace(
            light,
            gains=np.array([gains.min(0), gains.max(0)]),
            most_tone=0.04 + 1.5 * float(np.quantile(tones, 0.9)),
            most_uneven=0.03 + 1.5 * float(np.quantile(uneven, 0.9)),
        )

    @classmethod
    def _of(cls, logs: Array, plain: Array, trust: Array) -> Light:
        slopes, mean = np.stack([_slopes(log) for log in logs]), plain.mean(0)
        edges, looks = slopes - slopes.mean(0), (plain - mean).reshape(len(logs), -1)
        # Large changes count most, since it is they that could pass for light.
        mixes = (
            np.linalg.eigh(edges @ edges.T + looks @ looks.T)[1][:, ::-1][:, :_CHANGES].T / len(logs) ** 0.5
        )
        changes = (mixes @ looks).reshape(-1, *mean.shape).astype(np.float16)
        return cls(mean, changes, np.vstack([slopes.mean(0), mixes @ edges]).astype(np.float16), trust)

    @cached_property
    def _single(self) -> tuple[Array, Array]:
        return self.changes.reshape(len(self.changes), -1).astype(np.float32), self.slopes.astype(np.float32)

    @cached_property
    def steady(self) -> bool:
        """Whether light can be told from content. If not, only what exceeds training's light is undone."""
        return bool(self.trust.mean() > _STEADY)

    def measure(self, rgb: Array, visible: Array) -> Lighting:
        size = arrays.size_of(self.mean)
        log = cv2.LUT(arrays.resize(rgb, size), _LOG)
        seen = (
            np.ones(size[::-1], bool)
            if visible.all()
            else arrays.resize(visible * np.uint8(255), size) == 255
        )
        white = cv2.threshold(rgb, arrays.CLIPPED - 1, 255, cv2.THRESH_BINARY)[1]
        clipped: Array = arrays.resize(white, size) > 20 if white.any() else np.zeros(log.shape, bool)
        trust = self.trust * seen
        if not self.steady:
            gain = _level(log - self.mean, trust)
            return Lighting(1.0, gain - gain.clip(*self.gains), self.mean)
        scene = self._scene(log, seen)
        clear = trust * ~arrays.brightest(clipped)
        tone = self._tone(log, scene, clear)
        tone = tone if abs(np.log(tone)) > self.most_tone else 1.0
        rest = log - tone * scene
        gain = _level(rest, clear + 1e-4 * trust)
        if clear.sum() < 0.1 * trust.sum():
            # Nearly all is white, so the light is at least strong enough to whiten the darker of it.
            bounds = [rest[..., at][clipped[..., at] & (trust > 0.5)] for at in range(3)]
            gain = np.maximum(gain, [np.quantile(bound, 0.9) if len(bound) else -np.inf for bound in bounds])
            return Lighting(tone, gain, scene)
        if _spread_of(_brightness(rest), clear) > self.most_uneven:
            local, uneven = _field(log, rest - gain, trust, clipped, seen)
            gain = gain + local if uneven > self.most_uneven else gain
        return Lighting(tone, gain, scene)

    def _scene(self, log: Array, seen: Array) -> Array:
        """The mix of training frames whose edges are most like this picture's."""
        changes, slopes = self._single
        wanted, slopes = _slopes(log) - slopes[0], slopes[1:]
        weight = inside = np.tile(~arrays.grown(~seen, 1).ravel(), 2).astype(np.float32)
        for _ in range(3):
            weighted = slopes * weight
            mix = np.linalg.solve(weighted @ slopes.T + 0.005 * np.eye(len(slopes)), weighted @ wanted)
            mix = mix.astype(np.float32)
            weight = inside / (1 + ((wanted - mix @ slopes) / 0.03) ** 2)
        return np.asarray(self.mean + (mix @ changes).reshape(self.mean.shape))

    def _tone(self, log: Array, scene: Array, trust: Array) -> float:
        """The ratio of contrasts between flat patches that are near each other, and so in one light."""
        seen, known = _brightness(log), _brightness(scene)
        flat = trust * (np.maximum(arrays.local_range(seen, 3), arrays.local_range(known, 3)) < _STEP)
        ratios, weights = [], []
        for first, second in ((np.s_[:, 6:], np.s_[:, :-6]), (np.s_[6:], np.s_[:-6])):
            contrast, weight = known[first] - known[second], np.minimum(flat[first], flat[second])
            used = (np.abs(contrast) > 0.12) & (weight > 0)
            ratios.append((seen[first] - seen[second])[used] / contrast[used])
            weights.append((weight * np.abs(contrast))[used])
        ratio, weight = np.concatenate(ratios), np.concatenate(weights)
        if len(ratio) < 30:
            return 1.0
        tone = arrays.weighted_median(ratio, weight)
        agreed = arrays.weighted_median(np.abs(ratio - tone), weight) < 0.1
        return tone if agreed and 0.6 < tone < 1.6 else 1.0


def _brightness(log: Array) -> Array:
    return cv2.transform(log, _MEAN)


def _slopes(log: Array) -> Array:
    return np.concatenate(arrays.slopes(_brightness(log)), axis=None)


def _trust(errors: Array) -> Array:
    return np.asarray(0.03**2 / (0.03**2 + np.quantile((errors**2).mean(3), 0.75, axis=0)), np.float32)


def _level(rest: Array, trust: Array) -> Array:
    """The gain of each channel. The hue is taken apart from the brightness, which shadows vary."""
    rest, trust = np.ascontiguousarray(rest[::2, ::2]), trust[::2, ::2]
    brightness = _brightness(rest)
    hue = [arrays.weighted_median(rest[..., channel] - brightness, trust) for channel in range(3)]
    return np.array(hue, np.float32) + arrays.weighted_median(brightness, trust)


def _median(values: Array) -> Array:
    """Keeps the edge of a shadow or a lid, and passes over what is as small as a loose object."""
    steps = cv2.convertScaleAbs(values.clip(-_MOST_SHADE, _MOST_SHADE), alpha=100, beta=128)
    return (cv2.medianBlur(steps, 13).astype(np.float32) - 128) / 100


def _spread_of(values: Array, weight: Array) -> float:
    """The range of all but the lowest and the highest few."""
    low, high = arrays.weighted_quantiles(values[::2, ::2], weight[::2, ::2], (0.04, 0.96))
    return float(high - low)


def _field(log: Array, rest: Array, trust: Array, clipped: Array, seen: Array) -> tuple[Array, float]:
    """The uneven part of the light and its range, from what the scene and the even part leave unexplained."""
    told = (~clipped).astype(np.float32)
    channels = _brightness(told)
    brightness = _brightness(rest * told) / np.maximum(channels, 0.1)
    hue = (rest - brightness[..., None]) * told
    seen = seen & (channels > 0)
    usable = (arrays.brightest(np.abs(hue)) < _MOST_HUE) & (np.abs(brightness) < _MOST_SHADE)
    steps = cv2.medianBlur(brightness, 5)
    height = arrays.local_range(steps, 7)
    steep = cv2.magnitude(*arrays.slopes(steps)) > np.minimum(0.27 * height, 0.7 * _STEP)
    steep &= arrays.local_range(_brightness(log), 3) > _STEP / 2
    sharp = arrays.grown(steep & (height > _STEP), 1)  # grown, so that an outline has no gaps
    surfaces = _surfaces(brightness, seen, sharp)
    weight = trust * (usable & surfaces)
    filled = _spread(brightness, weight)
    own = usable & seen & (surfaces | sharp) & (trust > 0.1)
    shade = arrays.blur(_median(np.where(own, brightness.clip(filled.min(), filled.max()), filled)), 0.5)
    return shade[..., None] + _spread(hue, weight * (channels > 0.9), finest=3), _spread_of(shade, weight)


def _surfaces(brightness: Array, seen: Array, sharp: Array) -> Array:
    """What may be lit differently: regions that reach the picture's edge and are wider than an arm.

    A strip along that edge counts if it is lit as the brightest of those is: it lies beside a shadow.
    """
    depth = cv2.distanceTransform((~sharp).astype(np.uint8), cv2.DIST_L2, 3)
    # Regions do not join through a narrow passage, such as a sleeve that has the colour of a bin.
    count, labels = cv2.connectedComponents((seen & (depth > 3)).astype(np.uint8), connectivity=4)
    regions = np.asarray(labels, np.int32)
    areas = np.bincount(regions.ravel(), minlength=count)
    levels = np.bincount(regions.ravel(), brightness.ravel(), count) / np.maximum(areas, 1)
    rim = arrays.grown(np.pad(~seen, 1, constant_values=True), 1)[1:-1, 1:-1]
    contact, wide = np.bincount(regions[rim], minlength=count), np.zeros(count, bool)
    wide[regions[depth > 0.08 * _SIDE]] = True
    kept, areas[0] = wide & (contact > 0.1 * _SIDE), 0
    kept[np.argmax(areas)] = True
    low, high = levels[kept].min(), levels[kept].max()
    kept |= (contact**2 > areas) & (levels > (low + high) / 2) & (levels < high + 0.1)
    # Objects cut a shadow into pieces. A piece is lit as the rest of it is.
    roomy = np.isin(np.arange(count), regions[depth > 0.055 * _SIDE])
    kept |= roomy & (levels > low - _STEP) & (levels < high + _STEP)
    return arrays.grown(kept[regions] & (regions > 0), 3) & seen & ~sharp


def _spread(values: Array, weight: Array, finest: int = 1) -> Array:
    """`values` where they have weight, carried smoothly to everywhere else."""
    share = weight if values.ndim == 2 else cv2.merge([weight] * values.shape[2])
    pyramid = [(values * share, share)]
    while min(pyramid[-1][1].shape[:2]) > 2:
        pyramid.append((cv2.pyrDown(pyramid[-1][0]), cv2.pyrDown(pyramid[-1][1])))
    filled = pyramid[-1][0] / (pyramid[-1][1] + 1e-6)
    for total, share in reversed(pyramid[finest:-1]):
        filled = (total + 0.02 * cv2.resize(filled, arrays.size_of(total))) / (share + 0.02)
    return cv2.resize(filled, arrays.size_of(values))
