"""Names of actions, tasks and episodes, as people type them."""

from __future__ import annotations

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff]")
# What Excel, LibreOffice and Google Sheets show for a failed formula, in the languages they come in.
_SPREADSHEET_ERROR = re.compile(
    r"#(n/[adb]|nv|n\.a\.|n\.d\.?|n\.\s?v\.?|nb|i/t|yok|saknas!?|puuttuu!?|hiányzik|není_k_dispozici|н/д"
    r"|getting_data|n/a n/a|[¡¿]?[^\W\d][\w/.]*[!?]|#{2,})|err:\d{3}"
)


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


def is_spreadsheet_error(name: str) -> bool:
    """Whether this is `#N/A`, `#REF!` or the like, which a formula left in place of a name."""
    return bool(_SPREADSHEET_ERROR.fullmatch(name_key(name).removeprefix("=")))


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence with the `known` names that are closest to `name`."""
    by_key = {name_key(other): other for other in known}
    close = difflib.get_close_matches(name_key(name), by_key, cutoff=0.5)
    if close:
        return f"Did you mean {' or '.join(repr(by_key[key]) for key in close)}?"
    shown = ", ".join(map(repr, list(by_key.values())[:8]))
    return f"Choose from {shown}{' and more' if len(by_key) > 8 else ''}."
