"""Time and peak memory as the work grows. Every measurement is a process of its own.

python benchmarks/scaling.py exact                  full-size exhaustive search, T=3 to 5
python benchmarks/scaling.py taxonomy FILE.json     planning among a benchmark's tasks
python benchmarks/scaling.py training DATA          a picture dataset, and ten altered copies of it
python benchmarks/scaling.py world bins             300 and 3,000 episodes of a drawn world, with the defaults
"""

from __future__ import annotations

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image

from cefito_core import Planner
from cefito_core.bench.timing import time_in_turns
from cefito_core.bundle.folder import read_manifest
from cefito_core.data.episodes import frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.worlds import make_world, recording

app = typer.Typer()
_LATENT = 1536


def measure(*arguments: object, cache: Path | None = None) -> dict[str, float]:
    """Run `python ARGUMENTS`; on Linux, its wall time, CPU time and peak resident memory."""
    began, environment = time.monotonic(), os.environ | ({"CEFITO_CACHE": str(cache)} if cache else {})
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=sys.stderr, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    seconds, cpu_seconds = time.monotonic() - began, usage.ru_utime + usage.ru_stime
    return {"seconds": round(seconds), "cpu_seconds": round(cpu_seconds), "peak_mb": usage.ru_maxrss // 1024}


@app.command(hidden=True)
def untrained(folder: Path, recipe: str, steps: int, tasks: Path) -> None:
    """Write a bundle with random weights, which cost as much to search as trained ones."""
    from cefito_core.bench import exact as exact_bench
    from cefito_core.learning.encoders.image_encoder import EncoderGraph
    from cefito_core.learning.encoders.reduction import Reduction
    from cefito_core.learning.export.sequence import write_bundle
    from cefito_core.recipe import load_settings

    settings = load_settings(recipe, ["loss=softmax", f"max_steps={steps}"])
    used = {
        task: list(dict.fromkeys(names.values())) for task, names in json.loads(tasks.read_text()).items()
    }
    folder.mkdir()
    write_bundle(
        folder, *exact_bench.untrained(settings, used, _LATENT), EncoderGraph(None, Reduction.layer_norm())
    )


@app.command(hidden=True)
def search(bundle: Path, cases: int, steps: int | None = None) -> None:
    planner, ends = Planner.load(bundle), np.random.default_rng(0).normal(size=(cases, 2, _LATENT))
    print(
        time_in_turns(
            {f"{bundle.name}, steps={steps}": lambda pair: planner.plan(pair[0], pair[1], steps)}, ends
        )
    )


@app.command()
def exact() -> None:
    with tempfile.TemporaryDirectory() as name:
        bundle, tasks = Path(name, "paper"), Path(name, "tasks.json")
        tasks.write_text(json.dumps({"task": {number: f"action {number}" for number in range(11)}}))
        measure(__file__, "untrained", bundle, "paper", 5, tasks)
        for steps in (3, 4, 5):
            print({"sequences": 11**steps} | measure(__file__, "search", bundle, 1, f"--steps={steps}"))


@app.command()
def taxonomy(file: Annotated[Path, typer.Argument(help="{task: {number: action}}")]) -> None:
    with tempfile.TemporaryDirectory() as name:
        for recipe, longest, options in (("paper", 3, ["--steps=3"]), ("robot", 8, [])):
            measure(__file__, "untrained", Path(name, recipe), recipe, longest, file)
            print({"recipe": recipe} | measure(__file__, "search", Path(name, recipe), 100, *options))


@app.command()
def training(data: Path, overrides: Annotated[list[str] | None, typer.Option("--set")] = None) -> None:
    sets = [f"--set={override}" for override in overrides or ()]
    for copies in (1, 10):
        with tempfile.TemporaryDirectory() as name:
            _write_copies(data, Path(name), copies)
            run = measure(
                "-m",
                "cefito_core",
                "train",
                name,
                "--recipe=robot",
                "--out",
                Path(name, "bundle"),
                *sets,
                cache=Path(name),
            )
            print({"copies": copies} | run, flush=True)


@app.command()
def world(
    name: str,
    episodes: Annotated[int, typer.Option(help="Of the smaller run.")] = 300,
    recipe: Annotated[str | None, typer.Option(help="By default training chooses.")] = None,
) -> None:
    """Train from an empty cache on a recording, and on one ten times as long. Recording is not timed."""
    runs = []
    for count in (episodes, 10 * episodes):
        with tempfile.TemporaryDirectory() as folder:
            data, bundle = Path(folder, "data"), Path(folder, "bundle")
            recording.write_dataset(recording.play(make_world(name), count, steps=8, seed=0), data)
            chosen = ["--recipe", recipe] if recipe else []
            runs.append(
                measure("-m", "cefito_core", "train", data, "--out", bundle, *chosen, cache=Path(folder))
            )
            print({"episodes": count, "model": read_manifest(bundle).model} | runs[-1], flush=True)
    print({f"{key}_ratio": round(runs[1][key] / runs[0][key], 2) for key in runs[0]})


def _write_copies(data: Path, folder: Path, copies: int) -> None:
    """Each copy has its own JPEG quality, so that no picture is found in the feature cache."""
    dataset = read_dataset(data)
    numbers = {frame: number for number, frame in enumerate(frames_of(dataset.episodes))}
    for frame, rgb in read_frames(dataset, numbers):
        for copy in range(copies):
            Image.fromarray(rgb).save(folder / f"{copy}_{numbers[frame]}.jpg", quality=95 - copy)
    rows = [
        (f"{copy} {e.name}", e.task, s.action, *(f"{copy}_{numbers[f]}.jpg" for f in (s.before, s.after)))
        for copy in range(copies)
        for e in dataset.episodes
        for s in e.steps
    ]
    with (folder / "steps.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("episode", "task", "action", "before", "after"), *rows])


if __name__ == "__main__":
    app()
