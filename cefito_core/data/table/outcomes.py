"""The column `outcome`: whether a step worked, failed, or is to be left out."""

from __future__ import annotations

import re
from typing import Final, Literal

from cefito_core.data.names import name_key
from cefito_core.errors import DataError

Outcome = Literal["", "failed", "left out"]
WORKED: Final = ""
FAILED: Final = "failed"
LEFT_OUT: Final = "left out"

# A spreadsheet saves true and false in its own language.
_SPELLINGS: dict[Outcome, str] = {
    WORKED: "ok okay done worked success succeeded successful complete completed pass passed good "
    "yes y true 1 wahr vrai verdadero verdadeiro vero waar",
    FAILED: "failed fail failure unsuccessful notok nok error aborted timeout timedout bad "
    "no n false 0 falsch faux falso onwaar",
    LEFT_OUT: "leftout leaveout skip skipped ignore ignored",
}
_MEANINGS = {word: outcome for outcome, words in _SPELLINGS.items() for word in words.split()}


def outcome_of(cell: str) -> Outcome | None:
    """What the cell means, or None if that is not known."""
    text = name_key(cell)
    word = re.sub(r"(?<=[a-z])[ _-]|(?<=\d)[.,]0+$|(?<=[a-z])[.!]$", "", text)
    return _MEANINGS.get(word) if text else WORKED


def parse_outcome(cell: str) -> Outcome:
    if (outcome := outcome_of(cell)) is None:
        raise DataError(
            f"{cell!r} is unknown. Write ok, {FAILED} or {LEFT_OUT}, or leave it empty. "
            "If the column holds notes of your own, give it another title."
        )
    return outcome
