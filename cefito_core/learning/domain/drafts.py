"""Behaviours as operators, still without the preconditions that take evidence from all steps."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from cefito_core.domain.names import Phrase
from cefito_core.domain.schema import Action, Atom, Effect, Evidence, Precondition, Term
from cefito_core.domain.variables import HAND
from cefito_core.domain.words import key_of
from cefito_core.learning.domain.behaviours import Behaviour
from cefito_core.learning.domain.replay import Replay
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.tables import Bools, Ints, fixed_value
from cefito_core.learning.domain.traces import UNKNOWN

OBJECT, DESTINATION, SOURCE = range(3)  # the parameters of an operator that moves an object
_LINES = 12
_PRIOR_STEPS = 4  # taken as sound, so that one odd step among few condemns no skill


@dataclass(eq=False)
class Draft:
    """An operator in the making. rows: [steps], those that bear it out or that failed at it.

    roles: how many parameters it has. tables: its effects on variables that are no parameter.
    phrases: of its demonstrated skills. carries: the source says which object moves, and the name does not.
    """

    template: str
    rows: Bools
    roles: int = 0
    tables: dict[int, Ints] = field(default_factory=dict)
    carries: bool = False
    actions: list[Action] = field(default_factory=list)
    phrases: dict[str, Phrase] = field(default_factory=dict)
    preconditions: list[Precondition] = field(default_factory=list)

    @property
    def title(self) -> str:
        """Its skill's name in quotes, or its template if it has several."""
        names = {action.name for action in self.actions}
        return f'"{names.pop() if len(names) == 1 else self.template}"'

    def moved(self, steps: Steps) -> list[tuple[Term, Term | None]]:
        """Each object that it moves, and where to."""
        moves: list[tuple[Term, Term | None]] = [(OBJECT, DESTINATION)] if self.roles else []
        for number in set(self.tables) & set(steps.objects):
            variable, value = steps.variables[number], fixed_value(self.tables[number])
            moves.append((variable.name, None if value is None else variable.values[value]))
        return moves

    def gains(self, steps: Steps) -> dict[str, int]:
        """For each place whose counts it changes, by how many parts at most."""
        gains: dict[str, int] = defaultdict(int)
        for number, table in self.tables.items():
            if place := steps.variables[number].place:
                gains[place] += max(
                    end - start for start, end in enumerate(table.tolist()) if end not in (UNKNOWN, start)
                )
        return gains


def evidence_of(steps: Steps, rows: Bools, certainty: float = 1.0) -> Evidence:
    lines = steps.lines(rows & ~steps.failed)
    return Evidence(examples=len(lines), lines=lines[:_LINES], certainty=certainty)


def make_drafts(steps: Steps, played: Replay) -> list[Draft]:
    """Skills of one template that move one object each, and are alike in all else, share an operator."""
    drafts: dict[object, Draft] = {}
    for number, behaviour in enumerate(played.behaviours):
        rows, phrase = played.behaviour == number, steps.phrases[behaviour.skill]
        sound = rows & ~steps.failed
        if not sound.any():
            continue
        tables, bindings = _lifted(steps, behaviour, sound)
        roles, carries = len(bindings[0]) if bindings else 0, bool(behaviour.carries)
        alike = phrase.template, roles, carries, str(sorted((v, t.tolist()) for v, t in tables.items()))
        draft = drafts.setdefault(
            alike if roles else number,
            Draft(phrase.template, np.zeros(len(steps), bool), roles, tables, carries),
        )
        draft.rows |= rows
        draft.phrases[phrase.name] = phrase
        draft.actions += [
            Action(name=phrase.name, arguments=arguments, words=phrase.arguments, examples=int(sound.sum()))
            for arguments in bindings or [()]
        ]
        for variable, values in behaviour.guard.items():
            one = steps.variables[variable]
            atom = Atom(subject=one.name, values=tuple(one.values[value] for value in values), negated=True)
            text = f"It acts so only if {' or '.join(one.statements[value] for value in values)}."
            draft.preconditions.append(
                Precondition(never=(atom,), evidence=evidence_of(steps, rows), text=text)
            )
    for draft in drafts.values():
        draft.preconditions += _of_parameters(draft, evidence_of(steps, draft.rows))
        odd = float(played.odd[np.isin(steps.skill, steps.skill[draft.rows])].sum())
        tried = odd + float(draft.rows.sum())
        # Misreadings of either picture explain some odd steps, and the rest are as likely a wrong label.
        unexplained = max(0.0, odd - 2 * tried * sum(1 - one.reliability for one in steps.variables))
        reliability = round(1 - 0.5 * unexplained / (tried + _PRIOR_STEPS), 3)
        draft.actions = [one.model_copy(update={"reliability": reliability}) for one in draft.actions]
    return list(drafts.values())


