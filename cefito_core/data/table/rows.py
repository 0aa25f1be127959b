"""One row of `steps.csv`, read and checked on its own."""

from __future__ import annotations

import os
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from cefito_core.data.episodes import Frame, Split, Step
from cefito_core.data.limits import MAX_NAME_LENGTH
from cefito_core.data.names import clean_name, is_spreadsheet_error, name_key
from cefito_core.data.problems import Problem
from cefito_core.data.table.cells import parse_row_number, parse_seconds, unquote_formula
from cefito_core.data.table.columns import SOURCE_COLUMNS, column_key, for_camera
from cefito_core.data.table.outcomes import FAILED, LEFT_OUT, WORKED, parse_outcome
from cefito_core.data.table.sheet import Sheet
from cefito_core.errors import DataError

_T = TypeVar("_T")
_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


@dataclass(frozen=True)
class Row:
    """`task` is empty and `split` None where the row leaves them open."""

    episode: str
    task: str
    split: Split | None
    step: Step
    left_out: bool


def is_feature_file(path: Path) -> bool:
    return path.suffix.lower() == ".npy"


def listed_rows(sheet: Sheet, table: Path) -> list[Row]:
    """The rows that can be read, with those of a template and those whose files are gone."""
    reader = RowReader(sheet, table.parent.resolve(), lenient=True)
    return [row for line, cells in sheet.body() if (row := reader.read(line, cells))]


