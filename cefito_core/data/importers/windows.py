"""The window files of CrossTask, COIN and NIV, with their S3D features, as a dataset."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field, NonNegativeInt, TypeAdapter, ValidationError

from cefito_core.console import console
from cefito_core.data.importers.labels.label_studio import is_label_studio
from cefito_core.data.importers.pickles import read_frames_features
from cefito_core.data.names import name_key
from cefito_core.data.table.writing import StepRow, append_steps
from cefito_core.errors import DataError
from cefito_core.files import atomic_folder

_T = TypeVar("_T")


class _Window(BaseModel):
    feature: str
    legal_range: list[tuple[NonNegativeInt, NonNegativeInt, int]] = Field(min_length=1)
    task_id: int
    task_name: str = ""
    actions: list[str] = []


class _Record(BaseModel):
    id: _Window


def is_window_file(path: Path) -> bool:
    """Label Studio exports JSON too. Any other is taken for windows, whose reader says what it lacks."""
    if path.suffix.lower() != ".json":
        return False
    text = path.read_text("utf-8", "replace") if path.is_file() else ""
    return '"legal_range"' in text or not is_label_studio(text)


def import_windows(files: Sequence[Path], out: Path, features: Path | None, taxonomy: Path | None) -> int:
    """Write a new dataset folder with one episode for each window, and return their number.

    features: where the feature files are, if not at the paths in the records.
    taxonomy: {"<task number>_<task>": {"<action number>": "<action>"}}, for records without names.
    """
    windows = {file: [r.id for r in _parse(file, TypeAdapter(list[_Record]))] for file in files}
    tasks, actions = _names([window for some in windows.values() for window in some], taxonomy)
    rows: list[StepRow] = []
    with atomic_folder(out) as draft:
        (draft / "features").mkdir()
        stored = _store_features(windows, features, draft / "features")
        for file, some in windows.items():
            split = _split_of(file)
            for number, window in enumerate(some):
                recording, first_rows = stored[window.feature]
                shared = {
                    "episode": f"{file.stem}-{number:05d}",
                    "task": tasks[window.task_id],
                    "split": split,
                }
                for start, end, action in window.legal_range:
                    row = first_rows[start, end]
                    step: StepRow = {
                        "action": actions[action],
                        "recording": recording,
                        "start": row,
                        "end": row + 1,
                    }
                    rows.append({**shared, **step})
        append_steps(draft, rows)
    return sum(map(len, windows.values()))


def observation(features: NDArray[np.float32], row: int) -> NDArray[np.float32]:
    """Rows `row` - 1 to `row` + 1 side by side; at either edge the last of them is repeated."""
    rows = features[min(max(row - 1, 0), len(features) - 1) : row + 2]
    return np.pad(rows, ((0, 3 - len(rows)), (0, 0)), "edge").reshape(-1)


def _parse(file: Path, form: TypeAdapter[_T]) -> _T:
    try:
        content = form.validate_json(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"[{part!r}]" for part in first["loc"])
        raise DataError(f"{file}{place}: {first['msg']}. docs/evaluation.md gives the format.") from error
    if not content:
        raise DataError(f"{file} is empty.")
    return content


def _split_of(file: Path) -> str:
    found = set(re.findall("train|val|test", file.stem.lower()))
    if len(found) != 1:
        raise DataError(
            f"{file}: the name must hold one of train, val and test to give its split. Rename it."
        )
    return str(found.pop())


def _names(windows: list[_Window], taxonomy: Path | None) -> tuple[dict[int, str], dict[int, str]]:
    tasks = {window.task_id: window.task_name or f"task {window.task_id}" for window in windows}
    actions = {s[2]: name for w in windows for s, name in zip(w.legal_range, w.actions, strict=False)}
    if taxonomy:
        for key, named in _parse(taxonomy, TypeAdapter(dict[str, dict[int, str]])).items():
            actions.update(named)
            if match := re.fullmatch(r"(\d+)_(?:\d+_)?(.+)", key):
                tasks[int(match[1])] = match[2]
    if unnamed := {step[2] for window in windows for step in window.legal_range} - set(actions):
        fix = f"Add it to {taxonomy}." if taxonomy else "Give the benchmark's names with --taxonomy."
        raise DataError(f"Action number {min(unnamed)} has no name, which the text encoder needs. {fix}")
    return _told_apart(tasks), _told_apart(actions)


def _told_apart(names: dict[int, str]) -> dict[int, str]:
    """The protocol compares numbers, so two numbers with one name must not become one action."""
    lowest = {name_key(name): number for number, name in sorted(names.items(), reverse=True)}
    return {n: name if lowest[name_key(name)] == n else f"{name} ({n})" for n, name in names.items()}


def _store_features(
    windows: dict[Path, list[_Window]], folder: Path | None, out: Path
) -> dict[str, tuple[Path, dict[tuple[int, int], int]]]:
    """Keep each step's start and end observation. Returns by video its file, and each step's first row."""
    steps: dict[str, dict[tuple[int, int], int]] = defaultdict(dict)
    sources: dict[str, Path] = {}
    for file, some in windows.items():
        for window in some:
            sources.setdefault(window.feature, file)
            for start, end, _ in window.legal_range:
                steps[window.feature].setdefault((start, end), 2 * len(steps[window.feature]))
    stored, past_the_end = {}, 0
    for number, (feature, first_rows) in enumerate(steps.items()):
        name = PureWindowsPath(feature).name  # Takes either kind of slash.
        places = [folder / name] if folder else [Path(feature), sources[feature].parent / feature]
        source = next((place for place in places if place.is_file()), None)
        if source is None:
            raise DataError(
                f"{sources[feature]}: the feature file '{places[0]}' does not exist. "
                "Name the folder of S3D features with --features."
            )
        values = read_frames_features(source)
        rows = [row for step in first_rows for row in step]
        past_the_end += sum(row > len(values) for row in rows)
        stored[feature] = out / f"{number:05d}-{source.stem}.npy", first_rows
        np.save(stored[feature][0], np.stack([observation(values, row) for row in rows]))
    if past_the_end:
        console.print(f"note: {past_the_end} step boundaries lie past their features and took the last row.")
    return stored
