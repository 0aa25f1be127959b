"""The pictures or feature vectors behind a dataset's frames, whatever file they are in."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Frame
from cefito_core.data.media.features import read_feature_rows
from cefito_core.data.media.paths import is_bag
from cefito_core.data.media.pictures import read_picture
from cefito_core.data.problems import Problem
from cefito_core.data.table.rows import is_feature_file
from cefito_core.errors import DataError, needs_extra

_Read = NDArray[Any] | DataError
# Takes one camera's frames in a file, the time that a warning is about or None for all, and its message.
_Warn = Callable[[set[Frame], float | None, str], None]


def read_frames(dataset: Dataset, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Any]]:
    """Each distinct frame with its uint8 RGB picture or float32 vector, file by file.

    If the dataset names cameras, a frame comes with a dict of one picture for each, in their order.
    One frame is in memory at a time. A `DataError` names the line of `steps.csv`.
    """

    def warn(problem: Problem) -> None:
        console.print(f"warning: {problem.describe(dataset.path)}")

    for frame, content in scan_frames(dataset, frames, warn):
        if isinstance(content, Problem):
            raise DataError(content.describe(dataset.path))
        yield frame, content


def scan_frames(
    dataset: Dataset, frames: Iterable[Frame], warn: Callable[[Problem], None]
) -> Iterator[tuple[Frame, Any | Problem]]:
    """Like `read_frames`, but go on after a fault. A file that cannot be read is reported once.

    `warn` hears of frames that can be read but may not be what was meant, such as one from before a gap.
    """
    by_source: dict[Hashable, set[Frame]] = defaultdict(set)
    for frame in frames:
        by_source[tuple((view.path, view.topic, view.at is None) for view in frame.views)].add(frame)
    steps = sorted((s for episode in dataset.episodes for s in episode.steps), key=lambda step: -step.line)
    lines = {view: s.line for s in steps for f in (s.before, s.after) for view in (f, *f.views)}

    def warn_at_line(views: set[Frame], time: float | None, message: str) -> None:
        meant = (lines[view] for view in views if view in lines and time in (None, view.at))
        warn(Problem(min(meant, default=None), message))

    first: tuple[Path, int] | None = None
    for wanted in by_source.values():
        try:
            for frame, views in _read_views(wanted, warn_at_line):
                if faults := [view for view in views if isinstance(view, DataError)]:
                    yield frame, Problem(lines.get(frame), str(faults[0]))
                    continue
                if dataset.kind == "features":
                    first = first or (frame.path, len(views[0]))
                    if len(views[0]) != first[1]:
                        raise DataError(
                            f"'{frame.path}' has {len(views[0])} values a row and '{first[0]}' has "
                            f"{first[1]}. Compute all features with one encoder."
                        )
                yield frame, dict(zip(dataset.cameras, views, strict=True)) if dataset.cameras else views[0]
        except (DataError, OSError) as error:
            frame = min(wanted, key=lambda frame: lines.get(frame, 0))
            yield frame, Problem(lines.get(frame), str(error))


def _read_views(frames: set[Frame], warn: _Warn) -> Iterator[tuple[Frame, list[Any]]]:
    """The cameras' files are read side by side, so that none has to wait in memory for the others."""
    ordered = sorted(frames, key=lambda frame: [view.at or 0 for view in frame.views])
    cameras = [_in_order(views, warn) for views in zip(*(frame.views for frame in ordered), strict=True)]
    for frame, *views in zip(ordered, *cameras, strict=True):
        yield frame, views


def _in_order(views: tuple[Frame, ...], warn: _Warn) -> Iterator[_Read]:
    """The content of each of `views`, which lie in one file and may repeat."""
    uses = Counter(views)
    source = _read_source(set(views), warn)
    held: dict[Frame, _Read] = {}
    for view in views:
        while view not in held:
            held.update([next(source)])
        uses[view] -= 1
        yield held[view] if uses[view] else held.pop(view)
    held.update(source)  # Lets the reader finish, and close its file.


def _read_source(frames: set[Frame], warn: _Warn) -> Iterator[tuple[Frame, _Read]]:
    one = next(iter(frames))
    by_time = {frame.at: frame for frame in frames if frame.at is not None}
    if not by_time:
        yield one, read_picture(one.path)
        return
    found: Iterator[tuple[float, _Read]]
    if is_feature_file(one.path):
        found = read_feature_rows(one.path, sorted(by_time))
    elif is_bag(one.path):
        with needs_extra("train"):
            from cefito_core.data.media.bags import read_bag_frames
        found = read_bag_frames(one.path, one.topic, sorted(by_time), partial(warn, frames))
    else:
        with needs_extra("train"):
            from cefito_core.data.media.videos import read_video_frames
        found = read_video_frames(one.path, sorted(by_time), partial(warn, frames))
    for at, content in found:
        yield by_time[at], content
