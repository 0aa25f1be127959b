"""Tells preconditions from habits: how probable each candidate is, given all the evidence."""

from __future__ import annotations

import math
from collections.abc import Sequence

from cefito_core.domain.grounding import STEPS_PER_FAILURE
from cefito_core.domain.schema import Precondition
from cefito_core.learning.domain.candidates import CAUTIOUS, DISTANT, HABIT, NEAR, SIBLING, Candidate, Scopes
from cefito_core.learning.domain.detours import blame, find_detours
from cefito_core.learning.domain.distant import distant_priors
from cefito_core.learning.domain.drafts import evidence_of
from cefito_core.learning.domain.tables import Bools

BINDING = 0.5  # from this certainty up a candidate forbids its situation; below, plans only avoid it
SETTLED = 0.95  # from this certainty up the user is not asked
_NEGLIGIBLE = 0.0005
_POSSIBLE = 0.08  # the certainty of each of two needs that may as well be an order, see `blame`
_FAILURE = 30.0  # how much likelier for each failed step that nothing else explains
_RANDOM_ORDER, _FIXED_ORDER = 0.6, 0.9


def add_preconditions(scopes: Scopes, candidates: Sequence[Candidate], purposeful: bool) -> None:
    """Gives each operator those of `candidates` that are not negligible."""
    steps, detours = scopes.steps, find_detours(scopes)
    habit = (steps.sameness_of_order() - _RANDOM_ORDER) / (_FIXED_ORDER - _RANDOM_ORDER)
    habit = 1.0 if purposeful else min(1.0, max(0.0, habit))
    blamed = blame(scopes, detours, candidates, in_order=bool(habit))
    expected = {candidate: _expected(scopes, candidate) for candidate in candidates}
    unblamed = {one: count for one, count in expected.items() if one not in blamed.needed}
    priors = distant_priors(scopes, detours, blamed.needed, unblamed, habit)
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


def _updated(probability: float, ratio: float) -> float:
    return min(probability * ratio / (probability * ratio + 1 - probability), max(probability, NEAR))


def _expected(scopes: Scopes, candidate: Candidate) -> float:
    """In how many episodes its steps would have started so, were they chosen without regard to it."""
    share = candidate.situation[scopes.sound].mean() if scopes.sound.any() else 0.0
    return min(float(scopes.steps.episodes_with(candidate.scope.rows & scopes.sound) * share), 50.0)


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
    evidence = evidence_of(steps, rows & ~candidate.situation, round(certainty, 4)).model_copy(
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
                detour=round(STEPS_PER_FAILURE * certainty, 1) if doubt else 0.0,
                text=candidate.text,
                question=candidate.question if certainty < SETTLED else "",
            )
            for case in cases
        ]
