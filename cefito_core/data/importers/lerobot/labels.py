"""The forms in which LeRobot datasets label sub-tasks."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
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

LABEL_COLUMNS = (
    *("subtask", "subtask_index", "task_index", "language_persistent"),
    *("coarse_task_index", "quality_index"),  # Galaxea's, which both count in the table of tasks
    "subtask_annotation",  # RoboCOIN's
)
_NO_LABEL = ("null", "none", "nan")


class Labels:
    """Reads each episode's task and steps, with the dataset's tables of names."""

    def __init__(self, root: Path, fps: float, ignores: Callable[[str], bool]) -> None:
        self.disputed_tasks = 0  # Episodes whose rows name another task than their entry under meta/.
        self.together: set[str] = set()  # Skills made of several labels that held at once.
        self._meta = root / "meta"
        self._fps = fps
        self._ignores = ignores
        self._names = {kind: _read_names(self._meta / f"{kind}s", kind) for kind in ("subtask", "task")}
        tables = (folder / "annotations/subtask_annotations" for folder in (root, self._meta))
        self._annotations = next(filter(None, (_read_names(table, "subtask") for table in tables)), {})

    def task(self, episode: Record, rows: pa.Table) -> str:
        """The episode's instruction; empty if it has none, or changes it on the way."""
        if coarse := set(self._in_tasks(rows, "coarse_task_index")) - {""}:
            return coarse.pop() if len(coarse) == 1 else ""
        by_rows = self._numbered(rows, "task")
        if len({name_key(name) for name, _, _ in by_rows}) > 1:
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
        coarse = set(self._in_tasks(rows, "coarse_task_index"))
        is_finer = len(by_task) > 1 or bool(coarse and by_task and by_task[0][0] not in coarse)
        return (
            self._from_language(rows)
            or self._numbered(rows, "subtask")
            or _runs([_text(cell) for cell in _cells(rows, "subtask")])
            or self._from_slots(rows)
            or _by_frame_numbers(_from_episode_columns(episode) or _from_action_config(episode), rows)
            or (by_task if is_finer else [])
        )

    def unqualified(self, rows: pa.Table, steps: Sequence[RowSpan]) -> frozenset[RowSpan]:
        """Those of `steps` that the dataset's annotators rejected."""
        rejected = self._rejected(rows)
        return frozenset(step for step in steps if any(rejected[step[1] : step[2]]))

    def _rejected(self, rows: pa.Table) -> list[bool]:
        return [name_key(quality) == "unqualified" for quality in self._in_tasks(rows, "quality_index")]

    def _in_tasks(self, rows: pa.Table, column: str) -> list[str]:
        return [self._names["task"].get(number, "") for number in _cells(rows, column)]

    def _from_slots(self, rows: pa.Table) -> list[RowSpan]:
        """Each row has several slots for sub-tasks, which are filled up with the number of "null"."""
        if "subtask_annotation" not in rows.column_names:
            return []
        cells = rows["subtask_annotation"].to_pylist()
        slots = [frozenset(cell if isinstance(cell, list) else [cell]) - {None, -1} for cell in cells]
        if unnamed := frozenset().union(*slots) - set(self._annotations):
            raise DataError(
                f"'{self._meta.parent}' has no name for subtask_annotation {min(unnamed)}. "
                "Add it to annotations/subtask_annotations.jsonl."
            )
        names = {}
        for numbers in set(slots):
            labels = {self._annotations[number] for number in numbers}
            kept = sorted(label for label in labels if label and not self._ignores(label))
            names[numbers] = " and ".join(kept)
            self.together.update([names[numbers]] if len(kept) > 1 else [])
        return _runs([names[numbers] for numbers in slots])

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
        return _runs([names.get(number, "") for number in cells], self._rejected(rows))


def _read_names(table: Path, kind: str) -> dict[int, str]:
    if (file := table.with_suffix(".parquet")).exists():
        records = pq.read_table(file).to_pylist()
    elif (file := table.with_suffix(".jsonl")).exists():
        records = [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
    else:
        return {}
    # LeRobot keeps the names in pandas' index, which is saved under this name unless it has its own.
    return {row[f"{kind}_index"]: _text(row[kind if kind in row else "__index_level_0__"]) for row in records}


def _text(value: Any) -> str:
    """Where there is no label, pandas leaves NaN, and Galaxea and RoboCOIN write "null"."""
    text = clean_name(str(value))
    return "" if text.casefold() in _NO_LABEL else text


def _cells(rows: pa.Table, column: str) -> list[Any]:
    cells = rows[column].to_pylist() if column in rows.column_names else []
    return [next(iter(cell), None) if isinstance(cell, list) else cell for cell in cells]


def _runs(labels: list[str], rejected: Sequence[bool] = ()) -> list[RowSpan]:
    """A rejected attempt and the one after it are two steps, though they have one name."""
    keys = {label: name_key(label) for label in set(labels)}
    runs = groupby(range(len(labels)), key=lambda row: (keys[labels[row]], rejected[row : row + 1]))
    starts = [next(run) for _, run in runs]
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
