"""PDDL's brackets."""

from __future__ import annotations

import json
from collections.abc import Iterable


def write(*parts: str) -> str:
    return f"({' '.join(filter(None, parts))})"


def negated(formula: str) -> str:
    return formula[5:-1] if formula.startswith("(not ") else write("not", formula)


def joined(connective: str, formulas: Iterable[str]) -> str:
    """`(and …)` or `(or …)`, which one formula does not need."""
    parts = list(dict.fromkeys(formulas))
    return parts[0] if len(parts) == 1 else write(connective, *parts)


def block(head: str, lines: Iterable[str], indent: int = 4) -> str:
    return f"({head}" + "".join(f"\n{' ' * indent}{line}" for line in lines) + ")"


def comment(text: str) -> str:
    """A user's words on one line of ASCII, where they cannot become code."""
    return f"; {json.dumps(text)}"


def code(text: str) -> str:
    return "\n".join(line.partition(";")[0] for line in text.splitlines())
