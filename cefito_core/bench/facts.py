"""Search over facts beside the encoder, between frames of a bundle's test episodes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from cefito_core.bench.timing import Figures, Times, for_seconds, ratio, time_in_turns
from cefito_core.console import console
from cefito_core.data.episodes import frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import BundleError
from cefito_core.evaluation.selection import select_episodes
from cefito_core.planning.planner import Planner

_FRAMES = 60
_PAIRS = 100
_SECONDS = 5.0  # for finding the pairs, and again for each timing
_LONGEST = 12
_REPEATS = 15  # timings of the longest plans


def bench_facts(bundle: Path, data: Path, device: str, threads: int, fp16: bool) -> tuple[Figures, Times]:
    """Start and goal are drawn apart, so most lie in different episodes. Search includes its explanation."""
    planner, dataset = Planner.load(bundle, device, threads=threads, fp16=fp16), read_dataset(data)
    rng, frames = (
        np.random.default_rng(0),
        frames_of(select_episodes(dataset, planner.manifest.episodes).test),
    )
    raw = [
        content
        for _, content in read_frames(dataset, [frames[i] for i in rng.permutation(len(frames))[:_FRAMES]])
    ]
    seen = [planner.encode(content) for content in raw]

    console.print("Timing search over facts.")
    pairs, lengths, proofs = [], [], []
    for start, goal in for_seconds(_SECONDS, rng.integers(len(raw), size=(5 * _PAIRS, 2)).tolist()):
        # Refusals would flatter the figure: most come before any search.
        plan = planner.plan(seen[start], seen[goal], min_confidence=0)
        if 0 < len(plan.actions) <= _LONGEST:
            pairs.append((start, goal))
            lengths.append(len(plan.actions))
            proofs.append(plan.optimal)
        if len(pairs) == _PAIRS:
            break
    if not pairs:
        raise BundleError(
            f"{bundle} plans between no two frames of the test episodes, so there is no search to time. "
            "`cefito inspect` shows what it lacks."
        )
    rivals: dict[str, Callable[[Sequence[int]], object]] = {
        "facts_search": lambda pair: planner.plan(seen[pair[0]], seen[pair[1]], min_confidence=0),
        "encoder": lambda pair: planner.encode(raw[pair[0]]),
        "replan": lambda pair: planner.plan(raw[pair[0]], seen[pair[1]], min_confidence=0),
    }
    times = time_in_turns(rivals, for_seconds(_SECONDS, pairs))
    longest = [pair for pair, length in zip(pairs, lengths, strict=True) if length == max(lengths)]
    slowest = time_in_turns(rivals, for_seconds(_SECONDS, (longest * _REPEATS)[:_REPEATS]))
    return {
        "facts_search_over_encoder": ratio(times, "facts_search", "encoder"),
        "facts_search_over_encoder_p99": times["facts_search"]["p99"] / times["encoder"]["median"],
        "facts_pairs": len(pairs),
        "facts_mean_steps": float(np.mean(lengths)),
        "facts_longest_plan": max(lengths),
        "replan_over_encoder": ratio(times, "replan", "encoder"),
        "longest_replan_over_encoder": ratio(slowest, "replan", "encoder"),
        "proven_optimal": float(np.mean(proofs)),
        "device": planner.device,
    }, times
