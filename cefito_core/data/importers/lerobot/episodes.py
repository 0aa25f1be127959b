"""From a LeRobot dataset to episodes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from cefito_core.console import console
from cefito_core.data.episodes import Episode, Frame
from cefito_core.data.importers.frame_times import frame_times
from cefito_core.data.importers.lerobot.files import Files, MissingError, Record, short_name
from cefito_core.data.importers.lerobot.labels import LABEL_COLUMNS, Labels, RowSpan
from cefito_core.data.importers.lerobot.layout import Layout
from cefito_core.data.importers.lerobot.pictures import VideoStore
from cefito_core.data.importers.lerobot.timing import Times, row_times
from cefito_core.data.importers.options import Options
from cefito_core.data.importers.segments import step_of
from cefito_core.errors import DataError

_CAUSES_SHOWN = 3


def lerobot_episodes(root: Path, store: VideoStore, options: Options) -> tuple[list[Episode], list[str]]:
    """The labelled episodes or, if none has labels, each as one step without a name; and their cameras.

    An episode whose files are missing is left out with a note.
    """
    try:
        return _Importer(root, store, options).run()
    except (KeyError, IndexError, ValueError, TypeError, AttributeError, pa.ArrowException) as error:
        raise DataError(
            f"LeRobot dataset '{root}' is damaged or incomplete ({type(error).__name__}: {error}). "
            "Copy it again; with git, run `git lfs pull`."
        ) from error


def _frame_times(video: Path) -> Times:
    try:
        return frame_times(video)
    except DataError as error:
        raise MissingError(f"has an unreadable video: {str(error).rstrip('.')}") from error


@dataclass(frozen=True)
class _Labelled:
    record: Record
    task: str
    steps: list[RowSpan]
    clocks: pa.Table  # The columns that place its rows in time.
    failed: frozenset[RowSpan] = frozenset()


class _Importer:
    def __init__(self, root: Path, store: VideoStore, options: Options) -> None:
        self._root, self._store, self._options = root, store, options
        self._files = Files(root)
        self._labels = Labels(root, self._files.fps, options.ignores)
        available = self._files.cameras()
        chosen = options.choose_cameras(lambda: available, short_name)
        self._cameras = {name: self._camera(wanted, available) for name, wanted in chosen.items()}
        self._frame_times = cache(_frame_times)
        self._layout = cache(lambda camera: Layout(self._files, camera, self._frame_times))
        self._left_out: dict[str, list[int]] = defaultdict(list)
        self._unpaired = self._failed = 0

    def run(self) -> tuple[list[Episode], list[str]]:
        found = []
        for record in self._files.episodes:
            try:
                found.append(self._label(record))
            except MissingError as error:
                self._left_out[str(error)].append(record["episode_index"])
        labelled = [episode for episode in found if episode.steps]
        if labelled and len(labelled) < len(found):
            count = len(found) - len(labelled)
            console.print(f"note: left out {count} episodes of '{self._root}' that have no sub-task labels.")
        episodes = []
        for episode in labelled or found:
            try:
                episodes.append(self._episode(episode))
            except MissingError as error:
                self._left_out[str(error)].append(episode.record["episode_index"])
        self._report(len(episodes))
        return episodes, list(self._cameras)

    def _camera(self, wanted: str | None, available: list[str]) -> str:
        if not available:
            raise DataError(f"LeRobot dataset '{self._root}' declares no colour camera in meta/info.json.")
        matches = [key for key in available if wanted in (None, short_name(key))]
        if len(matches) == 1 or wanted in available:
            return wanted if wanted and wanted in available else matches[0]
        trouble = "several cameras" if wanted is None else f"no camera {wanted!r}, only"
        raise DataError(
            f"'{self._root}' has {trouble}: {', '.join(available)}. Choose one with --camera, several by "
            "repeating it, or --camera all."
        )

    def _label(self, record: Record) -> _Labelled:
        rows = self._files.rows(record, (*LABEL_COLUMNS, "timestamp"))
        clocks = rows.drop_columns([name for name in LABEL_COLUMNS if name in rows.column_names])
        task, last = self._labels.task(record, rows), len(rows) - 1
        if self._options.one_step:
            if not (skill := self._options.skill or task):
                raise MissingError("gives it no instruction, or several, so --one-step has no name for it")
            if last == 0:
                raise MissingError("has a single row for it")
            return _Labelled(record, "", [(skill, 0, last)], clocks)
        # In v3 the frame after an episode's last one belongs to the next episode.
        spans = ((name, start, min(end, last)) for name, start, end in self._labels.steps(record, rows))
        steps = [span for span in spans if span[0] and span[1] < span[2]]
        return _Labelled(record, task, steps, clocks, self._labels.unqualified(rows, steps))

    def _episode(self, episode: _Labelled) -> Episode:
        views = [self._view(episode, camera) for camera in self._cameras.values()]
        steps = []
        for span in episode.steps or [("", 0, -1)]:
            skill, start, end = span
            frames = [(Frame(path, float(at[start])), Frame(path, float(at[end]))) for path, at in views]
            steps.append(replace(step_of(skill, frames), failed=span in episode.failed))
        self._failed += len(episode.failed)
        name = f"{self._root.resolve().name}-{episode.record['episode_index']:06d}"
        return Episode(name, episode.task, tuple(steps))

    def _view(self, episode: _Labelled, camera: str) -> tuple[Path, Times]:
        """The camera's video, and for each row the second in it."""
        record, fps = episode.record, self._files.fps
        if not self._files.is_video(camera):
            pictures = [
                self._picture(cell) for cell in self._files.rows(record, [camera])[camera].to_pylist()
            ]
            name = f"episode {record['episode_index']:06d} {short_name(camera)}"
            return self._store.write(self._root, name, pictures, fps), np.arange(len(pictures)) / fps
        if self._files.packed:
            video, frames = self._layout(camera).footage(record)
        else:
            video = self._files.video(record, camera)
            frames = self._frame_times(video)
        times = row_times(episode.clocks, frames, fps)
        if times is None:
            raise MissingError(f"has rows for it past the end of its frames in '{video}'")
        self._unpaired += abs(len(frames) - len(times)) > 1
        return video, times

    def _picture(self, cell: Record) -> bytes:
        """Until an episode is saved in full, its rows only name their pictures."""
        if cell["bytes"]:
            return bytes(cell["bytes"])
        parts = Path(cell["path"]).parts
        places = (self._root.joinpath(*parts[first:]) for first in range(len(parts)))
        if found := next((place for place in places if place.is_file()), None):
            return found.read_bytes()
        raise MissingError(f"lacks the picture '{cell['path']}'")

    def _report(self, imported: int) -> None:
        causes = list(self._left_out.items())
        if not imported:
            cause, (index, *_) = causes[0]
            raise DataError(
                f"No episode of LeRobot dataset '{self._root}' can be imported. For episode {index}, it "
                f"{cause}. Mend that, or copy the whole dataset again."
            )
        for cause, indexes in causes[:_CAUSES_SHOWN]:
            which = f"episode {indexes[0]}" + (f" and {len(indexes) - 1} more" if indexes[1:] else "")
            console.print(f"note: left out {which} of '{self._root}', since the dataset {cause}.")
        if more := sum(len(indexes) for _, indexes in causes[_CAUSES_SHOWN:]):
            console.print(f"note: left out {more} more episodes for such causes.")
        if disputed := self._labels.disputed_tasks:
            console.print(
                f"note: in {disputed} episodes of '{self._root}' the rows' task_index names another task "
                "than the list of episodes does. The list was followed."
            )
        if self._failed:
            console.print(
                f"note: '{self._root}' calls {self._failed} steps unqualified. They count as failed."
            )
        if together := self._labels.together:
            console.print(
                f"note: '{self._root}' labels sub-tasks that run at once, such as {min(together)!r}. Each "
                "combination became a skill of its own; --ignore drops a label from them."
            )
        if self._unpaired:
            console.print(
                f"note: {self._unpaired} videos of '{self._root}' have more or fewer frames than their "
                "episode has rows. Frames were found by the columns timestamp and frame_index."
            )
