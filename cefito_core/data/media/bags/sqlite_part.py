"""SQLite files, with the rows that a killed recorder left in their journal."""

from __future__ import annotations

import shutil
import sqlite3
from collections import defaultdict
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from cefito_core.data.media.bags.messages import kind_of
from cefito_core.data.media.bags.part import Channel, Part, Place


class SqlitePart(Part):
    """A place is a row's id. The tables' other columns differ between ROS releases, and are not read."""

    repair = "sqlite3 FILE .recover"

    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__()
        path = path.resolve()
        journals = [Path(f"{path}{suffix}") for suffix in ("-wal", "-journal")]
        journals = [journal for journal in journals if journal.is_file() and journal.stat().st_size]
        if journals:
            # SQLite writes to the files as it applies a journal, so it gets copies.
            folder = Path(stack.enter_context(TemporaryDirectory(prefix="cefito-")))
            for file in (path, *journals):
                shutil.copyfile(file, folder / file.name)
            path, self.cut = folder / path.name, True
        address = path.as_uri() + ("" if journals else "?immutable=1")
        self._database = stack.enter_context(closing(sqlite3.connect(address, uri=True)))
        # Without this, SQLite refuses every row of a file that is shorter than its header says.
        self._database.execute("PRAGMA writable_schema = ON")
        topics = self._database.execute("SELECT id, name, type, serialization_format FROM topics")
        channels = {
            number: Channel(str(name), str(kind), form or "cdr") for number, name, kind, form in topics
        }
        self.channels = list(dict.fromkeys(channels.values()))
        self._indexes: dict[Channel, list[tuple[int, Place]]] = defaultdict(list)
        self._load_index({number: channel for number, channel in channels.items() if kind_of(channel)})

    def index(self, channel: Channel) -> list[tuple[int, Place]]:
        return self._indexes[channel]

    def read(self, channel: Channel, place: Place) -> bytes:
        return bytes(
            self._database.execute("SELECT data FROM messages WHERE id = ?", place[:1]).fetchone()[0]
        )

    def _load_index(self, channels: dict[int, Channel]) -> None:
        marks = ", ".join("?" * len(channels))
        query = f"SELECT id, topic_id, timestamp FROM messages WHERE topic_id IN ({marks}) ORDER BY id"
        try:
            for row, topic, time_ns in self._database.execute(query, tuple(channels)):
                self.include(time_ns, time_ns)
                self._indexes[channels[topic]].append((time_ns, (row, 0)))
        except sqlite3.DatabaseError:
            if self.span is None:
                raise
            self.cut = True
        # The index of times may be damaged, or reach past the rows that are left.
        with suppress(sqlite3.DatabaseError):
            for extreme in ("min",) if self.cut else ("min", "max"):
                (time_ns,) = self._database.execute(f"SELECT {extreme}(timestamp) FROM messages").fetchone()
                if time_ns is not None:
                    self.include(time_ns, time_ns)
