import bisect

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cefito_core.data.media import videos
from cefito_core.data.media.videos import picture_delay, read_video_frames, video_duration
from cefito_core.errors import DataError
from tests.data.files import number_of, numbered, step_numbers, write_table, write_video

STEADY = [number / 10 for number in range(200)]
UNEVEN = [0.0, *(np.random.default_rng(0).choice([20, 50, 100, 700], 199).cumsum() / 1000)]
FORMS = {
    "h264": ("a.mp4", "h264", STEADY, 0),
    "h264, variable rate": ("a.mov", "h264", UNEVEN, 0),
    "h264, Matroska": ("a.mkv", "h264", UNEVEN, 0),
    "h264, transport stream that starts late": ("a.ts", "h264", STEADY, 5),
    "h264, AVI": ("a.avi", "h264", STEADY, 0),
    "mpeg4": ("a.mp4", "mpeg4", UNEVEN, 0),
    "mpeg4, AVI": ("a.avi", "mpeg4", STEADY, 0),
    "av1": ("a.mp4", "libsvtav1", STEADY, 0),
}


@pytest.fixture(scope="module", params=FORMS.values(), ids=FORMS)
def video(request, tmp_path_factory):
    name, codec, times, delay = request.param
    return write_video(tmp_path_factory.mktemp("video") / name, [t + delay for t in times], codec), times


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(st.sets(st.integers(0, 1995), min_size=1, max_size=8))
def test_each_time_gives_the_frame_on_show(video, hundredths):
    path, stamps = video
    times = sorted(number / 100 for number in hundredths)
    found = [number_of(rgb) for _, rgb in read_video_frames(path, times)]
    assert found == [bisect.bisect_right(stamps, time) - 1 for time in times]


def test_just_past_the_end_is_the_last_frame_and_far_past_it_an_error(video):
    path, stamps = video
    near, far, absurd = (
        content for _, content in read_video_frames(path, [stamps[-1] + 0.9, stamps[-1] + 3, 1e30])
    )
    assert number_of(near) == 199
    assert "past the end" in str(far)
    assert "past the end" in str(absurd)
    assert video_duration(path) == pytest.approx(stamps[-1], abs=0.8)


def test_frames_far_from_the_times_are_not_decoded(tmp_path, monkeypatch):
    path, decoded, real_open = write_video(tmp_path / "a.mp4", STEADY), [], av.open

    class Counting:
        def __init__(self, *arguments, **options):
            self.container = real_open(*arguments, **options)

        def __getattr__(self, name):
            return getattr(self.container, name)

        def demux(self, stream):
            return (decoded.append(packet.pts) or packet for packet in self.container.demux(stream))

    monkeypatch.setattr(videos.av, "open", Counting)
    assert [number_of(rgb) for _, rgb in read_video_frames(path, [9.0, 18.0])] == [90, 180]
    assert 0 < len(decoded) <= 36


@pytest.mark.parametrize(
    ("degrees", "mirrored"), [(90, False), (180, False), (270, False), (0, True), (90, True)]
)
def test_a_rotation_tag_is_applied(tmp_path, degrees, mirrored):
    stored = np.zeros((64, 128, 3), np.uint8)
    stored[:32, :32] = (255, 0, 0)

    def tag(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    ((_, rgb),) = read_video_frames(write_video(tmp_path / "a.mp4", [0], pictures=[stored], prepare=tag), [0])
    upright = np.rot90(stored, degrees // 90)[:, :: -1 if mirrored else 1]
    assert rgb.shape == upright.shape
    assert np.abs(rgb.astype(int) - upright).mean() < 3


def test_colours_follow_the_videos_own_matrix(tmp_path):
    # Pure green by the BT.709 formulas; read as BT.601 it has a red of 20.
    planes = np.concatenate([np.full((64, 128), 173), np.full((16, 128), 42), np.full((16, 128), 26)])
    with av.open(str(tmp_path / "hd.mp4"), "w") as container:
        stream = container.add_stream("h264", 10, {"colorspace": "bt709", "qp": "0"}, width=128, height=64)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(planes.astype(np.uint8), "yuv420p")))
        container.mux(stream.encode())
    ((_, rgb),) = read_video_frames(tmp_path / "hd.mp4", [0])
    np.testing.assert_allclose(rgb[9, 9], [0, 255, 0], atol=3)


