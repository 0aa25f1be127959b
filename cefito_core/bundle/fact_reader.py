"""The reader of a format-2 bundle, as one more source of beliefs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.preprocess import blank_views, prepare_views
from cefito_core.perception.belief import Belief, Disturbance

_PLAINLY = 6.0  # the logit beyond which a fact is seen no better
_TIE_BREAK = 1e-9
_WORST_PATCHES = 4
_WIDESPREAD = 0.4  # of a picture's patches; a hand covers fewer, another camera more

Floats = NDArray[np.float32]


class FactReading:
    """Implements `Perceiver`. `run` takes [cameras, size, size, 3] or [1, size], and gives logits [facts],
    maps [facts, cameras, rows, columns] and strangeness [cameras, rows, columns].
    """

    def __init__(self, manifest: Manifest, run: Callable[[NDArray[Any]], list[Any]]) -> None:
        assert manifest.cell is not None and manifest.fact_reader is not None
        self._manifest, self._stored, self._run = manifest, manifest.fact_reader, run
        sizes = [len(variable.values) for variable in manifest.cell.variables]
        self._members = np.repeat(np.eye(len(sizes), dtype=bool), sizes, axis=1)
        self._outputs, self._faintest = np.array(self._stored.outputs), np.array(self._stored.faintest)

    def blank(self) -> list[NDArray[Any]]:
        return blank_views(self._manifest)

    def perceive(self, views: Sequence[NDArray[Any]]) -> Belief:
        logits, maps, strangeness = self._run(prepare_views(views, self._manifest))
        state, probabilities = self._read(logits[self._outputs].astype(np.float64))
        best = maps.reshape(len(maps), -1).argmax(axis=1)[self._outputs]
        peaks = np.stack(np.unravel_index(best, maps.shape[1:]), axis=1)
        left, top, right, bottom = self._manifest.planning.crop or (0, 0, 1, 1)
        y, x = ((peaks[:, 1:] + 0.5) / maps.shape[2:]).T
        positions = np.stack([peaks[:, 0], left + (right - left) * x, top + (bottom - top) * y], axis=1)
        hidden = np.zeros(len(probabilities), bool)
        return Belief(probabilities, hidden, positions, self._disturbance(strangeness, peaks[state]))

    def _read(self, logits: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
        """The likeliest fact of each variable, and the probability of each fact."""
        rivals = np.where(self._members, logits / self._stored.temperature, -np.inf)
        state = rivals.argmax(axis=1)
        # What shows plainly in two places, as beside a look-alike, is in neither for sure.
        rivals = np.minimum(rivals, _PLAINLY)
        rivals[np.arange(len(state)), state] += _TIE_BREAK * ((rivals == _PLAINLY).sum(axis=1) > 1)
        shares = np.exp(rivals - rivals.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        # The likeliest of facts that all fail to show is not thereby likely.
        unseen = logits[state] < self._faintest[state]
        shares[unseen] *= 0.5 + 0.5 * np.tanh(np.minimum(logits[state[unseen], None], 0) / 2)
        return state, shares.sum(axis=0)

    def _disturbance(self, strangeness: Floats, peaks: NDArray[np.intp]) -> Disturbance | None:
        """peaks: [variables, 3], the camera, row and column at which each shows."""
        limit = self._stored.strange_above
        scores = np.sort(strangeness.reshape(len(strangeness), -1))[:, -_WORST_PATCHES:].mean(axis=1)
        if limit is None or scores.max() <= limit:
            return None
        camera, odd = int(scores.argmax()), strangeness > limit
        if odd[camera].mean() > _WIDESPREAD:
            return Disturbance("camera", camera, "", tuple(range(len(peaks))))
        row, column = (np.argwhere(odd[camera]).mean(axis=0) + 0.5) / odd.shape[1:]
        words = ("top", "", "bottom")[int(3 * row)], ("left", "", "right")[int(3 * column)]
        near = [odd[view, max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2].any() for view, y, x in peaks]
        where = " ".join(filter(None, words)) or "middle"
        return Disturbance("covered", camera, where, tuple(np.flatnonzero(near).tolist()))
