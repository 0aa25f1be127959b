"""Simple planners that a bundle has to beat. Each answers with a sequence seen in training."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cefito_core.evaluation.logistic import Floats, fit_logistic, logits

Actions = tuple[str, ...]

# These bound the time that a large dataset takes; a small one reaches none of them.
_MAX_VALUES = 256
_MAX_SEQUENCES = 1000
_MAX_WINDOWS = 10_000
_PENALTIES = (1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0, 0.1)
# How much the start and goal themselves count beside the change between them.
_STATE_WEIGHTS = (1.0, 0.3, 0.1, 0.0)


@dataclass(frozen=True)
class LabelledPairs:
    """pairs: [windows, 2, values], the latents of each window's start and goal."""

    pairs: Floats
    sequences: list[Actions]

    def __add__(self, other: LabelledPairs) -> LabelledPairs:
        return LabelledPairs(np.concatenate([self.pairs, other.pairs]), self.sequences + other.sequences)


def predict_baselines(train: LabelledPairs, val: LabelledPairs, pairs: Floats) -> dict[str, list[Actions]]:
    """Each baseline's plans for `pairs`.

    Settings are chosen on `val`, which may be empty; the final fit uses `train` and `val` together.
    """
    if not train.sequences:
        train, val = val, train
    learned = train + val
    standardise = _standardiser(learned.pairs)
    train, val = (LabelledPairs(standardise(part.pairs), part.sequences) for part in (train, val))
    pairs = standardise(pairs)
    return {
        "commonest_sequence": [Counter(learned.sequences).most_common(1)[0][0]] * len(pairs),
        "nearest_neighbour": _nearest_neighbour(train, val, pairs),
        "logistic_regression": _logistic_regression(train, val, pairs),
    }


def _standardiser(pairs: Floats) -> Callable[[Floats], Floats]:
    """Centre the latents, keep their main directions, and scale them to a mean variance of 1."""
    rng = np.random.default_rng(0)
    latents = pairs[rng.permutation(len(pairs))[:_MAX_WINDOWS]].reshape(-1, pairs.shape[-1])
    mean = latents.mean(0)
    latents = latents - mean
    if latents.shape[1] > _MAX_VALUES:
        basis = rng.standard_normal((latents.shape[1], _MAX_VALUES), np.float32)
        for _ in range(4):
            basis = np.linalg.qr(latents.T @ (latents @ basis))[0]
    else:
        basis = np.eye(latents.shape[1], dtype=np.float32)
    reduced = latents @ basis
    basis = basis @ np.linalg.eigh(reduced.T @ reduced)[1] / (reduced.std() or 1)
    return lambda pairs: ((pairs - mean).reshape(-1, len(mean)) @ basis).reshape(-1, 2, basis.shape[1])


def _inputs(pairs: Floats, state_weight: float = 1.0) -> Floats:
    """With weight 1, a rotation of start and goal side by side."""
    start, goal = pairs[:, 0], pairs[:, 1]
    inputs: Floats = np.hstack([goal - start, state_weight * (goal + start)]) * 0.5**0.5
    return inputs


def _hits(planned: list[Actions], examples: LabelledPairs) -> int:
    return sum(a == b for a, b in zip(planned, examples.sequences, strict=True))


def _nearest_neighbour(train: LabelledPairs, val: LabelledPairs, pairs: Floats) -> list[Actions]:
    def predict(known: LabelledPairs, asked: Floats, weight: float) -> list[Actions]:
        keys, queries = _inputs(known.pairs, weight), _inputs(asked, weight)
        halves = np.square(keys).sum(1) / 2
        chunks = (queries[first : first + 256] for first in range(0, len(queries), 256))
        return [known.sequences[index] for chunk in chunks for index in (halves - chunk @ keys.T).argmin(1)]

    best = max(_STATE_WEIGHTS, key=lambda weight: _hits(predict(train, val.pairs, weight), val))
    return predict(train + val, pairs, best)


def _logistic_regression(train: LabelledPairs, val: LabelledPairs, pairs: Floats) -> list[Actions]:
    learned = train + val
    sequences = [sequence for sequence, _ in Counter(learned.sequences).most_common(_MAX_SEQUENCES)]
    numbers = {sequence: number for number, sequence in enumerate(sequences)}

    def fit(examples: LabelledPairs, penalty: float, start: Floats | None) -> Floats:
        labels = np.array([numbers.get(sequence, -1) for sequence in examples.sequences], np.intp)
        kept = np.random.default_rng(0).permutation(np.flatnonzero(labels >= 0))[:_MAX_WINDOWS]
        return fit_logistic(_inputs(examples.pairs[kept]), labels[kept], len(sequences), penalty, start)

    def predict(weights: Floats, asked: Floats) -> list[Actions]:
        return [sequences[number] for number in logits(_inputs(asked), weights).argmax(1)]

    best_hits, best_penalty, best_weights, weights = -1, 10.0, None, None
    for penalty in _PENALTIES if val.sequences else ():
        weights = fit(train, penalty, weights)
        if (hits := _hits(predict(weights, val.pairs), val)) > best_hits:
            best_hits, best_penalty, best_weights = hits, penalty, weights
        elif hits < best_hits and penalty < best_penalty / 5:
            break  # Past the peak; weaker penalties are also the slowest to fit.
    return predict(fit(learned, best_penalty, best_weights), pairs)
