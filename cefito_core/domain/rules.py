"""Preconditions in their simplest form."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from cefito_core.domain.ground import Domain, Rule

Facts = tuple[int, ...]


def simplest(domain: Domain, rules: Iterable[Rule]) -> list[Facts]:
    """Sets of facts that forbid the same states as `rules`.

    A fact that is forbidden together with every fact of another thing is forbidden outright. Whatever looks
    at one or two things at a time would miss that.
    """
    found = list(dict.fromkeys(tuple(sorted(set(rule.facts))) for rule in rules))
    while True:
        barred = {facts[0] for facts in found if len(facts) == 1}
        found = [facts for facts in found if len(facts) == 1 or barred.isdisjoint(facts)]
        pairs = [facts for facts in found if len(facts) == 2]
        beside = Counter((one, domain.facts[other].thing) for p in pairs for one, other in (p, p[::-1]))
        open_ = {thing: len(set(domain.facts_of(thing)) - barred) for thing in {t for _, t in beside}}
        implied = {fact for (fact, thing), count in beside.items() if count == open_[thing]}
        if not implied:
            return found
        found += [(fact,) for fact in sorted(implied)]
