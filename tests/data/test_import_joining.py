"""One-step recordings, several cameras of a bag, and imports that join into one dataset."""

import shutil

import numpy as np
import pytest
from PIL import Image

from cefito_core.data.table.correcting import correct_step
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


def day(folder, *episodes, first=0):
    """Episodes "1", "2"..., each a string of one-letter skills. Its pictures show numbers from `first`."""
    rows = [
        f"{number},{skill},{number}-{at}.png,{number}-{at + 1}.png"
        for number, skills in enumerate(episodes, 1)
        for at, skill in enumerate(skills)
    ]
    write_table(folder, "episode,action,before,after", *rows)
    for number, skills in enumerate(episodes, 1):
        for at in range(len(skills) + 1):
            Image.fromarray(numbered(first + 10 * number + at)).save(folder / f"{number}-{at}.png")
    return folder


def jobs(folder):
    dataset = read_dataset(folder)
    assert not dataset.warnings
    return ["".join(step.action for step in episode.steps) for episode in dataset.episodes]


def test_a_join_of_joins_loses_and_doubles_nothing(cefito, tmp_path):
    monday, tuesday = day(tmp_path / "monday", "a"), day(tmp_path / "tuesday", "a", first=100)
    week, everything = tmp_path / "week", tmp_path / "all"
    cefito("import", monday, tuesday, "--out", week)
    cefito("import", tuesday, "--out", everything)
    assert cefito("import", week, "--out", everything).status == 0
    assert step_numbers(everything) == [("a", 110, 111), ("a", 10, 11)]
    assert cefito("import", monday, tuesday, week, "--out", everything).status == 1


def test_a_copy_is_known_by_its_content_and_a_namesake_is_not(cefito, tmp_path):
    cefito("import", day(tmp_path / "monday", "ab"), "--out", tmp_path / "all")
    copy = shutil.copytree(tmp_path / "monday", tmp_path / "copy")
    (copy / "steps.csv").write_text((copy / "steps.csv").read_text().replace("\n1,", "\nother,"))
    assert "twice" in cefito("import", copy, "--out", tmp_path / "all").err
    cefito("import", day(tmp_path / "tuesday", "ac", first=0), "--out", tmp_path / "all")
    assert jobs(tmp_path / "all") == ["ab", "ac"]


def test_a_job_that_was_shown_twice_alike_counts_twice(cefito, tmp_path):
    source = write_table(tmp_path / "sim", "episode,action,before,after", "1,a,0.png,1.png")
    write_pictures(source, 2)
    cefito("import", source, "--out", tmp_path / "all")
    write_table(source, "episode,action,before,after", *(f"{n},a,0.png,1.png" for n in (1, 2, 3)))
    cefito("import", source, "--out", tmp_path / "all")
    assert jobs(tmp_path / "all") == ["a", "a", "a"]


@pytest.mark.parametrize("remembered", [True, False])
def test_another_recording_is_added_though_its_namesake_was_moved_away(cefito, tmp_path, remembered):
    options = ("--out", tmp_path / "data", "--skill", "a")
    cefito("import", write_video(tmp_path / "monday/clip.mp4", TIMES), *options)
    if not remembered:
        (tmp_path / "data/.steps.csv.sources").unlink()
    (tmp_path / "monday").rename(tmp_path / "away")
    other = write_video(tmp_path / "tuesday/clip.mp4", TIMES, pictures=[numbered(50 + n) for n in range(11)])
    assert cefito("import", other, *options).status == 0
    (tmp_path / "away").rename(tmp_path / "monday")
    assert step_numbers(tmp_path / "data") == [("a", 0, 10), ("a", 50, 60)]


