"""Candidate preconditions on room: a clear object, an empty hand, a full place, a place of no return."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from cefito_core.domain.schema import Atom
from cefito_core.domain.statements import named
from cefito_core.domain.variables import ABSENT, HAND
from cefito_core.learning.domain.candidates import (
    CAUTIOUS,
    DISTANT,
    HABIT,
    NEAR,
    SIBLING,
    UNLIKE,
    Candidate,
    Scope,
    Scopes,
    Targets,
)
from cefito_core.learning.domain.drafts import DESTINATION, OBJECT, SOURCE, Draft
from cefito_core.learning.domain.steps import Steps

_MOST_WAYS = 5000  # to fill a place; a larger capacity would swamp the ground form


def on_places(scopes: Scopes, goals: Mapping[str, Mapping[int, int]]) -> Iterator[Candidate]:
    yield from _clear(scopes)
    yield from _hand(scopes)
    yield from _capacities(scopes, goals)
    yield from _sources(scopes)


def _siblings(scopes: Scopes, place: int) -> list[int]:
    """The other places that its operators, or the skills of their templates, put things in."""
    templates = {draft.template for draft in scopes.drafts if (draft.rows & scopes.into[:, place]).any()}
    rows = np.any([draft.rows & (draft.template in templates) for draft in scopes.drafts], axis=0)
    return [other for other in np.flatnonzero(scopes.into[rows].any(axis=0)).tolist() if other != place]


def _clear(scopes: Scopes) -> Iterator[Candidate]:
    """An object moves with something on it only if it was seen to, as a tray may be."""
    steps = scopes.steps
    supports = {
        number: steps.places.index(name)
        for number in steps.objects
        if (name := steps.variables[number].name) in steps.places
    }
    laden = {
        number: scopes.moved[:, number] & (scopes.loads[:, place] > 0) for number, place in supports.items()
    }
    bare = [number for number in supports if scopes.never(scopes.moving(number), laden[number])]
    if not bare:
        return
    names = tuple(steps.variables[number].name for number in bare)
    case = (Atom(predicate="equals", subject=OBJECT, values=names),) * (len(bare) < len(supports))
    targets = {
        draft: [
            (*(case if one == OBJECT else ()), Atom(predicate="holds", subject=one))
            for one, _ in draft.moved(steps)
            if one in (OBJECT, *names)
        ]
        for draft in scopes.drafts
    }
    scope = Scope("moving an object", np.asarray(scopes.moved[:, bare].any(axis=1)), targets)
    situation = np.any([laden[number] for number in bare], axis=0)
    yield Candidate(scope, (), situation, NEAR, "Nothing may lie on the object.")


def _hand(scopes: Scopes) -> Iterator[Candidate]:
    """A skill starts with no more in the gripper than it, or one of its template, ever did."""
    steps, hand = scopes.steps, scopes.steps.places.index(HAND)
    held = scopes.loads[:, hand]
    if not (steps.loads(steps.before)[:, hand].any() or scopes.into[:, hand].any()):
        return
    for draft, scope in scopes.of_operator.items():
        rows = np.any([other.rows for other in scopes.drafts if other.template == draft.template], axis=0)
        wider = Scope(scope.title, rows, scope.targets)
        limit = next(count for count in range(1, held.max() + 2) if scopes.never(wider, held >= count))
        text = (
            "The gripper must hold nothing else."
            if limit == 1
            else f"The gripper must hold less than {limit}."
        )
        atom = Atom(predicate="holds", subject=HAND, count=limit)
        yield Candidate(scope, (atom,), held >= limit, NEAR, text)


def _capacities(scopes: Scopes, goals: Mapping[str, Mapping[int, int]]) -> Iterator[Candidate]:
    steps = scopes.steps
    # A load that one frame alone shows, and that no step brought about, may be a misreading.
    loads = scopes.loads + scopes.into
    loads = np.maximum(loads, np.minimum(steps.loads(steps.before), steps.loads(steps.after)))
    everything = Scope("", scopes.sound, {})
    most = [
        next(count for count in range(1, load.max() + 2) if scopes.never(everything, load > count))
        for load in loads.T
    ]
    narrow = []
    for draft, scope in scopes.of_operator.items():
        ends = {action.arguments[DESTINATION] for action in draft.actions if draft.roles}
        if len(ends) > 1 and all(most[steps.places.index(name)] == 1 for name in ends):
            narrow.append(draft)
            prior = CAUTIOUS if ends.isdisjoint(steps.variables[one].name for one in steps.objects) else NEAR
            question = f"{draft.title} never put an object where another lay. Is that ruled out?"
            atom, full = (
                Atom(predicate="holds", subject=DESTINATION),
                np.asarray((scopes.into & (scopes.loads > 0)).any(axis=1)),
            )
            yield Candidate(scope, (atom,), full, prior, "The destination must be free.", question)
    for place, name in enumerate(steps.places):
        scope, limit = scopes.putting(place), most[place]
        scope = replace(
            scope, targets={one: cases for one, cases in scope.targets.items() if one not in narrow}
        )
        sharers = sum(name in steps.variables[number].values for number in steps.objects)
        room = sharers + sum(len(one.values) - 1 for one in steps.variables if one.place == name)
        if name == HAND or not scope.targets or limit >= room or math.comb(sharers, limit) > _MOST_WAYS:
            continue
        roomier = [most[other] > limit for other in _siblings(scopes, place)]
        wider = any(roomier) and 2 * sum(roomier) >= len(roomier)
        if limit > 1:
            prior = DISTANT
        elif name in (steps.variables[number].name for number in steps.objects) and not wider:
            prior = NEAR
        else:
            prior = UNLIKE if wider and not _evicts(scopes, place, goals) else CAUTIOUS
        text = f"No more than {limit} fit{'s' * (limit == 1)} in or on {named(name)}."
        question = f"There was never more than one part in or on {named(name)}. Does it hold only one?"
        atom, full = Atom(predicate="holds", subject=name, count=limit), scopes.loads[:, place] >= limit
        chance = _overfull(steps, place, limit)
        yield Candidate(scope, (atom,), full, prior, text, question * (limit == 1), chance=chance)


def _evicts(scopes: Scopes, place: int, goals: Mapping[str, Mapping[int, int]]) -> bool:
    """Whether an object that its job does not care about was ever taken out to make room for another."""
    steps = scopes.steps
    for episode in steps.episodes():
        if goal := goals.get(steps.recorded[episode[0]].task):
            for row in episode:
                idle = not any(scopes.moved[row, variable] for variable in goal) and scopes.moved[row].any()
                if idle and scopes.out_of[row, place] and scopes.into[row + 1 : episode.stop, place].any():
                    return True
    return False


def _overfull(steps: Steps, place: int, limit: int) -> float:
    """How many of the different starts would have had more there, had each object been placed alone."""
    starts = np.unique(steps.before[~steps.follows], axis=0)
    spread = np.ones(1)
    for variable in steps.objects:
        share = (steps.where(starts, variable) == place).mean()
        spread = np.convolve(spread, [1 - share, share])
    return float(len(starts) * spread[limit + 1 :].sum())


def _sources(scopes: Scopes) -> Iterator[Candidate]:
    """Objects are taken from where some were. An operator with a single source may be bound to it."""
    steps = scopes.steps
    taken = np.asarray(scopes.out_of[scopes.sound].any(axis=0))
    objects = {steps.variables[number].name for number in steps.objects}
    stacked = any(taken[place] for place, name in enumerate(steps.places) if name in objects)
    free = [draft for draft in scopes.drafts if draft.moved(steps) and draft.roles <= SOURCE]
    for place, name in enumerate(steps.places):
        there = scopes.out_of[:, place]
        if not any(name in steps.variables[number].values for number in steps.objects):
            continue
        if name == ABSENT:
            yield _not_from(scopes, list(scopes.drafts), place, 1.0, "")
            continue
        if name == HAND or not taken[place]:
            start = not scopes.into[:, place].any()
            like = start or taken[_siblings(scopes, place)].any() or (stacked and name in objects)
            prior = NEAR if name == HAND else (SIBLING if name in objects else UNLIKE) if like else CAUTIOUS
            bound = [draft for draft in free if not (draft.rows & scopes.sound & there).any()]
            if name != HAND:
                bound += [
                    draft
                    for draft in scopes.drafts
                    if any(action.arguments[SOURCE:] == (name,) for action in draft.actions)
                ]
            if bound:
                question = f"Nothing was ever taken from {named(name)}. Is that ruled out?"
                yield _not_from(scopes, bound, place, prior, question * (name != HAND))
            continue
        for draft in free:
            sources = scopes.out_of[draft.rows & scopes.sound].any(axis=0)
            if not sources[place] and draft.rows.any():
                question = f"{draft.title} never took its object from {named(name)}. Is that ruled out?"
                yield _not_from(scopes, [draft], place, DISTANT if sources.sum() == 1 else HABIT, question)


def _not_from(scopes: Scopes, drafts: list[Draft], place: int, prior: float, question: str) -> Candidate:
    steps, name = scopes.steps, scopes.steps.places[place]
    targets: Targets = {
        draft: [(Atom(subject=one, values=(name,)),) for one, _ in draft.moved(steps)] for draft in drafts
    }
    scope = Scope("moving an object", np.any([draft.rows for draft in drafts], axis=0), targets)
    candidate = Candidate(
        scope, (), scopes.out_of[:, place], prior, f"The object cannot be taken from {named(name)}."
    )
    candidate.question = question
    return candidate