def test_a_dataset_names_videos_and_their_faults_by_line(tmp_path):
    data = write_video(tmp_path / "a.mp4", STEADY).read_bytes()
    header, row = "episode,action,recording,start,end", "1,open,a.mp4,0:01.5,20"
    assert step_numbers(write_table(tmp_path, header, row)) == [("open", 15, 199)]
    with pytest.raises(DataError, match=r"line 3: 83\.5 s is past the end .* lasts 20\.00 s"):
        step_numbers(write_table(tmp_path, header, row, "1,shut,a.mp4,20,1:23.5"))
    (tmp_path / "cut.mp4").write_bytes(data[: len(data) // 2])
    with pytest.raises(DataError, match=r"line 3: video .*cut.mp4' is damaged"):
        step_numbers(write_table(tmp_path, header, row, "2,shut,cut.mp4,0,1"))


def read(path, times):
    warnings = []
    frames = read_video_frames(path, times, lambda *warning: warnings.append(warning))
    return [str(rgb) if isinstance(rgb, DataError) else number_of(rgb) for _, rgb in frames], warnings


def spoil(path, number):
    """Give the packet of that frame an impossible length."""
    with av.open(str(path)) as container:
        place = sorted((p.pts, p.pos) for p in container.demux(video=0) if p.size)[number][1]
    data = bytearray(path.read_bytes())
    data[place : place + 4] = b"\x7f\xff\xff\xff"
    path.write_bytes(data)
    return path


def steady_keys(b_frames):
    def prepare(stream):
        stream.options = {"x264-params": f"scenecut=0:keyint=12:b-adapt=0:bframes={b_frames}"}

    return prepare


@pytest.mark.parametrize("b_frames", [0, 2])
def test_a_bad_frame_matters_only_until_the_next_key_frame(tmp_path, b_frames):
    path = spoil(write_video(tmp_path / "a.mp4", STEADY[:40], prepare=steady_keys(b_frames)), 18)
    (before, lost, _, after), warnings = read(path, [1.5, 1.8, 2.1, 2.4])
    assert (before, "damaged at 1.8 s" in lost, after) == (15, True, 24)
    assert [time for time, _ in warnings] == [2.1]


def test_a_bad_first_frame_does_not_move_the_times(tmp_path):
    path = spoil(write_video(tmp_path / "a.mp4", STEADY[:40], prepare=steady_keys(0)), 0)
    (lost, later), _ = read(path, [0, 3])
    assert ("damaged" in lost, later) == (True, 30)


def test_a_gap_between_frames_is_reported(tmp_path):
    frames, ((time, warning),) = read(write_video(tmp_path / "a.mp4", STEADY[:20] + STEADY[150:]), [1, 9, 15])
    assert (frames, time, "no frame from 1.9 s to 15.0 s" in warning) == ([10, 19, 20], 9, True)


@pytest.mark.parametrize(("name", "delay"), [("a.mp4", 1.5), ("a.mkv", 1.5), ("a.mp4", 0)])
def test_a_picture_that_starts_after_the_sound_is_reported(tmp_path, name, delay):
    with av.open(str(tmp_path / name), "w") as container:
        video = container.add_stream("h264", 10, width=128, height=64)
        audio = container.add_stream("aac", 8000, layout="mono")
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 24_000), np.float32), "fltp", "mono")
        sound.sample_rate, sound.pts = 8000, 0
        container.mux(audio.encode(sound) + audio.encode())
        for number in range(15):
            frame = av.VideoFrame.from_ndarray(numbered(number), "rgb24")
            frame.pts = number + round(10 * delay)
            container.mux(video.encode(frame))
        container.mux(video.encode())
    frames, warnings = read(tmp_path / name, [0.5])
    assert (frames, ["after the sound" in text for _, text in warnings]) == ([5], [True] * bool(delay))
    assert picture_delay(tmp_path / name) == pytest.approx(delay, abs=0.15)


# Signal levels in percent for BT.2020 primaries. The greys are those of ITU-R BT.2408, 26 and 203 nits; the
# colour is sRGB (180, 70, 30), worked out by the formulas of BT.2100.
@pytest.mark.parametrize(
    ("curve", "levels", "srgb"),
    [
        ("arib-std-b67", (38, 38, 38), (100, 100, 100)),
        ("arib-std-b67", (75, 75, 75), (250, 250, 250)),
        ("arib-std-b67", (57.1, 31.1, 16.4), (180, 70, 30)),
        ("smpte2084", (38, 38, 38), (100, 100, 100)),
        ("smpte2084", (58, 58, 58), (250, 250, 250)),
        ("smpte2084", (46.1, 34.7, 24.7), (180, 70, 30)),
    ],
)
def test_hdr_becomes_srgb(tmp_path, curve, levels, srgb):
    red, _, blue = signal = np.array(levels) / 100
    luma = signal @ (0.2627, 0.6780, 0.0593)
    codes = 64 + 876 * luma, 512 + 896 * (blue - luma) / 1.8814, 512 + 896 * (red - luma) / 1.4746
    frame = av.VideoFrame(64, 64, "yuv420p10le")
    for plane, code in zip(frame.planes, codes, strict=True):
        plane.update(np.full(plane.buffer_size // 2, round(code), "<u2"))
    tags = {"x264-params": f"colorprim=bt2020:colormatrix=bt2020nc:transfer={curve}", "qp": "1"}
    with av.open(str(tmp_path / "a.mov"), "w") as container:
        stream = container.add_stream("h264", 10, tags, width=64, height=64, pix_fmt="yuv420p10le")
        container.mux(stream.encode(frame) + stream.encode())
    ((_, rgb),) = read_video_frames(tmp_path / "a.mov", [0])
    np.testing.assert_allclose(rgb[32, 32], srgb, atol=4)
