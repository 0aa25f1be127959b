"""ROS 1 bags."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags.rosbag1 import Reader

from cefito_core.data.media.bags.part import Channel, Part, Place


class Ros1Part(Part):
    """A place is a message's position in its channel."""

    repair = "rosbag reindex"

    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__()
        self._reader = stack.enter_context(Reader(path))
        self._connections = defaultdict(list)
        for connection in self._reader.connections:
            self._connections[Channel(connection.topic, connection.msgtype, "ros1")].append(connection)
        self.channels = list(self._connections)
        self._times: dict[Channel, list[int]] = {}
        self._upcoming: tuple[Channel, int, Iterator[Any]] | None = None
        if self._reader.message_count:
            self.include(self._reader.start_time, self._reader.end_time - 1)

    def index(self, channel: Channel) -> list[tuple[int, Place]]:
        if channel not in self._times:
            indexes = (self._reader.indexes[connection.id] for connection in self._connections[channel])
            self._times[channel] = sorted(entry.time for index in indexes for entry in index)
        return [(time_ns, (position, 0)) for position, time_ns in enumerate(self._times[channel])]

    def read(self, channel: Channel, place: Place) -> bytes:
        position, times = place[0], self._times[channel]
        upcoming, self._upcoming = self._upcoming, None
        # The reader finds a time by going through its index from the start, so go on where that is possible.
        if upcoming and upcoming[:2] == (channel, position):
            messages = upcoming[2]
        else:
            from_time = self._reader.messages(self._connections[channel], times[position])
            messages = islice(from_time, position - bisect_left(times, times[position]), None)
        data = bytes(next(messages)[2])
        self._upcoming = channel, position + 1, messages
        return data
