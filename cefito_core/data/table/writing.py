"""Writing `steps.csv` so that names stay text in a spreadsheet and read back unchanged."""

from __future__ import annotations

import csv
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from cefito_core.data.names import clean_name
from cefito_core.data.table.cells import format_seconds, quote_formula, unquote_formula
from cefito_core.data.table.reading import DEFAULT_TASK
from cefito_core.data.table.sheet import COLUMNS, TABLE_NAME, find_table, read_sheet
from cefito_core.files import atomic_file

# Column to value. A `Path` is written relative to the table, a float as seconds.
StepRow = Mapping[str, str | Path | float]


def append_steps(path: Path, rows: Sequence[StepRow]) -> None:
    """Add rows to a dataset folder's table, or to the `.csv` named; a missing one is created.

    An existing table keeps its separator, its order of columns and the user's own columns, and gains those
    that the rows need. The file is replaced atomically, so a crash leaves all of the rows or none.
    """
    table = _table(path)
    columns: list[str] = []
    decimal_commas = False
    separator, grid, header, steps = ",", [list(columns)], 0, []
    if _has_content(table):
        sheet = read_sheet(table)
        separator, columns, header = sheet.separator, sheet.columns, sheet.header_index
        grid, steps = [cells for _, cells in sheet.rows], [cells for _, cells in sheet.body()]
        decimal_commas = sheet.writes_decimal_commas()
    used = {column for row in rows for column in row}
    added = sorted(used.difference(columns), key=COLUMNS.index)
    grid[header] += added
    columns, folder = columns + added, table.parent.resolve()
    new_steps = [[_cell(row.get(column, ""), folder, decimal_commas) for column in columns] for row in rows]
    if "task" in columns:
        _fill_in_tasks(columns.index("task"), steps, new_steps)
    grid += new_steps
    with atomic_file(table) as draft:
        _write(draft, grid, separator)


def column_values(path: Path, column: str) -> list[str]:
    """The distinct names in a column, such as `episode`, even if some rows have faults; none if no table."""
    table = _table(path)
    if not _has_content(table) or column not in (sheet := read_sheet(table)).columns:
        return []
    index = sheet.columns.index(column)
    names = (clean_name(unquote_formula(cells[index].strip())) for _, cells in sheet.body() if cells[index:])
    return [name for name in dict.fromkeys(names) if name]


def _table(path: Path) -> Path:
    return find_table(path) if path.exists() or path.suffix.lower() == ".csv" else path / TABLE_NAME


def _has_content(table: Path) -> bool:
    return table.exists() and table.stat().st_size > 0


def _fill_in_tasks(index: int, *parts: list[list[str]]) -> None:
    """Once some episodes have a task all need one, so a part without any gets the default."""
    without = [part for part in parts if not any("".join(cells[index : index + 1]).strip() for cells in part)]
    for cells in (cells for part in without for cells in part) if len(without) < len(parts) else ():
        cells += [""] * (index + 1 - len(cells))
        cells[index] = DEFAULT_TASK


def _cell(value: str | Path | float, folder: Path, decimal_commas: bool) -> str:
    if isinstance(value, Path):
        return quote_formula(Path(os.path.relpath(value.parent.resolve() / value.name, folder)).as_posix())
    if isinstance(value, str):
        return quote_formula(clean_name(value))
    return format_seconds(value, beside_decimal_commas=decimal_commas)


def _write(file: Path, grid: Iterable[list[str]], separator: str) -> None:
    with file.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=separator, lineterminator="\n").writerows(grid)
