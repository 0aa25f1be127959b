import numpy as np
import pytest
import yaml

from cefito_core.data.media import bags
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
    with pytest.raises(DataError, match=r"missing.*rest\."):
        numbers(bag)


def test_a_part_with_compressed_messages_reads_on_its_own(tmp_path):
    bag = write_bag(tmp_path / "bag", camera(50), compression="MESSAGE")
    (bag / "metadata.yaml").unlink()
    assert numbers(bag / "bag.mcap") == FRAMES
    with pytest.raises(DataError, match="ros2 bag reindex"):
        numbers(bag)


def test_time_counts_from_the_bags_beginning_and_a_slow_camera_holds_its_frame(tmp_path):
    frames = [(time, "/camera", raw_image(numbered(number))) for number, time in enumerate([2, 3, 60])]
    bag = write_bag(tmp_path / "bag", [(0, "/log", text("on")), *frames, (99, "/log", text("off"))])
    assert numbers(bag, [0, 2.9, 59, 60.9]) == [0, 0, 1, 2]
    ((_, error),) = read_bag_frames(bag, None, [62])
    assert "last frame is at 60.00 s" in str(error)


def test_only_the_frames_asked_for_are_decoded_and_come_as_rgb(tmp_path, monkeypatch):
    red = np.full((4, 4, 3), (255, 0, 0), np.uint8)
    bag = write_bag(tmp_path / "bag", [(n / 10, "/camera", raw_image(red)) for n in range(50)])
    calls, decode = [], bags.decode_raw
    monkeypatch.setattr(bags, "decode_raw", lambda *fields: calls.append(1) or decode(*fields))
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
