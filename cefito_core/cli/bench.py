"""`cefito bench`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.errors import CefitoError, needs_extra


def bench(
    bundle: Annotated[Path | None, typer.Argument(help="A trained bundle, for the guided figures.")] = None,
    data: Annotated[Path | None, typer.Argument(help="Its dataset; the test episodes are used.")] = None,
    device: Annotated[str, typer.Option(help="auto, cuda or cpu.")] = "auto",
    threads: Annotated[int | None, typer.Option(min=1, help="For both sides; default: all cores.")] = None,
    fp16: Annotated[bool, typer.Option("--fp16", help="Run our side in half precision.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure search against the published method, as ratios within one run."""
    from cefito_core.bench.timing import available_threads

    if bundle and not data:
        raise CefitoError("Give the dataset too: cefito bench BUNDLE DATA.")
    with needs_extra("train"):
        from cefito_core.bench.exact import bench_exact
        from cefito_core.bench.guided import bench_guided
    threads = threads or available_threads()
    figures, times = bench_guided(bundle, data, device, threads, fp16) if bundle and data else ({}, {})
    exact_figures, exact_times = bench_exact(device, threads, fp16)
    figures, times = exact_figures | figures, exact_times | times
    if as_json:
        print(json.dumps(figures | {"times_ms": times}))
        return
    for key, value in figures.items():
        print(f"{key:28} {value:.3g}" if isinstance(value, float) else f"{key:28} {value}")
    for key, time in times.items():
        print(f"{key:28} {time['median']:.4g} ms (quartiles {time['low']:.4g} to {time['high']:.4g})")
