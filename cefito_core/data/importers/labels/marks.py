"""What every label tool's export is read into, and the text tables that several of them write."""

from __future__ import annotations

import csv
import io
from dataclasses import dataclass, field
from pathlib import Path

from cefito_core.data.table.cells import parse_seconds
from cefito_core.data.table.separator import guess_separator
from cefito_core.errors import DataError

# Each row with the line on which it starts.
Table = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Mark:
    """One label. `end` equals `start` for a moment, and is None for a label that lasts to the video's end.

    tier: the tool's own grouping: a tier of ELAN, a subject of BORIS, a control of Label Studio.
    frames: `start` and `end` are frame numbers from 0, not seconds on a player's clock.
    """

    tier: str
    name: str
    start: float
    end: float | None
    frames: bool = False


@dataclass
class Track:
    """The labels of one video, or of several that play one after another on one clock.

    videos: as the export names them, often by a path of another machine; none if it does not.
    name: tells several tracks of one video apart.
    fps: the rate at which the tool counted frames, if not the video's own.
    guesses_fps: the tool has a rate of its own, which this export does not state.
    length_s: how long the videos last together, where the export may not list all of them.
    """

    videos: list[str]
    marks: list[Mark] = field(default_factory=list)
    name: str = ""
    fps: float | None = None
    guesses_fps: bool = False
    length_s: float | None = None


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").replace("\0", "")
    except UnicodeDecodeError as error:
        raise DataError(f"'{path}' is not UTF-8 text. Export or save it with the encoding UTF-8.") from error


def read_table(path: Path, text: str) -> Table:
    """The rows that are not blank, with their cells stripped."""
    reader = csv.reader(io.StringIO(text), delimiter=guess_separator(text), skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if any(
                part.count(reader.dialect.delimiter) > 2 for cell in cells for part in cell.split("\n")[1:]
            ):
                raise csv.Error("a quote opens here and swallows the next rows")
            if any(cell.strip() for cell in cells):
                rows.append((line, [cell.strip() for cell in cells]))
            line = reader.line_num + 1
    except csv.Error as error:
        raise DataError(f"'{path}', line {line}: {error}. Is a closing quote missing?") from error
    return rows


def seconds(path: Path, line: int, cell: str) -> float:
    """The tools write no thousands separators, so either mark is the decimal one."""
    try:
        return parse_seconds(cell, decimal_comma="," in cell)
    except DataError as error:
        raise DataError(f"'{path}', line {line}: {error}") from error
