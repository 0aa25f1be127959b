"""What a demonstrator went out of their way for.

Someone who unlocks a drawer, and locks it again, needed it unlocked for a step in between. That tells a
precondition from a favourite order, which costs no step.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cefito_core.learning.domain.candidates import CAUTIOUS, DISTANT, HABIT, Candidate, Scopes


class Detour(NamedTuple):
    """The steps `there` and `back` change `variable` alone, away from the value `left` and on again."""

    variable: int
    left: int
    there: int
    back: int


class Blame(NamedTuple):
    """needed: the reasons for the detours. possible: reasons that may as well be a favourite order."""

    needed: set[Candidate]
    possible: set[Candidate]


def find_detours(scopes: Scopes) -> list[Detour]:
    """A fixture returns to the value that it had; an object just goes on."""
    steps, detours = scopes.steps, []
    changed, counts = steps.changed, steps.of_kind("count")
    alone = scopes.sound & (changed.sum(axis=1) == 1)
    for episode in steps.episodes():
        for variable in np.flatnonzero(changed[episode].sum(axis=0) > 1).tolist():
            for there, back in pairwise(row for row in episode if changed[row, variable]):
                left = int(steps.before[there, variable])
                undone = variable in steps.objects or steps.after[back, variable] == left
                if undone and alone[there] and alone[back] and back > there + 1 and variable not in counts:
                    detours.append(Detour(variable, left, there, back))
    return detours


def blame(
    scopes: Scopes, detours: Sequence[Detour], candidates: Sequence[Candidate], in_order: bool
) -> Blame:
    """A detour that nothing near explains is for the steps in it that do the job, or else for the fewest.

    It may also be for its first step, as in unlock, open, load. But if two fixtures each seem to wait for
    the other, and the job needs neither to, they may just take turns.

    Steps that come in no order, and whose detours mostly have no reason, are play and speak for nothing.
    """
    steps, changed = scopes.steps, scopes.steps.changed
    ends = np.isin(
        np.arange(len(steps)),
        [row for one in detours if one.variable not in steps.objects for row in one[2:]],
    )
    by_variable = defaultdict(list)
    for candidate in candidates:
        by_variable[candidate.variable].append(candidate)
    within: dict[Detour, list[Candidate]] = {}
    aimless = 0
    for detour in detours:
        inside = slice(detour.there + 1, detour.back)
        reasons = [
            one
            for one in by_variable[detour.variable]
            if detour.left in one.barred and (one.scope.rows[inside] & scopes.sound[inside]).any()
        ]
        if reasons and all(one.prior < CAUTIOUS for one in reasons):
            within[detour] = reasons
        aimless += all(one.prior <= HABIT for one in reasons)
    if not in_order and 2 * aimless > len(detours):
        return Blame(set(), set())

    def works(candidate: Candidate) -> bool:
        """Whether its steps are mostly wanted for themselves, and not part of another detour."""
        return bool(ends[candidate.scope.rows & scopes.sound].mean() < 0.5)

    found = Blame(set(), set())
    for detour, reasons in within.items():
        found.needed.update(one for one in reasons if one.prior >= DISTANT and works(one))
        found.possible.update(one for one in reasons if one.scope.rows[detour.there + 1])
    left = [reasons for reasons in within.values() if found.needed.isdisjoint(reasons)]
    while left:
        counts = {one: sum(one in others for others in left) for reasons in left for one in reasons}
        best = max(counts, key=lambda one: (counts[one], works(one), one in found.possible, one.prior))
        found.needed.update(
            one
            for one in counts
            if one.variable == best.variable and (one.scope.rows == best.scope.rows).all()
        )
        left = [reasons for reasons in left if best not in reasons]
    first = {one for one in found.possible - found.needed if one.prior >= DISTANT}
    waits = {one: (one.variable, int(changed[one.scope.rows].sum(axis=0).argmax())) for one in first}
    in_turns = {one for one in first if waits[one][::-1] in waits.values()}
    return Blame(found.needed | (first - in_turns), in_turns)
