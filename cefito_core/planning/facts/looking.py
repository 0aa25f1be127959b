"""What a facts bundle can say about a picture without planning."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from cefito_core.domain.ground import Domain, Rule
from cefito_core.domain.variables import HAND
from cefito_core.errors import RequestError
from cefito_core.planning.facts.model import FactsModel
from cefito_core.planning.facts.reading import Reading

Place = tuple[str, float, float]

_CLEAR = 0.7  # the probability from which a fact is taken to hold when a skill is checked
_WORTH_TRYING = 0.05  # the lowest chance of starting at which a skill is offered as an experiment
_SAFE = 0.05  # the highest probability of breaking a declared precondition


class Finding(NamedTuple):
    """How one thing stands.

    fact: its likeliest statement; empty, with probability 0, if it is not seen or cannot be read.
    place: the camera, and x and y as shares of its frame. hidden: the fact holds without showing.
    """

    thing: str
    fact: str = ""
    probability: float = 0.0
    place: Place | None = None
    hidden: bool = False


class Mark(NamedTuple):
    """Where something is in a camera's frame; x and y are shares of it."""

    kind: Literal["object", "fixture", "count", "place"]
    name: str
    camera: str
    x: float
    y: float


def place_of(cameras: Sequence[str], reading: Reading, fact: int) -> Place:
    """Where a fact shows or would show."""
    if reading.belief.positions is None:
        raise RequestError("This observation was not made from a picture, so its facts have no place.")
    camera, x, y = reading.belief.positions[fact].tolist()
    return cameras[int(camera)] if cameras else "", x, y


def findings(model: FactsModel, reading: Reading) -> list[Finding]:
    """One for each thing, in the domain's order."""
    found, belief = [], reading.belief
    for number, (thing, fact) in enumerate(zip(model.domain.things, reading.state, strict=True)):
        if thing.blind or number in reading.unseen:
            found.append(Finding(thing.name))
        else:
            place = None if belief.positions is None else place_of(model.manifest.cameras, reading, fact)
            name, chance = model.domain.facts[fact].name, float(reading.sureness[number])
            found.append(Finding(thing.name, name, chance, place, bool(belief.hidden[fact])))
    return found


def layout(model: FactsModel, reading: Reading) -> list[Mark]:
    """The things that were found, and the places that objects go to."""
    domain, marks = model.domain, []
    for thing, found in zip(domain.things, findings(model, reading), strict=True):
        if found.place:
            marks.append(Mark(thing.kind, thing.name, *found.place))
    objects = {thing.name for thing in domain.things if thing.kind == "object"}
    spots: dict[str, list[Place]] = {}
    for number, fact in enumerate(domain.facts if reading.belief.positions is not None else ()):
        if domain.things[fact.thing].name in objects and fact.value not in {HAND, *objects}:
            spots.setdefault(fact.value, []).append(place_of(model.manifest.cameras, reading, number))
    for name, places in spots.items():
        camera = places[0][0]
        x, y = np.median([place[1:] for place in places if place[0] == camera], axis=0).tolist()
        marks.append(Mark("place", name, camera, x, y))
    return marks


def unmet(model: FactsModel, before: Reading, name: str, after: Reading) -> list[str] | None:
    """The facts that the skill should have brought about and did not; None if that cannot be told."""
    domain, number = model.domain, model.lexicon.startable(before.state, name)
    if number is None:
        return None
    skill = domain.skills[number]
    turned = {domain.facts[fact].thing for fact, _ in skill.turns}
    things = turned | {domain.facts[fact].thing for fact in skill.sets}
    # Which of its ground actions a skill was follows from the things that it changes.
    known_before = things if len(model.lexicon.grounds[name]) > 1 else turned
    if (
        not things
        or not _shows(domain, after, things)
        or (known_before and not _shows(domain, before, known_before))
    ):
        return None
    expected = domain.predict(before.state, skill)
    return [domain.facts[expected[t]].name for t in sorted(things) if after.state[t] != expected[t]]


def _shows(domain: Domain, reading: Reading, things: set[int]) -> bool:
    return reading.belief.disturbance is None and not any(
        domain.things[thing].blind or reading.sureness[thing] < _CLEAR for thing in things
    )


def experiments(model: FactsModel, reading: Reading) -> list[str]:
    """Skills to try, most instructive first: those in doubt here, then those seldom seen.

    Those that nothing is known to undo come last, since they take states away from later trials.
    """
    domain, worth = model.domain, {}
    for name in model.actions:
        if (number := model.lexicon.startable(reading.state, name)) is None:
            continue
        skill = domain.skills[number]
        declared = [rule for rule in skill.rules if rule.declared]
        if skill.irreversible or any(_may_hold(domain, reading, rule) for rule in declared):
            continue
        if skill.result is not None and not skill.fault and domain.holds(reading.state, [skill.result]):
            continue
        against = [rule for rule in (*skill.rules, *skill.doubts) if domain.holds(reading.state, rule.facts)]
        starts = math.prod(1 - rule.certainty for rule in against)
        if starts >= _WORTH_TRYING:
            unknown = bool(skill.fault) + 1 - skill.reliability + (1 + skill.examples) ** -0.5
            worth[name] = not model.ways_back.never_undone(number), starts * (4 * (1 - starts) + unknown)
    return sorted(worth, key=lambda name: worth[name], reverse=True)


def _may_hold(domain: Domain, reading: Reading, rule: Rule) -> bool:
    chances = (
        1.0 if domain.things[domain.facts[fact].thing].blind else reading.belief.probabilities[fact]
        for fact in rule.facts
    )
    return domain.holds(reading.state, rule.facts) or bool(math.prod(chances) > _SAFE)
