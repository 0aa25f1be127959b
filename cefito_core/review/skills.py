"""Each operator in plain sentences, with the recorded steps that are their evidence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from cefito_core.data.episodes import Step
from cefito_core.domain.grounding import Grounder, bind
from cefito_core.domain.schema import Action, Effect, Evidence, Operator, Precondition, Schema
from cefito_core.planning.audit import Entry
from cefito_core.planning.facts.explain import listed
from cefito_core.review.bundle import Bundle
from cefito_core.review.entries import templates_of
from cefito_core.review.table import Table

_STEPS_SHOWN = 4


class Condition(NamedTuple):
    """standing: declared, learned, in doubt or habit. skills: those that it binds, if not all.

    lifted_for: those that the user freed of it, while it still binds others.
    """

    text: str
    standing: str
    evidence: Evidence
    skills: list[str]
    lifted_for: list[str]
    steps: list[Step]


class Card(NamedTuple):
    """skills: the demonstrated ones, as `audit` has them. example: a step that `sentence` describes."""

    title: str
    sentence: str
    skills: list[Entry]
    untried: int
    conditions: list[Condition]
    example: Step | None


def cards(bundle: Bundle, table: Table | None) -> list[Card]:
    """One for each operator. A sequence bundle has none, and gets a bare one for each skill."""
    skills, schema = {one["name"]: one for one in bundle.report["skills"]}, bundle.manifest.cell
    if schema is None:
        return [Card(name, "", [one], 0, [], _example(table, name, None)) for name, one in skills.items()]
    found, grounder = [], Grounder(schema)
    for operator in schema.operators:
        names = list(dict.fromkeys(action.name for action in operator.actions))
        best = max(operator.actions, key=lambda action: action.examples)
        starts = [int(text.split()[0]) for text in schema.starts.get(best.name, ())]
        shown = [skills[name] for name in names if name in skills]
        found.append(
            Card(
                next(templates_of(best), operator.template) if names[1:] else best.name,
                _sentence(schema, operator, best),
                shown,
                len(names) - len(shown),
                _conditions(grounder, operator, table),
                _example(table, best.name, starts or None),
            )
        )
    return found


def evidence_of(schema: Schema, question: str, table: Table | None) -> list[Step]:
    """Steps that made training ask this."""
    return [
        step
        for operator in schema.operators
        for one in operator.preconditions
        if one.question == question
        for step in _steps(table, operator, one.evidence)
    ][:_STEPS_SHOWN]


def quoted(name: str) -> str:
    """A skill's name inside a sentence."""
    return f"“{name.removesuffix('.')}”"


def _example(table: Table | None, skill: str, lines: Iterable[int] | None) -> Step | None:
    return next((step for step in (table.steps_of([skill], lines) if table else ()) if not step.failed), None)


def _steps(table: Table | None, operator: Operator, evidence: Evidence) -> list[Step]:
    """Failed ones first, since they prove most."""
    lines = dict.fromkeys([*evidence.failed[: _STEPS_SHOWN // 2], *evidence.lines])
    return table.steps_of((action.name for action in operator.actions), lines)[:_STEPS_SHOWN] if table else []


def _sentence(schema: Schema, operator: Operator, action: Action) -> str:
    if not operator.effects:
        return f"What {quoted(action.name)} changes was not learned."
    changes = listed(_change(schema, effect, action) for effect in operator.effects)
    return f"After {quoted(action.name)}, {changes}."


def _change(schema: Schema, effect: Effect, action: Action) -> str:
    variable = next(one for one in schema.variables if one.name == bind(effect.variable, action))
    statements = dict(zip(variable.values, variable.statements, strict=True))
    if effect.value is not None:
        value = bind(effect.value, action)
        # Format 2 has no statements: it names a fact by the skill that brings it about.
        return f"“{value}” holds" if statements[value] == value else statements[value]
    if variable.kind == "count" and effect.turns:
        change = int(effect.turns[0][1]) - int(effect.turns[0][0])
        return f"the number of {variable.name} is {abs(change)} {'higher' if change > 0 else 'lower'}"
    turns = ", or ".join(f"from “{old}” to “{new}”" for old, new in effect.turns)
    return f"“{variable.name}” has gone {turns}"


def _conditions(grounder: Grounder, operator: Operator, table: Table | None) -> list[Condition]:
    """One sentence may stand for several preconditions: reaching into a box is putting in and taking out."""
    bound: dict[Precondition, list[str]] = {one: [] for one in operator.preconditions}
    freed: dict[str, list[str]] = defaultdict(list)
    names = {action.name for action in operator.actions}
    for action in operator.actions:
        for one in action.preconditions:
            bound.setdefault(one, []).append(action.name)
        waived = grounder.waived(operator, action)
        for one in operator.preconditions if waived else ():
            if not waived.isdisjoint(grounder.situations(operator, action, one)):
                freed[one.text or _barring(one)].append(action.name)
    found: dict[tuple[str, str], Condition] = {}
    for one, skills in bound.items():
        text, standing = one.text or _barring(one), _standing(one)
        lifted = [] if one.evidence.declared else list(dict.fromkeys(freed[text]))
        everywhere = set(lifted) == names
        found[text, standing] = Condition(
            text,
            "habit" if everywhere else standing,
            one.evidence,
            [] if set(skills) == names else list(dict.fromkeys(skills)),
            [] if everywhere or one.lifted else lifted,
            _steps(table, operator, one.evidence),
        )
    return sorted(found.values(), key=lambda one: (not one.evidence.declared, -one.evidence.certainty))


def _standing(precondition: Precondition) -> str:
    if precondition.evidence.declared:
        return "declared"
    return "habit" if precondition.lifted else "in doubt" if precondition.doubt else "learned"


def _barring(precondition: Precondition) -> str:
    facts = [" or ".join(f"“{value}”" for value in atom.values) for atom in precondition.never]
    return f"It cannot start while {listed(facts)} {'hold together' if facts[1:] else 'holds'}."
