"""`steps.csv` as a grid of text: its separator, its header and its rows."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from cefito_core.data.limits import MAX_ROWS, MAX_TABLE_BYTES
from cefito_core.data.names import name_key
from cefito_core.data.table.cells import has_decimal_comma
from cefito_core.errors import DataError

TABLE_NAME = "steps.csv"
PICTURE_COLUMNS = ("before", "after")
RECORDING_COLUMNS = ("recording", "start", "end")
COLUMNS = ("episode", "task", "action", *PICTURE_COLUMNS, *RECORDING_COLUMNS, "topic", "split")
_LAYOUTS = "The header is episode,task,action and then before,after or recording,start,end; task is optional."
_HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True)
class Sheet:
    """rows: every row of the file, titles and empty ones too, each with the line on which it starts."""

    separator: str
    rows: list[tuple[int, list[str]]]
    header_index: int

    @property
    def columns(self) -> list[str]:
        return [name_key(cell) for cell in self.rows[self.header_index][1]]

    def body(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold steps. A header repeated by joining two files is not one."""
        columns, header = self.columns, self.rows[self.header_index][1]
        for line, cells in self.rows[self.header_index + 1 :]:
            repeated = cells[-1:] == header[-1:] and [name_key(cell) for cell in cells] == columns
            if any(cell.strip() for cell in cells) and not repeated:
                yield line, cells

    def writes_decimal_commas(self) -> bool:
        times = [index for index, column in enumerate(self.columns) if column in ("start", "end")]
        cells = (cell for _, row in self.body() for index in times for cell in row[index : index + 1])
        return any(has_decimal_comma(cell.strip()) for cell in cells)


def find_table(path: Path) -> Path:
    """The table that `path` means: itself, or the `steps.csv` in that folder in any letter case."""
    if not path.is_dir():
        return path
    exact = path / TABLE_NAME
    if exact.exists():
        return exact
    return next((file for file in sorted(path.iterdir()) if file.name.lower() == TABLE_NAME), exact)


def read_sheet(table: Path) -> Sheet:
    """Read the grid and check its header."""
    text = _read_text(table)
    _, index, separator = min(
        (-len({name_key(cell) for cell in cells}.intersection(COLUMNS)), index, separator)
        for separator in ",;\t|"
        for index, cells in enumerate(_first_rows(text, separator))
    )
    sheet = Sheet(separator, _numbered_rows(table, text, separator), index)
    _check_header(f"{table}, line {sheet.rows[index][0]}", sheet.columns)
    return sheet


def _read_text(table: Path) -> str:
    if not table.is_file():
        raise DataError(
            f"{table} does not exist. A dataset is a folder with a {TABLE_NAME}; "
            "`cefito import` writes one for a bag or a LeRobot dataset."
        )
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{table} is larger than {MAX_TABLE_BYTES >> 20} MB, the limit. Is it a table?")
    try:
        text = table.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{table}, line {line}: this is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    if not text.strip():
        raise DataError(f"{table} is empty. {_LAYOUTS}")
    return text.replace("\0", "")  # Python 3.10's csv module refuses NUL.


def _first_rows(text: str, separator: str) -> list[list[str]]:
    head = io.StringIO(text[: csv.field_size_limit()])
    return list(islice(csv.reader(head, delimiter=separator, skipinitialspace=True), _HEADER_WITHIN_ROWS))


def _numbered_rows(table: Path, text: str, separator: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            rows.append((line, cells))
            line = reader.line_num + 1
            if len(rows) > MAX_ROWS + 1:
                raise DataError(f"{table} has more than {MAX_ROWS:,} rows, the limit. Use fewer episodes.")
    except csv.Error as error:
        raise DataError(f"{table}, line {line}: {error}. Is a closing quote missing?") from error
    return rows


def _check_header(where: str, columns: list[str]) -> None:
    pictures, recordings = (
        sum(name in columns for name in names) / len(names) for names in (PICTURE_COLUMNS, RECORDING_COLUMNS)
    )
    source = RECORDING_COLUMNS if recordings > pictures else PICTURE_COLUMNS
    if missing := [name for name in ("episode", "action", *source) if name not in columns]:
        raise DataError(f"{where}: the header has no column {', '.join(map(repr, missing))}. {_LAYOUTS}")
    if doubled := [name for name in COLUMNS if columns.count(name) > 1]:
        raise DataError(f"{where}: the header has the column {doubled[0]!r} twice. Keep one.")
