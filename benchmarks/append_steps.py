"""The time to add one step to a long `steps.csv`, over that for a short one.

python benchmarks/append_steps.py
"""

from __future__ import annotations

import statistics
import tempfile
import time
from pathlib import Path

from cefito_core.data.table.writing import StepRow, append_steps

SIZES = (1_000, 10_000, 100_000)
REPEATS = 15


def main() -> None:
    seconds: dict[int, list[float]] = {size: [] for size in SIZES}
    with tempfile.TemporaryDirectory() as name:
        for size in SIZES:
            rows = (f"{n // 8},open lid,frames/{n}.png,frames/{n + 1}.png\n" for n in range(size))
            Path(name, f"{size}.csv").write_text("episode,action,before,after\n" + "".join(rows))
        picture = Path(name, "frames/0.png")
        row: StepRow = {"episode": "new", "action": "open lid", "before": picture, "after": picture}
        for size in SIZES * REPEATS:  # In turns, so that other load falls on all sizes alike.
            began = time.perf_counter()
            append_steps(Path(name, f"{size}.csv"), [row])
            seconds[size].append(time.perf_counter() - began)
    medians = {size: statistics.median(times) for size, times in seconds.items()}
    for size, median in medians.items():
        print(f"{size:>7,} rows: {1e3 * median:7.1f} ms, {median / medians[SIZES[0]]:.2f} times the shortest")


if __name__ == "__main__":
    main()
