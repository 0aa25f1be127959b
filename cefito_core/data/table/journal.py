"""Adding bytes to a table's end so that a crash leaves all of them or none.

The bytes go first into a small journal beside the table. While it is there, a table that ends in only a part
of them is known to be torn: readers leave that part out, and the next append cuts it off.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path
from typing import BinaryIO

from cefito_core.files import atomic_file

_HEADING = b"cefito journal 1, at byte %d\n"


def append_bytes(table: Path, content: bytes) -> None:
    """Add `content` and wait until it is on the disk. Whatever fails, the table reads as it did."""
    with table.open("rb+", buffering=0) as file:
        size, journal = intact_size(table, file), _journal(table)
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


def replace_bytes(table: Path, content: bytes) -> None:
    """Write the whole table anew. Whatever fails, it reads as it did."""
    with atomic_file(table.resolve()) as draft:
        draft.write_bytes(content)
        if table.exists():
            shutil.copymode(table, draft)
    _journal(table).unlink(missing_ok=True)


def intact_size(table: Path, file: BinaryIO) -> int:
    """The size in bytes of the open table, without what an interrupted append left at its end."""
    size = os.fstat(file.fileno()).st_size
    try:
        heading, _, content = _journal(table).read_bytes().partition(b"\n")
    except FileNotFoundError:
        return size
    match = re.fullmatch(_HEADING.strip().replace(b"%d", rb"(\d+)"), heading)
    if not match or int(match[1]) > size:
        return size
    file.seek(int(match[1]))
    written = file.read().rstrip(b"\0")  # After a power cut, blocks that were never written read as zeros.
    file.seek(0)
    return int(match[1]) if written != content and content.startswith(written) else size


def _journal(table: Path) -> Path:
    return table.with_name(f".{table.name}.journal")
