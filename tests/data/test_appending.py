import errno
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from cefito_core.data.table import journal, sheet
from cefito_core.data.table.reading import read_dataset
from cefito_core.data.table.writing import append_steps
from cefito_core.errors import DataError

TYPED = 'My runs\n"episode";Action;before;after;note\n1; "open";a.png;a.png;"two\nlines"'


@pytest.fixture
def table(tmp_path):
    (tmp_path / "a.png").touch()
    (tmp_path / "steps.csv").write_text(TYPED + "\n")
    return tmp_path / "steps.csv"


def row(table, episode="2", **more):
    picture = table.with_name("a.png")
    return {"episode": episode, "action": "fermé", "before": picture, "after": picture, **more}


def names(table):
    return [episode.name for episode in read_dataset(table).episodes]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("last", ["", "\n"])
def test_the_files_own_bytes_stay(table, line_end, last):
    table.write_bytes(f"\ufeff{TYPED}{last}".replace("\n", line_end).encode())
    file = table.stat().st_ino
    append_steps(table.parent, [row(table, outcome="")])
    assert table.read_bytes() == f"\ufeff{TYPED}\n2;fermé;a.png;a.png;\n".replace("\n", line_end).encode()
    assert table.stat().st_ino == file
    assert sorted(path.name for path in table.parent.iterdir()) == ["a.png", "steps.csv"]


def test_a_new_column_keeps_line_ends_and_the_byte_order_mark(table):
    header = "episode;action;before;after\r\n"
    table.write_bytes(f"\ufeff{header}1;open;a.png;a.png\r\n{header}".encode())
    append_steps(table, [row(table, outcome="failed")])
    header = header.replace("after", "after;outcome")
    assert (
        table.read_bytes().decode()
        == f"\ufeff{header}1;open;a.png;a.png\r\n{header}2;fermé;a.png;a.png;failed\r\n"
    )
    assert [episode.steps[0].failed for episode in read_dataset(table).episodes] == [False, True]


def test_only_the_head_of_a_long_table_is_parsed(table, monkeypatch):
    table.write_text(TYPED + "\n1;open;a.png;a.png" * 20_000)
    with monkeypatch.context() as patch:
        patch.setattr(sheet, "MAX_ROWS", 300)
        append_steps(table, [row(table)])
    assert table.read_text("utf-8").endswith("a.png\n2;fermé;a.png;a.png;\n")


@pytest.mark.parametrize("failing", [1, 2])
def test_a_full_disk_leaves_the_table_as_it_was(table, monkeypatch, failing):
    calls = []

    def fsync(_):
        calls.append(None)
        if len(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        append_steps(table, [row(table)])
    assert table.read_text() == TYPED + "\n"
    assert sorted(path.name for path in table.parent.iterdir()) == ["a.png", "steps.csv"]


def crash_while_appending(table, monkeypatch):
    """Append two rows, but stop as a killed process would: before the journal is removed."""
    with monkeypatch.context() as patch:
        patch.setattr(journal.Path, "unlink", lambda *_: None)
        append_steps(table, [row(table, "2"), row(table, "3")])
    return table.read_bytes()


def test_a_crash_at_any_byte_leaves_all_of_the_rows_or_none(table, monkeypatch):
    size, whole = table.stat().st_size, crash_while_appending(table, monkeypatch)
    assert names(table) == ["1", "2", "3"]
    for cut in range(size, len(whole)):
        for zeros in (0, len(whole) - cut):
            table.write_bytes(whole[:cut] + bytes(zeros))
            assert names(table) == ["1"]
    append_steps(table, [row(table, "4")])
    assert table.read_text("utf-8") == TYPED + "\n4;fermé;a.png;a.png;\n"


def test_rows_typed_after_a_crash_are_kept(table, monkeypatch):
    crash_while_appending(table, monkeypatch)
    table.write_text(TYPED + "\n5;open;a.png;a.png\n")
    append_steps(table, [row(table, "6")])
    assert names(table) == ["1", "5", "6"]


def test_two_writers_lose_no_row(table):
    with ThreadPoolExecutor(2) as pool:
        list(
            pool.map(
                lambda n: append_steps(table, [row(table, f"e{n}", outcome="failed" * (n == 9))]), range(20)
            )
        )
    assert len(names(table)) == 21


def test_features_are_not_added_to_pictures(table):
    with pytest.raises(DataError, match="holds pictures, not features"):
        append_steps(table, [{"episode": "2", "action": "a", "recording": table.with_name("f.npy")}])
    assert table.read_text() == TYPED + "\n"


def test_cameras_are_written_and_must_match(table):
    picture, folder = table.with_name("a.png"), table.with_name("new")
    step = {"episode": "1", "action": "a"} | {
        f"{k}:{c}": picture for c in ("Top", "arm") for k in ("before", "after")
    }
    append_steps(folder, [step])
    append_steps(folder, [{key.lower(): value for key, value in reversed(step.items())}])
    dataset = read_dataset(folder)
    assert (dataset.cameras, len(dataset.episodes[0].steps)) == (("Top", "arm"), 2)
    with pytest.raises(DataError, match=r"other cameras \(Top, arm\)"):
        append_steps(folder, [row(table)])
    with pytest.raises(DataError, match="one without a name"):
        append_steps(table, [step])
