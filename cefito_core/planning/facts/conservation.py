"""A proof that a goal is out of reach because no skill changes some total, such as the number of parts."""

from __future__ import annotations

import numpy as np

from cefito_core.domain.ground import State
from cefito_core.planning.facts.space import Bools, Space

_MOST_FACTS = 600  # beyond this the linear algebra takes longer than search
_NOTHING = 1e-9


def breaks_a_total(space: Space, start: State, accepted: Bools, allowed: Bools) -> bool:
    """Whether the facts have weights whose sum is the same before and after any step, but not at the goal.

    Only things that change together can share a total, so the others have no weight.
    """
    moves = space.moves & allowed[:, None]
    linked = moves[moves.sum(axis=1) > 1].any(axis=0)
    counted = linked[space.thing_of]
    count = int(counted.sum())
    if not 0 < count <= _MOST_FACTS:
        return False
    unit = (np.arange(len(counted))[:, None] == np.flatnonzero(counted)).astype(float)
    # Each row of `zeros` is a sum of weights that must be zero.
    zeros, steps, gap = [], np.zeros((len(allowed), count)), np.zeros(count)
    for thing in np.flatnonzero(linked):
        facts = space.facts_of[thing]
        ends = facts[accepted[facts]]
        gap += unit[ends[0]] - unit[start[thing]]
        zeros.append(unit[ends] - unit[ends[0]])
        movers = np.flatnonzero(moves[:, thing] & ~space.barred[:, facts].all(axis=1))
        free = ~space.barred[movers][:, facts]
        firsts = facts[free.argmax(axis=1)]
        steps[movers] += unit[space.after[movers, firsts]] - unit[firsts]
        # A skill must change the thing's weight by as much wherever it starts.
        rows, columns = free.nonzero()
        pairs = [(space.after[movers[rows], fact], fact) for fact in (facts[columns], firsts[rows])]
        to, origin, first_to, first = np.unique(np.vstack(pairs), axis=1)
        zeros.append(unit[to] - unit[origin] - unit[first_to] + unit[first])
    matrix = np.vstack([*zeros, steps])
    sizes, directions = np.linalg.eigh(matrix.T @ matrix)
    conserved = directions[:, sizes < _NOTHING]
    weights = conserved @ (conserved.T @ gap)
    # Rounding leaves each step a tiny effect on the total. Ten million steps must not add up to the gap.
    return bool(weights @ gap > 1e-6 + 1e7 * np.abs(matrix @ weights).max())
