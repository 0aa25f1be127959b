"""The pictures or feature vectors behind a dataset's frames, whatever file they are in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from cefito_core.data.episodes import Dataset, Frame
from cefito_core.data.media.features import read_feature_rows
from cefito_core.data.media.pictures import read_picture
from cefito_core.data.problems import Problem
from cefito_core.data.table.rows import is_feature_file
from cefito_core.errors import DataError, needs_extra

_BAG_SUFFIXES = (".mcap", ".db3", ".zstd", ".yaml")


def read_frames(dataset: Dataset, frames: Iterable[Frame]) -> Iterator[tuple[Frame, NDArray[Any]]]:
    """Each distinct frame with its uint8 RGB picture or float32 vector, file by file.

    One frame is in memory at a time. A `DataError` names the line of `steps.csv`.
    """
    for frame, content in scan_frames(dataset, frames):
        if isinstance(content, Problem):
            raise DataError(content.describe(dataset.path))
        yield frame, content


def scan_frames(dataset: Dataset, frames: Iterable[Frame]) -> Iterator[tuple[Frame, NDArray[Any] | Problem]]:
    """Like `read_frames`, but go on after a fault. A file that cannot be read is reported once."""
    by_source: dict[tuple[Path, str | None, bool], set[Frame]] = defaultdict(set)
    for frame in frames:
        by_source[frame.path, frame.topic, frame.at is None].add(frame)
    steps = sorted((s for episode in dataset.episodes for s in episode.steps), key=lambda step: -step.line)
    lines = {frame: step.line for step in steps for frame in (step.before, step.after)}
    first: tuple[Path, int] | None = None
    for (path, _, _), wanted in by_source.items():
        try:
            for frame, content in _read_source(wanted):
                if isinstance(content, DataError):
                    yield frame, Problem(lines.get(frame), str(content))
                    continue
                if dataset.kind == "features":
                    first = first or (path, len(content))
                    if len(content) != first[1]:
                        raise DataError(
                            f"'{path}' has {len(content)} values a row and '{first[0]}' has {first[1]}. "
                            "Compute all features with one encoder."
                        )
                yield frame, content
        except (DataError, OSError) as error:
            frame = min(wanted, key=lambda frame: lines.get(frame, 0))
            yield frame, Problem(lines.get(frame), str(error))


def is_bag(path: Path) -> bool:
    """Whether `path` names a bag: its folder, its `metadata.yaml` or one of its parts."""
    return path.is_dir() or path.suffix.lower() in _BAG_SUFFIXES


def _read_source(frames: set[Frame]) -> Iterator[tuple[Frame, NDArray[Any] | DataError]]:
    one = next(iter(frames))
    by_time = {frame.at: frame for frame in frames if frame.at is not None}
    if not by_time:
        yield one, read_picture(one.path)
        return
    found: Iterator[tuple[float, NDArray[Any] | DataError]]
    if is_feature_file(one.path):
        found = read_feature_rows(one.path, sorted(by_time))
    elif is_bag(one.path):
        with needs_extra("train"):
            from cefito_core.data.media.bags import read_bag_frames
        found = read_bag_frames(one.path, one.topic, sorted(by_time))
    else:
        with needs_extra("train"):
            from cefito_core.data.media.videos import read_video_frames
        found = read_video_frames(one.path, sorted(by_time))
    for at, content in found:
        yield by_time[at], content