def test_a_new_recording_in_an_old_ones_place_waits_until_the_old_rows_are_mended(cefito, tmp_path):
    clip, table = tmp_path / "clip.mp4", tmp_path / "data/steps.csv"
    command = ("import", write_video(clip, TIMES), "--out", table.parent, "--skill", "a")
    cefito(*command)
    clip.rename(tmp_path / "old.mp4")
    write_video(clip, TIMES, pictures=[numbered(50 + n) for n in range(11)])
    assert "no longer the recording that the episode 'clip'" in cefito(*command).err
    table.write_text(table.read_text().replace("clip.mp4", "old.mp4"))
    cefito(*command)
    assert step_numbers(table.parent) == [("a", 0, 10), ("a", 50, 60)]


def test_an_episode_that_has_grown_gains_its_steps_in_place(cefito, tmp_path):
    command = ("import", day(tmp_path / "monday", "a", "c"), "--out", tmp_path / "all", "--task", "tidy")
    cefito(*command)
    day(tmp_path / "monday", "abb", "c", "d")
    assert "further steps of '1'" in cefito(*command).err
    assert jobs(tmp_path / "all") == ["abb", "c", "d"]


def test_a_bag_that_has_grown_gains_its_steps(cefito, tmp_path):
    labels = [(0.1, "/step", text("a")), (0.5, "/step", text("b")), (1.0, "/step", text("c"))]
    command = ("import", write_bag(tmp_path / "bag", camera(11) + labels[:2]), "--out", tmp_path / "data")
    cefito(*command)
    shutil.rmtree(tmp_path / "bag")
    write_bag(tmp_path / "bag", camera(16) + labels)
    cefito(*command)
    assert step_numbers(tmp_path / "data") == [("a", 1, 5), ("b", 5, 10), ("c", 10, 15)]
    assert jobs(tmp_path / "data") == ["abc"]


def test_corrections_outlast_a_second_import(cefito, tmp_path):
    command = ("import", day(tmp_path / "monday", "ab"), "--out", tmp_path / "all")
    cefito(*command)
    table = tmp_path / "all/steps.csv"
    table.write_text(table.read_text().replace(",a,", ",x,"))
    day(tmp_path / "monday", "abc")
    assert "other labels or times for '1'" in cefito(*command).err
    assert jobs(table) == ["xbc"]


def test_a_step_that_was_left_out_on_either_side_doubles_nothing(cefito, tmp_path):
    source, out = day(tmp_path / "monday", "abc"), tmp_path / "all"
    cefito("import", source, "--out", out)
    for folder in out, source:
        step = read_dataset(folder).episodes[0].steps[1]
        correct_step(folder, step, outcome="left out")
        assert "twice" in cefito("import", source, "--out", out).err
        assert jobs(out) == ["a", "c"]


def test_a_template_that_was_filled_in_is_not_written_again(cefito, tmp_path):
    command = ("import", write_video(tmp_path / "clip.mp4", TIMES), "--out", tmp_path / "data")
    cefito(*command)
    assert "twice" in cefito(*command).err
    write_table(tmp_path / "data", "episode,action,recording,start,end", "mine,a,../clip.mp4,0.2,0.5")
    assert "twice" in cefito(*command).err


@pytest.mark.parametrize(("first", "second"), [("pictures", "four"), ("four", "pictures"), ("four", "five")])
@pytest.mark.parametrize("at_once", [False, True])
def test_kinds_are_never_mixed(cefito, tmp_path, first, second, at_once):
    day(tmp_path / "pictures", "a")
    for name, values in ("four", 4), ("five", 5):
        write_table(tmp_path / name, "episode,action,recording,start,end", "1,b,f.npy,0,1")
        np.save(tmp_path / name / "f.npy", np.eye(values))
    cefito("import", tmp_path / first, "--out", tmp_path / "all")
    out = tmp_path / ("new" if at_once else "all")
    result = cefito("import", *[tmp_path / first] * at_once, tmp_path / second, "--out", out)
    assert (result.status, "holds one kind" in result.err) == (1, True)
    assert (len(jobs(tmp_path / "all")), (tmp_path / "new").exists()) == (1, False)
