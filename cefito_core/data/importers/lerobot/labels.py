"""The forms in which LeRobot datasets label sub-tasks."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cefito_core.data.importers.frame_times import nearest
from cefito_core.data.importers.lerobot.files import Record
from cefito_core.data.importers.lerobot.timing import numbers_in
from cefito_core.data.names import clean_name, name_key
from cefito_core.errors import DataError

# A name, the episode's row at which it starts, and the row after its last one. Pauses have no name.
RowSpan = tuple[str, int, int]

LABEL_COLUMNS = ("subtask", "subtask_index", "task_index", "language_persistent")


class Labels:
    """Reads each episode's task and steps, with the dataset's tables of names."""

    def __init__(self, meta: Path, fps: float) -> None:
        self.disputed_tasks = 0  # Episodes whose rows name another task than their entry under meta/.
        self._meta = meta
        self._fps = fps
        self._names = {kind: _read_names(meta, kind) for kind in ("subtask", "task")}

    def task(self, episode: Record, rows: pa.Table) -> str:
        """The episode's instruction; empty if it has none, or changes it on the way."""
        by_rows = self._numbered(rows, "task")
        if len(by_rows) > 1:
            return ""
        listed = episode.get("tasks") or [""]
        tasks = [_text(task) for task in ([listed] if isinstance(listed, str) else listed)]
        if by_rows and (by_rows[0][0] in tasks or not tasks[0]):
            return by_rows[0][0]
        self.disputed_tasks += bool(by_rows)
        return tasks[0]

    def steps(self, episode: Record, rows: pa.Table) -> list[RowSpan]:
        # Before sub-tasks had a column, people changed the task from frame to frame.
        by_task = self._numbered(rows, "task")
        return (
            self._from_language(rows)
            or self._numbered(rows, "subtask")
            or _runs([_text(cell) for cell in _cells(rows, "subtask")])
            or _by_frame_numbers(_from_episode_columns(episode) or _from_action_config(episode), rows)
            or (by_task if len(by_task) > 1 else [])
        )

    def _from_language(self, rows: pa.Table) -> list[RowSpan]:
        if "language_persistent" not in rows.column_names:
            return []
        # Every frame of an episode repeats the same list.
        lines = [line for line in rows["language_persistent"][0].as_py() or [] if line["style"] == "subtask"]
        lines.sort(key=lambda line: line["timestamp"])
        stamps = numbers_in(rows, "timestamp")
        stamps = np.arange(len(rows)) / self._fps if stamps is None else stamps
        starts = nearest(stamps, np.array([line["timestamp"] for line in lines])).tolist()
        ends = [*starts[1:], len(rows)]
        return list(zip((_text(line["content"]) for line in lines), starts, ends, strict=False))

    def _numbered(self, rows: pa.Table, kind: str) -> list[RowSpan]:
        cells, names = _cells(rows, f"{kind}_index"), self._names[kind]
        numbers = {number for number in set(cells) if number is not None and number >= 0}
        if not names or (kind == "task" and not numbers <= set(names)):
            return []
        if unnamed := numbers - set(names):
            raise DataError(f"'{self._meta}' has no name for {kind}_index {min(unnamed)}. Add it to {kind}s.")
        return _runs([names.get(number, "") for number in cells])


def _read_names(meta: Path, kind: str) -> dict[int, str]:
    if (file := meta / f"{kind}s.parquet").exists():
        records = pq.read_table(file).to_pylist()
    elif (file := meta / f"{kind}s.jsonl").exists():
        records = [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
    else:
        return {}
    # LeRobot keeps the names in pandas' index, which is saved under this name unless it has its own.
    return {row[f"{kind}_index"]: _text(row[kind if kind in row else "__index_level_0__"]) for row in records}


def _text(value: Any) -> str:
    """Pandas leaves NaN where there is no text."""
    return "" if value is None or value != value else clean_name(str(value))


def _cells(rows: pa.Table, column: str) -> list[Any]:
    cells = rows[column].to_pylist() if column in rows.column_names else []
    return [next(iter(cell), None) if isinstance(cell, list) else cell for cell in cells]


def _runs(labels: list[str]) -> list[RowSpan]:
    keys = {label: name_key(label) for label in set(labels)}
    starts = [next(run) for _, run in groupby(range(len(labels)), key=lambda row: keys[labels[row]])]
    spans = zip(starts, [*starts[1:], len(labels)], strict=False)
    return [(labels[start], start, end) for start, end in spans] if any(keys) else []


def _by_frame_numbers(spans: list[RowSpan], rows: pa.Table) -> list[RowSpan]:
    """Frame numbers stay as they were when rows are deleted."""
    numbers = numbers_in(rows, "frame_index")
    if numbers is None or numbers[0] >= max((end for _, _, end in spans), default=0):
        numbers = np.arange(len(rows), dtype=np.float64)
    found = [(name, bisect_left(numbers, start), bisect_left(numbers, end)) for name, start, end in spans]
    return sorted(found, key=lambda span: span[1])


def _from_episode_columns(episode: Record) -> list[RowSpan]:
    for prefix in ("sparse_", "dense_", ""):
        names = episode.get(f"{prefix}subtask_names")
        # A lone "task" is LeRobot's placeholder for "no sparse labels".
        if names and names != ["task"]:
            starts, ends = (episode[f"{prefix}subtask_{edge}_frames"] for edge in ("start", "end"))
            return list(zip(map(_text, names), starts, ends, strict=True))
    return []


def _from_action_config(episode: Mapping[str, Any]) -> list[RowSpan]:
    """AgiBot World's labels. Its `skill` is only the verb, so it stands in where there is no text."""
    entries = (episode.get("label_info") or episode).get("action_config") or []
    spans = []
    for entry in json.loads(entries) if isinstance(entries, str) else entries:
        texts = (_text(entry.get(key)) for key in ("english_action_text", "action_text", "skill"))
        spans.append((next(filter(None, texts), ""), int(entry["start_frame"]), int(entry["end_frame"])))
    return spans
