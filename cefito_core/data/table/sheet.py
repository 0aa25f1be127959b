"""`steps.csv` as a grid of text: its separator, its header and its rows."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cefito_core.data.limits import MAX_ROWS, MAX_TABLE_BYTES
from cefito_core.data.table.cells import has_decimal_comma
from cefito_core.data.table.columns import COLUMNS, LAYOUTS, cameras_of, check_header, column_key
from cefito_core.data.table.journal import intact_size
from cefito_core.data.table.separator import first_rows, guess_separator
from cefito_core.errors import DataError

TABLE_NAME = "steps.csv"
_HEAD_LINES = 200
_HEAD_BYTES = 2**17


@dataclass(frozen=True)
class Sheet:
    """rows: every row of the file, titles and empty ones too, each with the line on which it starts.

    text: the file's content, with `\\n` for its own `line_end`.
    """

    separator: str
    rows: list[tuple[int, list[str]]]
    header_index: int
    text: str
    line_end: str
    encoding: str

    @property
    def header(self) -> list[str]:
        return self.rows[self.header_index][1]

    @cached_property
    def columns(self) -> list[str]:
        return [column_key(cell) for cell in self.header]

    @cached_property
    def cameras(self) -> tuple[str, ...]:
        return cameras_of(self.header)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def body(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold steps. A header repeated by joining two files is not one."""
        for line, cells in self.rows[self.header_index + 1 :]:
            if any(cell.strip() for cell in cells) and not self.is_header(cells):
                yield line, cells

    def is_header(self, cells: list[str]) -> bool:
        return cells[-1:] == self.header[-1:] and [column_key(cell) for cell in cells] == self.columns

    def format(self, grid: Iterable[list[str]]) -> str:
        """Rows as this file writes them, with `\\n` for its own `line_end`."""
        text = io.StringIO()
        csv.writer(text, delimiter=self.separator, lineterminator="\n").writerows(grid)
        return text.getvalue()

    def writes_decimal_commas(self) -> bool:
        kinds = [column.partition(":")[0] for column in self.columns] if self.cameras else self.columns
        times = [index for index, kind in enumerate(kinds) if kind in ("start", "end")]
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


def read_sheet(table: Path, *, head_only: bool = False) -> Sheet:
    """Read the grid and check its header. head_only: the first rows, at a cost that does not grow."""
    saved = _read_text(table, head_only)
    line_end = re.search(r"\r\n?|\n", saved)
    # Python 3.10's csv module refuses NUL.
    text = io.StringIO(saved.removeprefix("\ufeff").replace("\0", ""), newline=None).read()
    if not text.strip():
        raise DataError(f"{table} is empty. {LAYOUTS}")
    separator = guess_separator(text, _known_titles)
    titles = [_known_titles(cells) for cells in first_rows(text, separator)]
    index = titles.index(max(titles))
    encoding = "utf-8-sig" if saved.startswith("\ufeff") else "utf-8"
    rows = _numbered_rows(table, text, separator)
    sheet = Sheet(separator, rows, index, text, line_end[0] if line_end else "\n", encoding)
    check_header(f"{table}, line {rows[index][0]}", sheet.header)
    return sheet


def _read_text(table: Path, head_only: bool) -> str:
    if not table.is_file():
        raise DataError(
            f"{table} does not exist. A dataset is a folder with a {TABLE_NAME}; "
            "`cefito import` writes one for a bag or a LeRobot dataset."
        )
    if table.stat().st_size > MAX_TABLE_BYTES:
        raise DataError(f"{table} is larger than {MAX_TABLE_BYTES >> 20} MB, the limit. Is it a table?")
    with table.open("rb") as file:
        content = file.read(min(intact_size(table, file), _HEAD_BYTES if head_only else MAX_TABLE_BYTES))
    if head_only:
        lines = content.splitlines(keepends=True)
        content = b"".join((lines[:-1] if len(content) == _HEAD_BYTES else lines)[:_HEAD_LINES])
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{table}, line {line}: this is not UTF-8 text. Save it as 'CSV UTF-8'.") from error


def _known_titles(cells: list[str]) -> int:
    return len({column_key(cell).partition(":")[0] for cell in cells}.intersection(COLUMNS))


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
