"""Manifests of earlier formats, rewritten as today's. Each step is kept for good."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from cefito_core.domain.ground import Domain, Rule, Skill
from cefito_core.domain.schema import Action, Atom, Effect, Evidence, Operator, Precondition, Schema
from cefito_core.domain.variables import Variable


class FactReader(BaseModel):
    """How to read the graph of format 2, which has one logit for each fact.

    outputs: for each fact of the schema, the number of its logit.
    faintest: for each fact, the lowest logit at which it counts as seen; low for one that can be hidden.
    temperature: divides the logits before they become probabilities.
    strange_above: the score of a camera's strangest patches above which its picture is not read.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    outputs: tuple[int, ...]
    faintest: tuple[float, ...]
    temperature: float = Field(default=1.0, gt=0)
    strange_above: float | None = None


def migrate(content: Mapping[str, Any]) -> Mapping[str, Any]:
    """The content of any `manifest.json`, in today's format."""
    if content.get("format_version") == 1:  # only the sequence model, which planned by the training settings
        content = {**content, "format_version": 2, "planning": content.get("settings")}
    if content.get("format_version") == 2:  # a ground domain with one skill for each action
        content = {**content, "format_version": 3}
        if stored := content.get("domain"):
            domain = Domain.model_validate(stored)
            outputs = [fact for thing in range(len(domain.things)) for fact in domain.facts_of(thing)]
            faintest = [stored["facts"][fact].get("faintest", 0.0) for fact in outputs]
            reader = {**stored, "outputs": outputs, "faintest": faintest}
            content = {**content, "cell": schema_of(domain), "fact_reader": reader}
    return content


def schema_of(domain: Domain) -> Schema:
    """A schema without parameters that grounds to `domain`, its facts numbered through the things."""
    names, variables = _distinct(thing.name for thing in domain.things), []
    assignments: dict[int, tuple[str, str]] = {}
    for number, (name, thing) in enumerate(zip(names, domain.things, strict=True)):
        numbers = domain.facts_of(number)
        facts = [domain.facts[fact] for fact in numbers]
        values = _distinct(fact.value or fact.name for fact in facts)
        assignments |= {fact: (name, value) for fact, value in zip(numbers, values, strict=True)}
        variables.append(
            Variable(
                name=name,
                kind=thing.kind,
                values=values,
                statements=tuple(fact.name for fact in facts),
                subjects=tuple(fact.subject for fact in facts),
                reliability=thing.reliability,
                blind=thing.blind,
            )
        )
    return Schema(
        variables=tuple(variables),
        operators=tuple(_operator(skill, assignments) for skill in domain.skills),
        goals={task: tuple(assignments[fact] for fact in goal) for task, goal in domain.goals.items()},
    )


def _operator(skill: Skill, assignments: Mapping[int, tuple[str, str]]) -> Operator:
    evidence = Evidence(examples=skill.examples)
    effects = [
        Effect(variable=assignments[f][0], value=assignments[f][1], evidence=evidence) for f in skill.sets
    ]
    turns: dict[str, list[tuple[str, str]]] = {}
    for old, new in skill.turns:
        turns.setdefault(assignments[old][0], []).append((assignments[old][1], assignments[new][1]))
    effects += [Effect(variable=name, turns=tuple(pairs), evidence=evidence) for name, pairs in turns.items()]

    def preconditions(rules: Sequence[Rule], doubt: bool) -> list[Precondition]:
        return [
            Precondition(
                never=tuple(Atom(subject=assignments[f][0], values=(assignments[f][1],)) for f in rule.facts),
                evidence=Evidence(**rule.model_dump(exclude={"facts", "detour"})),
                doubt=doubt,
                detour=rule.detour,
            )
            for rule in rules
        ]

    kept = {"name", "examples", "fault", "reliability", "cost", "irreversible", "demonstrated"}
    return Operator(
        template=skill.template,
        preconditions=(*preconditions(skill.rules, False), *preconditions(skill.doubts, True)),
        effects=tuple(effects),
        result=None if skill.result is None else skill.sets.index(skill.result),
        actions=(Action(words=skill.arguments, **skill.model_dump(include=kept)),),
    )


def _distinct(names: Iterable[str]) -> tuple[str, ...]:
    """A name that comes again gets a number."""
    found: list[str] = []
    for name in names:
        found.append(f"{name} ({len(found) + 1})" if name in found else name)
    return tuple(found)
