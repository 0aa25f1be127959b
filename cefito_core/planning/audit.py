"""What a bundle has learned, as sentences that an engineer can check before a robot moves."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from cefito_core.bundle.manifest import Manifest
from cefito_core.domain.ground import UNTRIED, Rule, Skill
from cefito_core.domain.grounding import ground
from cefito_core.domain.questions import questions
from cefito_core.domain.schema import Evidence, Operator, Precondition, Schema
from cefito_core.planning.facts.explain import WaysBack, listed
from cefito_core.planning.facts.refusals import flaws
from cefito_core.planning.facts.space import Space

Entry = dict[str, Any]


def audit(manifest: Manifest) -> Entry:
    """JSON types, as `cefito inspect --json` prints them."""
    known = manifest.knowledge
    report = {
        "model": manifest.model,
        "kind": manifest.kind,
        "cameras": list(manifest.cameras),
        "verdict": manifest.verdict and manifest.verdict.model_dump(mode="json"),
        "episodes": {split: len(names) for split, names in manifest.episodes.items()},
        "validation": manifest.validation,
        "tasks": {task: list(skills) for task, skills in manifest.tasks.items()},
        "things": [],
        "objects": [],
        "places": [],
        "goals": {},
        "operators": [],
        "questions": [],
        "skills": [
            {"name": name, "cost": known.costs.get(name, 1.0), "irreversible": name in known.irreversible}
            for name in manifest.actions
        ],
    }
    return report | (_Learned(manifest.cell).report(manifest.actions) if manifest.cell else {})


class _Learned:
    def __init__(self, schema: Schema) -> None:
        self._schema, self._domain = schema, ground(schema)
        self._flaws, self._ways_back = flaws(self._domain), WaysBack(Space(self._domain))
        self._statements = {
            (v.name, value): text
            for v in schema.variables
            for value, text in zip(v.values, v.statements, strict=True)
        }
        self._grounds: dict[str, list[int]] = {}
        for number, skill in enumerate(self._domain.skills):
            self._grounds.setdefault(skill.name, []).append(number)

    def report(self, skills: Sequence[str]) -> Entry:
        schema, domain = self._schema, self._domain
        return {
            "things": [
                thing.model_dump() | {"facts": list(variable.statements)}
                for thing, variable in zip(domain.things, schema.variables, strict=True)
            ],
            "objects": list(schema.objects),
            "places": list(schema.places),
            "goals": {
                task: [domain.facts[fact].name for fact in goal] for task, goal in domain.goals.items()
            },
            "operators": [self._operator(operator) for operator in schema.operators],
            "questions": [question.model_dump() for question in questions(schema)],
            "skills": [self._skill(name) for name in skills],
        }

    def _operator(self, operator: Operator) -> Entry:
        """Its effects are told for its most demonstrated skill, which is `example`."""
        actions = operator.actions
        best = max(actions, key=lambda action: action.examples)
        (example, *_) = (
            skill
            for skill, (_, action) in zip(self._domain.skills, self._schema.actions, strict=True)
            if action is best
        )
        shown = _unique(action.name for action in actions if action.demonstrated)
        general = [(one, "") for one in operator.preconditions]
        own = [(one, f'For "{action.name}": ') for action in actions for one in action.preconditions]
        return {
            "template": operator.template,
            "skills": shown,
            "untried": _unique(action.name for action in actions if action.name not in shown),
            "untried_allowed": self._schema.any_arguments,
            "examples": sum(max(one.examples for one in actions if one.name == name) for name in shown),
            "parameters": [
                {"role": one.role, "values": _unique(action.arguments[number] for action in actions)}
                for number, one in enumerate(operator.parameters)
            ],
            "example": example.name,
            "effects": self._effects(example),
            "preconditions": _unique(
                f"{whose}{self._precondition(one)}" for one, whose in general + own if not one.doubt
            ),
            "doubts": _unique(
                f"{whose}{self._precondition(one)}" for one, whose in general + own if one.doubt
            ),
        }

    def _precondition(self, precondition: Precondition) -> str:
        evidence = _evidence(precondition.evidence)
        if precondition.text:
            text = precondition.text.rstrip(".")
            text = f"In doubt: {text}" if precondition.doubt else text[0].upper() + text[1:]
            return f"{text} ({evidence}{'; declared a habit' * precondition.lifted})."
        facts = [
            " or ".join(f'"{self._statements.get((str(atom.subject), str(v)), v)}"' for v in atom.values)
            for atom in precondition.never
        ]
        return _barring(facts, precondition.doubt, evidence)

    def _skill(self, name: str) -> Entry:
        """Of several ground actions, it has the worst figures and all the effects."""
        numbers = [
            n for n in self._grounds[name] if self._domain.skills[n].fault != UNTRIED
        ] or self._grounds[name]
        skills = [self._domain.skills[number] for number in numbers]
        flaw = self._flaws[numbers[0]] if all(self._flaws[number] for number in numbers) else ""
        declared = any(skill.irreversible for skill in skills)
        lasting = any(map(self._ways_back.never_undone, numbers))
        warnings = [f"Never planned: {flaw}"] * bool(flaw)
        warnings += ["It is declared irreversible."] * declared
        warnings += ["The data shows nothing that undoes it."] * lasting
        # What tells its ground actions apart is no precondition of the skill.
        common = set.intersection(*({rule.facts for rule in skill.rules} for skill in skills))
        return {
            "name": name,
            "template": skills[0].template,
            "arguments": list(skills[0].arguments),
            "examples": max(skill.examples for skill in skills),
            "reliability": min(skill.reliability for skill in skills),
            "cost": skills[0].cost,
            "irreversible": declared or lasting,
            "fault": flaw,
            "effects": _unique(sentence for skill in skills for sentence in self._effects(skill)),
            "preconditions": [self._rule(rule, False) for rule in skills[0].rules if rule.facts in common],
            "doubts": _unique(self._rule(rule, True) for skill in skills for rule in skill.doubts),
            "warnings": warnings,
        }

    def _effects(self, skill: Skill) -> list[str]:
        domain = self._domain

        def named(fact: int) -> str:
            return f'"{domain.facts[fact].name}"'

        def thing(fact: int) -> str:
            return domain.things[domain.facts[fact].thing].name

        def turn(old: int, new: int) -> str:
            if domain.things[domain.facts[old].thing].kind == "count":
                change = int(domain.facts[new].value) - int(domain.facts[old].value)
                return (
                    f"It {'raises' if change > 0 else 'lowers'} the number of {thing(old)} by {abs(change)}"
                )
            if (new, old) in skill.turns:
                return f"It switches {thing(old)} between {named(min(old, new))} and {named(max(old, new))}"
            return f"It turns {thing(old)} from {named(old)} to {named(new)}"

        said = [f"Afterwards {named(fact)} holds for {thing(fact)}" for fact in skill.sets]
        said += _unique(turn(old, new) for old, new in skill.turns)
        return [f"{sentence} (examples: {skill.examples})." for sentence in said]

    def _rule(self, rule: Rule, doubt: bool) -> str:
        facts = [f'"{self._domain.facts[fact].name}"' for fact in rule.facts]
        return _barring(facts, doubt, _evidence(Evidence(**rule.model_dump(exclude={"facts", "detour"}))))


def _barring(facts: Sequence[str], doubt: bool, evidence: str) -> str:
    opening = "It may be unable to start" if doubt else "It cannot start"
    return f"{opening} while {listed(facts)} {'hold together' if facts[1:] else 'holds'} ({evidence})."


def _evidence(evidence: Evidence) -> str:
    if evidence.declared:
        return "declared"
    if not evidence.examples:
        counts = f"examples that did: {evidence.seen}, by chance {evidence.expected:.1f}"
    else:
        lines = f", such as line {evidence.lines[0]} of steps.csv" if evidence.lines else ""
        counts = f"steps for it: {evidence.examples}{lines}; against: {evidence.seen}"
    return f"{counts}; {evidence.certainty:.0%} certain"


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
