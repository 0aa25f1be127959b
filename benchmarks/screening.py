"""How often a screened search finds the exhaustive search's best plan, with a trained sequence bundle.

    python benchmarks/screening.py BUNDLE DATA [--steps 3] [--cases 200]

Plans are ranked by energy alone, as published: a proposal would make the winners easier to tell.
"""

from __future__ import annotations

import json
from pathlib import Path

import typer

from cefito_core import Planner
from cefito_core.bench.guided import held_out_pairs


def main(bundle: Path, data: Path, steps: int = 3, cases: int = 200) -> None:
    loaded = Planner.load(bundle, "cpu", threads=1)
    settings = loaded.manifest.planning.model_copy(update={"proposal": False})
    planner = Planner(loaded.manifest.model_copy(update={"planning": settings}), loaded._graphs)
    same, screened, pairs = 0, 0, held_out_pairs(planner, data, cases)
    for _, start, goal, _ in pairs:
        (best, *_), _ = planner.rank(start, goal, steps)
        (found, *_), complete = planner.rank(start, goal, steps, screen=True)
        same, screened = same + (found.actions == best.actions), screened + (not complete)
    print(json.dumps({"steps": steps, "cases": len(pairs), "screened": screened, "same_best_plan": same}))


if __name__ == "__main__":
    typer.run(main)
