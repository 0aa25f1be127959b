"""Why a plan has each of its steps, and which of them cannot be taken back."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from cefito_core.domain.ground import Domain, Skill, State
from cefito_core.planning.facts.estimate import all_distances
from cefito_core.planning.facts.goal import either
from cefito_core.planning.facts.space import Space
from cefito_core.planning.facts.trust import Case

_Hindrances = dict[int, list[tuple[int, ...]]]  # a skill's rules and doubts, under each of their facts


def listed(names: Iterable[str]) -> str:
    """`a`, `a and b`, or `a, b and c`."""
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def differences(domain: Domain, case: Case) -> list[str]:
    """One line for each thing that is not, or may not be, as wanted."""
    unknowns, target, lines = {unknown.thing: unknown for unknown in case.unknowns}, case.target, []
    for thing in _to_change(case):
        unknown = unknowns.get(thing)
        now = either(domain, unknown.facts if unknown else [case.start.state[thing]])
        now = "not seen" if unknown and unknown.lost else now
        lines.append(f"{domain.things[thing].name}: now {now}, wanted {target.wish(domain, thing)}")
    return lines


def _to_change(case: Case) -> list[int]:
    doubtful = [one.thing for one in case.unknowns if not case.target.accepted[list(one.facts)].all()]
    return sorted({*case.target.wrong(case.start.state), *doubtful})


def explain(domain: Domain, states: Sequence[State], skills: Sequence[Skill], case: Case) -> list[str]:
    """One line for each step. `states` are those before each step, and last the end."""
    changed = [
        [thing for thing, fact in enumerate(states[step]) if fact != states[step + 1][thing]]
        for step in range(len(skills))
    ]
    last_change = {thing: step for step, things in enumerate(changed) for thing in things}
    at_first, counted, lines = set(_to_change(case)), case.target.things, []
    possible = {fact for unknown in case.unknowns for fact in unknown.facts}
    hindrances = [_by_fact(skill) for skill in skills]

    def names(things: Iterable[int]) -> str:
        return listed(domain.things[thing].name for thing in things)

    for step, things in enumerate(changed):
        settled = [thing for thing in things if last_change[thing] == step and thing in counted]
        parts = []
        if served := [thing for thing in settled if thing in at_first]:
            parts.append(f"brings {names(served)} to the goal")
        if restored := [thing for thing in settled if thing not in at_first]:
            parts.append(f"puts {names(restored)} back")
        if helped := sorted({j for t in things for j in _helped(states, hindrances, step, t, possible)}):
            parts.append(f"makes room for step{'s' * (len(helped) > 1)} {listed(str(j + 1) for j in helped)}")
        lines.append("; ".join(parts) or f"changes {names(things)} on the way")
    return lines


def _by_fact(skill: Skill) -> _Hindrances:
    found: _Hindrances = {}
    for rule in (*skill.rules, *skill.doubts):
        for fact in rule.facts:
            found.setdefault(fact, []).append(rule.facts)
    return {fact: rules for fact, rules in found.items() if fact != skill.result}


def _helped(
    states: Sequence[State], hindrances: Sequence[_Hindrances], step: int, thing: int, possible: set[int]
) -> Iterable[int]:
    """The later steps that could not start had `step` left `thing` as it was, were the `possible` so."""
    old = states[step][thing]
    for later in range(step + 1, len(hindrances)):
        if states[later][thing] != states[step + 1][thing]:
            return
        if (rules := hindrances[later].get(old)) and any(
            map({old, *states[later], *possible}.issuperset, rules)
        ):
            yield later


class WaysBack:
    """Which changes some skill undoes. A way back that is in doubt does not count."""

    def __init__(self, space: Space) -> None:
        self._space = space
        usable = np.array([not skill.fault for skill in space.domain.skills])
        self._barred = space.barred | (space.doubted > 0)
        self._leads = np.ones((len(space.thing_of),) * 2, bool)  # [to, from]
        for thing, facts in enumerate(space.facts_of):
            distances = all_distances(space, [thing], usable, space.costs, self._barred)
            self._leads[np.ix_(facts, facts)] = np.isfinite(distances)

    def undone(self, before: State, after: State) -> bool:
        """Whether each thing can come back from `after` to `before`."""
        return bool(self._leads[before, after].all())

    def irreversible(self, skills: Iterable[int]) -> bool:
        """Whether one of the ground actions is declared so, or is never undone."""
        return any(
            self._space.domain.skills[skill].irreversible or self.never_undone(skill) for skill in skills
        )

    def never_undone(self, skill: int) -> bool:
        """Whether the skill changes some thing for good, wherever it starts."""
        space = self._space
        starts = space.changes[skill] & ~space.barred[skill]
        back = self._leads[np.arange(len(starts)), space.after[skill]]
        return bool((space.by_thing(starts) & ~space.by_thing(starts & back)).any())
