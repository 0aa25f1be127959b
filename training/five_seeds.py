"""Train and evaluate with five seeds; print the means and their 95% intervals as one JSON object.

    python training/five_seeds.py DATA --recipe training/niv.yaml --steps 3 --out runs/niv-3

Other options, such as --set KEY=VALUE, go to `cefito train`. Run it again to go on after an interruption.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from cefito_core.evaluation.intervals import five_run_interval
from cefito_core.files import atomic_file

SEEDS = range(5)
METRICS = ("success_rate", "mean_accuracy", "set_iou")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--steps", required=True, help="the plan length")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the five bundles")
    arguments, train_options = parser.parse_known_args()
    data, steps = str(arguments.data.resolve()), ["--steps", arguments.steps]
    remember_options(arguments.out, [data, *steps, *train_options])
    runs = []
    for seed in SEEDS:
        bundle = arguments.out / f"seed-{seed}"
        if not bundle.exists():
            options = [*steps, *train_options, "--set", f"seed={seed}", "--resume"]
            cefito("train", data, "--out", str(bundle), *options)
        runs.append(json.loads(cefito("evaluate", str(bundle), data, *steps, "--json")))
    print(json.dumps(over_seeds(runs), indent=2))


def remember_options(out: Path, options: list[str]) -> None:
    """Bundles left by a run with other options must not count as this run's."""
    file, record = out / "options.json", {"format_version": 1, "options": options}
    if file.exists() and json.loads(file.read_bytes()) != record and any(out.glob("seed-?*")):
        sys.exit(f"error: {out} holds a run with other options; see {file}. Choose another --out.")
    with atomic_file(file) as draft:
        draft.write_text(json.dumps(record))


def cefito(*arguments: str) -> str:
    """The command's standard output. If it fails, it has said why, and this script ends too."""
    done = subprocess.run(
        [sys.executable, "-m", "cefito_core", *arguments], stdout=subprocess.PIPE, text=True
    )
    if done.returncode:
        sys.exit(done.returncode)
    return done.stdout


def over_seeds(runs: list[dict[str, Any]]) -> dict[str, Any]:
    def spread(values: list[float]) -> dict[str, Any]:
        mean, low, high = (round(value, 2) for value in five_run_interval(values))
        return {"mean": mean, "interval": [low, high], "seeds": values}

    return {
        "format_version": 1,
        "windows": [run["windows"] for run in runs],
        **{key: spread([run[key] for run in runs]) for key in METRICS},
        "baselines": {
            name: spread([run["baselines"][name] for run in runs]) for name in runs[0]["baselines"]
        },
    }


if __name__ == "__main__":
    main()
