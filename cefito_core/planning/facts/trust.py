"""The probability that a plan works: that what matters was read rightly, and that each step does its part."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from cefito_core.domain.ground import Domain, Rule, State
from cefito_core.planning.facts.goal import Target
from cefito_core.planning.facts.reading import Reading


class Trial(NamedTuple):
    """A plan as the domain predicts it. states: before each step, and last the end.

    confidence is 0 for a plan that breaks a rule or misses the goal. weakest: what lowers it most.
    """

    states: list[State]
    confidence: float
    weakest: str


class Judge:
    """Tries plans in one domain."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._needs = [
            {domain.facts[fact].thing for rule in skill.rules for fact in rule.facts}
            for skill in domain.skills
        ]
        self._rules = [_by_first_fact(skill.rules) for skill in domain.skills]
        self._doubts = [_by_first_fact(skill.doubts) for skill in domain.skills]

    def try_plan(self, start: Reading, goal: Reading | None, target: Target, plan: Sequence[int]) -> Trial:
        domain, states, matter = self._domain, [start.state], target.things
        chances: list[tuple[float, str, str]] = [(1.0, "", "")]
        for number in plan:
            skill, state = domain.skills[number], states[-1]
            if _holding(self._rules[number], state):
                chances.append((0.0, '"{}" cannot start there.', skill.name))
            chances.append((skill.reliability, 'The effects of "{}" are uncertain.', skill.name))
            for doubt in _holding(self._doubts[number], state):
                held = " and ".join(f'"{domain.facts[fact].name}"' for fact in doubt.facts)
                case = f'"{skill.name}" with {held} holding'
                chances.append((1 - doubt.certainty, "Training hardly showed {}.", case))
            matter |= self._needs[number]
            states.append(domain.predict(state, skill))
        for side, reading, things in (("start", start, matter), ("goal", goal, target.pictured)):
            if reading is not None:
                sureness, words = reading.sureness.tolist(), f"The {side} does not show {{}} clearly."
                chances += [(sureness[thing], words, domain.things[thing].name) for thing in things]
        chances += [(0.0, "It leaves {} wrong.", domain.things[t].name) for t in target.wrong(states[-1])]
        _, words, name = min(chances)
        return Trial(states, math.prod(chance for chance, _, _ in chances), words.format(name))


def _by_first_fact(rules: Sequence[Rule]) -> dict[int, list[Rule]]:
    """So that a step looks only at the rules that may hold."""
    index: dict[int, list[Rule]] = {}
    for rule in rules:
        index.setdefault(rule.facts[0], []).append(rule)
    return index


def _holding(index: dict[int, list[Rule]], state: State) -> list[Rule]:
    held = set(state)
    return [rule for fact in held.intersection(index) for rule in index[fact] if held.issuperset(rule.facts)]
