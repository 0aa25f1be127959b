"""Bags, LeRobot datasets and videos, added to a dataset's table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from cefito_core.data.importers.bag import bag_segments
from cefito_core.data.importers.lerobot import is_lerobot, lerobot_segments
from cefito_core.data.importers.segments import Segment
from cefito_core.data.media.frames import is_bag
from cefito_core.data.media.videos import video_duration
from cefito_core.data.names import name_key
from cefito_core.data.table.reading import DEFAULT_TASK
from cefito_core.data.table.writing import append_steps, column_values
from cefito_core.errors import DataError


def import_recordings(
    sources: Sequence[Path],
    out: Path,
    *,
    camera: str | None = None,
    step_topic: str | None = None,
    task: str | None = None,
) -> list[Segment]:
    """Add the steps of every source to the dataset folder `out`, or none of them.

    Returns what was added. A source without labels adds rows with no action, as a template.
    """
    taken = {name_key(name) for name in column_values(out, "episode")}
    segments: list[Segment] = []
    for source in sources:
        found = _segments(source, out, camera, step_topic)
        if clash := next((s.episode for s in found if name_key(s.episode) in taken), None):
            raise DataError(
                f"'{out}' would hold the episode {clash!r} twice. Episodes are named after their source: "
                f"leave out '{source}' if it is imported already, or rename it."
            )
        taken.update(name_key(segment.episode) for segment in found)
        segments += found
    segments = [replace(segment, task=task or segment.task) for segment in segments]
    if any(segment.task for segment in segments):
        segments = [replace(segment, task=segment.task or DEFAULT_TASK) for segment in segments]
    rows = [asdict(segment) for segment in segments]
    append_steps(out, [{key: row[key] for key in row if row[key] != "" or key == "action"} for row in rows])
    return segments


def _segments(source: Path, out: Path, camera: str | None, step_topic: str | None) -> list[Segment]:
    if not source.exists():
        raise DataError(f"'{source}' does not exist. Name a bag, a LeRobot dataset's folder or a video.")
    if is_lerobot(source):
        return lerobot_segments(source, camera, out)
    if source.is_dir() and not any(is_bag(file) for file in source.iterdir() if file.is_file()):
        raise DataError(
            f"'{source}' is neither a bag (no metadata.yaml) nor a LeRobot dataset (no meta/info.json). "
            "To import everything in a folder, write folder/*."
        )
    if is_bag(source):
        return bag_segments(source, camera, step_topic)
    return [Segment(source.stem, "", "", source, 0.0, video_duration(source))]
