"""`cefito bench`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import typer

from cefito_core.errors import CefitoError, needs_extra


def bench(
    bundle: Annotated[
        Path | None, typer.Argument(help="A trained bundle, for figures on its own search.")
    ] = None,
    data: Annotated[Path | None, typer.Argument(help="Its dataset; the test episodes are used.")] = None,
    device: Annotated[str, typer.Option(help="auto, cuda or cpu.")] = "auto",
    threads: Annotated[int | None, typer.Option(min=1, help="For both sides; default: all cores.")] = None,
    fp16: Annotated[bool, typer.Option("--fp16", help="Run our side in half precision.")] = False,
    exact: Annotated[bool, typer.Option(help="Time exact search too, which takes half a minute.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Measure search against the published method, as ratios within one run."""
    from cefito_core.bench.timing import Figures, Times, available_threads
    from cefito_core.bundle.folder import read_manifest

    if (bundle or not exact) and not data:
        raise CefitoError("Give a bundle and its dataset: cefito bench BUNDLE DATA.")
    threads = threads or available_threads()
    figures: Figures = {}
    times: Times = {}
    if bundle and data:
        with needs_extra("train"):
            from cefito_core.bench.facts import bench_facts
            from cefito_core.bench.guided import bench_guided
        measure = bench_facts if read_manifest(bundle.expanduser()).model == "facts" else bench_guided
        figures, times = measure(bundle, data, device, threads, fp16)
    if exact:
        with needs_extra("train"):
            from cefito_core.bench.exact import bench_exact
        exact_figures, exact_times = bench_exact(device, threads, fp16)
        figures, times = exact_figures | figures, exact_times | times
    if as_json:
        print(json.dumps(figures | {"times_ms": times}))
        return
    for key, value in figures.items():
        print(f"{key:30} {value:.3g}" if isinstance(value, float) else f"{key:30} {value}")
    for key, time in times.items():
        print(f"{key:30} {time['median']:.4g} ms (quartiles {time['low']:.4g} to {time['high']:.4g})")
