"""Two ways through the tree of prefixes. Each returns the lowest score that it may have missed."""

from __future__ import annotations

import numpy as np

from cefito_core.errors import SearchTooLargeError
from cefito_core.planning.sequence.scorer import Ints
from cefito_core.planning.sequence.screening import can_screen, screen_last_step
from cefito_core.planning.sequence.tree import Prefixes, Tree

MAX_SEQUENCES = 10_000_000
_CPU_CHUNK = 256  # children per call: small enough to stay in cache, large enough for fast products
_GPU_CHUNK = 16_384
_SCREENED_CHUNK = 2048  # prefixes whose last steps compete for being scored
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
        prefixes = tree.grow(prefixes, parents, actions[:, None], pad_to=width)
    return missed


def exhaustive_search(tree: Tree, screen: bool = False) -> float:
    """Score every sequence, depth first. Memory holds one chunk for each step, whatever |A|^T is.

    screen: on a CPU, score only the promising among the last steps. Nothing is then proven.
    """
    action_sets = [np.flatnonzero(allowed) for allowed in np.unique(tree.query.allowed, axis=0)]
    count = sum(len(actions) ** tree.query.longest for actions in action_sets)
    if count > MAX_SEQUENCES:
        raise SearchTooLargeError(
            f"An exhaustive search of {tree.query.longest} steps over {max(map(len, action_sets))} actions "
            f"has {count:,} sequences; the limit is {MAX_SEQUENCES:,}. Ask for fewer steps, forbid "
            "actions, or use guided search (recipe robot)."
        )
    root, complete = tree.root(), True
    for actions in action_sets:
        if len(actions):
            complete &= _descend(tree, root, actions, screen and tree.device == "cpu")
    return np.inf if complete else -np.inf


def _descend(tree: Tree, prefixes: Prefixes, actions: Ints, screen: bool) -> bool:
    """Score all that follows `prefixes`. Returns whether screening left nothing out."""
    count, depth = prefixes.actions.shape
    if depth == tree.query.longest:
        return True
    if screen and depth == tree.query.longest - 1 and can_screen(prefixes, actions):
        screen_last_step(tree, prefixes, actions)
        return False
    chunk, complete = _GPU_CHUNK if tree.fixed_shapes else _CPU_CHUNK, True
    if screen and depth == tree.query.longest - 2:
        chunk = _SCREENED_CHUNK
    for siblings in np.array_split(actions, -(-len(actions) // _MAX_SIBLINGS)):
        batches = np.array_split(np.arange(count), -(-count // max(1, chunk // len(siblings))))
        for parents in batches:
            children = tree.grow(prefixes, parents, np.tile(siblings, (len(parents), 1)), len(batches[0]))
            complete &= _descend(tree, children, actions, screen)
    return complete
