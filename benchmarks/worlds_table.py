"""Record, train and judge many runs. Repeat the command to go on where it stopped.

    python benchmarks/worlds_table.py WORK "world=bins,lathe jobs=30,10,3 seed=0,1,2" \\
        "world=trays jobs=30 any_arguments" "world=trays jobs=30 wrong_labels" "world=vials rows=all"

A run is `key=value` words, and commas multiply it. The keys and their defaults: world, jobs=0 (random play),
episodes=300, steps=8, seed=0, recipe=auto, any_arguments=0, wrong_labels=0, cameras=1, pairs=260, apart=0-12
(the steps between start and goal), and set= and rows=, whose items are joined by `+`, as in
`set=epochs=20+views=1 rows=ordinary+odd`. Alone, `any_arguments` means 1 and `wrong_labels` 0.05. Without
rows, jobs are judged on `demonstrated`; random play and `any_arguments` on `ordinary`.

With `--recordings FOLDER`, a rendered world needs no simulator: its jobs and stored pairs are taken from
FOLDER/WORLD-JOBS-SEED, and its play is cut from FOLDER/WORLD-play. With `--against CHECKOUT`, that checkout
trains on the same data too, both with an empty feature cache, and `training_ratio` is our CPU time over its.
Each run's figures and log go to WORK/results. The table ends with the worst seed of each row.
`--threads` is for each of the `--processes`.
"""

from __future__ import annotations

import itertools
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

import typer

from cefito_core.files import atomic_file

Line = dict[str, Any]
_ALONE = {"any_arguments": "any_arguments=1", "wrong_labels": "wrong_labels=0.05"}
_SHOWN = (
    "solved",
    "wrong",
    "refused",
    "causes",
    "extra_steps",
    "training_s",
    "training_mb",
    "training_ratio",
)


class Run(NamedTuple):
    world: str
    jobs: str = "0"
    any_arguments: str = "0"
    recipe: str = "auto"
    seed: str = "0"
    episodes: str = "300"
    steps: str = "8"
    wrong_labels: str = "0"
    cameras: str = "1"
    set: str = ""
    rows: str = ""
    pairs: str = "260"
    apart: str = "0-12"

    @property
    def data(self) -> str:
        amount = f"{self.jobs}jobs" if int(self.jobs) else f"{self.episodes}x{self.steps}"
        return f"{self.world}-{amount}-w{self.wrong_labels}-c{self.cameras}-s{self.seed}"

    @property
    def bundle(self) -> str:
        return "-".join(filter(None, (self.data, self.recipe, self.set))).replace("/", "_")

    @property
    def name(self) -> str:
        return self.bundle + "-any" * int(self.any_arguments)

    @property
    def asked(self) -> str:
        return self.rows or ("demonstrated" if int(self.jobs) and not int(self.any_arguments) else "ordinary")


def parse(text: str) -> list[Run]:
    words = (_ALONE.get(word, word).partition("=") for word in text.split())
    choices = {key: values.split(",") for key, _, values in words}
    if "world" not in choices or set(choices).difference(Run._fields):
        raise typer.BadParameter(f"{text!r} needs world=NAME, and may have: {', '.join(Run._fields[1:])}.")
    return [Run(**dict(zip(choices, values, strict=True))) for values in itertools.product(*choices.values())]


