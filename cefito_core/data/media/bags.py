"""ROS 2 bags, MCAP or SQLite, read without ROS."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

from cefito_core.data.limits import END_TOLERANCE_S, TIME_ROUNDING_S
from cefito_core.data.media.pixels import decode_compressed, decode_raw
from cefito_core.errors import CefitoError, DataError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
STRING = "std_msgs/msg/String"

# Images and strings are laid out alike in every ROS 2 release.
_TYPES = get_typestore(Stores.ROS2_JAZZY)
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_NS = 10**9


class Bag:
    """An open bag. Times are nanoseconds from its beginning, by time of recording, not by header stamp."""

    def __init__(self, path: Path, reader: Reader) -> None:
        self.path = path
        self.duration_ns = reader.duration
        self._reader = reader

    def topics(self, *types: str) -> list[str]:
        """The topics of these types that have messages."""
        return sorted(
            {c.topic for c in self._reader.connections if _full_name(c.msgtype) in types and c.msgcount}
        )

    def camera(self, wanted: str | None, how_to_choose: str) -> str:
        """The image topic `wanted`, or the only one."""
        cameras = self.topics(IMAGE, COMPRESSED_IMAGE)
        if not cameras:
            raise DataError(f"bag '{self.path}' has no Image or CompressedImage messages. Record the camera.")
        return self.choose(cameras, wanted, "camera", how_to_choose)

    def choose(self, topics: list[str], wanted: str | None, what: str, how_to_choose: str) -> str:
        matches = [topic for topic in topics if wanted is None or topic.lstrip("/") == wanted.lstrip("/")]
        if len(matches) == 1:
            return matches[0]
        trouble = f"several {what}s" if wanted is None else f"no {what} {wanted!r}, only"
        raise DataError(f"bag '{self.path}' has {trouble}: {', '.join(topics) or 'none'}. {how_to_choose}")

    def records(self, topic: str, first_ns: int = 0, last_ns: int | None = None) -> Iterator[Record]:
        """The messages from `first_ns` to `last_ns` inclusive, still serialised."""
        origin = self._reader.start_time
        stop = None if last_ns is None else origin + last_ns + 1
        connections = [connection for connection in self._reader.connections if connection.topic == topic]
        for connection, stamp, data in self._reader.messages(connections, origin + first_ns, stop):
            yield Record(stamp - origin, _full_name(connection.msgtype), data)

    def newest(self, topic: str, time_ns: int, first_ns: int = 0) -> Record | None:
        """The last message from `first_ns` to `time_ns`, found without reading all of them."""
        last_ns, span_ns = min(time_ns, self.duration_ns), _NS // 16
        while last_ns >= first_ns:
            records = self.records(topic, max(first_ns, last_ns - span_ns), last_ns)
            if record := max(records, key=lambda record: record.time_ns, default=None):
                return record
            last_ns, span_ns = last_ns - span_ns - 1, 4 * span_ns
        return None


class Record:
    """One serialised message."""

    def __init__(self, time_ns: int, message_type: str, data: bytes) -> None:
        self.time_ns = time_ns
        self._type = message_type
        self._data = data

    def message(self) -> Any:
        # A part opened on its own lacks the metadata that says its messages are compressed.
        data = zstd.decompress(self._data) if self._data[:4] == _ZSTD_MAGIC else self._data
        return _TYPES.deserialize_cdr(data, self._type)

    def rgb(self) -> NDArray[np.uint8]:
        image = self.message()
        if self._type == COMPRESSED_IMAGE:
            return decode_compressed(image.format, image.data)
        return decode_raw(
            image.encoding, image.width, image.height, image.step, image.is_bigendian, image.data
        )


def _full_name(message_type: str) -> str:
    """Some writers leave out the `msg`, as ROS 1 did."""
    return message_type if "/msg/" in message_type else message_type.replace("/", "/msg/", 1)


@contextmanager
def open_bag(path: Path) -> Iterator[Bag]:
    """Open a bag's folder, its `metadata.yaml`, or one `.mcap` or `.db3` part."""
    if path.suffix == ".yaml":
        path = path.parent
    if path.is_dir() and not (path / "metadata.yaml").exists():
        raise DataError(
            f"folder '{path}' has no metadata.yaml, so it is no finished bag. "
            "Run `ros2 bag reindex` on it, or name its .mcap or .db3 file."
        )
    try:
        with Reader(path) as reader:
            yield Bag(path, reader)
    except CefitoError:
        raise
    except Exception as error:  # The storage libraries raise nearly any type for a damaged file.
        raise DataError(
            f"bag '{path}' cannot be read: {str(error).replace(f'{path}/', '').rstrip('.')}. "
            "Name the folder of a complete bag, or one intact .mcap or .db3 file."
        ) from error


def read_bag_frames(
    path: Path, topic: str | None, times: Sequence[float]
) -> Iterator[tuple[float, NDArray[np.uint8] | DataError]]:
    """For each of the ascending `times` in seconds, the camera's newest frame by then, as RGB.

    A time before the camera's first frame takes that frame.
    """
    with open_bag(path) as bag:
        camera = bag.camera(topic, "Name one in a column 'topic'.")
        record, last = next(bag.records(camera)), bag.newest(camera, bag.duration_ns)
        last_s = (last or record).time_ns / _NS
        for time in times:
            if time > last_s + END_TOLERANCE_S:
                message = f"{time:g} s is past the end of '{path}', whose last frame is at {last_s:.2f} s."
                yield time, DataError(f"{message} Times are seconds from the recording's beginning.")
                continue
            record = bag.newest(camera, round((time + TIME_ROUNDING_S) * _NS), record.time_ns + 1) or record
            try:
                yield time, record.rgb()
            except DataError as error:
                yield time, DataError(f"{camera} in '{path}' at {time:g} s: {error}")
