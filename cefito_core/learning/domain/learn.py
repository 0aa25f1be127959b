"""From traces to a schema."""

from __future__ import annotations

from collections import defaultdict
from typing import Literal

import numpy as np

from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.amend import amend
from cefito_core.domain.schema import Action, Operator, Parameter, Schema
from cefito_core.learning.domain.candidates import Scopes
from cefito_core.learning.domain.drafts import Draft, effects_of, make_drafts
from cefito_core.learning.domain.fixtures import on_variables
from cefito_core.learning.domain.goals import find_goals
from cefito_core.learning.domain.pairings import add_pairings, find_types
from cefito_core.learning.domain.places import on_places
from cefito_core.learning.domain.replay import replay
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.traces import Traces
from cefito_core.learning.domain.weighing import add_preconditions

_ROLES: tuple[Literal["object", "destination", "source"], ...] = ("object", "destination", "source")


def learn_schema(traces: Traces, knowledge: Knowledge) -> Schema:
    """Every skill of `traces` has an action; one that was not learned has a fault."""
    steps = Steps(traces)
    played = replay(steps)
    drafts, goals = make_drafts(steps, played), find_goals(steps)
    types = find_types(steps, drafts)
    add_pairings(steps, drafts, types)
    scopes = Scopes(steps, drafts)
    if drafts:
        candidates = [*on_variables(scopes, traces.fixtures_at), *on_places(scopes, goals)]
        add_preconditions(scopes, candidates, purposeful=bool(goals))

    starts = defaultdict(list)
    for row in np.flatnonzero(scopes.sound):
        step = steps.recorded[row]
        starts[step.skill].append(" ".join(map(str, [step.line, *steps.before[row].tolist()])))
    variables = steps.variables
    schema = Schema(
        variables=variables,
        types=types,
        operators=(
            *(_operator(steps, draft, types) for draft in drafts),
            *(_unlearned(steps, skill) for skill, name in enumerate(steps.skills) if name not in starts),
        ),
        goals={
            task: tuple((variables[one].name, variables[one].values[value]) for one, value in goal.items())
            for task, goal in goals.items()
        },
        starts={skill: tuple(texts) for skill, texts in starts.items()},
        suspects=played.suspects,
    )
    return amend(schema, knowledge)


def _operator(steps: Steps, draft: Draft, types: dict[str, tuple[str, ...]]) -> Operator:
    effects, result = effects_of(steps, draft)
    roles = zip(_ROLES, draft.actions[0].arguments, strict=False)
    return Operator(
        template=draft.template,
        parameters=tuple(
            Parameter(role=role, type=next(name for name, members in types.items() if member in members))
            for role, member in roles
        ),
        preconditions=tuple(draft.preconditions),
        effects=effects,
        result=result,
        actions=tuple(draft.actions),
    )


def _unlearned(steps: Steps, skill: int) -> Operator:
    rows, phrase = (steps.skill == skill) & ~steps.failed, steps.phrases[skill]
    if not rows.any():
        fault = "all of its steps failed"
    elif 2 * steps.changed[rows].any(axis=1).sum() <= rows.sum():
        fault = "the pictures show no change in its steps"
    elif rows.sum() == 1:
        fault = "its only step does not fit its name"
    else:
        fault = "its steps do not agree on what it does"
    action = Action(name=phrase.name, words=phrase.arguments, examples=int(rows.sum()), fault=fault)
    return Operator(template=phrase.template, actions=(action,))