def effects_of(steps: Steps, draft: Draft) -> tuple[tuple[Effect, ...], int | None]:
    """Its effects, and the number of the one that its skills are wanted for."""
    evidence, changed = evidence_of(steps, draft.rows), steps.changed[draft.rows]
    effects = [Effect(variable=OBJECT, value=DESTINATION, evidence=evidence)] * bool(draft.roles)
    claims = {0: (2.0, True, True)} if draft.roles else {}
    said = {word for name in draft.phrases for word in key_of(name).split()}
    for number, table in draft.tables.items():
        variable, value = steps.variables[number], fixed_value(table)
        if value is None:
            ends = [(start, end) for start, end in enumerate(table.tolist()) if end not in (start, UNKNOWN)]
            turns = tuple((variable.values[start], variable.values[end]) for start, end in ends)
            effects.append(Effect(variable=variable.name, turns=turns, evidence=evidence))
        else:
            named, emptied = not said.isdisjoint(key_of(variable.name).split()), variable.values[value] == "0"
            claims[len(effects)] = (
                float(changed[:, number].mean()) if changed.size else 0.0,
                named,
                not emptied,
            )
            effects.append(Effect(variable=variable.name, value=variable.values[value], evidence=evidence))
    return tuple(effects), max(claims, key=claims.__getitem__, default=None)


def _lifted(steps: Steps, behaviour: Behaviour, rows: Bools) -> tuple[dict[int, Ints], list[tuple[str, ...]]]:
    """The behaviour's other effects, and the arguments with which it moves one object, if it does."""
    tables = behaviour.tables
    if behaviour.guard:
        return tables, []
    if behaviour.carries:
        source, destination = behaviour.carries
        objects = [steps.variables[number] for number in steps.objects]
        able = [one.name for one in objects if {source, destination} <= set(one.values) - {one.name}]
        return tables, [(name, destination, source) for name in able]
    moved = [number for number in tables if number in steps.objects]
    if len(moved) != 1 or (value := fixed_value(tables[moved[0]])) is None:
        return tables, []
    variable = steps.variables[moved[0]]
    sources = {variable.values[one] for one in steps.before[rows, moved[0]].tolist() if one != UNKNOWN}
    bound = len(sources) == 1 and bool(steps.phrases[behaviour.skill].source or sources == {HAND})
    others = {number: table for number, table in tables.items() if number != moved[0]}
    return others, [(variable.name, variable.values[value], *(sources if bound else ()))]


def _of_parameters(draft: Draft, evidence: Evidence) -> list[Precondition]:
    if not draft.roles:
        return []
    if draft.roles <= SOURCE:
        needs = [(Atom(subject=OBJECT, values=(DESTINATION,)), "The object must not be there already.")]
    else:
        needs = [(Atom(subject=OBJECT, values=(SOURCE,), negated=True), "The object must be at its source.")]
    if draft.carries:
        needs.append((Atom(predicate="holds", subject=SOURCE), "The object must be the only one there."))
    return [Precondition(never=(atom,), evidence=evidence, text=text) for atom, text in needs]
