"""When a skill can run.

Demonstrations show only skills that worked. So a condition is forbidden where the skill should have started
under it several times by chance, and never did. The best supported rule is taken first, and the others are
counted again among the states that remain. How much support is enough depends on how many rules of that kind
turn out to be real: among thousands of candidates, some are never seen by chance.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from cefito_core.domain.ground import Rule
from cefito_core.learning.facts.conditions import Conditions
from cefito_core.learning.facts.steps import Flags, Ints

_MISREAD = 0.003  # that a step seems to start where it cannot
_FORBID_ABOVE = 0.3  # less than a half: a needless detour costs less than a wrong plan
_DOUBT_ABOVE = 0.04
_LEAST_SUPPORT = 2.5  # nats, whatever other rules of the kind suggest
_MOST_PASSES = 60
_MOST_DOUBTS = 6
_MOST_STATES = 3000
_Values = NDArray[np.float64]


def learn_rules(
    conditions: Conditions, holds: Flags, skill: Ints, failed: Flags, results: Ints, thing_of: Ints
) -> tuple[list[list[Rule]], list[list[Rule]]]:
    """Each skill's rules and doubts. `holds` [steps, facts] is the state in which each step began."""
    counts = _Counts(conditions, holds, skill, failed, results)
    rules: list[list[Rule]] = [[] for _ in results]
    for number in np.flatnonzero(counts.needs_change):
        rules[number].append(Rule(facts=(int(results[number]),)))
    for _ in range(_MOST_PASSES):
        odds, changed = counts.weigh(), np.zeros(len(results), bool)
        odds[counts.support < _LEAST_SUPPORT] = -np.inf
        # Weak rules wait for the strong ones, which explain most of them away.
        hopeful = _best(
            odds, max(odds.max() / 2, logit(_FORBID_ABOVE)) if odds.max() > 1 else logit(_FORBID_ABOVE)
        )
        for family in hopeful:
            members = counts.members(family)
            if not changed[conditions.skill[members]].any() and not counts.was_overrated(family, members):
                changed[conditions.skill[members]] = True
                counts.accept(family, members, expit(odds[family]))
                for member in members:
                    rules[conditions.skill[member]] += counts.as_rules(family, member, odds, thing_of)
        if not len(hopeful):
            break
        counts.recount(np.flatnonzero(changed))

    doubts: list[list[Rule]] = [[] for _ in results]
    for family in _best(counts.weigh(), logit(_DOUBT_ABOVE)):
        counts.was_overrated(family, counts.members(family))
    odds = counts.weigh()
    for family in _best(odds, logit(_DOUBT_ABOVE)):
        for member in counts.members(family):
            if counts.support[family] > 1 and len(own := doubts[conditions.skill[member]]) < _MOST_DOUBTS:
                own += counts.as_rules(family, member, odds, thing_of)
    rules = _inherit([_simplest(own) for own in rules], holds[~failed], skill[~failed], results, thing_of)
    return [_simplest(own) for own in rules], [_simplest(own) for own in doubts]


