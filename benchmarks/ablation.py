"""One table from recipe `paper` to recipe `robot`, on the scene, with the predictor at one small size.

    python benchmarks/ablation.py DATA FOLDER --text-encoder NAME

Each row adds to the one above. Bundles that are already in FOLDER are reused.
"""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
import typer
from scene import ORDINARY, Pair, percent, posed_pairs, recorded_pairs

from cefito_core import Planner
from cefito_core.learning.training import train_bundle
from cefito_core.recipe import load_settings
from cefito_core.settings import Settings
from cefito_core.worlds.ogbench.rules import reaches
from cefito_core.worlds.ogbench.scene import Scene

SIZE = ["blocks=2", "heads=4", "width=128", "mlp_ratio=2", "epochs=16"]
LOSS = ("loss", "state_size", "negatives", "negative_kind", "reconstruction_weight", "action_offsets")
OPTIMISER = ("learning_rate", "schedule", "weight_decay")
SEARCH = ("proposal", "min_steps", "max_steps", "energy_weight", "length_penalty", "max_tasks")
# What each row takes over from `robot`.
ROWS = {
    "`paper`": (),
    "spatial features, PCA": ("features", "latent_size"),
    "softmax in a learned space, edit negatives": LOSS + OPTIMISER,
    "every length, proposal, guided search": SEARCH,
    "augmented views, latent noise": ("views", "latent_noise", "latent_blend"),
    "spliced episodes (`robot`)": ("splice_share", "refuse_unfamiliar", "min_confidence"),
}


def valid(planner: Planner, pairs: list[Pair], steps: int | None, camera: str = "clean") -> float:
    rng = np.random.default_rng(0)
    best = (planner.rank(ORDINARY[camera](pair.start, rng), pair.goal, steps)[0][0] for pair in pairs)
    return percent(
        reaches(p.start_state, plan.actions, p.goal_state) for p, plan in zip(pairs, best, strict=True)
    )


def main(data: Path, folder: Path, text_encoder: str = Settings().text_encoder, split: str = "test") -> None:
    common = [*SIZE, f"text_encoder={text_encoder}", "feature_depth=0.6"]
    settings, robot = load_settings("paper", common), load_settings("robot", common)
    for number, taken in enumerate(ROWS.values()):
        settings = settings.model_copy(update={key: getattr(robot, key) for key in taken})
        if not (folder / f"row{number}").exists():
            train_bundle(data, folder / f"row{number}", settings, resume=True)
    if settings != robot:
        raise SystemExit("The rows no longer add up to recipe robot: add the new setting to one of them.")

    posed = posed_pairs(Scene(), split)
    print("| Recipe | T=3 given | the same, shifted 6 px | 0 to 8 steps |\n|---|---|---|---|")
    for number, title in enumerate(ROWS):
        planner = Planner.load(folder / f"row{number}", threads=torch.get_num_threads())
        three = recorded_pairs(planner, data, split, 3, 3)
        any_length = "-" if planner.manifest.needs_steps else valid(planner, posed, None)
        figures = valid(planner, three, 3), valid(planner, three, 3, "shifted_6"), any_length
        print(f"| {'+ ' * bool(number)}{title} | {' | '.join(map(str, figures))} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
