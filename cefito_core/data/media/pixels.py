"""The pixels of ROS image messages as RGB arrays. Needs no ROS, so bags and live cameras share it."""

from __future__ import annotations

import re
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from cefito_core.data.media.pictures import MAX_PIXELS, decode_picture
from cefito_core.errors import DataError


class _Format(NamedTuple):
    channels: int
    to_rgb: int | None  # OpenCV's conversion code
    sample_bytes: int = 1
    block: tuple[int, int] = (1, 1)  # width and height must be multiples of these
    chroma_plane: bool = False  # half as many rows again follow the picture's own


_UYVY = _Format(2, cv2.COLOR_YUV2RGB_UYVY, block=(2, 1))
_YUYV = _Format(2, cv2.COLOR_YUV2RGB_YUY2, block=(2, 1))
_BY_DEPTH = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # OpenCV names a mosaic after its second row and column; ROS after its first.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
_FORMATS = {
    **{f"{name}{8 * size}": _Format(*how, size) for name, how in _BY_DEPTH.items() for size in (1, 2)},
    # cv_bridge labels an OpenCV array this way when it is given no encoding, so the order is OpenCV's.
    "8uc1": _Format(*_BY_DEPTH["mono"]),
    "8uc3": _Format(*_BY_DEPTH["bgr"]),
    "8uc4": _Format(*_BY_DEPTH["bgra"]),
    "yuv422": _UYVY,
    "uyvy": _UYVY,
    "yuv422_yuy2": _YUYV,
    "yuyv": _YUYV,
    "nv21": _Format(1, cv2.COLOR_YUV2RGB_NV21, block=(2, 2), chroma_plane=True),
    "nv12": _Format(1, cv2.COLOR_YUV2RGB_NV12, block=(2, 2), chroma_plane=True),
}
_DEPTH_ENCODINGS = ("16uc1", "16sc1", "32fc1", "64fc1")
_CODECS = {
    "h264": r"[hx]\.?264|avc",
    "hevc": r"[hx]\.?265|hevc",
    "av1": "av1",
    "vp9": "vp9",
    "vp8": "vp8|libvpx",
}


def raw_samples(
    encoding: str, width: int, height: int, step: int, is_bigendian: bool | int, data: Any
) -> NDArray[np.uint8]:
    """A checked view of an Image's samples without row padding: [rows, width, channels].

    Copies nothing, so it can vet every frame of a stream. Of 16-bit samples it keeps the high byte.
    """
    form = _format_of(encoding)
    size = f"{width}x{height} {encoding} image"
    if width <= 0 or height <= 0:
        raise DataError(f"The {size} is empty.")
    if width * height > MAX_PIXELS:
        raise DataError(f"The {size} is past the limit of {MAX_PIXELS:,} pixels. Lower the resolution.")
    if width % form.block[0] or height % form.block[1]:
        raise DataError(f"The {size} has an odd side, which that encoding cannot have.")

    buffer = np.frombuffer(data, np.uint8)
    rows = height * 3 // 2 if form.chroma_plane else height
    row_bytes = width * form.channels * form.sample_bytes
    if buffer.size == rows * row_bytes and step * height in (0, buffer.size):
        # Some drivers leave the step at zero, or count the chroma plane into it.
        step = row_bytes
    if step < row_bytes:
        raise DataError(f"The {size} needs {row_bytes} bytes a row, but its step is {step}.")
    if buffer.size < rows * step:
        raise DataError(f"The {size} is truncated: it has {buffer.size} of {rows * step} bytes.")
    high_byte = 0 if is_bigendian else form.sample_bytes - 1
    samples = buffer[: rows * step].reshape(rows, step)[:, high_byte : row_bytes : form.sample_bytes]
    return samples.reshape(rows, width, form.channels)


def decode_raw(
    encoding: str, width: int, height: int, step: int, is_bigendian: bool | int, data: Any
) -> NDArray[np.uint8]:
    """The fields of a sensor_msgs/Image as uint8 RGB, [height, width, 3]. `data` is any buffer."""
    samples = np.ascontiguousarray(raw_samples(encoding, width, height, step, is_bigendian, data))
    conversion = _format_of(encoding).to_rgb
    return samples if conversion is None else np.asarray(cv2.cvtColor(samples, conversion), np.uint8)


def decode_compressed(label: str, data: Any) -> NDArray[np.uint8]:
    """The `format` and `data` of a sensor_msgs/CompressedImage as uint8 RGB, [height, width, 3].

    Drivers mislabel their streams, so the bytes decide the file type and the colours.
    """
    if is_depth(label):
        raise _depth_error(label)
    content = bytes(data)
    if codec := video_codec(label, content):
        raise DataError(
            f"The frame is a packet of an {codec} video stream, which is read only from bags. "
            "Use the camera's raw or JPEG topic, or make one with `ros2 run image_transport republish`."
        )
    if _source(label) == "zstd":
        raise DataError("The zstd transport is not read. Use the camera's raw or `compressed` topic.")
    rgb = decode_picture(content)
    if _is_grey_bayer(label, rgb) and not lost_its_colour(label, rgb):
        # image_transport compresses a mosaic as it is, like a grey picture.
        height, width = rgb.shape[:2]
        pattern = _source(label).replace("16", "8")
        return decode_raw(pattern, width, height, width, False, rgb[..., 0].tobytes())
    return rgb


def is_depth(label: str) -> bool:
    """Whether an Image's `encoding` or a CompressedImage's `format` says so."""
    return _source(label) in _DEPTH_ENCODINGS or "compresseddepth" in label.lower()


def video_codec(label: str, data: bytes) -> str | None:
    """FFmpeg's name of the codec, where a message is a packet of a video stream and no picture of its own."""
    if data.startswith((b"\xff\xd8\xff", b"\x89PNG")):
        return None
    named = next((codec for codec, names in _CODECS.items() if re.search(names, label.lower())), None)
    start_code = data.startswith((b"\0\0\0\1", b"\0\0\1")) and label.strip().lower() not in _FORMATS
    # An AVIF or HEIC picture begins with a length, which may look like the start code.
    return named or ("h264" if start_code and not is_depth(label) and data[4:8] != b"ftyp" else None)


def lost_its_colour(label: str, rgb: NDArray[np.uint8]) -> bool:
    """Whether a Bayer camera's picture was made grey before compression, as image_transport does for JPEG.

    It then writes `mono8`, but so do some drivers over a mosaic. In a mosaic, neighbours differ more than
    pixels two apart, which have the same colour; in a grey picture they differ less.
    """
    if "mono" not in label.lower() or not _is_grey_bayer(label, rgb) or rgb.shape[1] < 3:
        return False
    grey = rgb[::3, :, 0].astype(np.int16)
    return bool(np.abs(grey[:, 1:] - grey[:, :-1]).mean() <= np.abs(grey[:, 2:] - grey[:, :-2]).mean())


def _is_grey_bayer(label: str, rgb: NDArray[np.uint8]) -> bool:
    return _source(label).startswith("bayer_") and np.array_equal(rgb[..., 0], rgb[..., 2])


def _source(label: str) -> str:
    return label.partition(";")[0].strip().lower()


def _format_of(encoding: str) -> _Format:
    name = encoding.strip().lower()
    if name in _DEPTH_ENCODINGS:
        raise _depth_error(encoding)
    if name not in _FORMATS:
        raise DataError(f"The image encoding {encoding!r} is unknown. Use one of: {', '.join(_FORMATS)}.")
    return _FORMATS[name]


def _depth_error(label: str) -> DataError:
    return DataError(f"{label!r} is a depth image. Use the camera's colour topic.")
