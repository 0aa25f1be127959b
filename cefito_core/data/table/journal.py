"""Adding bytes to a table's end so that a crash leaves all of them or none.

The bytes go first into a small journal beside the table. While it is there, a table that ends in only a part
of them is known to be torn: readers leave that part out, and the next append cuts it off.
"""

from __future__ import annotations

import os
import re
from pathlib import Path

_HEADING = b"cefito journal 1, at byte %d\n"


def append_bytes(table: Path, content: bytes) -> None:
    """Add `content` and wait until it is on the disk. Whatever fails, the table reads as it did."""
    size, journal = intact_size(table), _journal(table)
    with table.open("rb+", buffering=0) as file:
        file.truncate(size)
        try:
            with journal.open("wb") as notes:
                notes.write(_HEADING % size + content)
                notes.flush()
                os.fsync(notes.fileno())
            file.seek(size)
            while content:
                content = content[file.write(content) :]
            os.fsync(file.fileno())
        except BaseException:
            file.truncate(size)
            journal.unlink(missing_ok=True)
            raise
    journal.unlink()


def intact_size(table: Path) -> int:
    """The table's size in bytes, without what an interrupted append left at its end."""
    size = table.stat().st_size
    try:
        heading, _, content = _journal(table).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return size
    match = re.fullmatch(_HEADING.strip().replace(b"%d", rb"(\d+)"), heading)
    if not match or int(match[1]) > size:
        return size
    with table.open("rb") as file:
        file.seek(int(match[1]))
        written = file.read().rstrip(
            b"\0"
        )  # After a power cut, blocks that were never written read as zeros.
    return int(match[1]) if written != content and content.startswith(written) else size


def _journal(table: Path) -> Path:
    return table.with_name(f".{table.name}.journal")
