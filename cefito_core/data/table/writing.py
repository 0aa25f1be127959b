"""Writing `steps.csv` so that names stay text in a spreadsheet and read back unchanged."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cefito_core.data.locking import alone_in
from cefito_core.data.names import clean_name, name_key
from cefito_core.data.table.cells import format_seconds, quote_formula, unquote_formula
from cefito_core.data.table.columns import COLUMNS, cameras_of, column_key
from cefito_core.data.table.journal import append_bytes, intact_size, replace_bytes
from cefito_core.data.table.reading import DEFAULT_TASK
from cefito_core.data.table.rows import is_feature_file
from cefito_core.data.table.sheet import TABLE_NAME, Sheet, find_table, read_sheet
from cefito_core.errors import DataError

# Column to value. A `Path` is written relative to the table, a float as seconds.
StepRow = Mapping[str, str | Path | float]


def append_steps(path: Path, rows: Sequence[StepRow], *, into_their_episodes: bool = False) -> None:
    """Add rows to a dataset folder's table, or to the `.csv` named; a missing one is created.

    A crash leaves all of the rows or none. The table's own bytes stay as they are and the cost does not grow
    with it, unless it has to gain a column or its first task: then it is written anew, with its separator,
    line ends, byte-order mark and the user's own columns.

    into_their_episodes: a row of an episode that the table has goes below that episode's last row.
    """
    table = table_of(path)
    titles = sorted(dict.fromkeys(title for row in rows for title in row), key=_place)
    with alone_in(table.parent):
        if not has_content(table):
            _rewrite(table, Sheet(",", [(1, [])], 0, "", "\n", "utf-8"), titles, rows)
            return
        head = read_sheet(table, head_only=True)
        if rows:
            _check_cameras(table, head, cameras_of(titles))
            _check_kind(table, head, rows)
        # An empty cell needs no column, so `outcome` appears with the first failure.
        filled = {title for row in rows for title, value in row.items() if value != ""}
        added = [title for title in titles if title in filled and column_key(title) not in head.columns]
        old_steps = [cells for _, cells in head.body()]
        has_task = "task" in filled and bool(old_steps)
        if added or into_their_episodes or (has_task and not _has_tasks(head.columns, old_steps)):
            _rewrite(table, read_sheet(table), added, rows, into_their_episodes)
            return
        new_steps = _cells(table, head.columns, rows, beside_decimal_commas=True)
        _fill_in_tasks(head.columns, old_steps, new_steps)
        opening = "" if _ends_its_line(table) else head.line_end
        append_bytes(table, (opening + _text(new_steps, head)).encode())


def check_cameras(path: Path, cameras: Sequence[str]) -> None:
    """Raise unless rows of these cameras (none: one without a name) can be added to the dataset."""
    if has_content(table := table_of(path)):
        _check_cameras(table, read_sheet(table, head_only=True), cameras)


def column_values(path: Path, column: str) -> list[str]:
    """The distinct names in a column, such as `episode`, even if some rows have faults; none if no table."""
    table = table_of(path)
    if not has_content(table) or column not in (sheet := read_sheet(table)).columns:
        return []
    index = sheet.columns.index(column)
    names = (clean_name(unquote_formula(cells[index].strip())) for _, cells in sheet.body() if cells[index:])
    return [name for name in dict.fromkeys(names) if name]


def table_of(path: Path) -> Path:
    """The table that `path` means, also if it has yet to be written."""
    return find_table(path) if path.exists() or path.suffix.lower() == ".csv" else path / TABLE_NAME


def has_content(table: Path) -> bool:
    return table.exists() and table.stat().st_size > 0


def _place(title: str) -> int:
    kind = title.partition(":")[0]
    return COLUMNS.index(kind) if kind in COLUMNS else len(COLUMNS)


def _check_kind(table: Path, sheet: Sheet, rows: Sequence[StepRow]) -> None:
    listed = (dict(zip(sheet.columns, cells, strict=False)) for _, cells in sheet.body())
    old, new = (
        {is_feature_file(Path(str(row.get("recording", "")).strip())) for row in some}
        for some in (listed, rows)
    )
    if old and not new <= old:
        held, other = ("features", "pictures") if True in old else ("pictures", "features")
        raise DataError(
            f"{table} holds {held}, not {other}. A dataset holds one kind: choose another folder."
        )


def _check_cameras(table: Path, sheet: Sheet, cameras: Sequence[str]) -> None:
    if set(map(name_key, cameras)) != set(map(name_key, sheet.cameras)):
        old, new = (", ".join(names) or "one without a name" for names in (sheet.cameras, cameras))
        raise DataError(
            f"{table} has other cameras ({old}) than the new steps ({new}). "
            "All steps of a dataset have the same cameras: name them alike, or choose another folder."
        )


def _rewrite(
    table: Path, sheet: Sheet, added: list[str], rows: Sequence[StepRow], into_their_episodes: bool = False
) -> None:
    old_steps = [cells for _, cells in sheet.body()]
    columns = sheet.columns + [column_key(title) for title in added]
    new_steps = _cells(table, columns, rows, beside_decimal_commas=sheet.writes_decimal_commas())
    _fill_in_tasks(columns, old_steps, new_steps)
    # Headers repeated by joining files must stay equal to the first, or they would be read as steps.
    grid = [(line, cells + added if sheet.is_header(cells) else cells) for line, cells in sheet.rows]
    last = {_episode(columns, cells): line for line, cells in sheet.body()} if into_their_episodes else {}
    end = sheet.rows[-1][0]
    grid += [(last.get(_episode(columns, cells), end + 1), cells) for cells in new_steps]
    grid.sort(key=lambda row: row[0])
    replace_bytes(table, _text((cells for _, cells in grid), sheet).encode(sheet.encoding))


def _episode(columns: list[str], cells: list[str]) -> str:
    return name_key(unquote_formula(dict(zip(columns, cells, strict=False)).get("episode", "").strip()))


def _ends_its_line(table: Path) -> bool:
    with table.open("rb") as file:
        file.seek(intact_size(table, file) - 1)
        return file.read(1) in b"\r\n"


def _has_tasks(columns: list[str], steps: list[list[str]]) -> bool:
    index = columns.index("task")
    return any("".join(cells[index : index + 1]).strip() for cells in steps)


def _fill_in_tasks(columns: list[str], *parts: list[list[str]]) -> None:
    """Once some episodes have a task all need one, so a part without any gets the default."""
    if "task" not in columns:
        return
    index, without = columns.index("task"), [part for part in parts if not _has_tasks(columns, part)]
    for cells in (cells for part in without for cells in part) if len(without) < len(parts) else ():
        cells += [""] * (index + 1 - len(cells))
        cells[index] = DEFAULT_TASK


def _cells(
    table: Path, columns: list[str], rows: Sequence[StepRow], *, beside_decimal_commas: bool
) -> list[list[str]]:
    folder = table.parent.resolve()
    keyed = ({column_key(title): value for title, value in row.items()} for row in rows)
    return [[_cell(row.get(key, ""), folder, beside_decimal_commas) for key in columns] for row in keyed]


def _cell(value: str | Path | float, folder: Path, decimal_commas: bool) -> str:
    if isinstance(value, Path):
        return quote_formula(Path(os.path.relpath(value.parent.resolve() / value.name, folder)).as_posix())
    if isinstance(value, str):
        return quote_formula(clean_name(value))
    return format_seconds(value, beside_decimal_commas=decimal_commas)


def _text(grid: Iterable[list[str]], sheet: Sheet) -> str:
    return sheet.format(grid).replace("\n", sheet.line_end)
