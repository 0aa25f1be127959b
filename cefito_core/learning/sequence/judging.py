"""Put a trained sequence model to the validation episodes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cefito_core.data.episodes import Episode, cut_windows
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.learning.sequence.latents import Latents
from cefito_core.learning.sequence.model import Model
from cefito_core.planning.manifest import Manifest
from cefito_core.planning.planner import Planner

_VALIDATION_WINDOWS = 200
_VALIDATION_SEQUENCES = 100_000  # bounds the time that an exhaustive search takes for the figure


def judge(
    manifest: Manifest, model: Model, latents: Latents, train: Sequence[Episode], val: Sequence[Episode]
) -> Manifest:
    """`manifest` with its validation figures."""
    figures = _exact_matches(Planner(manifest, TorchGraphs(model)), val, latents)
    return manifest.model_copy(update={"validation": figures | {"solved": figures.get("success_rate", 0)}})


def _exact_matches(planner: Planner, val: Sequence[Episode], latents: Latents) -> dict[str, float]:
    """In percent, on a sample of validation windows whose length is given."""
    manifest = planner.manifest
    windows = cut_windows(val, manifest.min_steps, manifest.max_steps)
    sequences = (
        1 if manifest.planning.proposal else max(map(len, manifest.tasks.values())) ** manifest.max_steps
    )
    count = min(len(windows), _VALIDATION_WINDOWS, _VALIDATION_SEQUENCES // sequences)
    matches = []
    for index in np.random.default_rng(0).permutation(len(windows))[:count]:
        window = windows[index]
        best = planner.rank(latents.seen(window.start), latents.seen(window.goal), len(window.steps))[0][0]
        matches.append(tuple(best.actions) == window.actions)
    return {"success_rate": 100 * float(np.mean(matches)), "windows": count} if matches else {}
