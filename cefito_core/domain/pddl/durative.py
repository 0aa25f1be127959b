"""Durative actions for POPF, which takes no negation, disjunction or conditional effect.

Each fact gets an opposite, the parts in a place are a number, and an operator splits into cases.
Parts have no type of their own, since POPF loses a static fact whose argument is of a subtype.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from cefito_core.domain.grounding import bind
from cefito_core.domain.pddl.export import Export, Written
from cefito_core.domain.pddl.names import AT, AWAY, PARAMETERS
from cefito_core.domain.pddl.text import negated, write
from cefito_core.domain.schema import Action, Atom, Operator, Term
from cefito_core.errors import RequestError

FREE = "(arm-free)"
_MOST_CASES = 500  # of one skill

Case = dict[str, str]  # the values of some variables


class Durative:
    """opposites: the predicate that holds where a fixture's or count's does not."""

    def __init__(self, export: Export) -> None:
        self._export, self._names = export, export.names
        self.opposites = {
            one: self._names.claim(f"not {name}", "not") for one, name in self._names.predicates.items()
        }
        atoms = (atom for pair in export.actions for one in export.binding(*pair) for atom in one.never)
        self.counts = any(atom.predicate == "holds" for atom in atoms)

    def actions(self) -> list[Written]:
        written: dict[object, Written] = {}
        for number in filter(self._export.offered, range(len(self._export.actions))):
            operator, action = self._export.actions[number]
            for count, (case, never) in enumerate(self._cases(operator, action, {})):
                if count == _MOST_CASES:
                    raise RequestError(
                        f"{action.name!r} has too many cases for durative actions. Export without."
                    )
                arguments = dict(
                    zip((PARAMETERS[one.role] for one in operator.parameters), action.arguments, strict=True)
                )
                arguments |= {"?from": case[arguments["?x"]]} if arguments else {}
                text = self._conditions(operator, action, case, never), self._effects(operator, action, case)
                key = id(operator), str(text), action.cost
                if key not in written:
                    types = dict.fromkeys(arguments, "place")
                    written[key] = self._export.write(
                        operator.template if types else action.name, types, *text
                    )
                step = tuple(self._names.constants[value] for value in arguments.values())
                written[key].steps.setdefault(step, []).append(number)
        return list(written.values())

    def none_of(self, variable: str, barred: Collection[str]) -> list[str]:
        allowed = [value for value in self._export.variables[variable].values if value not in barred]
        if len(allowed) == 1 and barred:
            return [self._names.atom(variable, allowed[0])]
        return [self.opposite(variable, value) for value in sorted(barred)]

    def opposite(self, variable: str, value: str) -> str:
        if variable in self._names.objects:
            return write(AWAY, self._names.constants[variable], self._names.constants[value])
        return write(self.opposites[variable, value])

    def loads(self, case: Case) -> dict[str, int]:
        """What the variables of `case` put in each place."""
        loads = dict.fromkeys(self._names.constants, 0)
        for name, value in case.items():
            variable = self._export.variables[name]
            if variable.kind == "object" or variable.place:
                loads[variable.place or value] += int(value) if variable.place else 1
        return loads

    def _cases(self, operator: Operator, action: Action, case: Case) -> Iterator[tuple[Case, list[Atom]]]:
        """Values that fix the effects and leave no conjunction, each with the atoms that still bar it."""
        variables, grounder = self._export.variables, self._export.grounder
        open_ = [
            name
            for effect in self._export.effects(operator)
            if (name := bind(effect.variable, action)) not in case
            if effect.value is None or variables[name].kind != "fixture"
        ]
        never: list[Atom] = []
        waived = grounder.waived(operator, action)
        for precondition in self._export.binding(operator, action):
            if (
                waived
                and not precondition.evidence.declared
                and waived.issuperset(grounder.situations(operator, action, precondition))
            ):
                continue
            rest = self._undecided(precondition.never, action, case)
            if rest == []:
                return
            if rest and len(rest) > 1:
                open_ += [bind(atom.subject, action) for atom in rest if atom.predicate == "is"]
            elif rest:
                never += rest
        if not open_:
            yield case, never
        for value in variables[open_[0]].values if open_ else ():
            yield from self._cases(operator, action, case | {open_[0]: value})

    def _true_of(self, atom: Atom, action: Action) -> set[str]:
        """The values of its subject that make an `is` or `equals` true."""
        values = {bind(value, action) for value in atom.values}
        if atom.predicate == "equals":
            return values
        return {
            one
            for one in self._export.variables[bind(atom.subject, action)].values
            if (one in values) != atom.negated
        }

    def _undecided(self, atoms: tuple[Atom, ...], action: Action, case: Case) -> list[Atom] | None:
        """The atoms that `case` leaves open; None if it makes one false."""
        rest = []
        for atom in atoms:
            subject = bind(atom.subject, action)
            if atom.predicate == "holds" or (atom.predicate == "is" and subject not in case):
                rest.append(atom)
            elif (case[subject] if atom.predicate == "is" else subject) not in self._true_of(atom, action):
                return None
        return rest

    def _term(self, operator: Operator, term: Term) -> str:
        return (
            PARAMETERS[operator.parameters[term].role]
            if isinstance(term, int)
            else self._names.constants[term]
        )

    def _conditions(self, operator: Operator, action: Action, case: Case, never: list[Atom]) -> list[str]:
        lifted = action.arguments[:1]
        conditions = [write(AT, "?x", "?from")] * len(lifted)
        conditions += [
            self._names.atom(*assignment) for assignment in case.items() if assignment[0] not in lifted
        ]
        moved = {bind(effect.variable, action) for effect in self._export.effects(operator)} & set(
            self._names.objects
        )
        for atom in never:
            subject = bind(atom.subject, action)
            if atom.predicate == "holds":
                limit = atom.count + sum(case[name] == subject for name in moved)
                conditions.append(write("<", write("load", self._term(operator, atom.subject)), str(limit)))
            else:
                conditions += self.none_of(subject, self._true_of(atom, action))
        return conditions

    def _effects(self, operator: Operator, action: Action, case: Case) -> list[str]:
        effects, before, after = [], Case(), Case()
        for effect in self._export.effects(operator):
            name = bind(effect.variable, action)
            if isinstance(effect.variable, int):
                effects += [negated(write(AT, "?x", "?from")), negated(write(AWAY, "?x", "?to"))]
                effects += [write(AWAY, "?x", "?from"), write(AT, "?x", "?to")]
                effects += ["(decrease (load ?from) 1)", "(increase (load ?to) 1)"] * self.counts
                continue
            value = (
                dict(effect.turns).get(case[name], case[name])
                if effect.value is None
                else bind(effect.value, action)
            )
            olds = [
                old
                for old in ([case[name]] if name in case else self._export.variables[name].values)
                if old != value
            ]
            for old in olds:
                effects += [negated(self._names.atom(name, old)), negated(self.opposite(name, value))]
                effects += [self.opposite(name, old), self._names.atom(name, value)]
            if name in case:
                before[name], after[name] = case[name], value
        had = self.loads(before)
        for place, load in self.loads(after).items() if self.counts else ():
            if gain := load - had[place]:
                change = "increase" if gain > 0 else "decrease"
                effects.append(write(change, write("load", self._names.constants[place]), str(abs(gain))))
        return effects
