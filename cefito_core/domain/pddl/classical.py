"""Actions in which each skill is exactly one step, so that a plan reads as skills and the reverse."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from cefito_core.domain.grounding import bind
from cefito_core.domain.pddl.export import Export, Written
from cefito_core.domain.pddl.names import AT, PARAMETERS
from cefito_core.domain.pddl.text import joined, negated, write
from cefito_core.domain.schema import Action, Atom, Effect, Operator, Term

UNIT = "(forall (?u - unit)"
_MOST_UNROLLED = 4
_MOST_CLAUSES = 6  # planners multiply more out, unless a quantifier hides them


def classical_actions(export: Export, quantify: bool) -> list[Written]:
    """One for each operator, and one for each skill that differs from its operator."""
    by_name = defaultdict(list)
    for number in filter(export.offered, range(len(export.actions))):
        by_name[export.actions[number][1].name].append(number)
    groups: dict[object, list[list[int]]] = defaultdict(list)
    for name, numbers in by_name.items():
        operator, action = export.actions[numbers[0]]
        alike = all(export.actions[number][0] is operator for number in numbers)
        own = action.preconditions or action.regardless_of
        synonym = any(
            export.actions[other[0]][1].arguments == action.arguments
            for other in groups.get(id(operator), ())
        )
        groups[id(operator) if alike and operator.parameters and not (own or synonym) else name].append(
            numbers
        )
    return [
        _ground(export, key, skills[0], quantify)
        if isinstance(key, str)
        else _Lifted(export, skills, quantify).action()
        for key, skills in groups.items()
    ]


def _hidden(conditions: list[str], quantify: bool) -> list[str]:
    clauses = [one for one in conditions if one.startswith("(or ")]
    if not quantify or len(clauses) <= _MOST_CLAUSES:
        return conditions
    return [*(one for one in conditions if one not in clauses), f"{UNIT} {joined('and', clauses)})"]


def _changes(export: Export, effect: Effect, action: Action) -> list[tuple[str, list[str]]]:
    """The literals that the effect brings about, each list after the atom that it needs, if any."""
    variable, atom = bind(effect.variable, action), export.names.atom
    if effect.value is None:
        return [
            (atom(variable, old), [negated(atom(variable, old)), atom(variable, new)])
            for old, new in effect.turns
        ]
    value = bind(effect.value, action)
    others = [negated(atom(variable, other)) for other in export.variables[variable].values if other != value]
    return [("", [*others, atom(variable, value)])]


def _when(conditions: Iterable[str], literals: list[str]) -> list[str]:
    needed = list(filter(None, conditions))
    return [write("when", joined("and", needed), joined("and", literals))] if needed else literals


def _ground(export: Export, name: str, numbers: list[int], quantify: bool) -> Written:
    ways, effects = [], []
    for operator, action in (export.actions[number] for number in numbers):
        waived, barred, conditions = export.grounder.waived(operator, action), defaultdict(set), []
        for one in export.binding(operator, action):
            for facts in export.grounder.situations(operator, action, one):
                assignments = [export.grounder.assignments[fact] for fact in facts]
                if facts in waived and not one.evidence.declared:
                    continue
                if len(facts) == 1:
                    barred[assignments[0][0]].add(assignments[0][1])
                else:
                    conditions.append(joined("or", (negated(export.names.atom(*one)) for one in assignments)))
        literals = [
            one for variable, values in barred.items() for one in export.names.none_of(variable, values)
        ]
        ways.append(_hidden([*literals, *conditions], quantify))
        for needs, brought in (
            one for effect in export.effects(operator) for one in _changes(export, effect, action)
        ):
            chosen = ways[-1] if len(numbers) > 1 else []
            effects += _when([*chosen, "" if needs in literals else needs], brought)
    conditions = ways[0] if len(ways) == 1 else [joined("or", (joined("and", way) for way in ways))]
    written = export.write(name, {}, conditions, effects)
    written.steps[()] = numbers
    return written


class _Lifted:
    """An operator with its parameters. One that its skills' names leave open is quantified."""

    def __init__(self, export: Export, skills: list[list[int]], quantify: bool) -> None:
        self._export, self._skills, self._quantify = export, skills, quantify
        self._operator: Operator = export.actions[skills[0][0]][0]
        self._actions = [export.actions[number][1] for numbers in skills for number in numbers]
        self._parameters = [PARAMETERS[parameter.role] for parameter in self._operator.parameters]

    def action(self) -> Written:
        export, operator = self._export, self._operator
        binding = export.binding(operator, self._actions[0])
        conditions = [literal for one in binding for literal in self._never(one.never)]
        conditions = _hidden(list(dict.fromkeys(conditions)), self._quantify)
        effects = [literal for effect in export.effects(operator) for literal in self._effect(effect)]
        named = [number for number, name in enumerate(self._parameters) if name != "?x" or not self._open]
        if self._open:
            conditions = [f"(exists (?x - part) {joined('and', [*conditions, *self._pairings()])})"]
        types = {self._parameters[one]: "part" if self._parameters[one] == "?x" else "place" for one in named}
        written = export.write(operator.template, types, conditions, effects)
        for numbers in self._skills:
            arguments = export.actions[numbers[0]][1].arguments
            step = tuple(export.names.constants[arguments[one]] for one in named)
            written.steps[step] = numbers
        return written

    @property
    def _open(self) -> bool:
        return any(len(numbers) > 1 for numbers in self._skills)

    def _pairings(self) -> list[str]:
        """What `can` says for a named object: which objects can go where."""
        names, known = self._export.names, {action.arguments[:2] for action in self._actions}
        return ["(not (= ?x ?to))"] + [
            f"(or (not (= ?x {names.constants[part]})) (not (= ?to {names.constants[place]})))"
            for part, place in itertools.product(names.objects, sorted({place for _, place in known}))
            if part != place and (part, place) not in known
        ]

    def _term(self, term: Term) -> str:
        return self._parameters[term] if isinstance(term, int) else self._export.names.constants[term]

    def _each(self, kind: str, members: Sequence[str], literal: Callable[[str], str]) -> list[str]:
        if self._quantify and len(members) > _MOST_UNROLLED:
            variable = "?y" if kind == "part" else "?p"
            return [f"(forall ({variable} - {kind}) {literal(variable)})"]
        return [literal(self._export.names.constants[member]) for member in members]

    def _effect(self, effect: Effect) -> list[str]:
        if not isinstance(effect.variable, int) or effect.value is None:
            changes = _changes(self._export, effect, self._actions[0])
            return [literal for needs, brought in changes for literal in _when([needs], brought)]
        arrives = write(AT, "?x", self._term(effect.value))
        if "?from" not in self._parameters:
            moved = (self._export.variables[action.arguments[0]] for action in self._actions)
            places = list(dict.fromkeys(place for variable in moved for place in variable.values))
            return [*self._each("place", places, lambda place: negated(write(AT, "?x", place))), arrives]
        there = write(AT, "?x", "?from")
        moves = [negated(there), arrives]
        return [f"(forall (?x - part) {_when([there], moves)[0]})"] if self._open else moves

    def _never(self, atoms: Sequence[Atom]) -> list[str]:
        """Formulas that together deny the conjunction of `atoms`."""
        denials = []
        for atom in atoms:
            if atom.predicate == "equals":
                used = {bind(atom.subject, action) for action in self._actions}
                if used.isdisjoint(atom.values):
                    return []
                if used <= set(atom.values):
                    continue
            denials.append(self._denial(atom))
        if not all(denials):
            return []
        return denials[0] if len(denials) == 1 else [joined("or", (joined("and", one) for one in denials))]

    def _denial(self, atom: Atom) -> list[str]:
        """Literals that all hold where `atom` does not."""
        export = self._export
        values = [self._term(value) for value in atom.values if isinstance(atom.subject, int)]
        if atom.predicate == "equals":
            return [negated(write("=", self._term(atom.subject), value)) for value in values]
        if atom.predicate == "holds":
            return self._fewer(atom)
        if isinstance(atom.subject, str):
            barred = [
                one for one in export.variables[atom.subject].values if (one in atom.values) != atom.negated
            ]
            return export.names.none_of(atom.subject, barred)
        there = [write(AT, self._term(atom.subject), value) for value in values]
        return [joined("or", there)] if atom.negated else list(map(negated, there))

    def _fewer(self, atom: Atom) -> list[str]:
        names, place = self._export.names, self._term(atom.subject)
        places = {bind(atom.subject, action) for action in self._actions}
        counted = [one for one in self._export.variables.values() if one.place in places]
        # The moved object does not count. It can be there only if that is its source.
        beside = "?from" in self._parameters and any(
            bind(atom.subject, action) == action.arguments[-1] for action in self._actions
        )

        def absent(part: str) -> str:
            away = negated(write(AT, part, place))
            return write("or", write("=", part, "?x"), away) if beside else away

        if atom.count == 1 and not counted:
            return self._each("part", names.objects, absent)
        literals = []
        for chosen in itertools.product(*(one.values for one in counted)):
            for name in sorted(places) if counted else [""]:
                there = [
                    (one, value) for one, value in zip(counted, chosen, strict=True) if one.place == name
                ]
                missing = max(0, atom.count - sum(int(value) for _, value in there))
                known = [negated(names.atom(one.name, value)) for one, value in there]
                known += (
                    [negated(write("=", place, names.constants[name]))] if len(places) > 1 and name else []
                )
                for parts in itertools.combinations(names.objects, missing):
                    literals.append(
                        joined("or", [*known, *(absent(names.constants[part]) for part in parts)])
                    )
        return literals
