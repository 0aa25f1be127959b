"""Label Studio's JSON, JSON-MIN, CSV and TSV, with timeline labels, video boxes or labels on the sound."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cefito_core.console import console
from cefito_core.data.importers.labels.marks import Mark, Table, Track
from cefito_core.data.importers.labels.videos import VIDEO_SUFFIXES
from cefito_core.data.names import name_key

_Record = dict[str, Any]
_KEYS = re.compile(r'"(annotations|completions|annotation_id|timelinelabels|result)"\s*:')


def is_label_studio(text: str) -> bool:
    return bool(_KEYS.search(text))


def read_label_studio_table(path: Path, table: Table) -> list[Track] | None:
    """CSV and TSV are JSON-MIN, with JSON in the cells. None if this table is not Label Studio's."""
    titles = ([name_key(cell).replace(" ", "_") for cell in cells] for _, cells in table[:50])
    for index, header in enumerate(titles):
        if "annotation_id" in header:
            rows = (
                [json.loads(c) if c.startswith("[{") else c for c in row] for _, row in table[index + 1 :]
            )
            return read_label_studio(path, [dict(zip(header, row, strict=False)) for row in rows])
    return None


def read_label_studio(path: Path, content: Any) -> list[Track]:
    """A task that was annotated several times gives its ground truth, or else its latest annotation."""
    tasks: dict[str, tuple[_Record, list[_Record]]] = {}
    for item in content if isinstance(content, list) else [content]:
        key, data, annotations = _task(item)
        kept = [entry for entry in annotations if not entry.get("was_cancelled") and entry.get("result")]
        tasks.setdefault(str(len(tasks) if key is None else f"#{key}"), (data, []))[1].extend(kept)
    if repeated := sum(len(annotations) > 1 for _, annotations in tasks.values()):
        console.print(
            f"note: {repeated} tasks of '{path}' have several annotations. The ground truth was taken, or "
            "else the latest."
        )
    return [_track(data, annotations) for data, annotations in tasks.values()]


def _task(item: _Record) -> tuple[Any, _Record, list[_Record]]:
    """Its id, its data, and its annotations in the full form."""
    if "result" in item:  # A target storage holds one file for each annotation.
        return item["task"].get("id"), item["task"]["data"], [item]
    if "annotations" in item or "completions" in item:
        return item.get("id"), item["data"], item.get("annotations") or item.get("completions") or []
    regions = [
        {"from_name": control, "value": value}
        for control, values in item.items()
        if isinstance(values, list)
        for value in values
        if isinstance(value, dict)
    ]
    return item.get("id"), item, [{"result": regions, "updated_at": item.get("updated_at")}]


def _track(data: _Record, annotations: list[_Record]) -> Track:
    texts = [value for value in data.values() if isinstance(value, str)]
    videos = [text for text in texts if any(suffix in text.lower() for suffix in VIDEO_SUFFIXES)]
    track = Track(videos[:1], guesses_fps=True)
    ranked = sorted(annotations, key=lambda a: (bool(a.get("ground_truth")), str(a.get("updated_at") or "")))
    rates = [value for key, value in data.items() if re.fullmatch("(?i)(video_?)?(fps|frame_?rate)", key)]
    for region in ranked[-1]["result"] if ranked else ():
        value = region.get("value") or {}
        if value.get("framesCount") and value.get("duration"):
            rates.append(value["framesCount"] / value["duration"])
        for name in value.get("timelinelabels") or value.get("labels") or ():
            track.marks += _marks(str(region.get("from_name") or ""), str(name), value)
    track.fps = next((float(rate) for rate in rates if rate), None)
    return track


def _frame(number: float | str) -> int:
    """Label Studio counts frames from 1."""
    return max(round(float(number)) - 1, 0)


def _marks(control: str, name: str, value: _Record) -> Iterator[Mark]:
    for span in value.get("ranges") or ():
        yield Mark(control, name, _frame(span["start"]), _frame(span["end"]), frames=True)
    if "start" in value and "text" not in value:
        yield Mark(control, name, float(value["start"]), float(value["end"]))
    start = None
    # A box lasts from a key frame to the next one at which it is switched off.
    for key in sorted(value.get("sequence") or (), key=lambda key: _frame(key["frame"])):
        start = _frame(key["frame"]) if start is None else start
        if not key.get("enabled", True):
            yield Mark(control, name, start, _frame(key["frame"]), frames=True)
            start = None
    if start is not None:
        yield Mark(control, name, start, None, frames=True)
