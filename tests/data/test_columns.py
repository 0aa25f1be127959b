"""Outcomes, several cameras, and tables whose own columns or rows only resemble them."""

import pytest

from cefito_core.data.episodes import cut_windows
from cefito_core.data.table.reading import read_dataset
from cefito_core.errors import DataError
from tests.data.files import step_numbers, write_pictures, write_table, write_video
from tests.data.views import camera_numbers

HEADER = "episode,action,before,after"


@pytest.fixture
def folder(tmp_path):
    write_pictures(tmp_path, 8)
    (tmp_path / "a.mp4").touch()
    (tmp_path / "b.mp4").touch()
    return tmp_path


def outline(dataset):
    return {episode.name: "".join(step.action for step in episode.steps) for episode in dataset.episodes}


def test_no_window_runs_through_a_failed_step(folder):
    rows = [
        f"1,{name},{n}.png,{n + 1}.png,{' Failed' if name == 'c' else ''}" for n, name in enumerate("abcd")
    ]
    dataset = read_dataset(write_table(folder, f"{HEADER},Outcome", *rows))
    assert [step.failed for step in dataset.episodes[0].steps] == [False, False, True, False]
    assert ["".join(window.actions) for window in cut_windows(dataset.episodes, 1, 4)] == [
        "a",
        "b",
        "d",
        "ab",
    ]
    assert not dataset.warnings


@pytest.mark.parametrize(
    ("columns", "cells", "warning"),
    [
        ("Success", "FALSE", "'success' is ignored, so this step counts as having worked"),
        ("status", "reviewed", None),
        ("before:wrist,after:wrist", "4.png,gone.png", "'before:wrist' is ignored"),
        ("start:clock,note", 'noon,"one, two,\nthree, four, five, six"', None),
    ],
)
def test_columns_of_the_users_own_change_nothing(folder, capsys, columns, cells, warning):
    write_table(folder, f"{HEADER},{columns}", f"1,a,0.png,1.png,{cells}")
    dataset = read_dataset(folder)
    assert (dataset.cameras, dataset.episodes[0].steps[0].failed) == ((), False)
    assert warning in capsys.readouterr().err if warning else not dataset.warnings
    assert step_numbers(folder) == [("a", 0, 1)]


def test_outcomes_are_read_as_meant(folder):
    failed = ["fail", "Failure", "FALSE", "0", "0.0", "no", "N", "not ok", "FALSCH", "failed."]
    worked = ["", "ok", "Success", "TRUE", "1", "1.0", "yes", "passed"]
    rows = [f"{n},a,0.png,1.png,{word}" for n, word in enumerate(failed + worked)]
    episodes = read_dataset(write_table(folder, f"{HEADER},outcome", *rows)).episodes
    assert [episode.steps[0].failed for episode in episodes] == [True] * len(failed) + [False] * len(worked)


@pytest.mark.parametrize("word", ["spilled", "#N/A", "0.5", "-1", "10", "-", "?"])
def test_any_other_outcome_is_an_error(folder, word):
    with pytest.raises(DataError, match=r"line 2: outcome .* is unknown"):
        read_dataset(write_table(folder, f"{HEADER},outcome", f"1,a,0.png,1.png,{word}"))


def test_two_outcomes_are_an_error(folder):
    with pytest.raises(DataError, match="'outcome' twice"):
        read_dataset(write_table(folder, f"{HEADER},outcome,Outcome", "1,a,0.png,1.png,failed,"))


def test_pictures_of_several_cameras(folder):
    header = "episode,action,Before: Top,before:wrist,after:wrist,AFTER:top"
    write_table(folder, header, "1,a,0.png,4.png,5.png,1.png", "1,b,1.png,5.png,5.png,2.png")
    assert camera_numbers(folder) == {"Top": [("a", 0, 1), ("b", 1, 2)], "wrist": [("a", 4, 5), ("b", 5, 5)]}


