import bisect

import av
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cefito_core.data.media import videos
from cefito_core.data.media.videos import read_video_frames, video_duration
from cefito_core.errors import DataError
from tests.data.files import number_of, step_numbers, write_table, write_video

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

        def decode(self, stream):
            return (decoded.append(frame.pts) or frame for frame in self.container.decode(stream))

    monkeypatch.setattr(videos.av, "open", Counting)
    assert [number_of(rgb) for _, rgb in read_video_frames(path, [9.0, 18.0])] == [90, 180]
    assert len(decoded) <= 30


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
