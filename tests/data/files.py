"""Small files for the readers' tests. A frame shows its own number, so a test can tell which one it got."""

import io
from fractions import Fraction

import av
import numpy as np
from PIL import Image
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from cefito_core.data.episodes import frames_of
from cefito_core.data.media.frames import read_frames
from cefito_core.data.table.reading import read_dataset

TYPES = get_typestore(Stores.ROS2_JAZZY)
BAG_START_NS = 1_700_000_000 * 10**9


def numbered(number):
    """Eight black or white bars, which survive any codec."""
    bits = np.unpackbits(np.array([number], np.uint8))
    return np.tile(np.repeat(255 * bits, 16)[None, :, None], (64, 1, 3))


def number_of(rgb):
    return int(np.packbits(rgb[32, 8::16, 1] > 127)[0])


def write_table(folder, *lines):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "steps.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder


def write_pictures(folder, count):
    for number in range(count):
        Image.fromarray(numbered(number)).save(folder / f"{number}.png")


def step_numbers(folder):
    """(action, number of the frame before, number of the frame after) for each step of a dataset."""
    dataset = read_dataset(folder)
    numbers = {frame: number_of(rgb) for frame, rgb in read_frames(dataset, frames_of(dataset.episodes))}
    return [(s.action, numbers[s.before], numbers[s.after]) for e in dataset.episodes for s in e.steps]


def write_video(path, times, codec="h264", pictures=None, prepare=None, rate=10):
    """Frame `i` appears at `times[i]` seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate)
        stream.width, stream.height, stream.pix_fmt = 128, 64, "yuv420p"
        stream.codec_context.time_base = Fraction(1, rate if path.suffix == ".avi" else 1000)
        stream.codec_context.gop_size = 12
        if codec != "libsvtav1":
            stream.codec_context.max_b_frames = 2
        if prepare:
            prepare(stream)
        for number, time in enumerate(times):
            frame = av.VideoFrame.from_ndarray(pictures[number] if pictures else numbered(number), "rgb24")
            frame.pts, frame.time_base = round(1000 * time), Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def _header():
    return TYPES.types["std_msgs/msg/Header"](TYPES.types["builtin_interfaces/msg/Time"](0, 0), "camera")


def raw_image(rgb, encoding="bgr8"):
    height, width = rgb.shape[:2]
    data = np.ascontiguousarray(rgb[..., ::-1]).reshape(-1)
    return TYPES.types["sensor_msgs/msg/Image"](_header(), height, width, encoding, 0, 3 * width, data)


def compressed_image(rgb):
    data = np.frombuffer(encoded(Image.fromarray(rgb), "JPEG"), np.uint8)
    return TYPES.types["sensor_msgs/msg/CompressedImage"](_header(), "bgr8; jpeg compressed bgr8", data)


def text(value):
    return TYPES.types["std_msgs/msg/String"](value)


def encoded(image, file_format, **options):
    buffer = io.BytesIO()
    image.save(buffer, file_format, **options)
    return buffer.getvalue()


def camera(count, topic="/camera", make=raw_image, first=0):
    """Frames at 10 Hz, as (seconds, topic, message)."""
    return [(number / 10, topic, make(numbered(number))) for number in range(first, count)]


def write_bag(path, messages, storage="MCAP", compression=None):
    writer = Writer(path, version=8, storage_plugin=StoragePlugin[storage])
    if compression:
        writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        connections = {}
        for time, topic, message in sorted(messages, key=lambda entry: entry[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, message.__msgtype__, typestore=TYPES)
            data = TYPES.serialize_cdr(message, message.__msgtype__)
            writer.write(connections[topic], BAG_START_NS + round(time * 1e9), data)
    return path
