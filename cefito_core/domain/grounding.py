"""The one way from a schema to the tables that search, replay and explanations use."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence

from cefito_core.domain.ground import UNTRIED, Domain, Fact, Rule, Skill, Thing
from cefito_core.domain.schema import Action, Atom, Operator, Precondition, Schema, Term

SLIGHT = 0.02  # the certainty of a precondition that the user denied for another skill
STEPS_PER_FAILURE = 400  # how many more steps a plan takes to avoid one certain failure

Facts = tuple[int, ...]


def ground(schema: Schema) -> Domain:
    """One thing for each variable, one fact for each value and one skill for each action, all in order."""
    grounder = Grounder(schema)
    facts = [
        Fact(name=statement, thing=number, value=value, subject=subject)
        for number, one in enumerate(schema.variables)
        for value, statement, subject in zip(
            one.values, one.statements, one.subjects or (one.name,) * len(one.values), strict=True
        )
    ]
    return Domain(
        things=tuple(
            Thing(name=one.name, kind=one.kind, reliability=one.reliability, blind=one.blind)
            for one in schema.variables
        ),
        facts=tuple(facts),
        skills=tuple(grounder.skill(operator, action) for operator, action in schema.actions),
        goals={task: tuple(grounder.fact[one] for one in goal) for task, goal in schema.goals.items()},
    )


def bind(term: Term, action: Action) -> str:
    return action.arguments[term] if isinstance(term, int) else term


class Grounder:
    """fact: the number of each (variable, value). assignments: the reverse."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self.assignments = [(one.name, value) for one in schema.variables for value in one.values]
        self._values = {one.name: one.values for one in schema.variables}
        self.fact = {assignment: number for number, assignment in enumerate(self.assignments)}

    def skill(self, operator: Operator, action: Action) -> Skill:
        sets: dict[int, int] = {}
        turns = []
        for number, effect in enumerate(operator.effects):
            variable = bind(effect.variable, action)
            if effect.value is not None:
                sets[number] = self.fact[variable, bind(effect.value, action)]
            turns += [(self.fact[variable, old], self.fact[variable, new]) for old, new in effect.turns]
        rules, doubts = self._rules(operator, action)
        untried = not (action.demonstrated or self._schema.any_arguments)
        return Skill(
            name=action.name,
            template=operator.template,
            arguments=action.words,
            examples=action.examples,
            result=None if operator.result is None else sets[operator.result],
            sets=tuple(sets.values()),
            turns=tuple(turns),
            rules=rules,
            doubts=doubts,
            reliability=action.reliability,
            fault=action.fault or (UNTRIED if untried else ""),
            cost=action.cost,
            irreversible=action.irreversible,
            demonstrated=action.demonstrated,
        )

    def situations(self, operator: Operator, action: Action, precondition: Precondition) -> Iterator[Facts]:
        """The sets of facts in which `precondition` bars `action`."""
        choices = []
        for atom in precondition.never:
            choices.append(self._ways(operator, action, atom))
            if not choices[-1]:
                return
        for choice in itertools.product(*choices):
            facts = tuple(dict.fromkeys(itertools.chain(*choice)))
            if len(facts) == len({self.assignments[fact][0] for fact in facts}):
                yield facts

    def waived(self, operator: Operator, action: Action) -> set[Facts]:
        """The learned situations that the user lifted for `action`.

        Where a fact bars it outright, only that is lifted. That the left lid need not be open to put a part
        in the right bin does not mean that the part can be taken through it.
        """
        if not action.regardless_of:
            return set()
        learned: set[Facts] = set()
        defining: set[Facts] = set()  # such as that the object is at its source
        for one in operator.preconditions:
            if not one.evidence.declared:
                own = any(isinstance(value, int) for atom in one.never for value in atom.values)
                (defining if own else learned).update(self.situations(operator, action, one))
        waived: set[Facts] = set()
        for fact in map(self.fact.__getitem__, action.regardless_of):
            waived |= {(fact,)} & learned or {facts for facts in learned if fact in facts}
        return waived - defining

    def _rules(self, operator: Operator, action: Action) -> tuple[tuple[Rule, ...], tuple[Rule, ...]]:
        rules: dict[Facts, Rule] = {}
        doubts: dict[Facts, Rule] = {}
        waived = self.waived(operator, action)
        for precondition in (*operator.preconditions, *action.preconditions):
            evidence = precondition.evidence
            certainty = min(evidence.certainty, SLIGHT) if precondition.lifted else evidence.certainty
            found = doubts if precondition.doubt or precondition.lifted else rules
            for facts in self.situations(operator, action, precondition):
                weaker = facts in found and found[facts].certainty > certainty
                if not weaker and (evidence.declared or facts not in waived):
                    found[facts] = Rule(
                        facts=facts,
                        expected=evidence.expected,
                        seen=evidence.seen,
                        certainty=certainty,
                        declared=evidence.declared,
                        detour=STEPS_PER_FAILURE * certainty if precondition.lifted else precondition.detour,
                    )
        return tuple(rules.values()), tuple(doubts.values())

    def _ways(self, operator: Operator, action: Action, atom: Atom) -> list[Facts]:
        """The sets of facts that make `atom` true."""
        subject, values = bind(atom.subject, action), [bind(value, action) for value in atom.values]
        if atom.predicate == "equals":
            return [()] if subject in values else []
        if atom.predicate == "is":
            return [
                (self.fact[subject, value],)
                for value in self._values[subject]
                if (value in values) != atom.negated
            ]
        moved = {bind(effect.variable, action) for effect in operator.effects}
        shares = []
        for variable in self._schema.variables:
            name = variable.name
            if variable.kind == "count" and variable.place == subject:
                shares.append([(int(n), self.fact[name, n]) for n in variable.values if int(n)])
            elif variable.kind == "object" and name not in moved and (name, subject) in self.fact:
                shares.append([(1, self.fact[name, subject])])
        return list(_reaching(shares, atom.count))


def _reaching(shares: Sequence[list[tuple[int, int]]], count: int) -> Iterator[Facts]:
    """The ways to reach `count` with at most one (amount, fact) of each share."""
    for number, share in enumerate(shares):
        for amount, fact in share:
            rests = [()] if amount >= count else _reaching(shares[number + 1 :], count - amount)
            yield from ((fact, *rest) for rest in rests)
