"""Tells preconditions from habits: how probable each candidate is, given all the evidence."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cefito_core.domain.schema import Precondition
from cefito_core.learning.domain.candidates import CAUTIOUS, DISTANT, HABIT, NEAR, SIBLING, Candidate, Scopes
from cefito_core.learning.domain.detours import Detour, blame, find_detours
from cefito_core.learning.domain.drafts import evidence_of
from cefito_core.learning.domain.tables import Bools

BINDING = 0.5  # from this certainty up a candidate forbids its situation; below, plans only avoid it
SETTLED = 0.95  # from this certainty up the user is not asked
_NEGLIGIBLE = 0.002
_STEPS_PER_FAILURE = 400  # how many more steps a plan takes to avoid one certain failure
_POSSIBLE = 0.08  # the certainty of each of two needs that may as well be an order, see `blame`
_PER_SKILL = 0.1  # preconditions on distant fixtures that a skill has on average, beside those of detours
_PREPARED, _STRAIGHT = 3.0, 2.0  # see `_preparation`
_PASSING = 4.0  # how much likelier one is against a value that jobs only pass through, such as a running tap
_FAILURE = 30.0  # how much likelier for each failed step that nothing else explains
_RANDOM_ORDER, _FIXED_ORDER = 0.6, 0.9


def add_preconditions(scopes: Scopes, candidates: Sequence[Candidate], purposeful: bool) -> None:
    """Gives each operator those of `candidates` that are not negligible."""
    steps, detours = scopes.steps, find_detours(scopes)
    blamed = blame(scopes, detours, candidates)
    priors = _shared_priors(scopes, detours, [one for one in candidates if one not in blamed.needed])
    habit = (steps.sameness_of_order() - _RANDOM_ORDER) / (_FIXED_ORDER - _RANDOM_ORDER)
    habit = 1.0 if purposeful else min(1.0, max(0.0, habit))
    expected = {candidate: _expected(scopes, candidate) for candidate in candidates}
    certainty = {}
    for candidate in candidates:
        # Chance explains a situation's absence the less, the more steps there are. A habit always does.
        ratio = math.exp(min(candidate.chance, 50)) / (habit + (1 - habit) * math.exp(-expected[candidate]))
        certainty[candidate] = _updated(priors.get(candidate, candidate.prior), ratio)
        if candidate in blamed.needed and (habit or candidate.prior > HABIT):
            certainty[candidate] = max(certainty[candidate], CAUTIOUS)
        elif candidate in blamed.possible:
            certainty[candidate] = max(certainty[candidate], _POSSIBLE)
    failures = _blame_failures(scopes, certainty)
    for candidate, sure in certainty.items():
        if sure >= (_NEGLIGIBLE if candidate.prior > HABIT else DISTANT):
            _add(scopes, candidate, sure, expected[candidate], failures.get(candidate))


def _shared_priors(
    scopes: Scopes, detours: Sequence[Detour], candidates: Sequence[Candidate]
) -> dict[Candidate, float]:
    """A cell has few preconditions on distant fixtures, and the candidates for them share that number.

    Varied steps leave few candidates, which then bind. Repeated jobs leave many, of which most are habits.
    """
    fixtures = set(range(len(scopes.steps.variables))).difference(scopes.steps.objects)
    passing = {(one.variable, int(scopes.steps.after[one.there, one.variable])) for one in detours}
    same = {
        one: (one.variable, tuple(one.barred), one.scope.rows.tobytes())
        for one in candidates
        if one.variable in fixtures and SIBLING <= one.prior <= DISTANT
    }
    copies = Counter(same.values())
    weights = {
        one: one.prior
        / copies[key]
        * _preparation(scopes, one)
        * (_PASSING if any((one.variable, value) in passing for value in one.barred) else 1)
        for one, key in same.items()
    }
    share = _PER_SKILL * sum(draft.rows.any() for draft in scopes.drafts) / (sum(weights.values()) or 1)
    return {one: min(weight * share, CAUTIOUS * one.prior / DISTANT) for one, weight in weights.items()}


def _updated(probability: float, ratio: float) -> float:
    return min(probability * ratio / (probability * ratio + 1 - probability), max(probability, NEAR))


def _expected(scopes: Scopes, candidate: Candidate) -> float:
    """In how many episodes its steps would have started so, were they chosen without regard to it."""
    share = candidate.situation[scopes.sound].mean() if scopes.sound.any() else 0.0
    return min(float(scopes.steps.episodes_with(candidate.scope.rows & scopes.sound) * share), 50.0)


def _preparation(scopes: Scopes, candidate: Candidate) -> float:
    """How much likelier it is for the demonstrator having seen to it before its steps.

    One job may just want both, in this order. That several do is a coincidence, the more so if one always
    follows straight on the other.
    """
    steps, rows = scopes.steps, np.flatnonzero(candidate.scope.rows & scopes.sound)
    last = np.maximum.accumulate(np.where(candidate.situation, np.arange(len(steps)), -1))[rows]
    prepared = (last >= 0) & (steps.episode[last] == steps.episode[rows])
    if not prepared.any():
        return 1.0
    labelled, changes = len({one.task for one in steps.recorded}) > 1, steps.changed[:, candidate.variable]
    jobs = set()
    for row in rows[prepared].tolist():
        episode = steps.episode == steps.episode[row]
        if changes[episode].sum() == 1:  # else the job has another use for the variable
            jobs.add(steps.recorded[row].task if labelled else frozenset(steps.skill[episode].tolist()))
    straight = (rows - last)[prepared].max() == 1
    return float(_PREPARED ** min(max(len(jobs), 1), 3) * (_STRAIGHT if straight and jobs else 1))


def _blame_failures(scopes: Scopes, certainty: dict[Candidate, float]) -> dict[Candidate, Bools]:
    """Raises the certainty of the likeliest causes of the failed steps. A mere slip has no candidate."""
    blamed: dict[Candidate, Bools] = {}
    left = scopes.steps.failed.copy()
    while hits := {one: rows for one in certainty if (rows := left & one.scope.rows & one.situation).any()}:
        odds = {
            one: max(certainty[one], SIBLING) * _FAILURE ** min(scopes.steps.episodes_with(rows), 5)
            for one, rows in hits.items()
        }
        best = max(hits, key=lambda one: (certainty[one] >= BINDING, odds[one]))
        rivals = (
            [one for one in hits if (hits[one] == hits[best]).all()] if certainty[best] < BINDING else [best]
        )
        # One of them, or else bad luck, is the cause.
        total = sum(odds[one] for one in rivals) + 1 - certainty[best]
        for one in rivals:
            certainty[one] = max(certainty[one], min(odds[one] / total, NEAR))
        blamed[best] = hits[best]
        left &= ~hits[best]
    return {one: rows for one, rows in blamed.items() if certainty[one] >= BINDING}


def _add(
    scopes: Scopes, candidate: Candidate, certainty: float, expected: float, failed: Bools | None
) -> None:
    steps, rows = scopes.steps, candidate.scope.rows & scopes.sound
    evidence = evidence_of(steps, rows & ~candidate.situation, round(certainty, 3)).model_copy(
        update={
            "seen": int((rows & candidate.situation).sum()),
            "expected": round(expected + candidate.chance, 1),
            "failed": () if failed is None else steps.lines(failed),
        }
    )
    doubt = certainty < BINDING
    for draft, cases in candidate.scope.targets.items():
        draft.preconditions += [
            Precondition(
                never=(*case, *candidate.atoms),
                evidence=evidence,
                doubt=doubt,
                detour=round(_STEPS_PER_FAILURE * certainty, 1) if doubt else 0.0,
                text=candidate.text,
                question=candidate.question if certainty < SETTLED else "",
            )
            for case in cases
        ]