@dataclass
class Table:
    work: Path
    recordings: Path | None
    against: Path | None
    device: str
    threads: int
    pairs_seed: int
    # Runs share data and bundles.
    _turns: dict[Path, threading.Lock] = field(default_factory=lambda: defaultdict(threading.Lock))

    def complete(self, run: Run) -> list[Line] | None:
        """Print and return the run's figures, from an earlier call if there are any. None if it failed."""
        timed = "-timed" if self.against else ""
        name = f"{run.name}{timed}-{run.asked}-{run.apart}-{run.pairs}-p{self.pairs_seed}.jsonl"
        if not (result := self.work / "results" / name).exists():
            with result.with_suffix(".log").open("a") as log:
                try:
                    lines = self._measure(run, log)
                except subprocess.CalledProcessError:
                    ending = Path(log.name).read_text()[-600:]
                    typer.echo(f"{run.name} failed; {log.name} ends:\n{ending}", err=True)
                    return None
            with atomic_file(result) as draft:
                draft.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
        lines = [json.loads(line) for line in result.read_text().splitlines()]
        for line in lines:
            shown = " ".join(f"{key}={line[key]}" for key in _SHOWN if key in line)
            typer.echo(f"{run.name} {line['model']} {line['row']}: {shown}")
        return lines

    def _measure(self, run: Run, log: IO[str]) -> list[Line]:
        data, bundle = self.work / "data" / run.data, self.work / "bundles" / run.bundle
        with self._turns[data]:
            if not data.exists():
                self._record(run, data, log)
        with self._turns[bundle]:
            spent = self._trained(run, data, bundle, log)
        options = [f"--rows={run.asked.replace('+', ',')}", f"--pairs-seed={self.pairs_seed}", "--json"]
        options += [f"--shortest={run.apart.split('-')[0]}", f"--longest={run.apart.split('-')[-1]}"]
        options += [f"--pairs={run.pairs}", "--failures=3", f"--device={self.device}"]
        options += [f"--threads={self.threads}", *["--any-arguments"] * int(run.any_arguments)]
        with tempfile.TemporaryFile("w+") as out:
            self._python(out, log, Path(__file__).with_name("worlds.py"), run.world, bundle, data, *options)
            out.seek(0)
            return [run._asdict() | spent | json.loads(line) for line in out]

    def _trained(self, run: Run, data: Path, bundle: Path, log: IO[str]) -> Line:
        """What training took."""
        stored = bundle.with_name(f"{bundle.name}.json")
        spent: Line = json.loads(stored.read_text()) if stored.exists() else {}
        if ("training_ratio" if self.against else "training_s") in spent:
            return spent
        train = ["-m", "cefito_core", "train", str(data), "--overwrite", f"--device={self.device}"]
        train += [] if run.recipe == "auto" else [f"--recipe={run.recipe}"]
        train += [f"--set={change}" for change in (f"seed={run.seed}", *run.set.split("+")) if change]
        with tempfile.TemporaryDirectory() as scratch:
            cold = {"CEFITO_CACHE": f"{scratch}/ours"} if self.against else {}
            seconds, megabytes = self._python(log, log, *train, f"--out={bundle}", env=cold)
            spent = {"training_s": round(seconds, 1), "training_mb": megabytes}
            if self.against:
                theirs = {"CEFITO_CACHE": f"{scratch}/theirs", "PYTHONPATH": str(self.against)}
                taken, _ = self._python(
                    log, log, *train, f"--out={scratch}/out", env=theirs, cwd=self.against
                )
                spent |= {"against_s": round(taken, 1), "training_ratio": round(seconds / taken, 2)}
        stored.write_text(json.dumps(spent))
        return spent

    def _record(self, run: Run, data: Path, log: IO[str]) -> None:
        keys = ("seed", "wrong_labels", "cameras", *(["jobs"] if int(run.jobs) else ["episodes", "steps"]))
        options = [f"--{key.replace('_', '-')}={getattr(run, key)}" for key in keys]
        kept = f"{run.world}-{run.jobs}-{run.seed}" if int(run.jobs) else f"{run.world}-play"
        source = self.recordings / kept if self.recordings and (self.recordings / kept).exists() else None
        shutil.rmtree(draft := data.with_name(f"{data.name}.draft"), ignore_errors=True)
        if source and int(run.jobs) and (float(run.wrong_labels), run.cameras) == (0, "1"):
            shutil.copytree(source, draft)
        else:
            options += [f"--cut-from={source}"] if source and not int(run.jobs) else []
            self._python(log, log, "-m", "cefito_core.worlds", "record", run.world, draft, *options)
            for stored in source.glob("pairs-*.zip") if source else ():
                shutil.copy(stored, draft)
        draft.rename(data)

    def _python(
        self,
        out: IO[str],
        log: IO[str],
        *arguments: str | Path,
        env: dict[str, str] | None = None,
        cwd: Path | None = None,
    ) -> tuple[float, int]:
        """Its CPU seconds and its peak memory in MB."""
        threads = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        env = os.environ | dict.fromkeys(threads, str(self.threads)) | (env or {})
        command = [sys.executable, *arguments]
        process = subprocess.Popen(command, stdout=out, stderr=log, env=env, cwd=cwd)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        return usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024


def main(
    work: Path,
    runs: list[str],
    processes: int = 1,
    threads: int = 1,
    device: str = "auto",
    recordings: Path | None = None,
    against: Path | None = None,
    pairs_seed: int = 0,
) -> None:
    every = list(dict.fromkeys(run for text in runs for run in parse(text)))
    (work / "results").mkdir(parents=True, exist_ok=True)
    table = Table(work.resolve(), recordings, against and against.resolve(), device, threads, pairs_seed)
    with ThreadPoolExecutor(processes) as pool:
        done = list(pool.map(table.complete, every))
    seeds: dict[str, list[Line]] = defaultdict(list)
    for run, lines in zip(every, done, strict=True):
        for line in lines or ():
            seeds[f"{run._replace(seed='*').name} {line['row']}"].append(line)
    for name, lines in seeds.items():
        solved, wrong = min(line["solved"] for line in lines), max(line["wrong"] for line in lines)
        typer.echo(f"worst of {len(lines)}: {name}: solved={solved} wrong={wrong}")
    raise typer.Exit(int(None in done))


if __name__ == "__main__":
    main.__doc__ = __doc__
    typer.run(main)
