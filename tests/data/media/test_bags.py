import numpy as np
import pytest
import yaml

from cefito_core.data.media.bags import camera as cameras
from cefito_core.data.media.bags import read_bag_frames
from cefito_core.errors import DataError
from tests.data.files import (
    camera,
    compressed_image,
    number_of,
    numbered,
    raw_image,
    step_numbers,
    text,
    write_bag,
    write_table,
)
from tests.data.media.recordings import read, write_db3, write_mcap

TIMES = [0, 0.25, 0.26, 1.3, 4.99, 5.8]
FRAMES = [0, 2, 2, 13, 49, 49]


def numbers(path, times=TIMES, topic=None):
    return [number_of(rgb) for _, rgb in read_bag_frames(path, topic, times)]


def split_bag(folder, storage):
    """Two parts under one metadata.yaml, as `ros2 bag record --max-bag-duration` leaves them."""
    first = write_bag(folder / "bag", camera(20), storage)
    second = write_bag(folder / "rest", camera(50, first=20), storage)
    metadata = yaml.safe_load((first / "metadata.yaml").read_text())
    info = metadata["rosbag2_bagfile_information"]
    (part,) = second.glob("rest.*")
    info["relative_file_paths"].append(part.rename(first / part.name).name)
    info["duration"]["nanoseconds"] = 4_900_000_000
    (first / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return first


@pytest.mark.parametrize("make", [raw_image, compressed_image])
@pytest.mark.parametrize(
    ("storage", "compression"),
    [("MCAP", None), ("MCAP", "STORAGE"), ("MCAP", "MESSAGE"), ("SQLITE3", None), ("SQLITE3", "FILE")],
)
def test_each_time_gives_the_newest_frame(tmp_path, storage, compression, make):
    assert numbers(write_bag(tmp_path / "bag", camera(50, make=make), storage, compression)) == FRAMES


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_a_split_bag_is_one_recording_and_a_missing_part_is_named(tmp_path, storage):
    bag = split_bag(tmp_path, storage)
    assert numbers(bag) == numbers(bag / "metadata.yaml") == FRAMES
    next(bag.glob("rest.*")).unlink()
    (kept, lost), _ = read(bag, [1.3, 2.5])
    assert (kept, "missing rest." in lost) == (13, True)


def test_a_part_with_compressed_messages_reads_on_its_own(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(50), compression="MESSAGE")
    (bag / "metadata.yaml").unlink()
    assert numbers(bag / "bag.mcap") == numbers(bag) == FRAMES


def test_time_counts_from_the_bags_beginning_and_a_slow_camera_holds_its_frame(tmp_path):
    frames = [(time, "/camera", raw_image(numbered(number))) for number, time in enumerate([2, 3, 60])]
    bag = write_bag(tmp_path / "bag", [(0, "/log", text("on")), *frames, (99, "/log", text("off"))])
    frames, warnings = read(bag, [0, 2.9, 59, 60.9])
    assert (frames, [time for time, _ in warnings]) == ([0, 0, 1, 2], [59])
    ((_, error),) = read_bag_frames(bag, None, [62])
    assert "last frame is at 60.00 s" in str(error)


def test_only_the_frames_asked_for_are_decoded_and_come_as_rgb(tmp_path, monkeypatch):
    red = np.full((4, 4, 3), (255, 0, 0), np.uint8)
    bag = write_bag(tmp_path / "bag", [(n / 10, "/camera", raw_image(red)) for n in range(50)])
    calls, decode = [], cameras.decode_raw
    monkeypatch.setattr(cameras, "decode_raw", lambda *fields: calls.append(1) or decode(*fields))
    assert [rgb[0, 0].tolist() for _, rgb in read_bag_frames(bag, None, [1, 4])] == [[255, 0, 0]] * 2
    assert len(calls) == 2


def test_a_column_chooses_among_cameras(tmp_path):
    wrist = [(time, "/wrist", raw_image(numbered(200))) for time in (0, 1)]
    depth = [(time, "/depth", raw_image(numbered(0), "16UC1")) for time in (0, 1)]
    write_bag(tmp_path / "bag", camera(11) + wrist + depth)
    header = "episode,action,recording,start,end,topic"
    rows = ("1,a,bag,0,1,/camera", "2,b,bag,0,1,wrist")
    assert step_numbers(write_table(tmp_path, header, *rows)) == [("a", 0, 10), ("b", 200, 200)]
    with pytest.raises(
        DataError, match=r"line 2: .* several cameras: /camera, /depth, /wrist.*column 'topic'"
    ):
        step_numbers(write_table(tmp_path, header, "1,a,bag,0,1,"))
    with pytest.raises(DataError, match=r"line 2: /depth .* is a depth image"):
        step_numbers(write_table(tmp_path, header, "1,a,bag,0,1,/depth"))


@pytest.mark.parametrize("write", [write_mcap, write_db3])
def test_of_frames_with_one_time_the_last_written_is_the_newest(tmp_path, write):
    times = [0, 1, 0.5, 1, 1, 2, 2]
    bag = write(
        tmp_path / "bag", [(t, "/camera", compressed_image(numbered(n))) for n, t in enumerate(times)]
    )
    assert read(bag, [0.5, 1, 1.5, 2]) == ([2, 4, 4, 6], [])


def test_a_frame_far_from_its_time_comes_with_a_warning(tmp_path):
    messages = [(0, "/log", text("on")), *camera(40, first=20), *camera(130, first=120)]
    frames, warnings = read(write_mcap(tmp_path / "bag", messages), [0.5, 1.5, 4.5, 11, 12.5])
    assert (frames, [time for time, _ in warnings]) == ([20, 20, 39, 39, 125], [0.5, 11])
    assert "starts at 2.0 s, so 0.5 s takes a frame from 1.5 s later" in warnings[0][1]
    assert "no frame from 3.9 s to 12.0 s, so 11 s takes a frame 7.1 s old" in warnings[1][1]


def test_a_clock_that_starts_again_is_reported(tmp_path):
    ((_, warning),) = read(write_db3(tmp_path / "bag", camera(21) + camera(5)), [1])[1]
    assert "jumps back from 2.0 s to 0.0 s" in warning
