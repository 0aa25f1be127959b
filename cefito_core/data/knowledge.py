"""What the user declares about skills in `skills.yaml`, beside `steps.csv`."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Literal

from pydantic import BaseModel, ConfigDict

from cefito_core.data.names import clean_name, name_key

KNOWLEDGE_NAME = "skills.yaml"
Relation = Literal["needs", "not_while", "regardless_of"]
RELATIONS: tuple[Relation, ...] = ("needs", "not_while", "regardless_of")
# `_` is a placeholder only where it stands alone, since snake_case names are full of it.
PLACEHOLDER = re.compile(r"(?:\*|(?<!\w)_(?![^\W\d]))(\d*)")


class Knowledge(BaseModel):
    """Skills are named in the dataset's spelling.

    A fact is named by the skill that brings it about, or by a statement such as "the door is closed".
    Statements and pairings that were never demonstrated are kept as written, for `domain.amend` to check.

    costs: above zero; a skill that is not listed costs 1.
    irreversible: the skills that cannot be undone.
    any_arguments: the robot's skills take any object and place of the right kind.
    needs: for a skill, the facts that must hold before it runs.
    not_while: for a skill, the facts that must not hold.
    regardless_of: for a skill, the facts that are habits and no preconditions.
    templates: for each of those three, the entries that were written for a whole template.
    """

    model_config = ConfigDict(frozen=True)

    costs: dict[str, float] = {}
    irreversible: tuple[str, ...] = ()
    any_arguments: bool = False
    needs: dict[str, tuple[str, ...]] = {}
    not_while: dict[str, tuple[str, ...]] = {}
    regardless_of: dict[str, tuple[str, ...]] = {}
    templates: dict[Relation, dict[str, tuple[str, ...]]] = {}

    def entries(self, relation: Relation) -> dict[str, tuple[str, ...]]:
        return {"needs": self.needs, "not_while": self.not_while, "regardless_of": self.regardless_of}[
            relation
        ]

    def expanded(self, skills: Iterable[str]) -> Knowledge:
        """With the templates' entries written out for each of `skills` that they match.

        The dataset's skills are written out already. What a skill's own entry says of a fact wins.
        """
        spelled = spellings(skills)
        tables = {relation: dict(self.entries(relation)) for relation in RELATIONS}
        for skill in dict.fromkeys(spelled.values()):
            own = {name_key(fact) for table in tables.values() for fact in table.get(skill, ())}
            for relation, templates in self.templates.items():
                facts = [
                    fact
                    for template, patterns in templates.items()
                    for text in facts_for(template, patterns, skill)
                    for fact in [spelled.get(name_key(text), text)]
                    if name_key(fact) not in own
                    and (relation != "needs" or name_key(fact) != name_key(skill))
                ]
                if facts:
                    tables[relation][skill] = tuple(dict.fromkeys([*tables[relation].get(skill, ()), *facts]))
        return self.model_copy(update={str(relation): table for relation, table in tables.items()})


def spellings(skills: Iterable[str]) -> dict[str, str]:
    """Each skill by its `name_key`, and also by that without a final full stop."""
    exact = {name_key(skill): skill for skill in skills}
    return {key.removesuffix("."): skill for key, skill in exact.items()} | exact


def arguments_of(template: str, skill: str) -> tuple[str, ...] | None:
    """What stands in `skill` for each placeholder of `template`, or None if it does not match."""
    fixed = PLACEHOLDER.split(clean_name(template).removesuffix("."))[::2]
    pattern = "(.+?)".join(map(re.escape, fixed))
    match = re.fullmatch(pattern, clean_name(skill).removesuffix("."), re.IGNORECASE)
    return match.groups() if match else None


def facts_for(template: str, patterns: Iterable[str], skill: str) -> list[str]:
    """`patterns` with the arguments of `skill` filled in: `*2` is its second. Empty if it does not match."""
    arguments = arguments_of(template, skill)
    if not arguments:
        return []
    return [PLACEHOLDER.sub(lambda found: arguments[int(found[1] or 1) - 1], pattern) for pattern in patterns]
