"""PDDL names for a schema's objects, places, facts and actions. No two things share one."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Collection

from cefito_core.domain.pddl.text import negated, write
from cefito_core.domain.schema import Schema

AT, AWAY = "is-at", "not-at"
PARAMETERS = {"object": "?x", "destination": "?to", "source": "?from"}
_RESERVED = re.compile(
    r"all|always|and|assign|at|cefito|decrease|define|domain|duration|either|end|exists|false|forall|imply"
    r"|increase|maximize|minimize|not|number|object|or|over|preference|problem|sometime|start|total-cost"
    r"|total-time|true|undefined|when|within|part|place|unit|the-unit|is-at|not-at|load|arm-free"
)
_LONGEST = 60


class Names:
    """constants: for each object and place. An object is a place too, since others may stand on it."""

    def __init__(self, schema: Schema) -> None:
        self._taken: set[str] = set()
        self._values = {variable.name: variable.values for variable in schema.variables}
        self.objects, self.places = schema.objects, schema.places
        self.constants = {name: self.claim(name, "item") for name in (*self.objects, *self.places)}
        # A fact that is named after its skill leaves the plain name to the action.
        skills = {action.name for _, action in schema.actions}
        self.predicates = {
            (one.name, value): self.claim(
                f"after {text}" if text in skills else text.removeprefix("the "), "fact"
            )
            for one in schema.variables
            if one.kind != "object"
            for value, text in zip(one.values, one.statements, strict=True)
        }

    def atom(self, variable: str, value: str) -> str:
        if variable in self.objects:
            return write(AT, self.constants[variable], self.constants[value])
        return write(self.predicates[variable, value])

    def none_of(self, variable: str, barred: Collection[str]) -> list[str]:
        """Literals which say that the variable has none of these values."""
        allowed = [value for value in self._values[variable] if value not in barred]
        if len(allowed) == 1 and barred:
            return [self.atom(variable, allowed[0])]
        return [negated(self.atom(variable, value)) for value in self._values[variable] if value in barred]

    def claim(self, text: str, kind: str) -> str:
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
