"""Video streams, depth and Bayer pictures in topics."""

import numpy as np
import pytest
from PIL import Image

from cefito_core.data.media.bags import read_bag_frames
from cefito_core.data.media.bags.bag import Bag
from cefito_core.data.media.pixels import decode_compressed
from cefito_core.errors import DataError
from tests.data.files import TYPES, camera, encoded, numbered
from tests.data.media.recordings import (
    DEMO,
    DEMO_STEPS,
    HEADER,
    LABELS,
    labelled,
    read,
    video_packets,
    video_topic,
    write_mcap,
)

NUMBERS = [0, 1, 9, 10, 11, 87, 88, 146, 198, 199]


@pytest.fixture(scope="module")
def h264():
    return video_packets(200)


@pytest.mark.parametrize(
    ("kind", "label", "options"),
    [
        ("image", "h264", {}),
        ("image", "", {"gop": 500}),
        ("image", "H.264", {"b_frames": 2}),
        ("image", "h265", {"encoder": "libx265", "b_frames": 2}),
        ("packet", "hevc;yuv420p;bgr8;rgb8", {"encoder": "libx265"}),
        ("packet", "h264_nvenc", {"gop": 70}),
        ("video", "vp9", {"encoder": "libvpx-vp9"}),
    ],
)
def test_a_video_stream_gives_each_times_frame(tmp_path, kind, label, options):
    bag = write_mcap(tmp_path / "run.mcap", video_topic(video_packets(200, **options), label, kind))
    assert read(bag, [number / 10 for number in NUMBERS]) == (NUMBERS, [])


def test_a_stream_is_imported_and_not_decoded_far_from_the_times(imported, tmp_path, h264, monkeypatch):
    bag = write_mcap(tmp_path / "run.mcap", video_topic(h264, "libx264", "packet") + LABELS)
    assert imported(bag) == (DEMO_STEPS, "")
    calls, message = [], Bag.message
    monkeypatch.setattr(Bag, "message", lambda *arguments: calls.append(1) or message(*arguments))
    assert read(bag, [19])[0] == [190]
    assert len(calls) < 50


def test_a_stream_joined_between_key_frames_begins_at_the_next_one(tmp_path):
    bag = write_mcap(tmp_path / "run.mcap", video_topic(video_packets(60, gop=30))[5:])
    frames, ((time, warning),) = read(bag, [0, 3])
    assert (frames, time, "starts at 2.5 s" in warning) == ([30, 35], 0, True)


def test_a_stream_without_a_key_frame_is_refused_at_import(cefito, tmp_path, h264):
    bag = write_mcap(tmp_path / "run.mcap", video_topic(h264)[1:9])
    assert "h264 stream has no key frame" in cefito("import", bag, "--out", tmp_path / "data").err


@pytest.mark.parametrize("fault", ["damaged", "lost"])
def test_a_bad_packet_spoils_the_frames_up_to_the_next_key_frame(tmp_path, h264, fault):
    messages = video_topic([*h264[:23], b"\0\0\1\x41\xff\xff\0", *h264[24:]], kind="packet")
    if fault == "lost":
        del messages[23]
    (before, spoilt, after), _ = read(write_mcap(tmp_path / "run.mcap", messages), [2.2, 2.6, 3])
    assert (before, "damaged or lost" in spoilt, after) == (22, True, 30)


def test_a_live_video_packet_is_not_called_damaged(h264):
    with pytest.raises(DataError, match=r"h264 video stream.*republish"):
        decode_compressed("h264", h264[0])


def test_a_bad_picture_matters_only_to_the_time_that_picks_it(imported, tmp_path):
    messages = [(t, topic, labelled("jpeg", b"") if t in (0, 2) else m) for t, topic, m in DEMO]
    bag = write_mcap(tmp_path / "run.mcap", messages)
    assert imported(bag)[0] == DEMO_STEPS
    assert "/camera in" in read(bag, [2])[0][0]


def mono16(level):
    data = np.full((64, 128), level, "<u2").view(np.uint8).reshape(-1)
    return TYPES.types["sensor_msgs/msg/Image"](HEADER, 64, 128, "mono16", 0, 256, data)


def png16(level, label="png"):
    return labelled(label, encoded(Image.fromarray(np.full((64, 128), level, np.uint16)), "PNG"))


@pytest.mark.parametrize("make", [mono16, png16])
def test_depth_and_dim_16_bit_pictures_are_not_read_as_black_in_silence(tmp_path, make):
    topics = {"/depth/image": 900, "/thermal": 900, "/infrared": 60_000}
    bag = write_mcap(tmp_path / "run.mcap", [(0, topic, make(level)) for topic, level in topics.items()])
    assert "is a depth image" in read(bag, [0], "/depth/image")[0][0]
    ((_, warning),) = read(bag, [0, 0.1], "/thermal")[1]
    assert "nearly black" in warning
    assert read(bag, [0], "/infrared") == ([255], [])


def test_the_one_colour_camera_needs_no_naming(tmp_path, h264):
    depth = [(0, "/depth", mono16(900)), (0, "/range", png16(900, "16UC1; compressedDepth png"))]
    bag = write_mcap(
        tmp_path / "run.mcap", depth + video_topic(h264[50:60], kind="packet", topic="/video") + camera(9)
    )
    assert read(bag, [0.5]) == ([5], [])


@pytest.mark.parametrize("target", ["", "bayer_rggb8", "mono8"])
def test_a_mosaic_in_a_jpeg_gets_its_colours(target):
    mosaic = np.tile(np.array([[200, 90], [90, 30]], np.uint8), (16, 16))
    rgb = decode_compressed(
        f"bayer_rggb8; jpeg compressed {target}", encoded(Image.fromarray(mosaic), "JPEG", quality=95)
    )
    np.testing.assert_allclose(rgb[16, 16], (200, 90, 30), atol=5)


def test_a_bayer_picture_that_was_made_grey_gets_no_false_colours(tmp_path):
    grey = encoded(Image.fromarray(numbered(85)[..., 0]), "JPEG")
    bag = write_mcap(
        tmp_path / "run.mcap", [(0, "/camera", labelled("bayer_rggb8; jpeg compressed mono8", grey))]
    )
    warnings = []
    ((_, rgb),) = read_bag_frames(bag, None, [0], lambda _, text: warnings.append(text))
    assert np.ptp(rgb, axis=2).max() == 0
    assert "jpeg_compress_bayer" in warnings[0]


@pytest.mark.parametrize("repeated", [True, False])
def test_h264_parameters_in_messages_of_their_own(tmp_path, h264, repeated):
    messages = []
    for number, packet in enumerate(h264):
        key = max(packet.rfind(b"\0\0\1\x65"), 0)
        if key and (repeated or number == 0):
            messages.append((max(number / 10 - 0.05, 0), "/camera", labelled("h264", packet[:key])))
        messages.append((number / 10, "/camera", labelled("h264", packet[key:])))
    assert read(write_mcap(tmp_path / "run.mcap", messages), [0, 0.97, 1, 15.3]) == ([0, 9, 10, 153], [])
