"""What got worse from one bundle to the next."""

from __future__ import annotations

from collections.abc import Iterator

from cefito_core.bundle.manifest import Manifest
from cefito_core.bundle.verdict import Verdict
from cefito_core.domain.ground import Domain
from cefito_core.domain.grounding import ground
from cefito_core.domain.schema import Schema

_NOTICEABLE = 0.02  # a drop in reliability
_SHOWN = 3


def compared(verdict: Verdict, earlier: Manifest, schema: Schema) -> Verdict:
    """`verdict` with a last sentence on how `schema` compares with the earlier bundle's."""
    assert earlier.cell is not None
    losses = list(_in_skills(earlier.cell, schema))
    if earlier.perception:  # an older format names its variables otherwise
        losses += [*_in_reading(earlier.cell, schema), *_in_freedom(ground(earlier.cell), ground(schema))]
    if earlier.verdict and earlier.verdict.usable and not verdict.usable:
        losses.insert(0, "that was usable")
    said = (
        f"Worse than the earlier bundle: {'; '.join(losses)}."
        if losses
        else "Nothing got worse than in the earlier bundle."
    )
    return verdict.model_copy(update={"summary": f"{verdict.summary} {said}"})


def _in_skills(old: Schema, new: Schema) -> Iterator[str]:
    was, now = (
        {a.name: a.reliability for _, a in schema.actions if a.demonstrated and not a.fault}
        for schema in (old, new)
    )
    if lost := [name for name in was if name not in now]:
        yield f"it no longer plans {_some(lost)}"
    if weaker := [name for name in was if now.get(name, 1) < was[name] - 2 * _NOTICEABLE]:
        yield f"it is less sure what happens in {_some(weaker)}"


def _in_reading(old: Schema, new: Schema) -> Iterator[str]:
    was, now = ({one.name: one for one in schema.variables if not one.blind} for schema in (old, new))
    if lost := [name for name in was if name not in now]:
        yield f"it no longer reads {_some(lost)}"
    if weaker := [
        name for name in was if name in now and now[name].reliability < was[name].reliability - _NOTICEABLE
    ]:
        yield f"it misreads {_some(weaker)} more often"


def _in_freedom(old: Domain, new: Domain) -> Iterator[str]:
    """Skills that are now barred in situations which the earlier bundle knew, and allowed."""
    known = {fact.name for fact in old.facts}
    was, now = (
        {
            (skill.name, facts)
            for skill in domain.skills
            if skill.demonstrated
            for rule in skill.rules
            if (facts := frozenset(domain.facts[fact].name for fact in rule.facts)) <= known
        }
        for domain in (old, new)
    )
    planned = {skill.name for skill in old.skills if skill.demonstrated}
    if stricter := sorted({name for name, _ in now - was} & planned):
        yield f"it can start {_some(stricter)} in fewer situations"


def _some(names: list[str]) -> str:
    more = f" and {len(names) - _SHOWN} more" * (len(names) > _SHOWN)
    return ", ".join(f'"{name}"' for name in names[:_SHOWN]) + more
