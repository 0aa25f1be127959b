"""What each skill does, judged from its steps although some of their labels are wrong."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from cefito_core.domain.variables import HAND
from cefito_core.domain.words import key_of
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.tables import Bools, Floats, Ints, fit_effect, fixed_value, follow
from cefito_core.learning.domain.traces import UNKNOWN

_SUSPECT = 0.1  # the weight of a step that belies its name, or that a better known skill explains
_NAMED = 1.5  # the steps that a matching name is worth
_NOISE = (0.2, 0.02)  # in the first round, and once suspect steps have little weight
_MAJORITY = 0.55


@dataclass(eq=False)
class Behaviour:
    """One way in which a skill changes the state. tables: for each variable, the value that follows each.

    guard: where a skill has several ways, the values of some variables that call for this one.
    carries: for a skill that moves whichever object lies in one place, that place and the destination.
    """

    skill: int
    tables: dict[int, Ints] = field(default_factory=dict)
    guard: dict[int, list[int]] = field(default_factory=dict)
    carries: tuple[str, str] | None = None

    def applies(self, before: Ints) -> Bools:
        inside = [np.isin(before[:, variable], [*values, UNKNOWN]) for variable, values in self.guard.items()]
        return np.asarray(np.all([np.ones(len(before), bool), *inside], axis=0))

    def predict(self, steps: Steps, before: Ints) -> Ints:
        after = before.copy()
        for variable, table in self.tables.items():
            after[:, variable] = follow(table, before[:, variable])
        for variable in steps.objects if self.carries else ():
            source, destination = (steps.value(variable, place) for place in self.carries or ())
            if destination < steps.size(variable):
                after[before[:, variable] == source, variable] = destination
        return after

    def explains(self, steps: Steps, rows: Ints) -> Bools:
        """For each of `rows`, whether the step changed something, and all as predicted."""
        before, after = steps.before[rows], steps.after[rows]
        predicted = self.predict(steps, before)
        own = np.isin(np.arange(before.shape[1]), list(self.tables))
        open_ = (after == UNKNOWN) | ((before == UNKNOWN) & (predicted == UNKNOWN))
        agrees = ((predicted == after) | open_).all(axis=1)
        acts = ((predicted != before) | (own & (before == UNKNOWN))).any(axis=1)
        return np.asarray(agrees & acts & self.applies(before))


def find_behaviours(steps: Steps) -> list[Behaviour]:
    """None for a skill whose steps show no change, or do not agree."""
    everything, named = np.arange(len(steps)), _name_weights(steps)
    own = [np.flatnonzero((steps.skill == skill) & ~steps.failed) for skill in range(len(steps.skills))]
    first = [_fit(steps, skill, rows, named[rows], _NOISE[0]) for skill, rows in enumerate(own)]
    support, rival = np.zeros(len(own)), np.zeros(len(steps))
    for skill, behaviour in enumerate(first):
        explained = behaviour.explains(steps, everything)
        support[skill] = named[own[skill]] @ explained[own[skill]]
        rival = np.maximum(rival, support[skill] * (explained & (steps.skill != skill)))
    alike = rival > support[steps.skill] * _explained(steps, first, own)
    weights = np.where(alike, np.minimum(named, _SUSPECT), named)
    found = []
    for skill, rows in enumerate(own):
        behaviour = _fit(steps, skill, rows, weights[rows], _NOISE[1])
        explained = behaviour.explains(steps, rows)
        variants = [] if (explained | alike[rows]).all() else _variants(steps, skill, rows[~alike[rows]])
        better = sum(one.explains(steps, rows).sum() for one in variants) > explained.sum()
        lone = explained.sum() == 1 and weights[rows][explained][0] == _SUSPECT and named[rows].max() <= 1
        if better:
            found += variants
        elif weights[rows] @ explained > _MAJORITY * weights[rows].sum() and not lone:
            found.append(behaviour)
    _complete_toggles(steps, found)
    return found


def _explained(steps: Steps, behaviours: list[Behaviour], own: list[Ints]) -> Bools:
    explained = np.zeros(len(steps), bool)
    for behaviour, rows in zip(behaviours, own, strict=True):
        explained[rows] = behaviour.explains(steps, rows)
    return explained


def _name_weights(steps: Steps) -> Floats:
    """[steps]: little for one that moves another object, or to another place, than its words mostly do."""
    changed = steps.changed
    votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    claims = []
    for row in np.flatnonzero(~steps.failed).tolist():
        phrase, moved = steps.phrases[steps.skill[row]], [one for one in steps.objects if changed[row, one]]
        shown = {"subject": "", "destination": ""}
        if len(moved) == 1:
            variable = steps.variables[moved[0]]
            shown = {"subject": variable.name, "destination": variable.values[steps.after[row, moved[0]]]}
        for role, thing in shown.items():
            if word := getattr(phrase, role):
                token = f"{role} {phrase.template}", key_of(word)
                votes[token][thing] += 1
                claims.append((row, token, thing))
    names = {
        key_of(name): name for name in (*steps.places, *(steps.variables[o].name for o in steps.objects))
    }
    meant = {}
    for token, counts in votes.items():
        scores = {thing: float(count) for thing, count in counts.items()}
        if token[1] in names:
            scores[names[token[1]]] = counts[names[token[1]]] + _NAMED
        meant[token] = max(scores, key=scores.__getitem__)
    weights = np.ones(len(steps))
    for row, variable in zip(*np.nonzero(changed), strict=True):
        if key_of(steps.phrases[steps.skill[row]].subject) == key_of(steps.variables[variable].name):
            weights[row] = 1 + _SUSPECT
    weights[[row for row, token, thing in claims if thing != meant[token]]] = _SUSPECT
    return weights


def _fit(steps: Steps, skill: int, rows: Ints, weights: Floats, noise: float) -> Behaviour:
    before, after = steps.before[rows], steps.after[rows]
    changed = (before != after) & (before != UNKNOWN) & (after != UNKNOWN)
    behaviour = Behaviour(skill, carries=_carried(steps, skill, rows, changed, weights))
    subject, times = key_of(steps.phrases[skill].subject), _times_changed(changed, weights)
    for number, variable in enumerate(steps.variables):
        appears = variable.kind == "object" and (before[:, number] == UNKNOWN).any()
        # A side effect that showed once among several steps is more likely a misreading.
        often = times[number] >= min(2, max(times.max(), 1))
        if (often or (appears and key_of(variable.name) == subject)) and not (
            behaviour.carries and variable.kind == "object"
        ):
            columns = before[:, number], after[:, number], weights, len(variable.values)
            table = fit_effect(*columns, counted=variable.kind == "count", noise=noise)
            if table is not None:
                behaviour.tables[number] = table
    return behaviour


def _times_changed(changed: Bools, weights: Floats) -> Ints:
    """[variables]. A rare change without the skill's main one is another skill's step under a wrong label."""
    if not changed.size:
        return np.zeros(changed.shape[1], np.int64)
    shares = weights @ changed / weights.sum()
    along = changed[:, [shares.argmax()]] | (shares > _NOISE[0])
    return np.asarray((changed & along).sum(axis=0))


def _carried(steps: Steps, skill: int, rows: Ints, changed: Bools, weights: Floats) -> tuple[str, str] | None:
    """Source and destination, if it is the source and not the name that says which object moves."""
    routes: dict[tuple[str, str], Counter[int]] = defaultdict(Counter)
    shares: dict[tuple[str, str], float] = defaultdict(float)
    for row, mask, weight in zip(rows.tolist(), changed, weights.tolist(), strict=True):
        if len(moved := [one for one in steps.objects if mask[one]]) == 1:
            values = steps.variables[moved[0]].values
            route = values[steps.before[row, moved[0]]], values[steps.after[row, moved[0]]]
            routes[route][moved[0]] += 1
            shares[route] += weight
    if not routes:
        return None
    route, phrase = max(shares, key=shares.__getitem__), steps.phrases[skill]
    times = sorted(routes[route].values())
    said = set(key_of(phrase.name).split()) - set(key_of(phrase.destination).split())
    named = any(said.issuperset(key_of(steps.variables[one].name).split()) for one in routes[route])
    several = sum(times[:-1]) >= 2 and shares[route] > 0.8 * weights.sum()
    unnamed = phrase.implicit or not (named or phrase.subject)
    return route if (several and not named) or (unnamed and route[0] == HAND) else None


def _variants(steps: Steps, skill: int, rows: Ints) -> list[Behaviour]:
    """Several behaviours, if the skill changes different variables in states that can be told apart."""
    groups = defaultdict(list)
    for row, mask in zip(rows.tolist(), steps.changed[rows], strict=True):
        groups[mask.tobytes() if mask.any() else None].append(row)
    kept = [np.array(group) for key, group in groups.items() if key and len(set(steps.episode[group])) > 1]
    if len(kept) < 2:
        return []
    variants = [_fit(steps, skill, group, np.ones(len(group)), _NOISE[1]) for group in kept]
    for pair in combinations(zip(variants, kept, strict=True), 2):
        told_apart = False
        for variable in range(len(steps.variables)):
            seen = [set(steps.before[group, variable].tolist()) - {UNKNOWN} for _, group in pair]
            if all(seen) and seen[0].isdisjoint(seen[1]):
                told_apart = True
                for (variant, _), values in zip(pair, seen, strict=True):
                    variant.guard[variable] = sorted(values)
        if not told_apart:
            return []
    return variants


def _complete_toggles(steps: Steps, behaviours: list[Behaviour]) -> None:
    """What a button only ever switched one way toggles too, if it or most of its template's skills toggle.

    A skill that ran once had no chance to, and has no vote.
    """

    def toggles(behaviour: Behaviour) -> bool:
        return any(table.tolist() == [1, 0] for table in behaviour.tables.values())

    siblings = defaultdict(list)
    for behaviour in behaviours:
        if (steps.skill == behaviour.skill).sum() > 1:
            siblings[steps.phrases[behaviour.skill].template].append(toggles(behaviour))
    changed = steps.changed
    for behaviour in behaviours:
        others = siblings[steps.phrases[behaviour.skill].template]
        if toggles(behaviour) or 2 * sum(others) > max(len(others), 2):
            rows = np.flatnonzero((steps.skill == behaviour.skill) & ~steps.failed)
            rows = rows[behaviour.explains(steps, rows)]
            for variable, table in behaviour.tables.items():
                switch = len(table) == 2 and steps.variables[variable].kind == "fixture"
                if switch and fixed_value(table) is not None and changed[rows, variable].all():
                    behaviour.tables[variable] = np.array([1, 0])
