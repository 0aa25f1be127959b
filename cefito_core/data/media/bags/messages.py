"""The message types that hold a picture or a text, whoever serialised them."""

from __future__ import annotations

import base64
import json
import sys
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

from mcap.records import Schema
from mcap_protobuf.decoder import DecoderFactory
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from cefito_core.data.media.bags.part import Channel

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["ZSTD_MAGIC", "Kind", "Picture", "deserialise", "kind_of", "picture_of", "zstd"]

Kind = Literal["raw", "compressed", "text"]
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_KINDS: dict[str, Kind] = {
    "sensor_msgs/msg/Image": "raw",
    "sensor_msgs/msg/CompressedImage": "compressed",
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "compressed",
    "foxglove_msgs/msg/RawImage": "raw",
    "foxglove_msgs/msg/CompressedImage": "compressed",
    "foxglove_msgs/msg/CompressedVideo": "compressed",
    "std_msgs/msg/String": "text",
}
# SQLite bags older than Iron carry no definitions, so the layouts that rosbags lacks are given here.
_FOXGLOVE = "builtin_interfaces/Time timestamp, string frame_id"
_LAYOUTS = {
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": "std_msgs/Header header, int32 width, int32 height, "
    "string encoding, uint64 pts, uint8 flags, bool is_bigendian, uint8[] data",
    "foxglove_msgs/msg/RawImage": f"{_FOXGLOVE}, uint32 width, uint32 height, string encoding, uint32 step, "
    "uint8[] data",
    "foxglove_msgs/msg/CompressedImage": f"{_FOXGLOVE}, uint8[] data, string format",
    "foxglove_msgs/msg/CompressedVideo": f"{_FOXGLOVE}, uint8[] data, string format",
}


class Picture(NamedTuple):
    """A camera's message, not yet decoded."""

    label: str  # its `encoding` or `format`
    data: bytes
    layout: tuple[int, int, int, bool] | None  # of raw pixels: width, height, step, is_bigendian
    number: int | None  # where the publisher counts its packets


def kind_of(channel: Channel) -> Kind | None:
    """None for a channel that is of no use to us, which is then never read."""
    known = channel.encoding in ("cdr", "ros1", "json", "protobuf")
    return _KINDS.get(_ros2_name(channel.type)) if known else None


def deserialise(channel: Channel, data: bytes) -> Any:
    """An object with the message's fields as attributes."""
    # Only metadata.yaml says whether messages are compressed, and it may be wrong or absent.
    return _decoder(channel)(zstd.decompress(data) if data[:4] == ZSTD_MAGIC else data)


def picture_of(channel: Channel, message: Any) -> Picture:
    data = base64.b64decode(message.data) if isinstance(message.data, str) else bytes(message.data)
    if kind_of(channel) == "raw":
        layout = message.width, message.height, message.step, bool(getattr(message, "is_bigendian", False))
        return Picture(message.encoding, data, layout, None)
    label = getattr(message, "format", None) or getattr(message, "encoding", "")
    return Picture(label, data, None, getattr(message, "pts", None))


@cache
def _ros2_name(name: str) -> str:
    """Some writers leave out the `msg`, as ROS 1 did; Foxglove's own formats write `foxglove.Name`."""
    name = name.replace("foxglove.", "foxglove_msgs/", 1)
    return name if "/msg/" in name else name.replace("/", "/msg/", 1)


@cache
def _decoder(channel: Channel) -> Callable[[bytes], Any]:
    name = _ros2_name(channel.type)
    if channel.encoding == "json":
        return lambda data: SimpleNamespace(**json.loads(data))
    if channel.encoding == "protobuf":
        schema = Schema(id=1, name=channel.type, encoding="protobuf", data=channel.schema)
        decode: Callable[[bytes], Any] | None = DecoderFactory().decoder_for("protobuf", schema)
        assert decode
        return decode
    if channel.encoding == "ros1":
        return lambda data: _types(Stores.ROS1_NOETIC).deserialize_ros1(data, name)
    # These types are laid out alike in every ROS 2 release.
    return lambda data: _types(Stores.ROS2_JAZZY).deserialize_cdr(data, name)


@cache
def _types(release: Stores) -> Typestore:
    types = get_typestore(release)
    for name, fields in _LAYOUTS.items():
        types.register(get_types_from_msg(fields.replace(", ", "\n"), name))
    return types
