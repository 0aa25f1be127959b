"""How probable the candidates on distant fixtures are that no detour speaks for."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from cefito_core.learning.domain.candidates import CAUTIOUS, DISTANT, HABIT, SIBLING, Candidate, Scopes
from cefito_core.learning.domain.detours import Detour

_PER_SKILL = 0.06  # such preconditions that a skill has on average
# How much likelier one is for each sign.
_PREPARED = 1.5  # the demonstrator saw to it before the step
_STRAIGHT = 3.0  # always just before
_EACH_JOB = 3.0  # in one more job; that one job wants both, in this order, is no coincidence
_PASSING = 4.0  # it bars a value that jobs only pass through, such as a running tap
_AKIN = 3.0  # another skill that changes the same thing is known to depend on that fixture
_CHAIN = 4  # variables
_ROUNDS = 5


class _Preparation(NamedTuple):
    """jobs: those that see to it once and for good. wanted: they also do so where no step of it follows."""

    sign: float
    jobs: frozenset[object] = frozenset()
    wanted: bool = False


def distant_priors(
    scopes: Scopes,
    detours: Sequence[Detour],
    needed: Collection[Candidate],
    expected: Mapping[Candidate, float],
    habit: float,
) -> dict[Candidate, float]:
    """A cell has few such preconditions, and the candidates share that number.

    Varied steps leave few candidates, which then weigh much. Repeated jobs leave many, mostly habits.
    expected: for each candidate, how often chance would have shown its situation. habit: 0 in random play.
    """
    steps = scopes.steps
    passing = {(one.variable, int(steps.after[one.there, one.variable])) for one in detours}
    # What changes along with a count, as a chuck does, tells where parts are, and keeps its prior.
    counts = set(steps.of_kind("count"))
    parts = {one for draft in scopes.drafts if not counts.isdisjoint(draft.tables) for one in draft.tables}
    prepared = {
        one: _preparation(scopes, one)
        for one in expected
        if one.variable not in (None, *steps.objects, *parts) and SIBLING <= one.prior <= DISTANT
    }
    signs = {
        one: found.sign * (_PASSING if any((one.variable, value) in passing for value in one.barred) else 1)
        for one, found in prepared.items()
    }
    guarded = {(one.variable, changed) for one in needed for changed in _changed(one)}
    for one in signs:
        signs[one] *= _AKIN if any((one.variable, changed) in guarded for changed in _changed(one)) else 1
    same = {one: (one.variable, tuple(one.barred), one.scope.rows.tobytes()) for one in signs}
    copies = Counter(same.values())
    weights = {one: one.prior * sign / copies[same[one]] for one, sign in signs.items()}
    share = _PER_SKILL * sum(draft.rows.any() for draft in scopes.drafts) / (sum(weights.values()) or 1)
    # Steps that came before or after many others, with no further sign, just have their turn.
    in_turn = Counter(one.scope for one, sign in signs.items() if sign <= _PREPARED)
    priors = {
        one: min(
            weight * share / (in_turn[one.scope] if signs[one] <= _PREPARED else 1),
            CAUTIOUS * one.prior / DISTANT,
        )
        for one, weight in weights.items()
    }
    priors |= dict.fromkeys(_checklists(prepared), HABIT)
    in_play = _in_play(scopes, {one: expected[one] for one in priors})
    return {one: habit * prior + (1 - habit) * in_play[one] for one, prior in priors.items()}


def _in_play(scopes: Scopes, expected: Mapping[Candidate, float]) -> dict[Candidate, float]:
    """That they outlasted play is counted later, so all that were possible share the number.

    It is estimated too: where many outlast what chance explains, the next is likelier to be real.
    """
    possible = len(scopes.drafts) * sum(len(one.values) for one in scopes.steps.variables)
    weights = np.array([one.prior / DISTANT for one in expected]) / possible
    ratios, usual = np.exp(list(expected.values())), _PER_SKILL * len(scopes.drafts)
    number = usual
    for _ in range(_ROUNDS):
        odds = number * weights * ratios
        number = (usual + (odds / (1 + odds)).sum()) / 2
    return dict(zip(expected, (number * weights).tolist(), strict=True))


def _changed(candidate: Candidate) -> set[int]:
    return {variable for draft in candidate.scope.targets for variable in draft.tables}


def _checklists(prepared: Mapping[Candidate, _Preparation]) -> list[Candidate]:
    """Those from jobs that set many fixtures in turn, each whether or not the next is due."""
    by_job = defaultdict(list)
    for candidate, found in prepared.items():
        if found.wanted and len(found.jobs) == 1:
            by_job[found.jobs].append(candidate)
    return [one for some in by_job.values() if len({one.variable for one in some}) >= _CHAIN for one in some]


def _preparation(scopes: Scopes, candidate: Candidate) -> _Preparation:
    steps, own = scopes.steps, candidate.scope.rows & scopes.sound
    rows = np.flatnonzero(own)
    last = np.maximum.accumulate(np.where(candidate.situation, np.arange(len(steps)), -1))[rows]
    prepared = (last >= 0) & (steps.episode[last] == steps.episode[rows])
    if not prepared.any():
        return _Preparation(1.0)
    labelled, changes = len({one.task for one in steps.recorded}) > 1, steps.changed[:, candidate.variable]
    jobs, without = set[object](), set[object]()
    for episode in steps.episodes():
        # A variable that changes again has another use in the job.
        if changes[episode].sum() == 1 and candidate.situation[episode[0]]:
            job = steps.recorded[episode[0]].task if labelled else frozenset(steps.skill[episode].tolist())
            (jobs if own[episode].any() else without).add(job)
    if not jobs:
        return _Preparation(_PREPARED)
    straight = _STRAIGHT if (rows - last)[prepared].max() == 1 else 1
    return _Preparation(
        _PREPARED * _EACH_JOB ** min(len(jobs) - 1, 2) * straight, frozenset(jobs), jobs <= without
    )
