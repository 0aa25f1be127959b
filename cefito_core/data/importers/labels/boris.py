"""BORIS: its project files, and its tables of aggregated or single events, old and new."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from cefito_core.data.importers.labels.marks import Mark, Table, Track, seconds
from cefito_core.data.names import name_key
from cefito_core.errors import DataError

_NO_SUBJECT = "No focal subject"
_NO_FILE = ("", "NA", "Not found")
# Seconds, subject, name, and START, STOP or POINT; nothing where events start and stop in turn.
_Event = tuple[float, str, str, str]
_Row = tuple[int, dict[str, str]]


def boris_header(table: Table) -> int | None:
    """The index of the header row, if this is a table of BORIS. Old versions write details above it."""
    for index, (_, cells) in enumerate(table[:200]):
        columns = set(map(name_key, cells))
        if "behavior" in columns and ("time" in columns or {"start (s)", "stop (s)"} <= columns):
            return index
    return None


def read_boris_table(path: Path, table: Table, header: int) -> list[Track]:
    columns = [name_key(cell) for cell in table[header][1]]
    above = [(name_key(cells[0]), cells[1]) for _, cells in table[:header] if cells[1:]]
    shared = {key: value for key, value in above if key in ("observation id", "time offset (s)")}
    playlist = [value for key, value in above if key == "player #1"]
    observations: dict[str, list[_Row]] = {}
    for line, cells in table[header + 1 :]:
        row = dict.fromkeys(columns, "") | shared | dict(zip(columns, cells, strict=False))
        if any(cells[len(columns) :]):
            raise DataError(
                f"'{path}', line {line}: the row has more cells than the header. Export it again."
            )
        if name_key(row["behavior"]) != "behavior":  # The header again, where files were joined.
            observations.setdefault(row.get("observation id", ""), []).append((line, row))
    return [_observation(path, name, rows, playlist) for name, rows in observations.items()]


def read_boris_project(path: Path, project: dict[str, Any]) -> list[Track]:
    states = {entry["code"] for entry in project["behaviors_conf"].values() if "State" in entry["type"]}
    tracks = []
    for name, observation in project["observations"].items():
        if observation["type"] == "MEDIA":
            offset = float(observation.get("time offset") or 0)
            events = [
                (float(time) - offset, subject, _name(code, [modifiers]), "" if code in states else "POINT")
                for time, subject, code, modifiers, *_ in observation["events"]
            ]
            tracks.append(Track(observation["file"]["1"], list(_paired(path, name, events)), name))
    return tracks


def _observation(path: Path, name: str, rows: list[_Row], playlist: list[str]) -> Track:
    first_line, first = rows[0]
    typed = first.get("time offset (s)") or "0"
    offset = seconds(path, first_line, typed.lstrip("-")) * (-1 if typed.startswith("-") else 1)
    aggregated = "start (s)" in first
    marks, events, files = [], [], []
    for line, row in rows:
        label = _name(row["behavior"], [row[column] for column in row if column.startswith("modifier")])
        start = seconds(path, line, row["start (s)" if aggregated else "time"]) - offset
        if not label:
            raise DataError(f"'{path}', line {line}: the behavior is empty. Fill it in, or delete the row.")
        if aggregated:
            end = seconds(path, line, row["stop (s)"]) - offset
            marks.append(Mark(row.get("subject") or _NO_SUBJECT, label, start, end))
        else:
            status = row.get("status") or row.get("behavior type", "")
            events.append((start, row.get("subject", ""), label, status.upper()))
        file = row.get("media file name") or row.get("media file path") or row.get("media file", "")
        files.append((start, file))
    track = Track(playlist, marks + list(_paired(path, name, events)), name)
    if listed := re.match(r"player #1: ?([^|]*)", first.get("source", "")):
        track.videos = listed[1].split(";")
    elif not playlist:
        track.videos = [
            file for file in dict.fromkeys(file for _, file in sorted(files)) if file not in _NO_FILE
        ]
        if first.get("total length"):
            track.length_s = seconds(path, first_line, first["total length"])
    return track


def _name(behavior: str, modifiers: list[str]) -> str:
    """Modifiers are a skill's arguments, as in `put` with `red` and `bin`."""
    values = [value for cell in modifiers for value in cell.split("|") if value not in ("", "None", "NA")]
    return " ".join([behavior, *values]).strip()


def _paired(path: Path, observation: str, events: Iterable[_Event]) -> Iterator[Mark]:
    started: dict[tuple[str, str], float] = {}
    # Where a state stops and starts again at one time, the stop comes first.
    for time, subject, name, status in sorted(events, key=lambda event: (event[0], event[3] == "START")):
        tier = subject or _NO_SUBJECT
        if status == "POINT":
            yield Mark(tier, name, time, time)
        elif (tier, name) in started and status != "START":
            yield Mark(tier, name, started.pop((tier, name)), time)
        elif (tier, name) not in started and status != "STOP":
            started[tier, name] = time
        else:
            raise _unpaired(path, observation, name, time)
    for (_, name), time in started.items():
        raise _unpaired(path, observation, name, time)


def _unpaired(path: Path, observation: str, name: str, time: float) -> DataError:
    return DataError(
        f"'{path}', observation {observation!r}: {name!r} at {time:g} s lacks its START or STOP. "
        "Pair the state events in BORIS, and export again."
    )
