"""Every encoding, sent through real rclpy, against pixels built here from the formats' definitions."""

import array
import io
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image as Picture
from sensor_msgs.msg import CompressedImage, Image

from cefito_core.data.media.pixels import decode_raw
from cefito_core.errors import DataError
from cefito_ros.runtime.images import to_image, to_rgb

COLOURS = np.array([[(255, 0, 0), (0, 255, 0), (0, 0, 255)], [(200, 120, 40), (30, 30, 30), (250, 250, 250)]])
PATCH = 8
CHART = COLOURS.repeat(PATCH, 0).repeat(PATCH, 1).astype(np.uint8)
HEIGHT, WIDTH = CHART.shape[:2]
R, G, B = (CHART[..., channel].astype(float) for channel in range(3))
# ITU-R BT.601, limited range
Y = 16 + (65.481 * R + 128.553 * G + 24.966 * B) / 255
U = 128 + (-37.797 * R - 74.203 * G + 112.0 * B) / 255
V = 128 + (112.0 * R - 93.786 * G - 18.214 * B) / 255
ALPHA = np.full_like(R, 77)


def interleave(*planes):
    """Rows of bytes."""
    return np.stack(planes, -1).round().astype(np.uint8).reshape(len(planes[0]), -1)


def mosaic(pattern):
    plane = np.zeros((HEIGHT, WIDTH))
    for place, letter in enumerate(pattern):
        cells = slice(place // 2, None, 2), slice(place % 2, None, 2)
        plane[cells] = {"r": R, "g": G, "b": B}[letter][cells]
    return interleave(plane)


def semi_planar(first, second):
    return np.vstack([interleave(Y), interleave(first[::2, ::2], second[::2, ::2])])


UYVY = interleave(U[:, ::2], Y[:, ::2], V[:, ::2], Y[:, 1::2])
YUYV = interleave(Y[:, ::2], U[:, ::2], Y[:, 1::2], V[:, ::2])
ROWS = {
    "rgb8": interleave(R, G, B),
    "bgr8": interleave(B, G, R),
    "8UC3": interleave(B, G, R),
    "rgba8": interleave(R, G, B, ALPHA),
    "bgra8": interleave(B, G, R, ALPHA),
    "yuv422": UYVY,
    "uyvy": UYVY,
    "yuv422_yuy2": YUYV,
    "yuyv": YUYV,
    "nv21": semi_planar(V, U),
    "nv12": semi_planar(U, V),
    **{f"bayer_{pattern}8": mosaic(pattern) for pattern in ("rggb", "bggr", "gbrg", "grbg")},
}


def message(encoding, rows, padding=0, **fields):
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=99)
    fields = {"width": WIDTH, "height": HEIGHT, "step": rows.shape[1]} | fields
    return Image(encoding=encoding, data=array.array("B", rows.tobytes()), **fields)


def compressed(pixels, label, kind="PNG"):
    file = io.BytesIO()
    Picture.fromarray(pixels).save(file, kind, quality=100, subsampling=0)
    return CompressedImage(format=label, data=file.getvalue())


