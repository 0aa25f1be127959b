"""Record, train and judge many runs. Repeat the command to go on where it stopped.

    python benchmarks/worlds_table.py WORK "world=bins,blocks seed=0,1,2" "world=vials episodes=12 rows=all"

A run is `key=value` words, and commas multiply it. The keys and their defaults:
world, recipe=facts (`auto` gives none), seed=0, episodes=300, steps=8, wrong_labels=0, cameras=1,
apart=0-12 (the steps between start and goal), and set= and rows=ordinary, whose items are joined by `+`:
`set=epochs=20+views=1 rows=ordinary+odd`.

With `--recordings FOLDER`, a world that has a recording in FOLDER/WORLD is cut from that and judged on its
stored pairs, so that no simulator is needed. Each run's figures and log go to WORK/results.
`--threads` is for each of the `--processes`.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import subprocess
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any, NamedTuple

import typer

from cefito_core.files import atomic_file


class Run(NamedTuple):
    world: str
    recipe: str = "facts"
    seed: str = "0"
    episodes: str = "300"
    steps: str = "8"
    wrong_labels: str = "0"
    cameras: str = "1"
    set: str = ""
    rows: str = "ordinary"
    apart: str = "0-12"

    @property
    def data(self) -> str:
        return f"{self.world}-{self.episodes}x{self.steps}-w{self.wrong_labels}-c{self.cameras}-s{self.seed}"

    @property
    def bundle(self) -> str:
        return "-".join(filter(None, (self.data, self.recipe, self.set))).replace("/", "_")


def parse(text: str) -> list[Run]:
    choices = {key: values.split(",") for key, _, values in (word.partition("=") for word in text.split())}
    if "world" not in choices or set(choices).difference(Run._fields):
        raise typer.BadParameter(f"{text!r} needs world=NAME, and may have: {', '.join(Run._fields[1:])}.")
    return [Run(**dict(zip(choices, values, strict=True))) for values in itertools.product(*choices.values())]


class Table:
    def __init__(
        self, work: Path, recordings: Path | None, device: str, threads: int, pairs_seed: int
    ) -> None:
        self._work, self._recordings = work, recordings
        self._device, self._threads, self._pairs_seed = device, threads, pairs_seed
        self._turns: dict[Path, threading.Lock] = defaultdict(threading.Lock)  # runs share data and bundles
        (work / "results").mkdir(parents=True, exist_ok=True)

    def complete(self, run: Run) -> bool:
        """Print the run's figures, from an earlier call if there are any."""
        result = self._work / "results" / f"{run.bundle}-{run.rows}-{run.apart}-p{self._pairs_seed}.jsonl"
        if not result.exists():
            with result.with_suffix(".log").open("a") as log:
                try:
                    lines = self._measure(run, log)
                except subprocess.CalledProcessError:
                    ending = Path(log.name).read_text()[-600:]
                    typer.echo(f"{run.bundle} failed; {log.name} ends:\n{ending}", err=True)
                    return False
            with atomic_file(result) as draft:
                draft.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        for line in map(json.loads, result.read_text().splitlines()):
            shown = ("solved", "wrong", "refused", "extra_steps", "search_ms", "training_s", "training_mb")
            typer.echo(
                f"{run.bundle} {line['model']} {line['row']}: " + " ".join(f"{k}={line[k]}" for k in shown)
            )
        return True

    def _measure(self, run: Run, log: IO[str]) -> list[dict[str, Any]]:
        data, bundle = self._work / "data" / run.data, self._work / "bundles" / run.bundle
        spent = bundle.with_name(f"{bundle.name}.json")
        with self._turns[data]:
            if not data.exists():
                self._record(run, data, log)
        with self._turns[bundle]:
            if not spent.exists():
                recipe = [] if run.recipe == "auto" else ["--recipe", run.recipe]
                changes = [
                    f"--set={change}" for change in (f"seed={run.seed}", *run.set.split("+")) if change
                ]
                train = ["train", data, "--out", bundle, "--overwrite", "--device", self._device]
                seconds, megabytes = self._python(log, log, "-m", "cefito_core", *train, *recipe, *changes)
                spent.write_text(json.dumps({"training_s": round(seconds, 1), "training_mb": megabytes}))
        options = [f"--rows={run.rows.replace('+', ',')}", f"--pairs-seed={self._pairs_seed}"]
        options += [f"--shortest={run.apart.split('-')[0]}", f"--longest={run.apart.split('-')[-1]}"]
        options += [f"--device={self._device}", f"--threads={self._threads}"]
        with Path(log.name).with_suffix(".out").open("w+") as out:
            self._python(out, log, Path(__file__).with_name("worlds.py"), run.world, bundle, data, *options)
            out.seek(0)
            lines = [run._asdict() | json.loads(spent.read_text()) | json.loads(line) for line in out]
        Path(out.name).unlink()
        return lines

    def _record(self, run: Run, data: Path, log: IO[str]) -> None:
        keys = ("episodes", "steps", "seed", "wrong_labels", "cameras")
        options = [f"--{key.replace('_', '-')}={getattr(run, key)}" for key in keys]
        source = self._recordings and self._recordings / run.world
        if source and source.exists():
            options.append(f"--cut-from={source}")
        shutil.rmtree(draft := data.with_name(f"{data.name}.draft"), ignore_errors=True)
        self._python(log, log, "-m", "cefito_core.worlds", "record", run.world, draft, *options)
        for stored in source.glob("pairs-*.zip") if source else ():
            shutil.copy(stored, draft)
        draft.rename(data)

    def _python(self, out: IO[str], log: IO[str], *arguments: str | Path) -> tuple[float, int]:
        """Returns the seconds that it took, and its peak memory in MB."""
        threads = dict.fromkeys(
            ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(self._threads)
        )
        command, began = [sys.executable, *arguments], time.monotonic()
        process = subprocess.Popen(command, stdout=out, stderr=log, env=os.environ | threads)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return time.monotonic() - began, usage.ru_maxrss // 1024


def main(
    work: Path,
    runs: list[str],
    processes: int = 1,
    threads: int = 1,
    device: str = "auto",
    recordings: Path | None = None,
    pairs_seed: int = 0,
) -> None:
    every = list(dict.fromkeys(run for text in runs for run in parse(text)))
    with ThreadPoolExecutor(processes) as pool:
        done = list(pool.map(Table(work, recordings, device, threads, pairs_seed).complete, every))
    raise typer.Exit(int(not all(done)))


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