class RowReader:
    """Turns a sheet's cells into rows, and notes every fault in `problems`.

    lenient: a row needs no action, and its files need not exist. That always holds for one that is left out.
    """

    def __init__(self, sheet: Sheet, folder: Path, *, lenient: bool = False) -> None:
        self._always_lenient = self._lenient = lenient
        self.problems: list[Problem] = []
        self._sheet = sheet
        self._columns = sheet.columns
        self._sources = [self._source_columns(camera) for camera in sheet.cameras or ("",)]
        self._folder = folder
        self._decimal_comma = sheet.writes_decimal_commas()
        self._files: dict[str, Path] = {}
        self._line = 0
        self._cells: dict[str, str] = {}

    def read(self, line: int, cells: list[str]) -> Row | None:
        """The row, or None if it has a fault."""
        known = len(self.problems)
        if self._swallows_rows(line, cells):
            self.problems.append(Problem(line, "a quote opens here and swallows the next rows. Close it."))
            return None
        if any(cell.strip() for cell in cells[len(self._columns) :]):
            message = (
                f"the row has {len(cells)} cells and the header {len(self._columns)}. "
                "Put quotes around a cell that holds the separator, and write decimals with a point."
            )
            self.problems.append(Problem(line, message))
            return None
        named = zip(self._columns, cells, strict=False)
        self._line = line
        self._cells = defaultdict(str, {key: unquote_formula(cell.strip()) for key, cell in named})
        outcome = self._cell("outcome", parse_outcome) if clean_name(self._cells["outcome"]) else WORKED
        self._lenient = self._always_lenient or outcome == LEFT_OUT
        episode = self._cell("episode", parse_name)
        action = self._cell("action", parse_name) if self._cells["action"] or not self._lenient else ""
        task = self._cell("task", parse_name) if self._cells["task"] else ""
        split = self._cell("split", _split) if self._cells["split"] else None
        views = [pair for source in self._sources if (pair := self._view(source))]
        if len(self.problems) > known or episode is None or action is None:
            self.problems[known:] = dict.fromkeys(self.problems[known:])  # Cameras may share a faulty cell.
            return None
        before, after = (
            replace(one, others=tuple(rest)) if rest else one for one, *rest in zip(*views, strict=True)
        )
        step = Step(action, before, after, line, failed=outcome == FAILED)
        return Row(episode, task or "", split, step, outcome == LEFT_OUT)

    def _source_columns(self, camera: str) -> dict[str, str]:
        """For each kind of cell, the camera's own column if it has one, or else the shared one."""
        own = {kind: column_key(for_camera(kind, camera)) for kind in SOURCE_COLUMNS}
        return {kind: column if column in self._columns else kind for kind, column in own.items()}

    def _swallows_rows(self, line: int, cells: list[str]) -> bool:
        """Whether a quoted cell holds whole rows, and not just a note of several lines."""
        if line == self._sheet.rows[-1][0] and len(cells) < len(self._columns) and "\n" in cells[-1]:
            return True
        quoted = "".join(cell for cell in cells if "\n" in cell)
        inside = self._sheet.lines[line : line + quoted.count("\n")]
        if quoted.count(self._sheet.separator) < 3:  # The shortest row has four cells.
            return False
        files = {self._sources[0]["before"], self._sources[0]["recording"]}
        for text in inside:
            for column, cell in zip(self._columns, text.split(self._sheet.separator), strict=False):
                if column in files and (name := cell.strip(' "')) and self._find(name):
                    return True
        return False

    def _view(self, source: dict[str, str]) -> tuple[Frame, Frame] | None:
        if self._sheet.cameras:
            cells = self._cells
            source = {kind: kind if cells[kind] and not cells[own] else own for kind, own in source.items()}
        has_pictures = source["before"] in self._columns and source["after"] in self._columns
        if not has_pictures or self._cells[source["recording"]]:
            return self._moments(source)
        before, after = (self._cell(source[kind], self._picture) for kind in ("before", "after"))
        return (Frame(before), Frame(after)) if before and after else None

    def _moments(self, source: dict[str, str]) -> tuple[Frame, Frame] | None:
        path = self._cell(source["recording"], self._recording)
        parse = parse_row_number if path and is_feature_file(path) else self._seconds
        start, end = self._cell(source["start"], parse), self._cell(source["end"], parse)
        if path is None or start is None or end is None:
            return None
        if end < start:
            typed_start, typed_end = self._cells[source["start"]], self._cells[source["end"]]
            message = f"the step ends ({typed_end}) before it starts ({typed_start})."
            self.problems.append(Problem(self._line, f"{message} Both count from the recording's beginning."))
        topic = self._cells[source["topic"]] or None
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

    def _recording(self, cell: str) -> Path:
        path = self._file(cell)
        if self._sheet.cameras and is_feature_file(path):
            raise DataError(f"{cell!r} holds features. Join the cameras' features into one vector.")
        return path

    def _picture(self, cell: str) -> Path:
        path = self._file(cell)
        if is_feature_file(path):
            raise DataError(f"{cell!r} holds features. Name it under recording,start,end, with row numbers.")
        return path

    def _file(self, cell: str) -> Path:
        if cell not in self._files:
            if (found := self._find(cell)) is None:
                if self._lenient:
                    return Path(os.path.normpath(self._folder / cell.replace("\\", "/")))
                raise DataError(f"{cell!r} does not exist. Paths are relative to steps.csv.")
            self._files[cell] = Path(found)
        return self._files[cell]

    def _find(self, cell: str) -> str | None:
        # A table typed on Windows has backslashes; one typed on macOS may spell accents apart.
        portable = cell.replace("\\", "/")
        spellings = (cell, *(unicodedata.normalize(form, portable) for form in ("NFC", "NFD")))
        paths = (os.path.normpath(self._folder / spelling) for spelling in spellings)
        return next(filter(os.path.exists, paths), None)


def parse_name(cell: str) -> str:
    """The name of an episode, a task or a skill, cleaned."""
    name = clean_name(cell)
    if len(name) > MAX_NAME_LENGTH:
        raise DataError(
            f"{name[:30]!r}... is longer than {MAX_NAME_LENGTH} characters, the limit. "
            "Shorten it, or close its quotes."
        )
    if is_spreadsheet_error(name):
        raise DataError(f"{name!r} is a spreadsheet's error value. Mend the formula, or type the name.")
    return name


def _split(cell: str) -> Split:
    if name_key(cell) not in _SPLITS:
        raise DataError(f"{cell!r} is unknown. Write train, val or test, or leave it empty.")
    return _SPLITS[name_key(cell)]
