"""What search needs from a set of networks, whether ONNX Runtime or PyTorch runs them."""

from __future__ import annotations

from typing import Any, NamedTuple, Protocol

BEST_K = 5


class Signature(NamedTuple):
    """Outputs come back in the order `fetched`, then `kept`; kept ones stay on the device."""

    inputs: tuple[str, ...]
    fetched: tuple[str, ...]
    kept: tuple[str, ...] = ()

    @property
    def outputs(self) -> tuple[str, ...]:
        return self.fetched + self.kept


# Shapes and meanings are in `cefito_core.learning.sequence.graphs`, which defines these graphs.
SIGNATURES = {
    # A facts bundle has one of these two; see `perception.reader` and `bundle.fact_reader`.
    "detector": Signature(("observation",), ("maps", "looks", "novelty")),
    "reader": Signature(("observation",), ("logits", "maps", "strangeness")),
    # Not in a bundle: it is defined in `facts/step.onnxtxt`, and stored with the package.
    "facts_step": Signature((), ("chosen", "chosen_promise", "cut", "count")),
    # The last two only where the bundle compares pictures place by place.
    "encoder": Signature(("observation",), ("latent", "strangeness", "details", "usual")),
    "classifier": Signature(("start", "goal"), ("task_cost",)),
    "proposal": Signature(("start", "goal", "hidden", "parents", "skills"), ("next_cost",), ("new_hidden",)),
    "recall": Signature(("start", "goal"), ("distances", "step_cost")),
    "predictor_start": Signature(("start", "goal"), ("energy",), ("cache", "target")),
    "predictor": Signature(
        (
            "inherited",
            "added",
            "rows",
            "skills",
            "skill_index",
            "step",
            "visible",
            "target",
            "cost",
            "weight",
        ),
        ("best", "best_energy"),
        ("new_inherited", "new_added", "misses"),
    ),
}


def file_of(name: str) -> str:
    """The file of a bundle that holds the graph `name`."""
    return "encoder.onnx" if name in ("detector", "reader") else f"{name}.onnx"


class Graphs(Protocol):
    """`fixed_shapes` asks search to pad its batches, since each new shape is slow once on a GPU."""

    device: str
    fixed_shapes: bool

    def run(self, name: str, *inputs: Any) -> list[Any]:
        """Run one graph on NumPy arrays or on outputs that an earlier call kept.

        Kept outputs may be overwritten by a call with the same shapes and the same kept inputs.
        """
        ...
