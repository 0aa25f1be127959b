"""What the embedding of the skills' names adds, over the folds of a dataset such as 50 Salads.

    python benchmarks/text_ablation.py RUNS FOLD... [--set KEY=VALUE]...

It trains recipe `robot` for three steps, without the learned vector that it otherwise keeps beside each name,
so that the predictor knows a skill by its name alone, as in the paper. Finished bundles in RUNS are reused.

`energy` ranks plans by the predictor alone, as published; `planner` adds the proposal and the probe, which
never see the names. Rates are in percent of all test windows, with 95% intervals over whole episodes.
"""

from __future__ import annotations

import json
from collections import defaultdict
from pathlib import Path
from typing import Annotated, Any

import typer

from cefito_core import Planner
from cefito_core.data.episodes import cut_windows, frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset
from cefito_core.evaluation.intervals import bootstrap_interval
from cefito_core.evaluation.selection import select_episodes
from cefito_core.evaluation.summary import percent
from cefito_core.learning.training import train_bundle
from cefito_core.recipe import load_settings

STEPS = 3
ENCODERS = {
    "random": "random",
    "minilm": "hf:sentence-transformers/all-MiniLM-L6-v2",
    "clip": "open_clip:ViT-B-32-quickgelu/openai",
}


def by_energy_alone(planner: Planner) -> Planner:
    manifest = planner.manifest
    changes = {
        "planning": manifest.planning.model_copy(update={"proposal": False}),
        "calibration": manifest.calibration.model_copy(update={"experience": None}),
    }
    return Planner(manifest.model_copy(update=changes), planner._graphs)


def score(bundle: Path, data: Path) -> dict[str, list[Any]]:
    """For each test window its episode, whether each ranking matches, and what a robot would be told."""
    planner, dataset, rows = Planner.load(bundle, "cpu", threads=1), read_dataset(data), defaultdict(list)
    episodes, alone = select_episodes(dataset, planner.manifest.episodes).test, by_energy_alone(planner)
    seen = {frame: planner.encode(content) for frame, content in read_frames(dataset, frames_of(episodes))}
    for window in cut_windows(episodes, STEPS, STEPS):
        ends, shown = (seen[window.start], seen[window.goal]), list(window.actions)
        candidates, optimal = planner.rank(*ends)
        answered = bool(planner.decide(*ends, candidates, optimal).actions)
        right = candidates[0].actions == shown
        rows["episode"].append(window.episode.name)
        rows["energy"].append(alone.rank(*ends)[0][0].actions == shown)
        rows["planner"].append(right)
        rows["answered_right"].append(answered and right)
        rows["answered_wrong"].append(answered and not right)
    return rows


def with_interval(values: list[float], episodes: list[str]) -> list[float]:
    return [percent(values), *(round(100 * end, 1) for end in bootstrap_interval(values, episodes) or ())]


def main(
    runs: Path, folds: list[Path], overrides: Annotated[list[str] | None, typer.Option("--set")] = None
) -> None:
    pooled: dict[str, dict[str, list[Any]]] = {name: defaultdict(list) for name in ENCODERS}
    for fold in folds:
        for name, encoder in ENCODERS.items():
            bundle = runs / f"{fold.name}-{name}"
            if not bundle.exists():
                chosen = [f"text_encoder={encoder}", "action_offsets=false", *(overrides or ())]
                train_bundle(fold, bundle, load_settings("robot", chosen, STEPS), resume=True)
            rows = score(bundle, fold)
            rates = {key: percent(values) for key, values in rows.items() if key != "episode"}
            print(json.dumps({"run": bundle.name, **rates}), flush=True)
            for key, values in rows.items():
                pooled[name][key] += values
    episodes = pooled["random"]["episode"]
    for name, rows in pooled.items():
        figures = {key: with_interval(values, episodes) for key, values in rows.items() if key != "episode"}
        for key in ("energy", "planner") if name != "random" else ():
            lead = [ours - theirs for ours, theirs in zip(rows[key], pooled["random"][key], strict=True)]
            figures[f"{key}_over_random"] = with_interval(lead, episodes)
        print(json.dumps({"text_encoder": name, "windows": len(episodes), **figures}))


if __name__ == "__main__":
    typer.run(main)
