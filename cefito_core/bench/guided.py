"""Guided search and replanning with a trained bundle, on its test episodes."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cefito_core.bench.timing import Figures, Times, for_seconds, ratio, time_in_turns
from cefito_core.console import console
from cefito_core.data.episodes import cut_windows
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import BundleError
from cefito_core.evaluation.selection import select_episodes
from cefito_core.planning.planner import Observation, Planner

_PAIRS = 120
_SECONDS = 4.0  # for each of the three measurements
_AGREEMENT_STEPS = 4
_Pair = tuple[NDArray[Any], Observation, Observation, int]


def held_out_pairs(planner: Planner, data: Path, count: int) -> list[_Pair]:
    """A sample of test windows: the raw start, the encoded start and goal, and the number of steps."""
    dataset, manifest = read_dataset(data), planner.manifest
    windows = cut_windows(select_episodes(dataset, manifest.episodes).test, 1, manifest.max_steps)
    windows = [windows[index] for index in np.random.default_rng(0).permutation(len(windows))[:count]]
    raw = dict(read_frames(dataset, [frame for window in windows for frame in (window.start, window.goal)]))
    seen = {frame: planner.encode(content) for frame, content in raw.items()}
    return [(raw[w.start], seen[w.start], seen[w.goal], len(w.steps)) for w in windows]


def bench_guided(bundle: Path, data: Path, device: str, threads: int, fp16: bool) -> tuple[Figures, Times]:
    """With `fp16`, agreement is still measured against exhaustive search in fp32."""
    planner = Planner.load(bundle, device, threads=threads, fp16=fp16)
    reference = Planner.load(bundle, device, threads=threads) if fp16 else planner
    manifest = planner.manifest
    if not manifest.planning.proposal or manifest.min_steps > 1 or manifest.max_steps < 8:
        raise BundleError(
            f"{bundle} cannot plan 1 to 8 steps by guided search. Train with recipe robot, without --steps."
        )
    console.print("Timing guided search.")
    pairs = held_out_pairs(planner, data, _PAIRS)
    times = time_in_turns(
        {
            "guided_t4": lambda pair: planner.plan(pair[1], pair[2], 4),
            "guided_t8": lambda pair: planner.plan(pair[1], pair[2], 8),
            "encoder": lambda pair: planner.encode(pair[0]),
            "replan": lambda pair: planner.plan(pair[0], pair[2]),
        },
        for_seconds(_SECONDS, pairs),
    )
    console.print("Comparing guided with exhaustive search.")
    agree = [
        planner.rank(start, goal, steps)[0][0].actions
        == reference.rank(start, goal, steps, exhaustive=True)[0][0].actions
        for _, start, goal, steps in for_seconds(_SECONDS, (p for p in pairs if p[3] <= _AGREEMENT_STEPS))
    ]
    proofs = [planner.rank(start, goal)[1] for _, start, goal, _ in for_seconds(_SECONDS, pairs)]
    return {
        "guided_t8_over_t4": ratio(times, "guided_t8", "guided_t4"),
        "guided_agreement": float(np.mean(agree)),
        "guided_agreement_pairs": len(agree),
        "replan_over_encoder": ratio(times, "replan", "encoder"),
        "proven_optimal": float(np.mean(proofs)),
    }, times
