"""ELAN: its `.eaf` files, and its delimited text with a row for each annotation or a column for each tier."""

from __future__ import annotations

import math
import re
from collections import Counter
from itertools import product
from pathlib import Path, PureWindowsPath

from pympi.Elan import Eaf

from cefito_core.data.importers.labels.marks import Mark, Table, Track, seconds
from cefito_core.errors import DataError

# The forms in which ELAN writes a time; the user picks any of them, for begin, end and duration alike.
_FORMS = {
    "clock": re.compile(r"\d+:\d\d:\d\d([.,]\d+)?"),
    "milliseconds": re.compile(r"\d+"),
    "seconds": re.compile(r"\d+([.,]\d+)?"),
    "timecode": re.compile(r"\d+:\d\d:\d\d[:;]\d\d"),
}
_MEDIA_LINE = re.compile(r'^"?#(file:.*?) -- offset: (\d+).*$', re.MULTILINE)
_SOUND_SUFFIXES = (".wav", ".mp3", ".m4a", ".flac")


def read_eaf(path: Path) -> list[Track]:
    try:
        document = Eaf(str(path), suppress_version_warning=True)
    except Exception as error:  # The library raises `Exception` itself.
        raise DataError(
            f"'{path}' is no whole ELAN file ({error}). Open it in ELAN, and save it again."
        ) from error
    media = [m for m in document.media_descriptors if not m["MEDIA_URL"].lower().endswith(_SOUND_SUFFIXES)]
    origin_ms = int(media[0].get("TIME_ORIGIN", 0)) if media else 0
    track = Track([m.get("RELATIVE_MEDIA_URL") or m["MEDIA_URL"] for m in media[:1]])
    for tier in document.get_tier_names():
        try:
            annotations = document.get_annotation_data_for_tier(tier)
        except KeyError:  # The library cannot place a tier that refers to a subdivision.
            annotations = [(None, None, "?")]
        for begin, end, name, *_ in annotations:
            start, stop = (math.nan if ms is None else (ms + origin_ms) / 1000 for ms in (begin, end))
            track.marks.append(Mark(tier, name, start, stop))
    return [track]


def without_media_lines(path: Path, text: str) -> tuple[str, list[str]]:
    """The text with those lines blank, and the video that they name, if any."""
    media = [match for match in _MEDIA_LINE.finditer(text) if not match[1].lower().endswith(_SOUND_SUFFIXES)]
    if media and int(media[0][2]):
        raise DataError(
            f"'{path}': its video has an offset, and the export does not say whether the times include it. "
            "Import ELAN's .eaf file instead."
        )
    return _MEDIA_LINE.sub("", text), [match[1] for match in media[:1]]


def read_elan_table(path: Path, table: Table, videos: list[str]) -> list[Track] | None:
    """None if the table has no columns of begin and end times.

    Titles, where there are any, are in ELAN's own language, so the columns are told by what they hold.
    """
    timed = [(line, cells) for line, cells in table if sum(_form(cell) is not None for cell in cells) > 1]
    columns = _time_columns(path, timed) if timed else None
    if columns is None:
        return None
    first, begin, end, after, form = columns
    above = (cells for line, cells in table if line < timed[0][0] and not any(map(_form, cells)))
    header = next((cells for cells in above if cells[after:] and all(cells[begin : after + 1])), [])
    for line, cells in table:
        times = [_form(cell) for cell in (*cells[begin : begin + 1], *cells[end : end + 1])]
        if (any(times) or line > timed[0][0]) and cells != header and not (times[1:] and all(times)):
            raise DataError(f"'{path}', line {line}: the row has no begin and end time. Mend or delete it.")
    tracks: dict[str, Track] = {}
    for line, cells in timed:
        start, stop = (_seconds(path, line, cells[column], form) for column in (begin, end))
        # An export of several files ends each row with the file's name and path.
        files = [PureWindowsPath(cell).stem for cell in cells[after:] if cell.lower().endswith(".eaf")]
        track = tracks.setdefault(str(files[:1]), Track(files[:1] or videos))
        by_tier = zip(header[after:], cells[after:], strict=False) if header and not first else None
        for tier, name in by_tier or [(cells[0] if first else "", "".join(cells[after : after + 1]))]:
            if not name.lower().endswith(".eaf"):
                track.marks.append(Mark(tier, name, start, stop))
    return list(tracks.values())


def _form(cell: str) -> str | None:
    return next((form for form, pattern in _FORMS.items() if pattern.fullmatch(cell)), None)


def _column_form(cells: list[str]) -> str | None:
    """That of most cells, so that one faulty cell can be named by its line."""
    found = Counter(map(_form, cells))
    # A spreadsheet saves 2.000 as 2, so only a column without any decimals counts milliseconds.
    if found["seconds"]:
        found["seconds"] += found.pop("milliseconds", 0)
    return found.most_common(1)[0][0]


def _seconds(path: Path, line: int, cell: str, form: str) -> float:
    return seconds(path, line, cell) / (1000 if form == "milliseconds" else 1)


def _time_columns(path: Path, rows: Table) -> tuple[int, int, int, int, str] | None:
    """The first column of times, those of begin and end, the first after all times, and their form."""
    width = min(len(cells) for _, cells in rows)
    forms = [_column_form([cells[column] for _, cells in rows]) for column in range(width)]
    kinds = ["number" if form in ("seconds", "milliseconds") else form for form in forms]
    for groups, size, first in product((3, 2), range(5, 0, -1), range(min(width, 3))):
        group, after = kinds[first : first + size], first + groups * size
        if not group or None in group or kinds[first:after] != group * groups:
            continue
        if set(group) == {"timecode"}:
            raise DataError(f"'{path}' has only PAL or NTSC time codes. Export with hh:mm:ss.ms as well.")
        begin = first + (group.index("clock") if "clock" in group else group.index("number"))
        form = "seconds" if "seconds" in forms[begin:after:size] else str(forms[begin])
        times = [
            [_seconds(path, line, cell, form) for cell in cells[begin:after:size]] for line, cells in rows
        ]
        if all(abs(stop - start - length) < 0.01 for start, stop, *lengths in times for length in lengths):
            return first, begin, begin + size, after, form
    return None
