"""MCAP files: by their indexes where they have them, otherwise by one pass over their records."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from mcap import records
from mcap.reader import SeekingReader
from mcap.stream_reader import MAGIC_SIZE, StreamReader, breakup_chunk

from cefito_core.data.media.bags.messages import kind_of
from cefito_core.data.media.bags.part import Channel, Part, Place


class McapPart(Part):
    """A place is the offset of a chunk, and a message's rank among those of its channel there.

    A message outside any chunk counts as a chunk of one.
    """

    repair = "mcap recover"

    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__()
        self._file = stack.enter_context(path.open("rb"))
        self._size = path.stat().st_size
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._indexes: dict[Channel, list[tuple[int, Place]]] = defaultdict(list)
        self._open_chunk: tuple[int, dict[Channel | None, list[bytes]]] = (-1, {})
        try:
            indexed = self._load_indexes()
        except Exception:  # Without a footer, any bytes are taken for one.
            indexed = False
        if not indexed:
            self.span = None
            self._indexes.clear()
            self._scan()
        self.channels = list(self._indexes)

    def index(self, channel: Channel) -> list[tuple[int, Place]]:
        return self._indexes[channel]

    def read(self, channel: Channel, place: Place) -> bytes:
        offset, rank = place
        if self._open_chunk[0] != offset:
            messages = defaultdict(list)
            for record in _contents(next(self._records(offset))):
                if isinstance(record, records.Message):
                    messages[self._channels.get(record.channel_id)].append(record.data)
            self._open_chunk = offset, messages
        return self._open_chunk[1][channel][rank]

    def _records(self, offset: int) -> Iterator[records.McapRecord]:
        self._file.seek(offset)
        return StreamReader(
            self._file, skip_magic=True, emit_chunks=True, record_size_limit=self._size
        ).records

    def _load_indexes(self) -> bool:
        """False where the writer left out some of what the format allows it to."""
        summary = SeekingReader(self._file, record_size_limit=self._size).get_summary()
        chunks = summary.chunk_indexes if summary else []
        if not summary or not chunks or not all(chunk.message_index_offsets for chunk in chunks):
            return False
        self._schemas.update(summary.schemas)
        for declared in summary.channels.values():
            self._declare(declared)
        decoded = {number for number, channel in self._channels.items() if kind_of(channel)}
        for chunk in chunks:
            self.include(chunk.message_start_time, chunk.message_end_time)
            found: list[tuple[int, int, Channel]] = []
            for number, offset in chunk.message_index_offsets.items():
                channel = self._channels[number]
                self._indexes.setdefault(channel, [])
                if number in decoded:
                    index = next(self._records(offset))
                    if not isinstance(index, records.MessageIndex):
                        return False
                    found += [(position, time_ns, channel) for time_ns, position in index.records]
            self._add(chunk.chunk_start_offset, [(time_ns, channel) for _, time_ns, channel in sorted(found)])
        return True

    def _scan(self) -> None:
        stream = self._records(MAGIC_SIZE)
        while True:
            offset = self._file.tell()
            try:
                record = next(stream)
            except Exception:  # The file ends within a record, or goes on with something else.
                self.cut = True
                return
            if isinstance(record, records.DataEnd | records.Footer):
                return
            try:
                self._note(offset, _contents(record))
            except Exception:  # Each decompressor has its own type.
                if isinstance(record, records.Chunk):
                    self.damaged.append((record.message_start_time, record.message_end_time))

    def _note(self, offset: int, contents: list[records.McapRecord]) -> None:
        messages = []
        for record in contents:
            if isinstance(record, records.Schema):
                self._schemas[record.id] = record
            elif isinstance(record, records.Channel):
                self._declare(record)
            elif isinstance(record, records.Message) and record.channel_id in self._channels:
                channel = self._channels[record.channel_id]
                self.include(record.log_time, record.log_time)
                self._indexes.setdefault(channel, [])
                if kind_of(channel):
                    messages.append((record.log_time, channel))
        self._add(offset, messages)

    def _declare(self, declared: records.Channel) -> None:
        schema = self._schemas[declared.schema_id] if declared.schema_id else None
        name = schema.name if schema else "no type"
        definition = schema.data if schema and schema.encoding == "protobuf" else b""
        self._channels[declared.id] = Channel(declared.topic, name, declared.message_encoding, definition)

    def _add(self, offset: int, messages: list[tuple[int, Channel]]) -> None:
        ranks: dict[Channel, int] = defaultdict(int)
        for time_ns, channel in messages:
            self._indexes[channel].append((time_ns, (offset, ranks[channel])))
            ranks[channel] += 1


def _contents(record: records.McapRecord) -> list[records.McapRecord]:
    return breakup_chunk(record, validate_crc=True) if isinstance(record, records.Chunk) else [record]