def test_videos_of_several_cameras_share_times_or_have_their_own(folder):
    for name in ("a.mp4", "b.mp4"):
        write_video(folder / name, [frame / 10 for frame in range(30)])
    header = "episode,action,recording:top,recording:side,start,end,start:side,end:side"
    write_table(folder, header, "1,a,a.mp4,b.mp4,0.5,1,2,2.5", "2,b,a.mp4,b.mp4,1,1.5,,")
    assert camera_numbers(folder) == {
        "top": [("a", 5, 10), ("b", 10, 15)],
        "side": [("a", 20, 25), ("b", 10, 15)],
    }


@pytest.mark.parametrize(
    ("columns", "cells", "message"),
    [
        ("before:a,after:a,before:b", "0.png,1.png,2.png", "no column 'after:b'"),
        ("before:a,after:a,before:A", "0.png,1.png,2.png", "'before:a' twice"),
        ("before:a,after:a,before:b,after:b", "0.png,1.png,,3.png", "line 2: before:b is empty"),
        ("recording:a,start", "a.mp4,0", "no column 'end:a'"),
    ],
)
def test_a_camera_that_lacks_something_is_named(folder, columns, cells, message):
    with pytest.raises(DataError, match=message):
        read_dataset(write_table(folder, f"episode,action,{columns}", f"1,a,{cells}"))


@pytest.mark.parametrize(
    "rows",
    [
        ('1,a,0.png,1.png,"fine', "1,b,1.png,2.png,"),
        ('1,a,0.png,1.png,"fine', "1,b,1.png,2.png", '1,c,2.png,3.png,a 5" disk'),
        ('1,"a,0.png,1.png,', '1,b",1.png,2.png,'),
    ],
)
def test_a_quote_never_swallows_rows_silently(folder, rows):
    with pytest.raises(DataError, match="line 2: a quote opens here"):
        read_dataset(write_table(folder, f"{HEADER},note", *rows))


@pytest.mark.parametrize(
    "name", ["#N/A", "#n/a", "#NV", "#SPILL!", "#WERT!", "#¡REF!", "Err:502", "=#N/A", "####"]
)
def test_a_spreadsheets_error_is_no_skill(folder, name):
    with pytest.raises(DataError, match="spreadsheet's error"):
        read_dataset(write_table(folder, HEADER, f"1,{name},0.png,1.png"))


def test_names_with_a_hash_are_skills(folder):
    rows = [f"1,{name},0.png,1.png" for name in ("#1", "#red", "press #2!")]
    assert outline(read_dataset(write_table(folder, HEADER, *rows))) == {"1": "#1#redpress #2!"}


@pytest.mark.parametrize(
    ("columns", "sources", "again"),
    [
        ("before,after", ("0.png,1.png", "2.png,3.png", "4.png,5.png"), True),
        ("before,after", ("0.png,1.png", "2.png,3.png", "1.png,5.png"), False),
        ("recording,start,end", ("a.mp4,0,1", "a.mp4,2,3", "a.mp4,4,5"), True),
        ("recording,start,end", ("a.mp4,0,1", "b.mp4,2,3", "a.mp4,4,5"), False),
        ("recording,start,end", ("a.mp4,0,1", "a.mp4,2,3", "b.mp4,4,5"), True),
    ],
)
def test_a_name_that_comes_back_is_a_new_episode_unless_its_frames_go_on(folder, columns, sources, again):
    starts = ("1,tidy,a", "2,tidy,b", "1,,c")
    rows = [f"{start},{source}" for start, source in zip(starts, sources, strict=True)]
    dataset = read_dataset(write_table(folder, f"episode,task,action,{columns}", *rows))
    assert outline(dataset) == ({"1": "a", "2": "b", "1 (2)": "c"} if again else {"1": "ac", "2": "b"})
    assert [warning.line for warning in dataset.warnings] == ([4] if again else [])
    assert {episode.task for episode in dataset.episodes} == {"tidy"}
