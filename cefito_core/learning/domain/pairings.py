"""Types, and the pairings of their members that no step showed."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cefito_core.domain.names import Phrase
from cefito_core.domain.schema import Action
from cefito_core.domain.variables import HAND
from cefito_core.learning.domain.drafts import DESTINATION, OBJECT, Draft
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.tables import Ints, fixed_value
from cefito_core.learning.domain.traces import UNKNOWN

_ROLES = ("subject", "destination", "source")  # of a phrase, for each parameter
_UNTRIED = 0.995  # the reliability of a pairing, beside that of its operator


def find_types(steps: Steps, drafts: Sequence[Draft]) -> dict[str, tuple[str, ...]]:
    """Objects or places that can stand for one parameter have one type."""
    objects = {steps.variables[number].name for number in steps.objects}
    groups: list[set[str]] = []
    for group in (
        {one.arguments[role] for one in draft.actions} for draft in drafts for role in range(draft.roles)
    ):
        overlapping = [other for other in groups if other & group]
        groups = [other for other in groups if not other & group] + [group.union(*overlapping)]
    types: dict[str, tuple[str, ...]] = {}
    for group in groups:
        kind = "hand" if group == {HAND} else "part" if group <= objects else "place"
        like = sum(name.startswith(kind) for name in types)
        types[f"{kind} {like + 1}" if like else kind] = tuple(sorted(group))
    return types


def add_pairings(steps: Steps, drafts: list[Draft], types: dict[str, tuple[str, ...]]) -> None:
    """Adds actions to the operators with parameters, and operators for counted parts and fixtures."""
    taken = set(steps.skills)
    movers = [draft for draft in drafts if draft.roles]
    words: dict[str, str] = {}
    for draft in movers:
        for action in draft.actions:
            for role, thing in zip(_ROLES, action.arguments, strict=False):
                if word := getattr(draft.phrases[action.name], role):
                    words.setdefault(thing, word)
    for draft in sorted(movers, key=lambda draft: -len(draft.actions)):
        draft.actions += _of_objects(steps, draft, types, words, taken)
        taken |= {action.name for action in draft.actions}
    plain = [draft for draft in drafts if not draft.roles and not draft.preconditions]
    for phrase, given, tables in (*_of_counts(steps, plain), *_of_fixtures(plain)):
        if (name := phrase.spell(**given)) not in taken:
            taken.add(name)
            action = _action(phrase, given, name, (), _UNTRIED)
            drafts.append(Draft(phrase.template, np.zeros(len(steps), bool), tables=tables, actions=[action]))


def _action(
    phrase: Phrase, given: dict[str, str], name: str, arguments: tuple[str, ...], reliability: float
) -> Action:
    swaps = {getattr(phrase, role): word for role, word in given.items()}
    words = tuple(swaps.get(word, word) for word in phrase.arguments)
    return Action(name=name, arguments=arguments, words=words, demonstrated=False, reliability=reliability)


def _of_objects(
    steps: Steps, draft: Draft, types: dict[str, tuple[str, ...]], words: dict[str, str], taken: set[str]
) -> list[Action]:
    phrase, choices = next(iter(draft.phrases.values())), []
    spoken = [role for role in range(draft.roles) if getattr(phrase, _ROLES[role])]
    for role in range(draft.roles):
        used = sorted({action.arguments[role] for action in draft.actions})
        if role in spoken:
            used = [
                one for members in types.values() if used[0] in members for one in members if one in words
            ]
        elif len(used) > 1 and not (draft.carries and role == OBJECT):
            return []  # as in `put the cup away`: the name does not say where another object would go
        choices.append(used)
    if draft.carries:
        choices[OBJECT] = [steps.variables[number].name for number in steps.objects]
    values = {steps.variables[number].name: steps.variables[number].values for number in steps.objects}
    known, actions = {action.arguments for action in draft.actions}, []
    for arguments in itertools.product(*choices):
        possible = set(arguments[DESTINATION:]) <= set(values.get(arguments[OBJECT], ()))
        if possible and arguments not in known and len(set(arguments)) == len(arguments):
            given = {_ROLES[role]: words[arguments[role]] for role in spoken}
            if (name := phrase.spell(**given)) not in taken:
                actions.append(
                    _action(phrase, given, name, arguments, _UNTRIED * draft.actions[0].reliability)
                )
    return actions


Pairing = tuple[Phrase, dict[str, str], dict[int, Ints]]


def _of_counts(steps: Steps, drafts: Sequence[Draft]) -> list[Pairing]:
    """`move a nut from A to B` shows which counts are those of nuts in A and in B."""
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    templates = {}
    for draft in drafts:
        (phrase,) = draft.phrases.values()
        shifts = {
            shift: number
            for number, table in draft.tables.items()
            for shift in (-1, 1)
            if steps.variables[number].kind == "count" and (table == _shifted(len(table), shift)).all()
        }
        if len(shifts) == len(draft.tables) == 2:
            named = {-1: phrase.source, 1: phrase.destination}
            counts[phrase.subject] |= {word: shifts[shift] for shift, word in named.items() if word}
            templates[phrase.template] = phrase, {shift: shifts[shift] for shift in named if not named[shift]}
    pairings = []
    for (phrase, fixed), (subject, places) in itertools.product(templates.values(), counts.items()):
        roles = {shift: role for shift, role in ((-1, "source"), (1, "destination")) if shift not in fixed}
        for chosen in (
            itertools.permutations(places, len(roles)) if not fixed or subject == phrase.subject else ()
        ):
            numbers = fixed | {shift: places[word] for shift, word in zip(roles, chosen, strict=True)}
            tables = {number: _shifted(steps.size(number), shift) for shift, number in numbers.items()}
            if len(tables) == 2:
                pairings.append(
                    (phrase, dict(zip(roles.values(), chosen, strict=True), subject=subject), tables)
                )
    return pairings


def _shifted(size: int, shift: int) -> Ints:
    ends = np.arange(size) + shift
    return np.where((ends >= 0) & (ends < size), ends, UNKNOWN)


def _of_fixtures(drafts: Sequence[Draft]) -> list[Pairing]:
    """If `open _` undoes `close _` for one drawer, it does so for another that was only ever closed."""
    switches: dict[str, dict[str, tuple[Phrase, int, int]]] = defaultdict(dict)
    for draft in drafts:
        (phrase,), (number, table), *others = draft.phrases.values(), *draft.tables.items()
        value = fixed_value(table)
        if not others and len(table) == 2 and value is not None and phrase.arguments == (phrase.subject,):
            switches[phrase.template][phrase.subject] = phrase, number, value
    pairings = []
    for one, other in itertools.permutations(switches.values(), 2):
        both = sorted(set(one) & set(other))
        if both and all(one[word][1:] == (other[word][1], 1 - other[word][2]) for word in both):
            pairings += [
                (one[both[0]][0], {"subject": word}, {number: np.full(2, 1 - value)})
                for word, (_, number, value) in other.items()
                if word not in one
            ]
    return pairings
