"""When a skill can run.

Demonstrations show only skills that worked. So a condition is forbidden where the skill should have started
under it several times by chance, and never did. The best supported rule is taken first, and the others are
counted again among the states that remain. How much support is enough depends on how many rules of that kind
turn out to be real: among thousands of candidates, some are never seen by chance.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from cefito_core.learning.facts.conditions import Conditions
from cefito_core.learning.facts.steps import Flags, Ints
from cefito_core.planning.facts.domain import Rule

_MISREAD = 0.003  # that a step seems to start where it cannot
_FORBID_ABOVE = 0.3  # less than a half: a needless detour costs less than a wrong plan
_DOUBT_ABOVE = 0.04
_MOST_DOUBTS = 6
_MOST_STATES = 4000
_Values = NDArray[np.float64]


def learn_rules(
    conditions: Conditions, holds: Flags, skill: Ints, failed: Flags, results: Ints, thing_of: Ints
) -> tuple[list[list[Rule]], list[list[Rule]]]:
    """Each skill's rules and doubts. `holds` [steps, facts] is the state in which each step began."""
    counts = _Counts(conditions, holds, skill, failed, results)
    rules: list[list[Rule]] = [[] for _ in results]
    for number in np.flatnonzero(counts.needs_change):
        rules[number].append(Rule(facts=(int(results[number]),)))
    accepted = np.zeros(conditions.kind.max() + 1)
    while True:
        odds, expected, seen = counts.weigh(accepted)
        least = max(odds.max() / 2, logit(_FORBID_ABOVE)) if odds.max() > 0 else logit(_FORBID_ABOVE)
        changed = np.zeros(len(results), bool)
        for family in _best(odds, least):
            members = counts.members(family)
            if not changed[conditions.skill[members]].any():
                changed[conditions.skill[members]] = True
                accepted[conditions.kind[family]] += 1
                for member in members:
                    counts.forbid(member)
                    support = expected[family], seen[family], expit(odds[family])
                    rules[conditions.skill[member]] += _as_rules(conditions, member, thing_of, *support)
        if not changed.any():
            break
        counts.recount(np.flatnonzero(changed))

    doubts: list[list[Rule]] = [[] for _ in results]
    for family in _best(odds, logit(_DOUBT_ABOVE)):
        for member in counts.members(family):
            if len(own := doubts[conditions.skill[member]]) < _MOST_DOUBTS:
                own += _as_rules(
                    conditions, member, thing_of, expected[family], seen[family], expit(odds[family])
                )
    return [_simplest(own) for own in rules], [_simplest(own) for own in doubts]


class _Counts:
    """For each condition: how often its skill was expected under it, seen under it, and failed under it."""

    def __init__(
        self, conditions: Conditions, holds: Flags, skill: Ints, failed: Flags, results: Ints
    ) -> None:
        self._conditions, self._failed = conditions, failed
        self._literals = np.column_stack([holds, ~holds, np.ones(len(holds), bool)])
        self._tried = skill == np.arange(len(results))[:, None]
        done = holds[:, results].T & (results >= 0)[:, None]
        worked = self._tried & ~failed
        self.needs_change = (results >= 0) & ((done & worked).sum(axis=1) <= 0.1 * worked.sum(axis=1))
        self._allowed = ~(done & self.needs_change[:, None])
        self._sample = np.random.default_rng(0).permutation(len(holds)) < _MOST_STATES
        self._ends = np.searchsorted(conditions.skill, np.arange(len(results) + 1))
        self._counts = np.zeros((3, len(conditions.skill)))
        self.recount(np.arange(len(results)))

    def members(self, family: int) -> Ints:
        families = self._conditions.family
        return np.flatnonzero(families[np.searchsorted(families.max(axis=1), family)] == family)

    def forbid(self, member: int) -> None:
        first, second = self._conditions.first[member], self._conditions.second[member]
        self._allowed[self._conditions.skill[member]] &= ~(
            self._literals[:, first] & self._literals[:, second]
        )

    def recount(self, skills: Ints) -> None:
        for skill in skills:
            own, allowed = slice(*self._ends[skill : skill + 2]), self._allowed[skill]
            tried, states = self._tried[skill] & allowed, self._sample & allowed
            share = self._together(states, own) / (states.sum() + 1)
            expected = -(tried & ~self._failed).sum() * np.log1p(-share)
            self._counts[:, own] = (
                expected,
                *(self._together(tried & part, own) for part in (~self._failed, self._failed)),
            )

    def weigh(self, accepted: _Values) -> tuple[_Values, _Values, _Values]:
        """Each family's log odds of being a rule, and its expected and seen counts."""
        kind, families = self._conditions.kind, self._conditions.family
        expected, seen, failures = (
            sum(np.bincount(way + 1, counts, len(kind) + 1)[1:] for way in families)
            for counts in self._counts
        )
        # Skills also fail by chance, as often as they do where no rule explains it.
        open_tries = (self._tried & self._allowed).any(axis=0)
        chance = np.clip((self._failed & open_tries).sum() / (open_tries.sum() + 1), 0.05, 0.5)
        support = np.asarray(expected + seen * math.log(_MISREAD) - failures * math.log(chance))
        support[(seen > 0.03 * (expected + failures)) | (expected + failures <= 0)] = -np.inf
        telling = expected + failures > 1
        number = np.bincount(kind[telling], minlength=len(accepted)) + accepted
        prior = 0.5 / (number + 2)
        hopeful = np.flatnonzero(telling & (support > -5))
        for _ in range(20):
            likely = expit(support[hopeful] + logit(prior)[kind[hopeful]])
            prior = (np.bincount(kind[hopeful], likely, len(accepted)) + accepted + 0.5) / (number + 2)
        return support + logit(np.minimum(prior, 0.25))[kind], np.asarray(expected), np.asarray(seen)

    def _together(self, steps: Flags, own: slice) -> _Values:
        (firsts, first), (seconds, second) = (
            np.unique(column[own], return_inverse=True)
            for column in (self._conditions.first, self._conditions.second)
        )
        literals = self._literals[steps]
        both = literals[:, firsts].astype(np.float32).T @ literals[:, seconds].astype(np.float32)
        return np.asarray(both[first, second], np.float64)


def _best(odds: _Values, least: float) -> Ints:
    above = np.flatnonzero(odds >= least)
    return above[np.argsort(-odds[above], kind="stable")][:2000]


def _as_rules(
    conditions: Conditions, member: int, thing_of: Ints, expected: float, seen: float, certainty: float
) -> list[Rule]:
    """Forbidding the opposite of a fact forbids each other fact of its thing."""
    first, second, count = int(conditions.first[member]), int(conditions.second[member]), len(thing_of)
    forbidden: list[tuple[int, ...]] = [(first,) if second == 2 * count else tuple(sorted((first, second)))]
    if first >= count:
        others = np.flatnonzero(thing_of == thing_of[first - count]).tolist()
        forbidden = [(fact,) for fact in others if fact != first - count]
    return [
        Rule(facts=facts, expected=round(expected, 1), seen=round(seen), certainty=round(certainty, 3))
        for facts in forbidden
    ]


def _simplest(rules: list[Rule]) -> list[Rule]:
    """Without repeats, and without pairs of which one fact is forbidden alone."""
    alone = {rule.facts[0] for rule in rules if len(rule.facts) == 1}
    needed = (rule for rule in reversed(rules) if len(rule.facts) == 1 or alone.isdisjoint(rule.facts))
    return sorted(
        {rule.facts: rule for rule in needed}.values(), key=lambda rule: (len(rule.facts), rule.facts)
    )
