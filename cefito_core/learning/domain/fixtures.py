"""Candidate preconditions on fixtures, and on whatever else a skill changes or names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from cefito_core.domain.variables import HAND
from cefito_core.domain.words import key_of
from cefito_core.learning.domain.candidates import (
    CAUTIOUS,
    DISTANT,
    HABIT,
    NAMESAKE,
    NEAR,
    SIBLING,
    UNLIKE,
    Candidate,
    Scope,
    Scopes,
)
from cefito_core.learning.domain.drafts import Draft
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.tables import fixed_value
from cefito_core.learning.domain.traces import UNKNOWN


def on_variables(scopes: Scopes, fixtures_at: Mapping[str, Sequence[str]]) -> Iterator[Candidate]:
    steps = scopes.steps
    names = _names(steps, scopes.drafts)
    for draft in scopes.drafts:
        for number in draft.tables:
            yield from _on_own(scopes, draft, number)
    places = [variable.place for variable in steps.variables]
    manifold = [number for number in steps.of_kind("fixture") if steps.size(number) > 2]
    leaving = [scopes.leaving(number, value) for number in manifold for value in range(steps.size(number))]
    for number, variable in enumerate(steps.variables):
        # A count of at most one, in a place of which nothing more is known, is as good as a fixture.
        lone = len(variable.values) == 2 and (not variable.place or places.count(variable.place) == 1)
        if variable.kind == "fixture" or (variable.kind == "count" and lone and variable.place != HAND):
            over = {place for place, fixtures in fixtures_at.items() if variable.name in fixtures}
            yield from _on_skills(scopes, number, names[number])
            yield from _on_moves(scopes, number, names[number], over)
            yield from _on_leaving(scopes, number, leaving)
        else:
            yield from _on_parts(scopes, number)


def _names(steps: Steps, drafts: Sequence[Draft]) -> list[list[str]]:
    """For each variable, its name and those of the skills that change it alone."""
    names = [[variable.name] for variable in steps.variables]
    for draft in drafts:
        if len(draft.tables) == 1 and not draft.roles:
            names[next(iter(draft.tables))] += draft.phrases
    return names


def _mentions(names: Sequence[str], noun: str) -> bool:
    return bool(noun) and any(f" {key_of(noun)} " in f" {key_of(name)} " for name in names)


def _siblings(scopes: Scopes, draft: Draft, variable: int) -> Scope:
    """The steps of its template that change the variable if it does, and leave it alone if it does."""
    alike = [
        other
        for other in scopes.drafts
        if other.template == draft.template and (variable in other.tables) == (variable in draft.tables)
    ]
    return Scope(draft.title, np.any([other.rows for other in alike], axis=0), {draft: [()]})


def _on_own(scopes: Scopes, draft: Draft, variable: int) -> Iterator[Candidate]:
    """A skill starts from the values that it was seen to change; a count, from any that its step allows."""
    steps, scope, table = scopes.steps, scopes.of_operator[draft], draft.tables[variable]
    unseen, result = scopes.unseen(scope, variable), fixed_value(table)
    only = len(draft.tables) == 1 and not draft.roles
    idle = [value for value, end in enumerate(table.tolist()) if end == UNKNOWN or (only and value == result)]
    if idle:
        yield scopes.barring(scope, variable, idle, 1.0)
    unseen = [value for value in unseen if value not in idle]
    if (
        not unseen
        or table.tolist() == [1, 0]
        or (variable in steps.of_kind("count") and _counts(steps, draft))
    ):
        return
    shown = set(unseen).difference(scopes.unseen(_siblings(scopes, draft, variable), variable))
    if variable in steps.objects:
        shown |= {value for value in unseen if value != result}  # where objects come from is judged by place
    elif shown:
        yield scopes.barring(scope, variable, sorted(shown), SIBLING)
    settings = [
        fixed_value(other.tables[variable])
        for other in scopes.drafts
        if other is not draft and other.template == draft.template and variable in other.tables
    ]
    for value in unseen:
        if value not in shown:
            yield scopes.barring(scope, variable, [value], UNLIKE if value in settings else CAUTIOUS)


def _counts(steps: Steps, draft: Draft) -> bool:
    """Whether its steps show how it changes counts. From 2 to 0 may be `take two` or `take all`."""
    numbers, rows = set(draft.tables) & set(steps.of_kind("count")), draft.rows & steps.changed.any(axis=1)
    changes = [steps.before[rows, number] - steps.after[rows, number] for number in numbers]
    varied = all(len(set(steps.before[rows, number].tolist())) > 1 for number in numbers)
    single = all((abs(change) <= 1).all() for change in changes)
    return varied or (single and (len(numbers) > 1 or bool(steps.after[rows][:, list(numbers)].any())))


def _on_skills(scopes: Scopes, variable: int, names: Sequence[str]) -> Iterator[Candidate]:
    """For the skills of a template that change the same variables, and then for each alone.

    One that was never shown needs what all of its template do.
    """
    groups = defaultdict(list)
    for draft in scopes.drafts:
        if not draft.roles and variable not in draft.tables:
            groups[draft.template, frozenset(draft.tables), bool(draft.phrases)].append(draft)
    for (template, _, shown), drafts in groups.items():
        siblings = _siblings(scopes, drafts[0], variable)
        rows = np.any([draft.rows for draft in drafts], axis=0) if shown else siblings.rows
        scope = Scope(f'"{template}"', rows, {draft: [()] for draft in drafts})
        scope = scopes.of_operator[drafts[0]] if shown and len(drafts) == 1 else scope
        shared, unseen = scopes.unseen(siblings, variable), scopes.unseen(scope, variable)
        near = any(_mentions(names, word) for draft in drafts for word in draft.actions[0].words)
        if barred := [value for value in unseen if near or value in shared]:
            yield scopes.barring(scope, variable, barred, CAUTIOUS if near else DISTANT)
        if barred := [value for value in unseen if not near and value not in shared]:
            yield scopes.barring(scope, variable, barred, NAMESAKE)
        for alone in map(scopes.of_operator.__getitem__, drafts if len(drafts) > 1 else ()):
            if barred := [value for value in scopes.unseen(alone, variable) if value not in unseen]:
                yield scopes.barring(alone, variable, barred, SIBLING)


def _on_moves(scopes: Scopes, variable: int, names: Sequence[str], over: set[str]) -> Iterator[Candidate]:
    """For all moves, for each operator, each place and each object: the widest that never saw a value."""
    steps = scopes.steps
    if not any(draft.roles or draft.gains(steps) for draft in scopes.drafts):
        return
    movers = [scope for draft, scope in scopes.of_operator.items() if draft.roles]
    changing = np.any([draft.rows & (variable in draft.tables) for draft in scopes.drafts], axis=0)

    def widest(choices: Sequence[Scope], known: list[int], prior: float) -> Iterator[Candidate]:
        """The first of `choices` contains the others."""
        found = list(known)
        for scope in choices:
            barred = [value for value in scopes.unseen(scope, variable) if value not in found]
            if barred and not (scope.rows & changing).any():
                found += barred if scope is choices[0] else []
                yield scopes.barring(scope, variable, barred, prior)

    for_all = list(widest([scopes.moving()], [], DISTANT))
    everywhere = [value for one in for_all for value in one.barred]
    yield from for_all
    for scope in movers:
        yield from widest([scope], everywhere, SIBLING)
    for place, name in enumerate(steps.places):
        ways = scopes.reaching(place), scopes.putting(place), scopes.taking(place)
        if name in over or (name != HAND and _mentions(names, name)):
            yield from widest(ways, [], NEAR)
        elif name != HAND and (ways[0].rows & scopes.moving().rows).any():
            yield from widest(ways, everywhere, SIBLING)
    for number in steps.objects:
        near = _mentions(names, steps.variables[number].name)
        yield from widest([scopes.moving(number)], [] if near else everywhere, CAUTIOUS if near else HABIT)


def _on_leaving(scopes: Scopes, variable: int, leaving: Sequence[Scope]) -> Iterator[Candidate]:
    """A fixture may be a part that no name gave away, and each of its values a place to take it from."""
    for scope in leaving:
        drafts = [draft for draft in scope.targets if (draft.rows & scope.rows).any()]
        if not any(variable in draft.tables for draft in scope.targets):
            elsewhere = np.any([np.zeros_like(scope.rows), *(draft.rows for draft in drafts)], axis=0)
            shown = scopes.steps.before[elsewhere & scopes.sound, variable]
            if barred := [value for value in scopes.unseen(scope, variable) if value in shown]:
                yield scopes.barring(scope, variable, barred, SIBLING)


def _on_parts(scopes: Scopes, variable: int) -> Iterator[Candidate]:
    """Where an object or how many parts were, is a habit unless the skill names the object or holds it."""
    steps, one = scopes.steps, scopes.steps.variables[variable]
    for draft, scope in scopes.of_operator.items():
        if variable in draft.tables or (scope.rows & scopes.moved[:, variable]).any():
            continue
        if unseen := scopes.unseen(scope, variable):
            always = [value for number, value in enumerate(one.values) if number not in unseen]
            mentioned = not draft.roles and one.kind == "object" and _mentions(list(draft.phrases), one.name)
            if len(always) == 1:
                near = mentioned or (always == [HAND] and not draft.roles)
                yield scopes.barring(scope, variable, unseen, CAUTIOUS if near else HABIT)
            else:
                occurring = [value for value in unseen if value in steps.before[:, variable]]
                yield from (
                    scopes.barring(scope, variable, [v], DISTANT if mentioned else HABIT) for v in occurring
                )
