"""ROS 1 bags."""

from __future__ import annotations

from collections import defaultdict
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from rosbags.rosbag1 import Reader

from cefito_core.data.media.bags.part import Channel, Part, Place


class Ros1Part(Part):
    """A place is a message's time, and its rank among those of its channel with that time."""

    repair = "rosbag reindex"

    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__()
        self._reader = stack.enter_context(Reader(path))
        self._connections = defaultdict(list)
        for connection in self._reader.connections:
            self._connections[Channel(connection.topic, connection.msgtype, "ros1")].append(connection)
        self.channels = list(self._connections)
        if self._reader.message_count:
            self.include(self._reader.start_time, self._reader.end_time - 1)

    def index(self, channel: Channel) -> list[tuple[int, Place]]:
        ranks: dict[int, int] = defaultdict(int)
        found = []
        for connection in self._connections[channel]:
            for entry in self._reader.indexes[connection.id]:
                found.append((entry.time, (entry.time, ranks[entry.time])))
                ranks[entry.time] += 1
        return found

    def read(self, channel: Channel, place: Place) -> bytes:
        time_ns, rank = place
        messages = self._reader.messages(self._connections[channel], time_ns, time_ns + 1)
        return next(islice(messages, rank, None))[2]
