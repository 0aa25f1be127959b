"""ROS image messages to RGB arrays and back."""

from __future__ import annotations

import array
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from cefito_core.data.media.pixels import decode_compressed, decode_raw, raw_samples

# What both apt's and PyPI's cv_bridge convert correctly, provided that the rows are not padded.
_BRIDGED = ("rgb8", "bgr8", "rgba8", "bgra8", "mono8")


def to_rgb(message: Image | CompressedImage) -> NDArray[np.uint8]:
    """uint8 RGB, [height, width, 3]; it may share the message's memory. Raises DataError."""
    if isinstance(message, CompressedImage):
        return decode_compressed(message.format, message.data)
    samples = raw_samples(*_fields(message))
    unpadded = message.step == samples[0].size and not message.is_bigendian
    if message.encoding in _BRIDGED and unpadded and (bridge := _bridge()):
        return np.asarray(bridge.imgmsg_to_cv2(message, "rgb8"), np.uint8)
    return decode_raw(*_fields(message))


def check_layout(message: Image) -> None:
    """Raise the DataError that `to_rgb` would, without touching a pixel."""
    raw_samples(*_fields(message))


def to_image(rgb: NDArray[np.uint8], header: Header | None = None) -> Image:
    """An rgb8 message from uint8 RGB, [height, width, 3]."""
    height, width = rgb.shape[:2]
    message = Image(header=header or Header(), height=height, width=width, encoding="rgb8", step=3 * width)
    message.data = array.array("B", rgb.tobytes())  # any other type is checked byte by byte
    return message


def _fields(message: Image) -> tuple[str, int, int, int, int, Any]:
    return message.encoding, message.width, message.height, message.step, message.is_bigendian, message.data


@cache
def _bridge() -> Any:
    """A CvBridge, or None where it is missing or would crash; OpenCV then gives the same pixels.

    apt's build is compiled against NumPy 1 and takes the process down under NumPy 2.
    """
    spec = find_spec("cv_bridge")
    if spec is None or spec.origin is None:
        return None
    compiled = any(Path(spec.origin).parent.glob("boost/*.so"))
    if compiled and not np.__version__.startswith("1."):
        return None
    from cv_bridge import CvBridge

    return CvBridge()
