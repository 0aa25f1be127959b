"""Wall-clock timing that survives a busy machine: rivals take turns, and medians are reported."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

Figures = dict[str, Any]
Times = dict[str, dict[str, float]]
_Case = TypeVar("_Case")
_PERCENTILES = {"low": 25, "median": 50, "high": 75, "p99": 99}


def available_threads() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def for_seconds(seconds: float, cases: Iterable[_Case]) -> Iterator[_Case]:
    """The first case, and more until the time is up. A slow machine then measures less, not longer."""
    end = time.perf_counter() + seconds
    for case in cases:
        yield case
        if time.perf_counter() >= end:
            return


def time_in_turns(rivals: Mapping[str, Callable[[_Case], object]], cases: Iterable[_Case]) -> Times:
    """Run every rival on each case. Returns each rival's median, quartiles and p99 in milliseconds."""
    samples: dict[str, list[float]] = {name: [] for name in rivals}
    for case in cases:
        for name, run in rivals.items():
            began = time.perf_counter()
            run(case)
            samples[name].append(1000 * (time.perf_counter() - began))
    return {
        name: {key: float(np.percentile(values, percent)) for key, percent in _PERCENTILES.items()}
        for name, values in samples.items()
    }


def ratio(times: Times, numerator: str, denominator: str) -> float:
    return times[numerator]["median"] / times[denominator]["median"]