def _inherit(
    rules: list[list[Rule]], holds: Flags, skill: Ints, results: Ints, thing_of: Ints
) -> list[list[Rule]]:
    """What hinders every other skill that moves a thing hinders a rare one too, unless seen not to."""
    thing, forbidden = np.where(results < 0, -1, thing_of[results]), [{r.facts for r in own} for own in rules]
    inherited = []
    for number, own in enumerate(rules):
        others = [other for other in np.flatnonzero(thing == thing[number]) if other != number]
        starts, found = holds[skill == number], []
        for rule in (rule for other in others[:3] for rule in rules[other]) if thing[number] >= 0 else ():
            hindered = [
                rule.facts in forbidden[other] for other in others if results[other] not in rule.facts
            ]
            if len(hindered) > 1 and all(hindered) and not starts[:, rule.facts].all(axis=1).any():
                found.append(rule)
        inherited.append(own + found)
    return inherited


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
        self._accepted = np.zeros(conditions.kind.max() + 1)
        self._overlap = np.ones(len(conditions.kind))
        self._last_family = conditions.family.max(axis=1)
        self.recount(np.arange(len(results)))

    def members(self, family: int) -> Ints:
        return np.flatnonzero(self._conditions.family[np.searchsorted(self._last_family, family)] == family)

    def was_overrated(self, family: int, members: Ints) -> bool:
        """Members that hold in the same states were counted twice. Correct that, and say if it mattered."""
        expected = 0.0
        for skill, met in self._met(members):
            states = self._sample & self._allowed[skill]
            starts = (self._tried[skill] & self._allowed[skill] & ~self._failed).sum()
            expected -= starts * math.log1p(-(met & states).sum() / (states.sum() + 1))
        if expected >= 0.9 * self._expected[family]:
            return False
        self._overlap[family] *= expected / self._expected[family]
        return True

    def accept(self, family: int, members: Ints, certainty: float) -> None:
        self._accepted[self._conditions.kind[family]] += certainty
        for skill, met in self._met(members):
            self._allowed[skill] &= ~met

    def as_rules(self, family: int, member: int, odds: _Values, thing_of: Ints) -> list[Rule]:
        """Forbidding the opposite of a fact forbids each other fact of its thing."""
        first, second = int(self._conditions.first[member]), int(self._conditions.second[member])
        count = len(thing_of)
        forbidden: list[tuple[int, ...]] = [
            (first,) if second == 2 * count else tuple(sorted((first, second)))
        ]
        if first >= count:
            others = np.flatnonzero(thing_of == thing_of[first - count]).tolist()
            forbidden = [(fact,) for fact in others if fact != first - count]
        expected, seen = round(self._expected[family], 1), round(self._seen[family])
        certainty = round(expit(odds[family]), 3)
        return [Rule(facts=facts, expected=expected, seen=seen, certainty=certainty) for facts in forbidden]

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

    def weigh(self) -> _Values:
        """Each family's log odds of being a rule. The data's share of them is left in `support`."""
        kind, accepted = self._conditions.kind, self._accepted
        expected, seen, failures = (self._by_family(counts) for counts in self._counts)
        expected = expected * self._overlap
        # Skills also fail by chance, as often as they do where no rule explains it.
        open_tries = (self._tried & self._allowed).any(axis=0)
        chance = np.clip((self._failed & open_tries).sum() / (open_tries.sum() + 1), 0.05, 0.5)
        support = expected + seen * math.log(_MISREAD) - failures * math.log(chance)
        support[(seen > 0.03 * (expected + failures)) | (expected + failures <= 0)] = -np.inf
        telling = expected + failures > _LEAST_SUPPORT
        # Few candidates are telling in a small dataset, and one lucky zero would make a rule of every other.
        number = np.bincount(kind[telling], minlength=len(accepted)) + accepted + np.bincount(kind) ** 0.5 + 2
        prior, hopeful = 0.5 / number, np.flatnonzero(telling & (support > -5))
        for _ in range(10):
            likely = expit(support[hopeful] + logit(prior)[kind[hopeful]])
            prior = (np.bincount(kind[hopeful], likely, len(accepted)) + accepted + 0.5) / number
        self._expected, self._seen, self.support = expected, seen, support
        return np.asarray(support + logit(np.minimum(prior, 0.25))[kind])

    def _by_family(self, counts: _Values) -> _Values:
        families = self._conditions.family[:, counts > 0] + 1  # 0 collects those that were left out
        sums = np.bincount(
            families.ravel(), np.tile(counts[counts > 0], len(families)), len(self._overlap) + 1
        )
        return np.asarray(sums[1:], np.float64)

    def _met(self, members: Ints) -> Iterator[tuple[int, Flags]]:
        """Each skill among `members`, with the steps at whose start one of its members holds."""
        conditions = self._conditions
        for skill in np.unique(conditions.skill[members]):
            own = members[conditions.skill[members] == skill]
            yield (
                skill,
                (self._literals[:, conditions.first[own]] & self._literals[:, conditions.second[own]]).any(
                    axis=1
                ),
            )

    def _together(self, steps: Flags, own: slice) -> _Values:
        """How many of `steps` start under each of one skill's conditions."""
        first, second = self._conditions.first[own], self._conditions.second[own]
        literals, is_pair = self._literals[steps], second < self._literals.shape[1] - 1
        counts = np.count_nonzero(literals, axis=0)[first].astype(np.float64)
        (left, row), (right, column) = (
            np.unique(side[is_pair], return_inverse=True) for side in (first, second)
        )
        both = literals[:, left].astype(np.float32).T @ literals[:, right].astype(np.float32)
        counts[is_pair] = both[row, column]
        return counts


def _best(odds: _Values, least: float) -> Ints:
    above = np.flatnonzero(odds >= least)
    return above[np.argsort(-odds[above], kind="stable")][:300]


def _simplest(rules: list[Rule]) -> list[Rule]:
    """Without repeats, and without pairs of which one fact is forbidden alone."""
    alone = {rule.facts[0] for rule in rules if len(rule.facts) == 1}
    needed = (rule for rule in reversed(rules) if len(rule.facts) == 1 or alone.isdisjoint(rule.facts))
    return sorted(
        {rule.facts: rule for rule in needed}.values(), key=lambda rule: (len(rule.facts), rule.facts)
    )
