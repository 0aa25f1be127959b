"""Names of actions, tasks and episodes, as people type them."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")


def clean_name(text: str) -> str:
    """`text` with single spaces, composed accents, and no colour codes or invisible characters."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def name_key(text: str) -> str:
    """Equal for spellings of one name, such as `Open Drawer` and `open drawer `."""
    folded = unicodedata.normalize("NFKC", clean_name(text)).casefold()
    return " ".join(unicodedata.normalize("NFKC", folded).split())


def unify_spellings(names: Iterable[str]) -> dict[str, str]:
    """Map each spelling to the commonest spelling of the same name; the earliest wins a tie."""
    chosen: dict[str, str] = {}
    return {name: chosen.setdefault(name_key(name), name) for name, _ in Counter(names).most_common()}
