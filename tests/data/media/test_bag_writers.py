"""Bags that `ros2 bag record` did not write, or wrote with other options."""

import base64
import json

import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from mcap.writer import CompressionType, IndexType
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore

from cefito_core.data.media.bags.messages import zstd
from cefito_core.errors import DataError
from tests.data.files import compressed_image, numbered
from tests.data.media.recordings import (
    DEMO,
    DEMO_STEPS,
    LABELS,
    nanoseconds,
    read,
    serialised,
    write_db3,
    write_mcap,
)

OPTIONS = {
    "no profile": {"profile": ""},
    "no message indexes": {"index_types": IndexType.CHUNK},
    "no indexes": {"index_types": IndexType.NONE, "use_statistics": False},
    "no chunks": {"use_chunking": False},
    "no channels in the summary": {"repeat_channels": False},
    "no schemas in the summary": {"repeat_schemas": False},
    "lz4": {"compression": CompressionType.LZ4},
}
STRANGERS = [
    (1, "/arm/_action/feedback", ("arm/action/Move_FeedbackMessage", "cdr", "unknown", b"", b"\0")),
    (1, "/notes", ("", "json", "", b"", b"{}")),
    (1, "/lidar", ("foxglove.PointCloud", "flatbuffer", "flatbuffer", b"?", b"?")),
]


@pytest.mark.parametrize("options", OPTIONS.values(), ids=OPTIONS)
def test_any_valid_mcap_reads_and_other_topics_do_not_matter(imported, tmp_path, options):
    assert imported(write_mcap(tmp_path / "run.mcap", STRANGERS + DEMO, **options)) == (DEMO_STEPS, "")


@pytest.mark.parametrize("name", ["take #2/run.db3", "what? 50%20/run.db3", "take #2/Run.MCAP"])
def test_any_path(imported, tmp_path, name):
    write = write_db3 if name.endswith("db3") else write_mcap
    assert imported(write(tmp_path / name, DEMO))[0] == DEMO_STEPS


@pytest.mark.parametrize(("write", "name"), [(write_mcap, "run.mcap.zstd"), (write_db3, "run.db3.zstd")])
def test_a_compressed_part_on_its_own(imported, tmp_path, write, name):
    (tmp_path / name).write_bytes(zstd.compress(write(tmp_path / "plain", DEMO).read_bytes()))
    assert imported(tmp_path / name)[0] == DEMO_STEPS
    assert "\nrun-001," in (tmp_path / "data/steps.csv").read_text()


@pytest.fixture(scope="module")
def ros1():
    """The types of ROS 1, and `DEMO` as (seconds, topic, type, bytes) with a second frame at 1.7 s."""
    types = get_typestore(Stores.ROS1_NOETIC)
    header = types.types["std_msgs/msg/Header"](0, types.types["builtin_interfaces/msg/Time"](0, 0), "")
    messages = []
    for time, topic, message in [(1.7, "/camera", compressed_image(numbered(99))), *DEMO]:
        name = message.__msgtype__
        fields = (message.data,) if topic != "/camera" else (header, message.format, message.data)
        messages.append((time, topic, name, bytes(types.serialize_ros1(types.types[name](*fields), name))))
    return types, sorted(messages, key=lambda message: message[0])


def write_ros1(path, types, messages, compression=None):
    writer = rosbag1.Writer(path)
    if compression:
        writer.set_compression(writer.CompressionFormat[compression])
    with writer:
        names = {topic: name for _, topic, name, _ in messages}
        connections = {topic: writer.add_connection(topic, names[topic], typestore=types) for topic in names}
        for time, topic, _, data in messages:
            writer.write(connections[topic], nanoseconds(time), data)
    return path


@pytest.mark.parametrize("compression", [None, "BZ2", "LZ4"])
def test_a_ros_1_bag(imported, tmp_path, ros1, compression):
    assert imported(write_ros1(tmp_path / "run.bag", *ros1, compression))[0] == DEMO_STEPS


def test_ros_1_messages_in_an_mcap(imported, tmp_path, ros1):
    messages = [
        (t, topic, (name.replace("/msg", ""), "ros1", "ros1msg", b"", data))
        for t, topic, name, data in ros1[1]
    ]
    assert imported(write_mcap(tmp_path / "run.mcap", messages, "ros1"))[0] == DEMO_STEPS


def test_an_unfinished_ros_1_bag_names_the_repair(tmp_path, ros1):
    path = write_ros1(tmp_path / "run.bag.active", *ros1)
    path.write_bytes(path.read_bytes()[:20_000])
    with pytest.raises(DataError, match=r"ROS 1 bag .*rosbag reindex"):
        read(path, [0])


def as_json(picture):
    fields = {"format": "jpeg", "data": base64.b64encode(picture).decode()}
    return "foxglove.CompressedImage", "json", "jsonschema", b"{}", json.dumps(fields).encode()


def as_protobuf(picture):
    files = descriptor_pb2.FileDescriptorSet()
    file = files.file.add(name="image.proto", package="foxglove", syntax="proto3")
    fields = file.message_type.add(name="CompressedImage").field
    fields.add(name="data", number=2, type="TYPE_BYTES")
    fields.add(name="format", number=3, type="TYPE_STRING")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    make = message_factory.GetMessageClass(pool.FindMessageTypeByName("foxglove.CompressedImage"))
    data = make(data=picture, format="jpeg").SerializeToString()
    return "foxglove.CompressedImage", "protobuf", "protobuf", files.SerializeToString(), data


@pytest.mark.parametrize("convert", [as_json, as_protobuf])
def test_foxgloves_pictures(imported, tmp_path, convert):
    frames = [(time, topic, convert(bytes(m.data))) for time, topic, m in DEMO if topic == "/camera"]
    assert imported(write_mcap(tmp_path / "run.mcap", frames + LABELS, ""))[0] == DEMO_STEPS


def test_a_bag_without_a_camera_that_we_read_says_what_it_holds(tmp_path):
    theora = "theora_image_transport/msg/Packet", "cdr", "ros2msg", b"", serialised(LABELS[0][2])
    path = write_mcap(tmp_path / "run.mcap", [(0, "/camera/theora", theora), *STRANGERS])
    with pytest.raises(DataError, match=r"only /camera/theora \(theora_image_transport.*republish"):
        read(path, [0])


def test_a_git_lfs_pointer_is_named(tmp_path):
    (tmp_path / "run.mcap").write_text("version https://git-lfs.github.com/spec/v1\noid sha256:0\n")
    with pytest.raises(DataError, match="git lfs pull"):
        read(tmp_path / "run.mcap", [0])