def assert_chart(rgb, tolerance=2):
    assert (rgb.shape, rgb.dtype) == (CHART.shape, np.uint8)
    centres = rgb[PATCH // 2 :: PATCH, PATCH // 2 :: PATCH].astype(int)
    assert np.abs(centres - COLOURS).max() <= tolerance


def test_a_colour_chart_survives_every_encoding_and_row_padding(probe):
    received = probe.collect(Image, "image")
    publisher = probe.create_publisher(Image, "image", 100)
    probe.until(publisher.get_subscription_count)
    sent = [message(encoding, rows, padding) for encoding, rows in ROWS.items() for padding in (0, 1, 16)]
    for frame in sent:
        publisher.publish(frame)
    probe.until(lambda: len(received) == len(sent))
    for frame in received:
        print(frame.encoding, frame.step)
        assert_chart(to_rgb(frame))


def test_width_5_with_step_16():
    rgb = np.arange(3 * 5 * 3, dtype=np.uint8).reshape(3, 5, 3)
    assert np.array_equal(to_rgb(message("rgb8", rgb.reshape(3, 15), 1, width=5, height=3)), rgb)


@pytest.mark.parametrize("encoding", ["rgb8", "bgra8", "bayer_grbg8"])
@pytest.mark.parametrize("order", ["<", ">"])
def test_16_bit_samples_in_either_byte_order(encoding, order):
    rows = (ROWS[encoding].astype(int) * 256 + 7).astype(f"{order}u2").view(np.uint8)
    assert_chart(to_rgb(message(encoding.replace("8", "16"), rows, 3, is_bigendian=int(order == ">"))), 0)


@pytest.mark.parametrize(
    ("encoding", "rows"),
    [("mono8", interleave(G)), ("8UC1", interleave(G)), ("mono16", interleave(ALPHA, G))],
)
def test_grey_becomes_three_equal_channels(encoding, rows):
    assert np.array_equal(to_rgb(message(encoding, rows)), CHART[..., [1, 1, 1]])


@pytest.mark.parametrize(
    ("encoding", "fields"),
    [("bgr8", {"step": 0}), ("bgr8", {"is_bigendian": 1}), ("nv21", {"step": WIDTH * 3 // 2})],
)
def test_sloppy_but_unambiguous_headers(encoding, fields):
    assert_chart(to_rgb(message(encoding, ROWS[encoding], **fields)))


def test_cv_bridge_and_opencv_give_the_same_pixels():
    for encoding in ("rgb8", "bgr8", "rgba8", "bgra8"):
        frame = message(encoding, ROWS[encoding])
        assert np.array_equal(to_rgb(frame), decode_raw(encoding, WIDTH, HEIGHT, frame.step, 0, frame.data))


@pytest.mark.parametrize(
    ("frame", "words"),
    [
        (message("16UC1", interleave(R, G)), "depth image"),
        (message("32FC1", ROWS["rgba8"]), "depth image"),
        (message("rgb8", ROWS["rgb8"][:-1]), "truncated"),
        (message("nv21", interleave(Y)), "truncated"),
        (message("rgb8", ROWS["rgb8"], step=WIDTH), "its step is"),
        (message("rgb8", ROWS["rgb8"], width=100_000, height=100_000), "past the limit"),
        (message("yuv422", UYVY, width=WIDTH - 1), "odd side"),
        (message("h264", ROWS["rgb8"]), "'h264' is unknown"),
        (Image(encoding="rgb8"), "empty"),
        (compressed(CHART, "16UC1; compressedDepth png"), "depth image"),
        (CompressedImage(format="jpeg", data=compressed(CHART, "", "JPEG").data[:-40]), "cut short"),
    ],
)
def test_an_unusable_frame_is_refused_with_its_cause(frame, words):
    with pytest.raises(DataError, match=words):
        to_rgb(frame)


@pytest.mark.parametrize(
    "label", ["jpeg", "png", "rgb8; jpeg compressed bgr8", "yuv422_yuy2; jpeg compressed mono8"]
)
def test_the_bytes_of_a_compressed_frame_count_and_not_its_label(label):
    assert_chart(to_rgb(compressed(CHART, label, "JPEG")), 3)


def test_a_compressed_mosaic_is_demosaiced():
    assert_chart(to_rgb(compressed(mosaic("rggb"), "bayer_rggb8; png compressed")))


def test_an_array_with_any_strides_makes_the_round_trip():
    assert np.array_equal(to_rgb(to_image(CHART[::-1, ::2])), CHART[::-1, ::2])


@pytest.mark.parametrize("numpy_version", ["1.26.4", "2.4.0"])
def test_a_compiled_cv_bridge_is_left_alone_under_numpy_2(tmp_path, numpy_version):
    """A stand-in for apt's build, which crashes under NumPy 2, exits with 7 when it is imported."""
    (tmp_path / "cv_bridge/boost").mkdir(parents=True)
    (tmp_path / "cv_bridge/boost/cv_bridge_boost.so").touch()
    (tmp_path / "cv_bridge/__init__.py").write_text("raise SystemExit(7)")
    code = (
        "import numpy as np; from cefito_ros.runtime.images import to_image, to_rgb;"
        f"np.__version__ = {numpy_version!r}; assert to_rgb(to_image(np.ones((2, 2, 3), 'uint8'))).all()"
    )
    child = subprocess.run([sys.executable, "-c", code], env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert child.returncode == (0 if numpy_version.startswith("2") else 7)
