"""A bag's parts as one recording on one clock."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import Any, NamedTuple

from cefito_core.data.media.bags.folder import Listing, list_parts
from cefito_core.data.media.bags.messages import Kind, deserialise, kind_of
from cefito_core.data.media.bags.part import Channel, Part, Place
from cefito_core.data.media.bags.storage import LostPartError, open_part
from cefito_core.data.media.paths import part_stem
from cefito_core.data.media.timing import Warn
from cefito_core.errors import DataError

_NS = 10**9
# Between files that no metadata.yaml joins, a longer pause means that the recorder was not running.
_LONGEST_SPLIT_S = 5.0


class Entry(NamedTuple):
    """One message, not yet read."""

    time_s: float
    part: Part
    channel: Channel
    place: Place


class Loss(NamedTuple):
    """A stretch whose messages are gone. `cause` is whole sentences."""

    start_s: float
    end_s: float
    cause: str


class Bag:
    """An open bag. Times are seconds from its beginning, by time of recording, not by header stamp."""

    def __init__(self, path: Path, listing: Listing, stack: ExitStack, warn: Warn) -> None:
        self.path = path
        self.name = path.resolve().name if path.is_dir() else part_stem(path)
        self._warn = warn
        opened: list[tuple[Path, Part | LostPartError]] = []
        for file in listing.parts:
            try:
                opened.append((file, open_part(file, stack)))
            except LostPartError as error:
                opened.append((file, error))
        self._parts = [part for _, part in opened if isinstance(part, Part) and part.span]
        spans = [part.span for part in self._parts if part.span]
        if not spans:
            errors = [part for file, part in opened if isinstance(part, LostPartError) and file.exists()]
            raise errors[0] if errors else DataError(f"bag '{path}' has no messages. Record it again.")
        self._origin_ns = self._origin(listing, min(spans)[0], isinstance(opened[0][1], LostPartError))
        self.end_s = self._seconds(max(last for _, last in spans))
        self.losses = self._losses(opened) + ([] if listing.listed else self._pauses(spans))
        if listing.ignored:
            names = ", ".join(file.name for file in listing.ignored)
            warn(None, f"metadata.yaml in '{path}' does not list {names}. Name such a file to read it.")

    def channels(self) -> list[Channel]:
        return sorted({channel for part in self._parts for channel in part.channels})

    def topics(self, *kinds: Kind) -> list[str]:
        """The topics of these kinds that have messages."""
        channels = ((part, c) for part in self._parts for c in part.channels if kind_of(c) in kinds)
        return sorted({channel.topic for part, channel in channels if part.index(channel)})

    def choose(self, topics: list[str], wanted: str | None, what: str, how_to_choose: str) -> str:
        matches = [topic for topic in topics if wanted is None or topic.lstrip("/") == wanted.lstrip("/")]
        if len(matches) == 1:
            return matches[0]
        trouble = f"several {what}s" if wanted is None else f"no {what} {wanted!r}, only"
        raise DataError(f"bag '{self.path}' has {trouble}: {', '.join(topics) or 'none'}. {how_to_choose}")

    def entries(self, topic: str, *kinds: Kind) -> list[Entry]:
        """In order of time; those with one time in the order of writing."""
        entries: list[Entry] = []
        for part in self._parts:
            channels = [c for c in part.channels if c.topic == topic and kind_of(c) in kinds]
            found = (Entry(self._seconds(t), part, c, place) for c in channels for t, place in part.index(c))
            entries += sorted(found, key=lambda entry: entry.place)
        return sorted(entries, key=lambda entry: entry.time_s)

    def texts(self, topic: str, limit: int | None = None) -> list[tuple[float, str]]:
        """The first `limit` messages of a text topic, each with its time, as they were published.

        With `--repeat-transient-local`, or ROS 1's `--repeat-latched`, each part opens with copies of the
        topic's last messages. ROS 2 gives them the time of the last message before the split.
        """
        entries = self.entries(topic, "text")[:limit]
        texts: list[tuple[float, str]] = []
        ended_s = -inf
        for part in self._parts:
            own = [entry for entry in entries if entry.part is part]
            found = [(entry.time_s, str(getattr(self.message(entry), "data", ""))) for entry in own]
            start_s, end_s = map(self._seconds, part.span or (0, 0))
            opening = [text for time, text in found if time == start_s]
            copies = 0
            if any(loss.end_s == start_s for loss in self.losses):
                copies = len(opening)  # What they repeat, and when it began, may be lost.
            elif opening and (start_s <= ended_s or own[0].channel.encoding == "ros1"):
                last = [text for _, text in texts[-len(opening) :]]
                copies = max(n for n in range(len(last) + 1) if last[len(last) - n :] == opening[:n])
            texts += found[copies:]
            ended_s = end_s
        return sorted(texts, key=lambda text: text[0])

    def clock_jump(self, topic: str) -> tuple[float, float] | None:
        """From when to when the topic's times first run backwards by more than a second."""
        for part in self._parts:
            for channel in (c for c in part.channels if c.topic == topic and kind_of(c)):
                for (earlier, _), (later, _) in pairwise(sorted(part.index(channel), key=lambda m: m[1])):
                    if later < earlier - _NS:
                        return self._seconds(earlier), self._seconds(later)
        return None

    def message(self, entry: Entry) -> Any:
        try:
            return deserialise(entry.channel, entry.part.read(entry.channel, entry.place))
        except Exception as error:  # The libraries raise nearly any type for damaged bytes.
            raise DataError(
                f"The message of {entry.channel.topic} at {entry.time_s:.2f} s in '{self.path}' is damaged "
                f"({str(error).rstrip('.') or type(error).__name__}). Copy the bag again, or save the rest "
                f"with `{entry.part.repair}`."
            ) from error

    def loss_within(self, start_s: float, end_s: float) -> Loss | None:
        return next((loss for loss in self.losses if loss.start_s < end_s and start_s < loss.end_s), None)

    def _seconds(self, time_ns: int) -> float:
        return (time_ns - self._origin_ns) / _NS

    def _origin(self, listing: Listing, first_ns: int, first_part_lost: bool) -> int:
        """The stated beginning where it can be true: stored tables and `ros2 bag info` count from it."""
        stated = listing.stated_start_ns
        if stated is None or not listing.listed:
            return first_ns
        if stated <= first_ns and (first_part_lost or first_ns <= stated + listing.stated_duration_ns):
            return stated
        if stated > first_ns + _NS // 100 and listing.stated_duration_ns > 0:
            self._warn(
                None,
                f"metadata.yaml in '{self.path}' puts the beginning {(stated - first_ns) / _NS:.2f} s "
                "after the first message. Times count from that message; add the difference to any that "
                "were taken from the stated beginning. `ros2 bag reindex` mends the file.",
            )
        return first_ns

    def _losses(self, opened: list[tuple[Path, Part | LostPartError]]) -> list[Loss]:
        losses: list[Loss] = []
        last_s, cut = -inf, ""
        lost: list[tuple[Path, LostPartError]] = []
        for file, part in opened:
            if isinstance(part, LostPartError):
                lost.append((file, part))
            elif part.span:
                if lost or cut:
                    losses.append(Loss(last_s, self._seconds(part.span[0]), self._cause(cut, lost)))
                for first, last in part.damaged:
                    cause = f"A chunk of '{file}' is damaged. Copy the file again."
                    losses.append(Loss(self._seconds(first - 1), self._seconds(last + 1), cause))
                last_s, lost = self._seconds(part.span[1]), []
                cut = f"'{file}' was cut short, as by a crash." if part.cut else ""
        return [*losses, Loss(last_s, inf, self._cause(cut, lost))] if lost or cut else losses

    def _cause(self, cut: str, lost: list[tuple[Path, LostPartError]]) -> str:
        missing = ", ".join(file.name for file, _ in lost if not file.exists())
        causes = [cut, *(str(error) for file, error in lost if file.exists())]
        return " ".join([*causes, f"'{self.path}' is missing {missing}." if missing else ""]).strip()

    def _pauses(self, spans: list[tuple[int, int]]) -> list[Loss]:
        """Numbered files without a metadata.yaml may be parts of one recording, or several."""
        pauses = []
        for (start, end), (next_start, next_end) in pairwise(sorted(spans)):
            if end - next_start > max(_NS, min(end - start, next_end - next_start) / 2):
                raise DataError(
                    f"The files in '{self.path}' overlap in time, so they are several recordings. "
                    f"Name one file, or import them all with {self.path}/*."
                )
            pause = self._seconds(end), self._seconds(next_start)
            if pause[1] - pause[0] > _LONGEST_SPLIT_S:
                pauses.append(Loss(*pause, f"Nothing was recorded between two files of '{self.path}'."))
        return pauses


@contextmanager
def open_bag(path: Path, warn: Warn) -> Iterator[Bag]:
    """Open a bag's folder, its `metadata.yaml`, or one part. Nothing in the folder is written to."""
    if path.suffix.lower() == ".yaml":
        path = path.parent
    with ExitStack() as stack:
        yield Bag(path, list_parts(path) if path.is_dir() else Listing([path]), stack, warn)
