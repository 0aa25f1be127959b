import csv
import io

import pytest

from cefito_core.data.table import reading as table
from cefito_core.data.table import sheet
from cefito_core.data.table.cells import parse_row_number, parse_seconds
from cefito_core.data.table.reading import read_dataset, scan_dataset
from cefito_core.data.table.writing import append_steps, column_values
from cefito_core.errors import DataError
from tests.data.files import write_table

HEADER = "episode,task,action,recording,start,end,split"
CLEAN = f"""{HEADER}
one,tidy,open drawer,clips/a.mp4,0.5,83.5,train
one,tidy,fermé,clips/a.mp4,83.5,90,train
two,tidy,open drawer,clips/a.mp4,100,101,test
"""
EXPECTED = [
    ("one", "tidy", "train", [("open drawer", 0.5, 83.5), ("fermé", 83.5, 90.0)]),
    ("two", "tidy", "test", [("open drawer", 100.0, 101.0)]),
]


def second(old, new):
    head, _, tail = CLEAN.rpartition(old)
    return head + new + tail


def by_row(change, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(change(row) for row in csv.reader(io.StringIO(CLEAN)))
    return text.getvalue()


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "semicolons and decimal commas": "sep=;\n" + CLEAN.replace(",", ";").replace(".5", ",5"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces after separators": CLEAN.replace(",", ", "),
    "all quoted": by_row(list, quoting=csv.QUOTE_ALL),
    "columns reversed": by_row(lambda row: row[::-1]),
    "own and empty columns": by_row(lambda row: [*row, "note", ""]),
    "title": "Action, by episode\n\n" + CLEAN,
    "empty rows": CLEAN.replace("\ntwo", "\n\n  \n,,,,,,\ntwo") + ",,,,,,\n",
    "two files joined": CLEAN.replace("\ntwo", f"\n{HEADER}\ntwo"),
    "header case": CLEAN.replace(HEADER, HEADER.title().replace(",", " ,")),
    "keyword case": CLEAN.replace("test", " TEST"),
    "another spelling": second("open drawer", "Open\u00a0 Drawer "),
    "invisible characters": second("open drawer", "\x1b[32mopen drawer\x1b[0m\u200b\0"),
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "clock times": CLEAN.replace("83.5", "1:23.5").replace("100", "0:01:40"),
    "backslashes": CLEAN.replace("/", "\\"),
    "merged cells": CLEAN.replace("tidy,fermé", ",fermé").replace("90,train", "90,"),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("clips/a.mp4", "a.png", "b.png", "f.npy"):
        (tmp_path / name).touch()
    return tmp_path


def outline(dataset):
    return [
        (e.name, e.task, e.split, [(step.action, step.before.at, step.after.at) for step in e.steps])
        for e in dataset.episodes
    ]


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_table_as_people_save_it_reads_as_the_clean_one(folder, text):
    (folder / "Steps.CSV").write_bytes(text.encode())
    assert outline(read_dataset(folder)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no steps below the header"),
        (CLEAN.replace("action,", "skill,"), "line 1: the header has no column 'action'"),
        ("My data\n" + CLEAN.replace(",end", ",stop"), "line 2: the header has no column 'end'"),
        (CLEAN.replace(",split", ",Start"), "'start' twice"),
        (second("a.mp4", "b.mp4"), "line 4: recording 'clips/b.mp4' does not exist"),
        (CLEAN.replace("0.5", "0,5"), "line 2: the row has 8 cells"),
        (CLEAN.replace("0.5", "nan"), "line 2: start 'nan' is not a time"),
        (CLEAN.replace(",101", ',"1,010"'), "line 4: end '1,010' may mean 1.0100 or 1010"),
        (
            CLEAN.replace(",", ";").replace("0.5", "0,5").replace("101", "1.010"),
            "line 4: end '1.010' may mean",
        ),
        (CLEAN.replace(",90", ",9"), r"line 3: the step ends \(9\) before it starts"),
        (CLEAN.replace("fermé", " "), "line 3: action is empty"),
        (CLEAN.replace("fermé", "#NAME?"), "line 3: action '#NAME.' is a spreadsheet's error"),
        (CLEAN.replace("fermé", "x" * 301), "line 3: .* longer than 300"),
        (CLEAN.replace("fermé", '"fermé'), "line 3: .*quote"),
        (CLEAN.replace("test", "holdout"), "line 4: split 'holdout' is unknown"),
        (CLEAN.replace("two", "one"), "line 4: episode 'one' has split 'test' here and 'train' on line 2"),
        (CLEAN.replace("tidy,fermé", "cook,fermé"), "line 3: episode 'one' has task 'cook'"),
        (second("tidy", ""), "line 4: episode 'two' has no task"),
        (second("clips/a.mp4", "f.npy"), "line 4 names features and line 2 pictures"),
        (CLEAN.replace("clips/a.mp4", "f.npy"), "line 2: start '0.5' is not a row number"),
        ("episode,action,before,after\n1,a,f.npy,f.npy", "line 2: before 'f.npy' holds features"),
    ],
)
def test_a_fault_is_named_with_its_line(folder, text, message):
    with pytest.raises(DataError, match=f"steps.csv.*{message}"):
        read_dataset(write_table(folder, text))


def test_another_encoding_is_refused_with_the_fix(folder):
    (folder / "steps.csv").write_bytes(CLEAN.encode("cp1252"))
    with pytest.raises(DataError, match=r"line 3: .*Save it as 'CSV UTF-8'"):
        read_dataset(folder)


def test_lines_are_counted_as_an_editor_does(folder):
    write_table(
        folder, "Title", "", "episode,action,before,after", '1,"two\nlines",a.png,b.png', "1,x,a.png,c.png"
    )
    dataset, problems = scan_dataset(folder)
    assert [(step.action, step.line) for step in dataset.episodes[0].steps] == [("two lines", 4)]
    assert [problem.line for problem in problems] == [6]


def test_the_commonest_spelling_names_an_action(folder):
    rows = [f"1,{name},a.png,b.png" for name in ("OPEN", "Open", "Open ", "open_up")]
    (episode,) = read_dataset(write_table(folder, "episode,action,before,after", *rows)).episodes
    assert [step.action for step in episode.steps] == ["Open", "Open", "Open", "open_up"]
    assert episode.task == "default"


@pytest.mark.parametrize(
    ("module", "limit", "value", "message"),
    [
        (sheet, "MAX_ROWS", 2, "more than 2 rows"),
        (sheet, "MAX_TABLE_BYTES", 100, "larger than"),
        (table, "MAX_ACTIONS", 1, "2 different actions; the limit is 1"),
        (table, "MAX_TASKS", 0, "1 different tasks"),
        (table, "MAX_EPISODE_STEPS", 1, "'one' has more than 1 steps"),
    ],
)
def test_a_table_past_a_limit_is_refused(folder, monkeypatch, module, limit, value, message):
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(DataError, match=message):
        read_dataset(write_table(folder, CLEAN))


@pytest.mark.parametrize(
    "cell", ["83.5", "83,5", "8.35E+01", "83.5 s", "1:23.5", "00:01:23,500", "\uff18\uff13.5"]
)
def test_times(cell):
    assert parse_seconds(cell) == 83.5


@pytest.mark.parametrize(
    "cell", ["-1", "1:75", "1:61:00", "1:2:3:4", "inf", "1e999", "1.234.5", "12 34", "1_0"]
)
def test_what_is_no_time(cell):
    with pytest.raises(DataError):
        parse_seconds(cell)


@pytest.mark.parametrize("cell", ["1,083.5", "1.083,5", "1\u00a0083,5", "1'083.5"])
def test_thousands_that_are_clear(cell):
    assert parse_seconds(cell) == 1083.5


def test_times_appended_beside_decimal_commas_read_back(folder):
    write_table(folder, "episode;action;recording;start;end", "1;a;clips/a.mp4;0,5;1,125")
    row = {"episode": "2", "action": "a", "recording": folder / "clips/a.mp4", "start": 0.0, "end": 1.125}
    append_steps(folder, [row])
    assert [episode.steps[0].after.at for episode in read_dataset(folder).episodes] == [1.125, 1.125]


def test_three_digits_after_a_mark_are_taken_only_where_they_are_clear():
    assert parse_seconds("1,234", decimal_comma=True) == 1.234
    assert parse_seconds("0,234") == 0.234
    assert parse_row_number("12.0") == 12
    with pytest.raises(DataError):
        parse_row_number("1.000")


def test_written_names_are_no_formulas_and_read_back(folder):
    names = ["=1+1", "-x", "+", "@home", "'=quoted", "'plain", 'a,"b";c', "開ける"]
    pictures = {"before": folder / "a.png", "after": folder / "b.png"}
    append_steps(folder, [{"episode": name, "action": name, **pictures} for name in names])
    cells = [
        cell for row in csv.reader(io.StringIO((folder / "steps.csv").read_text("utf-8"))) for cell in row
    ]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert [episode.steps[0].action for episode in read_dataset(folder).episodes] == names
    assert column_values(folder, "episode") == names


def test_appending_keeps_the_users_table_and_adds_columns(folder):
    (folder / "steps.csv").write_text(
        "My runs\nAction;Episode;Recording;Start;End;Note\nopen;1;clips/a.mp4;0,5;2;good"
    )
    append_steps(
        folder, [{"episode": "2", "action": "shut", "before": folder / "a.png", "after": folder / "b.png"}]
    )
    assert (folder / "steps.csv").read_text().splitlines() == [
        "My runs",
        "Action;Episode;Recording;Start;End;Note;before;after",
        "open;1;clips/a.mp4;0,5;2;good",
        "shut;2;;;;;a.png;b.png",
    ]
    assert [e.steps[0].before.path.name for e in read_dataset(folder).episodes] == ["a.mp4", "a.png"]
