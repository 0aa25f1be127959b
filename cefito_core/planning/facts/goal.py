"""From wants, a goal picture and `about` to the facts that may hold at the end."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from cefito_core.data.names import name_key
from cefito_core.domain.ground import Domain, State
from cefito_core.errors import RequestError
from cefito_core.planning.facts.lexicon import Want
from cefito_core.planning.facts.space import Bools, Space
from cefito_core.planning.vocabulary import gist, offer


@dataclass(eq=False)
class Target:
    """accepted: [facts]; all facts of a thing that is free to end anywhere are accepted.

    whole: all of a goal picture counts.
    pictured: the things that are read from the goal picture. asked: the want that fixes each other thing.
    clash: two parts of the request that exclude each other. unlearned: the wants that could not be stated.
    """

    accepted: Bools
    whole: bool = False
    pictured: set[int] = field(default_factory=set)
    asked: dict[int, str] = field(default_factory=dict)
    clash: str = ""
    unlearned: list[Want] = field(default_factory=list)

    @property
    def things(self) -> set[int]:
        return self.pictured | set(self.asked)

    def wrong(self, state: State) -> list[int]:
        """The things that are not yet as wanted."""
        return [thing for thing, fact in enumerate(state) if not self.accepted[fact]]

    def wish(self, domain: Domain, thing: int) -> str:
        """What is wanted of a thing, in quotes."""
        return either(domain, (fact for fact in domain.facts_of(thing) if self.accepted[fact]))


def either(domain: Domain, facts: Iterable[int]) -> str:
    return " or ".join(f'"{domain.facts[fact].name}"' for fact in facts)


def make_target(space: Space, pictured: State | None, wants: Iterable[Want], about: Iterable[str]) -> Target:
    """A want overrides a whole goal picture, but clashes with a part of it that `about` names."""
    domain, words = space.domain, list(about)
    if words and pictured is None:
        raise RequestError("`about` chooses a part of the goal picture, but there is none. Give one.")
    target = Target(np.ones(len(domain.facts), bool))
    if pictured is not None:
        counted = np.any([_about(space, word) for word in words], axis=0) if words else target.accepted
        shown = np.zeros(len(domain.facts), bool)
        shown[list(pictured)] = True
        # Where the fact shown does not count, any other that does not count will do as well.
        target.accepted = np.where(counted[list(pictured)][space.thing_of], shown, ~counted)
        target.pictured = set(space.thing_of[counted].tolist())
    for want in wants:
        if want.fault:
            target.unlearned.append(want)
        for fact in want.facts:
            thing = domain.facts[fact].thing
            if not target.accepted[fact] and (words or thing in target.asked):
                other = f'"{target.asked[thing]}"' if thing in target.asked else "the goal picture"
                target.clash = (
                    f'"{want.text}" and {other} contradict each other: '
                    f"{domain.things[thing].name} can end only one way."
                )
            target.accepted[space.facts_of[thing]] = space.facts_of[thing] == fact
            target.asked[thing] = want.text
            target.pictured.discard(thing)
    target.whole = not words and len(target.pictured) == len(domain.things)
    return target


def _about(space: Space, word: str) -> Bools:
    """[facts]: those whose subject is `word`, or failing that, those of the things so named."""
    domain = space.domain
    for key_of in (name_key, gist):
        if not (key := key_of(word)):
            continue
        subjects = np.array([key_of(fact.subject) == key for fact in domain.facts])
        if subjects.any():
            return subjects
        names = [key_of(thing.name) for thing in domain.things]
        plain = [
            [key_of(domain.facts[f].name) for f in facts if not domain.facts[f].subject]
            for facts in space.facts_of
        ]
        for named in (
            [name == key for name in names],
            [f" {key} " in f" {name} " for name in names],
            [any(f" {key} " in f" {name} " for name in facts) for facts in plain],
        ):
            if any(named):
                return np.asarray(np.array(named)[space.thing_of])
    known = [fact.subject for fact in domain.facts if fact.subject] + [thing.name for thing in domain.things]
    raise RequestError(f"No fact of this bundle is about {word!r}. {offer(word, list(dict.fromkeys(known)))}")
