"""How much faster than the published search an exact one can be, by a count of operations.

    python benchmarks/operations.py

The formulas are checked against PyTorch's own count, at an eighth of the width: both grow with its square.
"""

from __future__ import annotations

from cefito_core.bench import operations
from cefito_core.bench.exact import ACTIONS, LATENT, counted_operations
from cefito_core.recipe import load_settings

_NARROWER = 8


def main() -> None:
    full = load_settings("paper", ["loss=softmax", "max_steps=4"])
    narrow = full.model_copy(update={"width": full.width // _NARROWER})
    print("| T | Published over ours, counted | by formula | Limit for any exact search |\n|---|---|---|---|")
    for steps in (3, 4):
        counted = counted_operations(narrow, ACTIONS, steps, LATENT // _NARROWER)
        theirs = operations.published(full, ACTIONS, steps, LATENT)
        ours, fewest = (count(full, ACTIONS, steps) for count in (operations.shared, operations.fewest))
        print(f"| {steps} | {counted[0] / counted[1]:.2f} | {theirs / ours:.2f} | {theirs / fewest:.2f} |")


if __name__ == "__main__":
    main()
