"""What a yes declares: the question's rule for every skill that it is about, in few lines."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator

from cefito_core.data.knowledge import Relation, arguments_of
from cefito_core.domain.amend import results
from cefito_core.domain.grounding import Grounder
from cefito_core.domain.questions import Question
from cefito_core.domain.schema import Action, Assignment, Schema

Barred = dict[str, set[Assignment]]


def entries_for(schema: Schema, question: Question) -> dict[tuple[Relation, str], list[str]]:
    """The facts to list under a relation for a skill or a template.

    A template also binds the pairings that `any_arguments` or later training will add.
    """
    asked, always = _barred(schema, question.text)
    actions = {action.name: action for _, action in schema.actions}
    matches: dict[str, list[str]] = {}
    barred: Barred = defaultdict(set)
    for name, facts in asked.items():
        keys = list(templates_of(actions[name])) if facts and actions[name].demonstrated else []
        for key in set(keys).difference(matches):
            matches[key] = [other for other in actions if arguments_of(key, other)]
        for fact in facts:
            fitting = [
                key for key in keys if matches[key][1:] and all(fact in always[one] for one in matches[key])
            ]
            if fitting or actions[name].demonstrated or schema.any_arguments:
                barred[fitting[0] if fitting else name].add(fact)
    for key in set(barred).intersection(matches):
        for name in set(barred).intersection(matches[key]):
            barred[name] -= barred[key]
    return _named(schema, question, barred)


def _barred(schema: Schema, text: str) -> tuple[Barred, Barred]:
    """For each skill, the facts that the question is about, and all that it is not known to start with.

    A declaration binds all ground actions of a name, so only what bars each of them counts.
    """
    grounder = Grounder(schema)
    asked: Barred = defaultdict(set)
    always: Barred = {}
    for operator, action in schema.actions:
        barring = set()
        for one in operator.preconditions:
            situations = grounder.situations(operator, action, one)
            alone = {grounder.assignments[facts[0]] for facts in situations if len(facts) == 1}
            if one.question == text:
                asked[action.name] |= alone
            if one.question == text or (not one.question and not one.doubt):
                barring |= alone
        always[action.name] = always.get(action.name, barring) & barring
    return {name: facts & always[name] for name, facts in asked.items()}, always


def templates_of(action: Action) -> Iterator[str]:
    """Its name with `*` for some of its arguments, the widest first."""
    for count in range(len(action.words), 0, -1):
        for words in itertools.combinations(action.words, count):
            key = action.name
            for word in words:
                key = key.replace(word, "*", 1)
            if arguments_of(key, action.name) == words:
                yield key


def _named(schema: Schema, question: Question, barred: Barred) -> dict[tuple[Relation, str], list[str]]:
    entries: dict[tuple[Relation, str], list[str]] = defaultdict(list)
    example = results(schema).get(question.fact, set())
    for variable in schema.variables:
        names = {
            (variable.name, value): question.fact if {(variable.name, value)} == example else statement
            for value, statement in zip(variable.values, variable.statements, strict=True)
        }
        for key, facts in barred.items():
            allowed = [name for fact, name in names.items() if fact not in facts]
            if question.holds and allowed == [question.fact] and len(names) > 1:
                entries["needs", key] += allowed
            elif len(allowed) < len(names):
                entries["not_while", key] += [name for fact, name in names.items() if fact in facts]
    return dict(entries)
