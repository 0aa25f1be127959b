"""Which file of a dataset's folder holds its declarations."""

from __future__ import annotations

import difflib
import re
from pathlib import Path

from cefito_core.data.knowledge import KNOWLEDGE_NAME, RELATIONS

PARTS = ("costs", "irreversible", "any_arguments", *RELATIONS)
MAX_BYTES = 2**22
_PROPER = (KNOWLEDGE_NAME, "skills.yml")
# What a slip of the hand, or an editor that adds its own ending, makes of the name.
_AS_MEANT = re.compile(r"\s*skil+s?\s*(\.(ya?ml|txt))*")


def part_key(text: str) -> str:
    """The part that `text` spells, such as `not_while` for "Not while"; otherwise `text`."""
    bare = re.sub(r"[\W_]", "", text.casefold())
    return next((part for part in PARTS if part.replace("_", "") == bare), text)


def mentions_a_part(text: str) -> bool:
    """Whether a key in this YAML text is a part, or nearly. Other programs have a `skills.yaml` too."""
    keys = {
        part_key(key.strip()).casefold()
        for key in re.findall(r"\w[\w -]{0,40}(?=['\"]?\s*(?::|$))", text, re.M)
    }
    keys.update(re.findall(r"\w+", text.casefold()))
    return any(difflib.get_close_matches(part, keys, 1, 0.75) for part in PARTS)


def find_skills_files(folder: Path) -> tuple[list[Path], list[Path]]:
    """The files to read, of which there should be one at most, and the look-alikes that are not read."""
    files = [file for file in sorted(folder.iterdir()) if "skil" in file.name.lower() and file.is_file()]
    proper = [file for file in files if file.name.lower() in _PROPER]
    alike = [file for file in files if file not in proper and file.name[0] != "." and _declares(file)]
    chosen = proper or [file for file in alike if _AS_MEANT.fullmatch(file.name.lower())]
    return chosen, [file for file in alike if file not in chosen]


def _declares(file: Path) -> bool:
    if file.stat().st_size > MAX_BYTES:
        return False
    # The parts' names are ASCII, so this finds them in any encoding.
    lines = file.read_bytes().replace(b"\0", b"").decode("ascii", "ignore").splitlines()
    return any(
        part_key(line.partition(":")[0]) in PARTS for line in lines if ":" in line and "#" not in line[:1]
    )
