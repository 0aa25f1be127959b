"""All that was learned, and what the user declared, as the `Domain` that a bundle stores."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from cefito_core.data.knowledge import KNOWLEDGE_NAME, Knowledge
from cefito_core.domain.ground import Domain, Fact, Rule, Skill
from cefito_core.errors import DataError
from cefito_core.learning.facts.arguments import parse_names
from cefito_core.learning.facts.conditions import list_conditions
from cefito_core.learning.facts.discovery import Discovery
from cefito_core.learning.facts.preconditions import learn_rules
from cefito_core.learning.facts.replay import Replay
from cefito_core.learning.facts.steps import Ints, Steps
from cefito_core.learning.facts.trust import faintest_logits, fit_temperature, judge_skills, judge_things


def assemble(found: Discovery, steps: Steps, played: Replay, knowledge: Knowledge) -> Domain:
    phrases, thing_of = parse_names(steps.skills), np.zeros(len(found.facts), np.int64)
    holds = np.zeros((len(steps), len(found.facts)), bool)
    for thing, part in enumerate(found.parts):
        thing_of[part.all_facts] = thing
        holds[np.arange(len(steps)), np.array(part.all_facts)[played.values[steps.before, thing]]] = True
    # A mislabelled or misread step would seem to show a skill running where it cannot.
    sound = played.explained | steps.failed
    conditions = list_conditions(phrases, found.facts, thing_of, played.changes, holds)
    rules, doubts = learn_rules(
        conditions, holds[sound], steps.skill[sound], steps.failed[sound], found.results, thing_of
    )

    skills = []
    for number, (phrase, (reliability, fault)) in enumerate(
        zip(phrases, judge_skills(phrases, steps, played), strict=True)
    ):
        sets, turns = _effects(found, number)
        declared = _declared_rules(phrase.name, knowledge, steps.skills, found.results, thing_of)
        skills.append(
            Skill(
                name=phrase.name,
                template=phrase.template,
                arguments=phrase.arguments,
                examples=int(steps.examples[number]),
                result=int(found.results[number]) if found.results[number] >= 0 else None,
                sets=sets,
                turns=turns,
                rules=tuple({rule.facts: rule for rule in (*rules[number], *declared)}.values()),
                doubts=tuple(doubts[number]),
                reliability=reliability,
                fault=fault,
                cost=knowledge.costs.get(phrase.name, 1.0),
                irreversible=phrase.name in knowledge.irreversible,
            )
        )
    facts = (
        Fact(name=fact.name, thing=int(thing), subject=fact.subject, faintest=round(float(faintest), 2))
        for fact, thing, faintest in zip(found.facts, thing_of, faintest_logits(found), strict=True)
    )
    return Domain(
        things=tuple(judge_things(found, steps, played)),
        facts=tuple(facts),
        skills=tuple(skills),
        temperature=fit_temperature(found, steps),
    )


def _effects(found: Discovery, skill: int) -> tuple[tuple[int, ...], tuple[tuple[int, int], ...]]:
    sets, turns = [], []
    for part in found.parts:
        facts = part.all_facts
        ends = [facts[value] for value in part.table[skill, : len(facts)]]
        if len(set(ends)) == 1:
            sets.append(ends[0])
        else:
            turns += [(fact, end) for fact, end in zip(facts, ends, strict=True) if fact != end]
    return tuple(sets), tuple(turns)


def _declared_rules(
    name: str, knowledge: Knowledge, skills: Sequence[str], results: Ints, thing_of: Ints
) -> list[Rule]:
    def result_of(other: str) -> int:
        if other not in skills or results[skills.index(other)] < 0:
            raise DataError(
                f"{KNOWLEDGE_NAME} makes {name!r} depend on the result of {other!r}, but training "
                "found no fixed result of that skill. Name another skill there, or record more of this one."
            )
        return int(results[skills.index(other)])

    forbidden = [result_of(other) for other in knowledge.not_while.get(name, ())]
    for needed in map(result_of, knowledge.needs.get(name, ())):
        forbidden += [
            fact for fact in np.flatnonzero(thing_of == thing_of[needed]).tolist() if fact != needed
        ]
    return [Rule(facts=(fact,), declared=True) for fact in forbidden]
