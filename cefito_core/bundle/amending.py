"""A bundle with other declarations, made without training."""

from __future__ import annotations

from cefito_core.bundle.manifest import Manifest
from cefito_core.data.knowledge import KNOWLEDGE_NAME, RELATIONS, Knowledge
from cefito_core.domain.amend import amend
from cefito_core.domain.grounding import ground
from cefito_core.errors import DataError


def amended(manifest: Manifest, knowledge: Knowledge) -> Manifest:
    """`manifest` with `knowledge` in place of what was declared before. Write it with `folder.reseal`."""
    if manifest.cell is not None:
        return manifest.model_copy(update={"cell": amend(manifest.cell, knowledge), "knowledge": knowledge})
    if parts := [part for part in ("any_arguments", *RELATIONS) if getattr(knowledge, part)]:
        raise DataError(
            f"{KNOWLEDGE_NAME} declares {', '.join(parts)}, but this bundle holds the sequence model, which "
            "takes only costs and irreversible. Take the rest out, or train with `--recipe facts`."
        )
    return manifest.model_copy(update={"knowledge": knowledge})


def declarations(manifest: Manifest) -> list[str]:
    """What was declared about the demonstrated skills, a sentence for each."""
    costs, irreversible, said = manifest.knowledge.costs, manifest.knowledge.irreversible, []
    if manifest.cell is not None:
        domain = ground(manifest.cell)
        skills = [skill for skill in domain.skills if skill.demonstrated]
        costs = {skill.name: skill.cost for skill in skills}
        irreversible = tuple(skill.name for skill in skills if skill.irreversible)
        said += ["Plans may use pairings that were never demonstrated."] * manifest.cell.any_arguments
        for skill in skills:
            for rule in (rule for rule in skill.rules if rule.declared):
                facts = " and ".join(f'"{domain.facts[fact].name}"' for fact in rule.facts)
                said.append(f'"{skill.name}" cannot start with {facts} holding.')
        habits = manifest.knowledge.regardless_of.items()
        said += [f'"{skill}" runs regardless of "{fact}".' for skill, facts in habits for fact in facts]
    said += [f'"{skill}" costs {cost:g}.' for skill, cost in costs.items() if cost != 1]
    said += [f'"{skill}" cannot be undone.' for skill in irreversible]
    return list(dict.fromkeys(said))
