"""Plot guided against exhaustive search time for plans of 3 to 8 steps.

python benchmarks/search_time.py BUNDLE DATA docs/search_time.png
"""

from __future__ import annotations

import functools
from pathlib import Path
from typing import Any

import typer
from matplotlib.figure import Figure

from cefito_core import Planner
from cefito_core.bench.guided import held_out_pairs
from cefito_core.bench.timing import time_in_turns
from cefito_core.files import atomic_file

STEPS = range(3, 9)
MEASURED = range(3, 6)  # beyond, exhaustive search is extrapolated by the number of sequences


def main(bundle: Path, data: Path, plot: Path) -> None:
    planner = Planner.load(bundle)
    pairs = held_out_pairs(planner, data, 40)

    def search(steps: int, exhaustive: bool, pair: Any) -> None:
        planner.plan(pair[1], pair[2], steps, exhaustive=exhaustive)

    def medians(lengths: range, exhaustive: bool, count: int) -> list[float]:
        rivals = {str(steps): functools.partial(search, steps, exhaustive) for steps in lengths}
        return [time["median"] for time in time_in_turns(rivals, pairs[:count]).values()]

    guided, exhaustive = medians(STEPS, False, 40), medians(MEASURED, True, 3)
    later = range(MEASURED[-1], STEPS[-1] + 1)
    extrapolated = [exhaustive[-1] * len(planner.actions) ** (steps - later[0]) for steps in later]
    print({"guided_ms": guided, "exhaustive_ms": exhaustive, "extrapolated_ms": extrapolated[1:]})

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.semilogy(later, extrapolated, "o--", color="C3", fillstyle="none", label="exhaustive, extrapolated")
    axes.semilogy(MEASURED, exhaustive, "o-", color="C3", label="exhaustive, measured")
    axes.semilogy(STEPS, guided, "o-", color="C0", label="guided, measured")
    axes.set(xlabel="plan length T", ylabel=f"median search time on the {planner.device.upper()} (ms)")
    axes.grid(alpha=0.3)
    axes.legend()
    with atomic_file(plot) as draft:
        figure.savefig(draft, dpi=100)


if __name__ == "__main__":
    typer.run(main)
