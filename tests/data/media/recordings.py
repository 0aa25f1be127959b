"""Bags as other writers leave them. Messages are (seconds, topic, message), as in `tests.data.files`."""

import sqlite3
from fractions import Fraction

import av
import numpy as np
import yaml
from mcap.writer import CompressionType, Writer
from rosbags.typesys import get_types_from_msg

from cefito_core.data.media.bags import read_bag_frames
from cefito_core.errors import DataError
from tests.data.files import BAG_START_NS, TYPES, camera, compressed_image, number_of, numbered, text

PACKET, VIDEO = "ffmpeg_image_transport_msgs/msg/FFMPEGPacket", "foxglove_msgs/msg/CompressedVideo"
for _name, _definition in {
    PACKET: "std_msgs/Header header\nint32 width\nint32 height\nstring encoding\nuint64 pts\nuint8 flags\n"
    "bool is_bigendian\nuint8[] data",
    VIDEO: "builtin_interfaces/Time timestamp\nstring frame_id\nuint8[] data\nstring format",
}.items():
    TYPES.register(get_types_from_msg(_definition, _name))
HEADER = compressed_image(numbered(0)).header


def steps(*labels, topic="/robot/step"):
    return [(time, topic, text(name)) for time, name in labels]


LABELS = steps((0.4, "lift"), (1.7, "turn"), (3.2, "drop"), (4.1, ""))
DEMO = sorted(camera(50, make=compressed_image) + LABELS, key=lambda message: message[0])
DEMO_STEPS = [("lift", 4, 17), ("turn", 17, 32), ("drop", 32, 41)]


def between(start, end, messages=DEMO):
    return [message for message in messages if start <= message[0] < end]


def nanoseconds(time):
    return BAG_START_NS + round(time * 1e9)


def serialised(message):
    return bytes(TYPES.serialize_cdr(message, message.__msgtype__))


def labelled(label, data):
    return TYPES.types["sensor_msgs/msg/CompressedImage"](HEADER, label, np.frombuffer(data, np.uint8))


def read(path, times, topic=None):
    """The frames' numbers or errors' texts, and the warnings as (time, text)."""
    warnings = []
    frames = read_bag_frames(path, topic, times, lambda *warning: warnings.append(warning))
    return [str(rgb) if isinstance(rgb, DataError) else number_of(rgb) for _, rgb in frames], warnings


def write_mcap(path, messages, profile="ros2", **options):
    """In the order given. A message may also be (type, encoding, schema's encoding, schema, bytes)."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer = Writer(file, **{"chunk_size": 3000, "compression": CompressionType.NONE} | options)
        writer.start(profile)
        channels = {}
        for time, topic, message in messages:
            if not isinstance(message, tuple):
                message = message.__msgtype__, "cdr", "ros2msg", b"", serialised(message)
            name, encoding, schema_encoding, schema, data = message
            if topic not in channels:
                schema_id = writer.register_schema(name, schema_encoding, schema) if name else 0
                channels[topic] = writer.register_channel(topic, encoding, schema_id)
            writer.add_message(channels[topic], nanoseconds(time), data, nanoseconds(time))
        writer.finish()
    return path


def add_rows(database, messages):
    database.execute(
        "CREATE TABLE IF NOT EXISTS topics(id INTEGER PRIMARY KEY, name UNIQUE, type, serialization_format)"
    )
    database.execute("CREATE TABLE IF NOT EXISTS messages(id INTEGER PRIMARY KEY, topic_id, timestamp, data)")
    for time, topic, message in messages:
        database.execute(
            "INSERT OR IGNORE INTO topics VALUES (NULL, ?, ?, 'cdr')", (topic, message.__msgtype__)
        )
        row = nanoseconds(time), serialised(message), topic
        database.execute("INSERT INTO messages SELECT NULL, id, ?, ? FROM topics WHERE name = ?", row)


def write_db3(path, messages):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    add_rows(database, messages)
    database.commit()
    database.close()
    return path


def write_split(folder, suffix=".mcap", cuts=(0, 1.5, 3, 9), **stated):
    """`DEMO` in parts, under a metadata.yaml that is right but for what `stated` replaces."""
    names = [f"run_{number}{suffix}" for number in range(len(cuts) - 1)]
    for name, start, end in zip(names, cuts, cuts[1:], strict=False):
        (write_mcap if suffix == ".mcap" else write_db3)(folder / name, between(start, end))
    metadata = {
        "version": 5,
        "storage_identifier": "mcap" if suffix == ".mcap" else "sqlite3",
        "relative_file_paths": names,
        "starting_time": {"nanoseconds_since_epoch": nanoseconds(0)},
        "duration": {"nanoseconds": 4_900_000_000},
    }
    (folder / "metadata.yaml").write_text(yaml.safe_dump({"rosbag2_bagfile_information": metadata | stated}))
    return folder


def video_packets(count, encoder="libx264", gop=10, b_frames=0):
    """Numbered frames as a live encoder sends them."""
    context = av.CodecContext.create(encoder, "w")
    context.width, context.height, context.pix_fmt = 128, 64, "yuv420p"
    context.time_base, context.gop_size, context.max_b_frames = Fraction(1, 10), gop, b_frames
    context.options = {
        "libx264": {"x264-params": "scenecut=0:b-adapt=0"},
        "libx265": {"preset": "ultrafast", "x265-params": f"log-level=none:bframes={b_frames}:pools=none"},
        "libvpx-vp9": {"lag-in-frames": "0", "deadline": "realtime"},
    }[encoder]
    packets = []
    for number in range(count):
        frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
        frame.pts = number
        packets += context.encode(frame)
    return [bytes(packet) for packet in packets + context.encode()]


def video_topic(packets, label="h264", kind="image", topic="/camera"):
    messages = []
    for number, packet in enumerate(packets):
        data = np.frombuffer(packet, np.uint8)
        message = {
            "image": labelled(label, packet),
            "packet": TYPES.types[PACKET](HEADER, 128, 64, label, number, 0, False, data),
            "video": TYPES.types[VIDEO](HEADER.stamp, "camera", data, label),
        }[kind]
        messages.append((number / 10, topic, message))
    return messages
