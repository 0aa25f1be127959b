"""Which paths name a bag. Imports none of the libraries that read one."""

from __future__ import annotations

import re
from pathlib import Path

_PART_SUFFIX = re.compile(r"\.(mcap|db3|bag)(\.active|\.zstd?)?$", re.IGNORECASE)


def is_bag(path: Path) -> bool:
    """Whether `path` names a bag: its folder, its `metadata.yaml` or one of its parts."""
    return path.is_dir() or path.suffix.lower() in (".yaml", ".zstd") or is_part(path)


def is_part(path: Path) -> bool:
    """Whether `path` is named like a file of messages. macOS leaves a hidden `._` twin beside each."""
    return bool(_PART_SUFFIX.search(path.name)) and not path.name.startswith("._")


def part_stem(path: Path) -> str:
    """`monday_0` for `monday_0.mcap` and for `monday_0.db3.zstd`."""
    return _PART_SUFFIX.sub("", path.name)
