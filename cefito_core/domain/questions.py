"""What to ask the user where the data cannot tell a precondition from a habit."""

from __future__ import annotations

from collections import defaultdict

from pydantic import BaseModel, ConfigDict

from cefito_core.domain.amend import results
from cefito_core.domain.grounding import Facts, Grounder
from cefito_core.domain.schema import Action, Assignment, Precondition, Schema


class Question(BaseModel):
    """Must `fact` hold, or not hold, before `skill`? Both may be one example of what `text` asks.

    Yes is `needs` or `not_while` in `skills.yaml`, and no is `regardless_of`.
    """

    model_config = ConfigDict(frozen=True)

    text: str
    skill: str
    fact: str
    holds: bool


def questions(schema: Schema) -> list[Question]:
    """The open ones, most useful first: those that bar most, and of the doubts those that cost plans most."""
    grounder = Grounder(schema)
    sizes = {variable.name: len(variable.values) for variable in schema.variables}
    worth: dict[str, float] = defaultdict(float)
    examples: dict[str, tuple[Action, list[Assignment]]] = {}
    answered = set()
    for operator, action in schema.actions:
        if action.fault or not (action.demonstrated or schema.any_arguments):
            continue
        declared: set[Facts] = set()
        settled: set[Facts] = set()
        for one in (*operator.preconditions, *action.preconditions):
            if not (one.doubt or one.question):
                found = declared if one.evidence.declared else settled
                found.update(grounder.situations(operator, action, one))
        for one in operator.preconditions:
            if one.question and not one.lifted:
                alone = [facts for facts in grounder.situations(operator, action, one) if len(facts) == 1]
                barred = [grounder.assignments[fact] for (fact,) in alone if (fact,) not in settled]
                if not declared.isdisjoint(alone):
                    answered.add(one.question)
                worth[one.question] += _weight(one) * min(1.0, sum(1 / sizes[name] for name, _ in barred))
                known = examples.get(one.question)
                if barred and (not known or known[0].examples < action.examples):
                    examples[one.question] = action, barred
    names = _fact_names(schema)
    open_ = sorted((text for text in examples if text not in answered), key=lambda text: -worth[text])
    return [_question(schema, names, text, *examples[text]) for text in open_]


def _weight(precondition: Precondition) -> float:
    return precondition.evidence.certainty if precondition.doubt else 1.0


def _fact_names(schema: Schema) -> dict[Assignment, str]:
    """The demonstrated skill that brings each fact about, where there is one."""
    shown = {action.name for _, action in schema.actions if action.demonstrated}
    return {
        min(facts): skill for skill, facts in results(schema).items() if len(facts) == 1 and skill in shown
    }


def _question(
    schema: Schema, names: dict[Assignment, str], text: str, action: Action, barred: list[Assignment]
) -> Question:
    variable = next(one for one in schema.variables if one.name == barred[0][0])
    allowed = [(variable.name, value) for value in variable.values if (variable.name, value) not in barred]
    holds = len(allowed) == 1 and (allowed[0] in names or len(barred) > 1 or barred[0] not in names)
    fact = allowed[0] if holds else barred[0]
    statement = variable.statements[variable.values.index(fact[1])]
    return Question(text=text, skill=action.name, fact=names.get(fact, statement), holds=holds)
