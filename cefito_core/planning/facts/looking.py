"""What a facts bundle can say about a picture without planning."""

from __future__ import annotations

import math

from cefito_core.bundle.manifest import Manifest
from cefito_core.domain.ground import Domain, Rule, Skill
from cefito_core.planning.facts.explain import WaysBack
from cefito_core.planning.facts.reading import Reading
from cefito_core.planning.observation import Sight

Place = tuple[str, float, float]

_CLEAR = 0.7  # the probability from which a fact is taken to hold when a skill is checked
_WORTH_TRYING = 0.05  # the lowest chance of starting at which a skill is offered as an experiment
_SAFE = 0.05  # the highest probability of breaking a declared precondition


def place_of(manifest: Manifest, sight: Sight, fact: int) -> Place:
    """Where a fact shows best: the camera, and x and y as shares of its whole frame."""
    camera, row, column = sight.peak(fact)
    assert sight.maps is not None
    rows, columns = sight.maps.shape[2:]
    left, top, right, bottom = manifest.planning.crop or (0, 0, 1, 1)
    x, y = left + (right - left) * (column + 0.5) / columns, top + (bottom - top) * (row + 0.5) / rows
    return manifest.cameras[camera] if manifest.cameras else "", x, y


def unmet(domain: Domain, before: Sight, skill: Skill, after: Sight) -> list[str] | None:
    """The facts that the skill should have brought about and did not; None if that cannot be told."""
    turned = {domain.facts[fact].thing for fact, _ in skill.turns}
    things = turned | {domain.facts[fact].thing for fact in skill.sets}
    if not things or not _shows(domain, after, things) or (turned and not _shows(domain, before, turned)):
        return None
    expected, found = domain.predict(before.reading.state, skill), after.reading.state
    return [domain.facts[expected[thing]].name for thing in sorted(things) if found[thing] != expected[thing]]


def _shows(domain: Domain, sight: Sight, things: set[int]) -> bool:
    reading = sight.reading
    return sight.oddity is None and not any(
        domain.things[thing].blind
        or thing in reading.unseen
        or reading.probabilities[reading.state[thing]] < _CLEAR
        for thing in things
    )


def experiments(domain: Domain, ways_back: WaysBack, reading: Reading) -> list[str]:
    """Skills to try, most instructive first: those in doubt here, then those seldom seen.

    Those that nothing is known to undo come last, since they take states away from later trials.
    """
    worth = {}
    for number, skill in enumerate(domain.skills):
        declared = [rule for rule in skill.rules if rule.declared]
        if skill.irreversible or any(_may_hold(domain, reading, rule) for rule in declared):
            continue
        if skill.result is not None and not skill.fault and domain.holds(reading.state, [skill.result]):
            continue
        against = [rule for rule in (*skill.rules, *skill.doubts) if domain.holds(reading.state, rule.facts)]
        starts = math.prod(1 - rule.certainty for rule in against)
        if starts >= _WORTH_TRYING:
            unknown = bool(skill.fault) + 1 - skill.reliability + (1 + skill.examples) ** -0.5
            worth[skill.name] = not ways_back.never_undone(number), starts * (4 * (1 - starts) + unknown)
    return sorted(worth, key=lambda name: worth[name], reverse=True)


def _may_hold(domain: Domain, reading: Reading, rule: Rule) -> bool:
    chances = (
        1.0 if domain.things[domain.facts[fact].thing].blind else reading.probabilities[fact]
        for fact in rule.facts
    )
    return domain.holds(reading.state, rule.facts) or bool(math.prod(chances) > _SAFE)
