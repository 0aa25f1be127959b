"""What every kind of file in a bag offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

Place = tuple[int, int]  # Where a part keeps a message. Places sort in the order of writing.
Span = tuple[int, int]  # The first and last time, in nanoseconds.


class Channel(NamedTuple):
    """A topic as one writer declared it. `encoding` is cdr, ros1, json or protobuf."""

    topic: str
    type: str
    encoding: str
    schema: bytes = b""


class Part(ABC):
    """One file of messages, open until the `ExitStack` that it was given closes."""

    repair: str  # The command that saves what a damaged file of this kind still holds.

    def __init__(self) -> None:
        self.channels: list[Channel] = []
        self.span: Span | None = None  # None without messages
        self.cut = False  # Its writer never finished it.
        self.damaged: list[Span] = []

    @abstractmethod
    def index(self, channel: Channel) -> list[tuple[int, Place]]:
        """Each message's time of recording in nanoseconds, and its place. Only for types that we decode."""

    @abstractmethod
    def read(self, channel: Channel, place: Place) -> bytes:
        """One serialised message."""

    def include(self, first_ns: int, last_ns: int) -> None:
        known = self.span or (first_ns, last_ns)
        self.span = min(known[0], first_ns), max(known[1], last_ns)
