"""The forms in which LeRobot datasets label sub-tasks."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from cefito_core.data.importers.segments import Span, spans, without_repeats
from cefito_core.data.names import clean_name

Record = dict[str, Any]

FRAME_COLUMNS = ("subtask_index", "task_index", "language_persistent")


def read_names(meta: Path, kind: str) -> dict[int, str]:
    """Number to name, for `kind` "task" or "subtask"; empty if the dataset has no such table."""
    if (file := meta / f"{kind}s.parquet").exists():
        records = pq.read_table(file).to_pylist()
    elif (file := meta / f"{kind}s.jsonl").exists():
        records = [json.loads(line) for line in file.read_bytes().splitlines() if line.strip()]
    else:
        return {}
    # LeRobot keeps the names in pandas' index, which is saved under this name unless it has its own.
    return {row[f"{kind}_index"]: row[kind if kind in row else "__index_level_0__"] for row in records}


def episode_steps(
    episode: Record, frames: pa.Table, names: Mapping[str, Mapping[int, str]], fps: float
) -> tuple[str, list[Span]]:
    """The episode's task, and its (name, start, end) in seconds from its first frame. Pauses have no name."""
    tasks = episode.get("tasks") or [""]
    task = clean_name(tasks if isinstance(tasks, str) else tasks[0])
    steps = (
        _from_language(frames, fps)
        or _from_numbers(frames, "subtask_index", names["subtask"], fps)
        or _from_episode_columns(episode, fps)
    )
    if steps:
        return task, steps
    # Before sub-tasks had a column, people changed the task from frame to frame.
    changing_tasks = _from_numbers(frames, "task_index", names["task"], fps)
    return ("", changing_tasks) if len(changing_tasks) > 1 else (task, [])


def _from_language(frames: pa.Table, fps: float) -> list[Span]:
    if "language_persistent" not in frames.column_names or not len(frames):
        return []
    # Every frame of an episode repeats the same list.
    rows = frames["language_persistent"][0].as_py() or []
    changes = [(row["timestamp"], row["content"] or "") for row in rows if row["style"] == "subtask"]
    return spans(sorted(changes, key=lambda change: change[0]), len(frames) / fps)


def _from_numbers(frames: pa.Table, column: str, names: Mapping[int, str], fps: float) -> list[Span]:
    if column not in frames.column_names or not names:
        return []
    numbers = (cell[0] if isinstance(cell, list) else cell for cell in frames[column].to_pylist())
    labels = ["" if number is None or number < 0 else names[number] for number in numbers]
    changes = without_repeats((frame / fps, label) for frame, label in enumerate(labels))
    return spans(changes, len(frames) / fps) if any(labels) else []


def _from_episode_columns(episode: Record, fps: float) -> list[Span]:
    for prefix in ("sparse_", "dense_", ""):
        names = episode.get(f"{prefix}subtask_names")
        # A lone "task" is LeRobot's placeholder for "no sparse labels".
        if names and names != ["task"]:
            starts, ends = (episode[f"{prefix}subtask_{edge}_frames"] for edge in ("start", "end"))
            steps = zip(names, starts, ends, strict=True)
            return [(clean_name(name), start / fps, end / fps) for name, start, end in steps]
    return []
