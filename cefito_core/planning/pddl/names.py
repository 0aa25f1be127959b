"""PDDL names for a domain's skills, arguments and facts. No two things share one."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field

from cefito_core.domain.ground import Domain

Atom = tuple[str, ...]  # a predicate or an action, then its arguments

_RESERVED = re.compile(
    r"all|always|and|assign|at|cefito|decrease|define|domain|duration|either|end|exists|false|forall|imply"
    r"|increase|maximize|minimize|not|number|object|or|over|preference|problem|sometime|start|total-cost"
    r"|total-time|true|undefined|when|within"
)
_LONGEST = 60
UNIT_TYPE, UNIT = "unit-kind", "the-unit"  # for a quantifier to range over


@dataclass
class Action:
    """The skills of one template. can: which arguments make a skill. result: that its result holds."""

    name: str
    template: str
    can: str = ""
    result: str = ""
    cost: str = ""
    types: list[str] = field(default_factory=list)
    skills: dict[int, tuple[str, ...]] = field(default_factory=dict)

    @property
    def parameters(self) -> list[str]:
        return [f"?x{number}" for number in range(1, len(self.types) + 1)]


class Names:
    """steps: one for each skill. atoms: one for each fact. objects: by type."""

    def __init__(self, domain: Domain) -> None:
        self._taken = {UNIT_TYPE, UNIT}
        words = dict.fromkeys(word for skill in domain.skills for word in skill.arguments)
        objects = {word: self._claim(word, "item") for word in words}
        by_template: dict[tuple[str, int], Action] = {}
        self.steps: list[Atom] = []
        for number, skill in enumerate(domain.skills):
            key, arguments = (
                (skill.template, len(skill.arguments)),
                tuple(map(objects.__getitem__, skill.arguments)),
            )
            if key in by_template and arguments in by_template[key].skills.values():
                key, arguments = (skill.name, -number), ()
            if key not in by_template:
                by_template[key] = Action(self._claim(key[0], "skill"), key[0])
            by_template[key].skills[number] = arguments
            self.steps.append((by_template[key].name, *arguments))
        self.actions = list(by_template.values())
        self.objects = self._sort_into_types()

        results: dict[int | None, Atom] = {}
        for action in self.actions:
            action.can, action.result, action.cost = (
                self._claim(f"{prefix} {action.name}", prefix) for prefix in ("can", "after", "cost")
            )
            for number, arguments in action.skills.items():
                results.setdefault(domain.skills[number].result, (action.result, *arguments))
        self.atoms = [
            results.get(number) or (self._claim(fact.name, "fact"),)
            for number, fact in enumerate(domain.facts)
        ]

    def _sort_into_types(self) -> dict[str, list[str]]:
        """Objects that can stand in the same place of some action have one type."""
        places: dict[tuple[str, int], set[str]] = defaultdict(set)
        for name, *arguments in self.steps:
            for place, argument in enumerate(arguments):
                places[name, place].add(argument)
        groups: list[set[str]] = []
        for group in places.values():
            overlapping = [other for other in groups if other & group]
            groups = [other for other in groups if not other & group] + [group.union(*overlapping)]
        objects = {
            self._claim(f"kind {number}", "kind"): sorted(group) for number, group in enumerate(groups, 1)
        }
        type_of = {name: kind for kind, names in objects.items() for name in names}
        for action in self.actions:
            action.types = [type_of[name] for name in next(iter(action.skills.values()))]
        return objects

    def _claim(self, text: str, kind: str) -> str:
        """A new name, as like `text` as lower-case ASCII letters, digits and hyphens allow."""
        plain = "".join(
            c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c)
        )
        stem = "-".join(re.findall("[a-z0-9]+", plain))[:_LONGEST]
        if not stem[:1].isalpha() or _RESERVED.fullmatch(stem):
            stem = f"{kind}-{stem}".rstrip("-")
        name, count = stem, 1
        while name in self._taken:
            count += 1
            name = f"{stem}-{count}"
        self._taken.add(name)
        return name
