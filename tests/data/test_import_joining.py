"""One-step recordings, several cameras of a bag, and imports that join into one dataset."""

from cefito_core.data.importers.recordings import import_recordings
from cefito_core.data.importers.segments import Segment
from cefito_core.data.table.reading import read_dataset
from tests.data.files import (
    camera,
    numbered,
    raw_image,
    step_numbers,
    text,
    write_bag,
    write_pictures,
    write_table,
    write_video,
)
from tests.data.views import camera_numbers

TIMES = [frame / 10 for frame in range(11)]


def test_one_step_recordings_are_named_after_their_folders(cefito, tmp_path):
    sources = [write_video(tmp_path / skill / "1.mp4", TIMES) for skill in ("open_lid", "close_lid")]
    (tmp_path / "wipe").mkdir()
    sources.append(write_bag(tmp_path / "wipe/1", camera(6)))
    cefito("import", *sources, "--out", tmp_path / "data", "--one-step")
    assert step_numbers(tmp_path / "data") == [("open lid", 0, 10), ("close lid", 0, 10), ("wipe", 0, 5)]
    assert [e.name for e in read_dataset(tmp_path / "data").episodes] == ["1", "close_lid-1", "wipe-1"]


def test_a_bag_of_several_skills_is_no_one_step(cefito, tmp_path):
    bag = write_bag(tmp_path / "bag", [*camera(11), (0, "/step", text("a")), (0.5, "/step", text("b"))])
    assert "names several skills" in cefito("import", bag, "--out", tmp_path / "data", "--one-step").err
    cefito("import", bag, "--out", tmp_path / "data", "--skill", "both")
    assert step_numbers(tmp_path / "data") == [("both", 0, 10)]


def test_the_cameras_of_a_bag(cefito, tmp_path):
    wrist = [(frame / 5, "/wrist/color/image_raw", raw_image(numbered(100 + frame))) for frame in range(10)]
    steps = [(0.4, "/step", text("a")), (1.0, "/step", text("b"))]
    bag = write_bag(tmp_path / "bag", camera(21, "/top/image") + wrist + steps)
    expected = {"top": [("a", 4, 10), ("b", 10, 18)], "wrist": [("a", 102, 105), ("b", 105, 109)]}
    cefito("import", bag, "--out", tmp_path / "named", "--camera", "/top/image", "--camera", wrist[0][1])
    assert camera_numbers(tmp_path / "named") == expected
    cefito("import", bag, "--out", tmp_path / "all", "--camera", "all")
    assert camera_numbers(tmp_path / "all") == expected


def test_datasets_join_with_their_outcomes_and_splits(cefito, tmp_path):
    for day, row in (("monday", "1,a,0.png,1.png,test,"), ("tuesday", "1,b,1.png,2.png,,failed")):
        write_pictures(write_table(tmp_path / day, "episode,action,before,after,split,outcome", row), 3)
    (tmp_path / "monday/skills.yaml").write_text("costs: {a: 2}")
    command = ("import", tmp_path / "monday", tmp_path / "tuesday/steps.csv", "--out", tmp_path / "all")
    assert "skills.yaml of" in cefito(*command).err
    assert "twice" in cefito(*command).err
    assert step_numbers(tmp_path / "all") == [("a", 0, 1), ("b", 1, 2)]
    episodes = read_dataset(tmp_path / "all").episodes
    assert [(e.name, e.split, e.steps[0].failed) for e in episodes] == [
        ("1", "test", False),
        ("tuesday-1", None, True),
    ]


def test_a_moved_recording_is_not_imported_again(cefito, tmp_path):
    video = write_video(tmp_path / "old/clip.mp4", TIMES)
    cefito("import", video, "--out", tmp_path / "data", "--skill", "a")
    moved = video.parent.rename(tmp_path / "new") / video.name
    assert "twice" in cefito("import", moved, "--out", tmp_path / "data", "--skill", "a").err


def test_the_library_call_returns_the_steps_that_it_added(tmp_path):
    bag = write_bag(tmp_path / "bag", [*camera(11), (0.2, "/step", text("a"))])
    added = import_recordings([bag], tmp_path / "data", camera="/camera", task="tidy")
    assert added == [Segment("bag-001", "tidy", "a", bag, 0.2, 1.0, "/camera")]
