"""A quick proof that a goal is out of reach, which also says which things are to blame."""

from __future__ import annotations

import numpy as np

from cefito_core.domain.ground import State
from cefito_core.planning.facts.space import Bools, Space
from cefito_core.planning.request import Poll


def out_of_reach(space: Space, start: State, accepted: Bools, allowed: Bools, poll: Poll) -> tuple[int, ...]:
    """One thing that can never be as `accepted`, or two that never can together; () proves nothing."""
    together = _pairs(space, start, allowed, poll) & accepted & accepted[:, None]
    possible = space.by_thing(space.by_thing(together).T)
    if not possible.diagonal().all():
        return (int(possible.diagonal().argmin()),)
    return () if possible.all() else tuple(np.argwhere(~possible)[0].tolist())


def _pairs(space: Space, start: State, allowed: Bools, poll: Poll) -> Bools:
    """[facts, facts]: false where two facts certainly never hold at once. It is the h² of planning."""
    count = len(space.thing_of)
    rivals = (space.thing_of == space.thing_of[:, None]) & ~np.eye(count, dtype=bool)
    after, changes, free = space.after[allowed], space.changes[allowed], ~space.barred[allowed]
    together = np.zeros((count, count), bool)
    together[np.ix_(start, start)] = True
    while True:
        poll()
        # A fact can hold when a skill starts only beside some fact of each thing that does not bar it.
        beside = free.copy()
        for facts in space.facts_of:
            beside &= free[:, facts].astype(np.float32) @ together[facts].astype(np.float32) > 0
        made, left = np.zeros((2, *beside.shape), np.float32)
        for marks, chosen in ((made, beside & changes), (left, beside)):
            marks[chosen.nonzero()[0], after[chosen]] = 1
        new = (made.T @ left > 0) & ~rivals & ~together
        if not new.any():
            return together
        together |= new | new.T
