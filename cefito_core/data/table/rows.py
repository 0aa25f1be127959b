"""One row of `steps.csv`, read and checked on its own."""

from __future__ import annotations

import os
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cefito_core.data.episodes import Frame, Split, Step
from cefito_core.data.limits import MAX_NAME_LENGTH
from cefito_core.data.names import clean_name, name_key
from cefito_core.data.problems import Problem
from cefito_core.data.table.cells import parse_row_number, parse_seconds, unquote_formula
from cefito_core.data.table.sheet import COLUMNS, Sheet
from cefito_core.errors import DataError

_T = TypeVar("_T")
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPREADSHEET_ERRORS = {"#REF!", "#N/A", "#NAME?", "#VALUE!", "#DIV/0!", "#NUM!", "#NULL!"}


@dataclass(frozen=True)
class Row:
    """`task` is empty and `split` None where the row leaves them open."""

    episode: str
    task: str
    split: Split | None
    step: Step


def is_feature_file(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


class RowReader:
    """Turns a sheet's cells into rows, and notes every fault in `problems`."""

    def __init__(self, sheet: Sheet, folder: Path) -> None:
        self.problems: list[Problem] = []
        self._columns = sheet.columns
        self._folder = folder
        self._decimal_comma = sheet.writes_decimal_commas()
        self._files: dict[str, Path] = {}
        self._line = 0
        self._cells: dict[str, str] = {}

    def read(self, line: int, cells: list[str]) -> Row | None:
        """The row, or None if it has a fault."""
        known = len(self.problems)
        if any(cell.strip() for cell in cells[len(self._columns) :]):
            message = (
                f"the row has {len(cells)} cells and the header {len(self._columns)}. "
                "Put quotes around a cell that holds the separator, and write decimals with a point."
            )
            self.problems.append(Problem(line, message))
            return None
        if len(cells) < len(self._columns) and "\n" in cells[-1]:
            self.problems.append(Problem(line, "a quote opens here and swallows the next rows. Close it."))
            return None
        named = zip(self._columns, cells, strict=False)
        self._line = line
        self._cells = dict.fromkeys(COLUMNS, "") | {key: unquote_formula(cell.strip()) for key, cell in named}
        episode, action = self._cell("episode", _name), self._cell("action", _name)
        task = self._cell("task", _name) if self._cells["task"] else ""
        split = self._cell("split", _split) if self._cells["split"] else None
        has_pictures = "before" in self._columns and "after" in self._columns
        frames = self._pictures() if has_pictures and not self._cells["recording"] else self._moments()
        if len(self.problems) > known or not (episode and action and frames):
            return None
        return Row(episode, task or "", split, Step(action, *frames, line))

    def _pictures(self) -> tuple[Frame, Frame] | None:
        before, after = self._cell("before", self._picture), self._cell("after", self._picture)
        return (Frame(before), Frame(after)) if before and after else None

    def _moments(self) -> tuple[Frame, Frame] | None:
        path = self._cell("recording", self._file)
        parse = parse_row_number if path and is_feature_file(path) else self._seconds
        start, end = self._cell("start", parse), self._cell("end", parse)
        if path is None or start is None or end is None:
            return None
        if end < start:
            message = f"the step ends ({self._cells['end']}) before it starts ({self._cells['start']})."
            self.problems.append(Problem(self._line, f"{message} Both count from the recording's beginning."))
        topic = self._cells["topic"] or None
        return Frame(path, start, topic), Frame(path, end, topic)

    def _cell(self, column: str, parse: Callable[[str], _T]) -> _T | None:
        try:
            if not clean_name(self._cells[column]):
                raise DataError("is empty. Fill it in, or delete the row if it is not a step.")
            return parse(self._cells[column])
        except DataError as error:
            self.problems.append(Problem(self._line, f"{column} {error}"))
            return None

    def _seconds(self, cell: str) -> float:
        return parse_seconds(cell, decimal_comma=self._decimal_comma)

    def _picture(self, cell: str) -> Path:
        path = self._file(cell)
        if is_feature_file(path):
            raise DataError(f"{cell!r} holds features. Name it under recording,start,end, with row numbers.")
        return path

    def _file(self, cell: str) -> Path:
        if cell not in self._files:
            # A table typed on Windows has backslashes; one typed on macOS may spell accents apart.
            portable = cell.replace("\\", "/")
            spellings = (cell, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD")))
            paths = (os.path.normpath(self._folder / spelling) for spelling in spellings)
            found = next(filter(os.path.exists, paths), None)
            if found is None:
                raise DataError(f"{cell!r} does not exist. Paths are relative to steps.csv.")
            self._files[cell] = Path(found)
        return self._files[cell]


def _name(cell: str) -> str:
    name = clean_name(cell)
    if len(name) > MAX_NAME_LENGTH:
        raise DataError(
            f"{name[:30]!r}... is longer than {MAX_NAME_LENGTH} characters, the limit. "
            "Shorten it, or close its quotes."
        )
    if name in _SPREADSHEET_ERRORS:
        raise DataError(f"{name!r} is a spreadsheet's error value. Mend the formula, or type the name.")
    return name


def _split(cell: str) -> Split:
    if name_key(cell) not in _SPLITS:
        raise DataError(f"{cell!r} is unknown. Write train, val or test, or leave it empty.")
    return _SPLITS[name_key(cell)]
