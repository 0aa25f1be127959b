"""Two ways through the tree of prefixes. Each returns the lowest score that it may have missed."""

from __future__ import annotations

import numpy as np

from cefito_core.errors import SearchTooLargeError
from cefito_core.planning.sequence.scorer import Ints
from cefito_core.planning.sequence.tree import Prefixes, Tree

MAX_SEQUENCES = 10_000_000
_CPU_CHUNK = 256  # children per call: small enough to stay in cache, large enough for fast products
_GPU_CHUNK = 16_384
_MAX_SIBLINGS = 16  # attention among siblings is masked out, but costs their number squared


def guided_search(tree: Tree, width: int) -> float:
    """Branch and bound, one length at a time, keeping at most `width` prefixes of each."""
    prefixes, missed = tree.root(), np.inf
    for _ in range(tree.query.longest):
        bounds = tree.bounds(prefixes)
        flat = bounds.ravel()
        hopeful = np.flatnonzero(flat < tree.best_score)
        if len(hopeful) > width:
            hopeful = hopeful[np.argpartition(flat[hopeful], width)]
            missed = min(missed, float(flat[hopeful[width]]))
            hopeful = hopeful[:width]
        if not len(hopeful):
            break
        parents, actions = np.divmod(hopeful, bounds.shape[1])
        prefixes, _ = tree.grow(prefixes, parents, actions[:, None], pad_to=width)
    return missed


def exhaustive_search(tree: Tree, chunk: int | None = None) -> float:
    """Score every sequence, depth first. Memory holds one chunk for each step, whatever |A|^T is."""
    action_sets = [np.flatnonzero(allowed) for allowed in np.unique(tree.query.allowed, axis=0)]
    count = sum(len(actions) ** tree.query.longest for actions in action_sets)
    if count > MAX_SEQUENCES:
        raise SearchTooLargeError(
            f"An exhaustive search of {tree.query.longest} steps over {max(map(len, action_sets))} actions "
            f"has {count:,} sequences; the limit is {MAX_SEQUENCES:,}. Ask for fewer steps, forbid "
            "actions, or use guided search (recipe robot)."
        )
    chunk = chunk or (_GPU_CHUNK if tree.fixed_shapes else _CPU_CHUNK)
    root = tree.root()
    for actions in action_sets:
        if len(actions):
            _descend(tree, root, np.array_split(actions, -(-len(actions) // _MAX_SIBLINGS)), chunk)
    return np.inf


def _descend(tree: Tree, prefixes: Prefixes, siblings: list[Ints], chunk: int) -> None:
    if prefixes.actions.shape[1] == tree.query.longest:
        return
    count = len(prefixes.actions)
    for actions in siblings:
        batches = np.array_split(np.arange(count), -(-count // max(1, chunk // len(actions))))
        for parents in batches:
            children, _ = tree.grow(prefixes, parents, np.tile(actions, (len(parents), 1)), len(batches[0]))
            _descend(tree, children, siblings, chunk)
