"""What a bundle has learned, as sentences that an engineer can check before a robot moves."""

from __future__ import annotations

from typing import Any

from cefito_core.bundle.manifest import Manifest
from cefito_core.domain.ground import Domain, Rule, Skill
from cefito_core.planning.facts.explain import WaysBack, listed
from cefito_core.planning.facts.refusals import flaws
from cefito_core.planning.facts.space import Space


def audit(manifest: Manifest) -> dict[str, Any]:
    """JSON types, as `cefito inspect --json` prints them."""
    domain = manifest.domain if manifest.model == "facts" else None
    return {
        "model": manifest.model,
        "kind": manifest.kind,
        "cameras": list(manifest.cameras),
        "verdict": manifest.verdict and manifest.verdict.model_dump(mode="json"),
        "episodes": {split: len(names) for split, names in manifest.episodes.items()},
        "validation": manifest.validation,
        "tasks": {task: list(skills) for task, skills in manifest.tasks.items()},
        "things": _things(domain) if domain else [],
        "skills": _learned(domain) if domain else _declared(manifest),
    }


def _things(domain: Domain) -> list[dict[str, Any]]:
    return [
        thing.model_dump() | {"facts": [domain.facts[fact].name for fact in domain.facts_of(number)]}
        for number, thing in enumerate(domain.things)
    ]


def _declared(manifest: Manifest) -> list[dict[str, Any]]:
    known = manifest.knowledge
    return [
        {"name": name, "cost": known.costs.get(name, 1.0), "irreversible": name in known.irreversible}
        for name in manifest.actions
    ]


def _learned(domain: Domain) -> list[dict[str, Any]]:
    ways_back, entries = WaysBack(Space(domain)), []
    for number, (skill, flaw) in enumerate(zip(domain.skills, flaws(domain), strict=True)):
        lasting = ways_back.never_undone(number)
        warnings = [f"Never planned: {flaw}"] * bool(flaw)
        warnings += ["It is declared irreversible."] * skill.irreversible
        warnings += ["The data shows nothing that undoes it."] * lasting
        entries.append(
            {
                "name": skill.name,
                "template": skill.template,
                "arguments": list(skill.arguments),
                "examples": skill.examples,
                "reliability": skill.reliability,
                "cost": skill.cost,
                "irreversible": skill.irreversible or lasting,
                "fault": flaw,
                "effects": _effects(domain, skill),
                "preconditions": [_rule(domain, rule, "It cannot start") for rule in skill.rules],
                "doubts": [_rule(domain, rule, "It may be unable to start") for rule in skill.doubts],
                "warnings": warnings,
            }
        )
    return entries


def _effects(domain: Domain, skill: Skill) -> list[str]:
    def named(fact: int) -> str:
        return f'"{domain.facts[fact].name}"'

    def thing(fact: int) -> str:
        return domain.things[domain.facts[fact].thing].name

    said = [f"Afterwards {named(fact)} holds for {thing(fact)}" for fact in skill.sets]
    for old, new in skill.turns:
        if (new, old) not in skill.turns:
            said.append(f"It turns {thing(old)} from {named(old)} to {named(new)}")
        elif old < new:
            said.append(f"It switches {thing(old)} between {named(old)} and {named(new)}")
    return [f"{sentence} (examples: {skill.examples})." for sentence in said]


def _rule(domain: Domain, rule: Rule, opening: str) -> str:
    facts = listed(f'"{domain.facts[fact].name}"' for fact in rule.facts)
    evidence = f"examples that did: {rule.seen}, by chance {rule.expected:.1f}; {rule.certainty:.0%} certain"
    verb = "hold together" if len(rule.facts) > 1 else "holds"
    return f"{opening} while {facts} {verb} ({'declared' if rule.declared else evidence})."
