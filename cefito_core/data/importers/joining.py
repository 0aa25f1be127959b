"""Episodes from any number of sources, added to one dataset under names of their own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from cefito_core.console import console
from cefito_core.data.episodes import Episode, Step
from cefito_core.data.names import name_key
from cefito_core.data.table.columns import FAILED, for_camera
from cefito_core.data.table.reading import DEFAULT_TASK
from cefito_core.data.table.rows import parse_name
from cefito_core.data.table.sheet import find_table
from cefito_core.data.table.writing import StepRow, append_steps, check_cameras, episode_files
from cefito_core.errors import DataError


class Addition:
    """The episodes that one import adds to the dataset `out`. Nothing is written before `write`."""

    def __init__(self, out: Path) -> None:
        self.episodes: list[Episode] = []
        self._out = out
        self._cameras: Sequence[str] | None = None
        self._files = {name_key(name): file for name, file in episode_files(out).items()}

    def add(self, source: Path, episodes: Sequence[Episode], cameras: Sequence[str], *homes: Path) -> None:
        """Add those of a source's episodes that the dataset lacks; it is an error if there are none.

        homes: other folders that hold only this source's files.
        """
        self._check_cameras(source, cameras)
        if not episodes:
            raise DataError(f"No step is left of '{source}'.")
        _check_names(source, episodes)
        own = {_file(episode) for episode in episodes} | {path.resolve() for path in (source, *homes)}
        for prefix in _prefixes(source):
            named = [replace(episode, name=prefix + episode.name) for episode in episodes]
            known = {e.name: self._files[key] for e in named if (key := name_key(e.name)) in self._files}
            # A file that is gone may be this very source, moved.
            if all(not file.exists() or own.intersection((file, *file.parents)) for file in known.values()):
                break
        if len(known) == len(named):
            raise DataError(
                f"'{self._out}' would hold the episode {named[0].name!r} twice. Leave out '{source}' if it "
                "is imported already. To import it anew, first delete its rows, or choose another folder."
            )
        if known:
            console.print(f"note: {len(known)} episodes of '{source}' are in the dataset already.")
        if prefix:
            console.print(f"note: another source has the same name, so these episodes begin with {prefix!r}.")
        new = [episode for episode in named if episode.name not in known]
        self._files.update({name_key(episode.name): _file(episode) for episode in new})
        self.episodes += new

    def write(self) -> None:
        default = DEFAULT_TASK if any(episode.task for episode in self.episodes) else ""
        rows = []
        for episode in self.episodes:
            shared = {"episode": episode.name, "task": episode.task or default, "split": episode.split or ""}
            for step in episode.steps:
                row = {**shared, **self._frame_cells(step), "outcome": FAILED if step.failed else ""}
                rows.append({key: row[key] for key in row if row[key] != ""} | {"action": step.action})
        append_steps(self._out, rows)

    def _check_cameras(self, source: Path, cameras: Sequence[str]) -> None:
        check_cameras(self._out, cameras)
        if self._cameras is not None and list(map(name_key, cameras)) != list(map(name_key, self._cameras)):
            raise DataError(
                f"'{source}' has other cameras than the sources before it. All steps of a dataset have the "
                "same cameras: choose them with --camera, or import it on its own with --camera NAME=SOURCE."
            )
        self._cameras = cameras

    def _frame_cells(self, step: Step) -> StepRow:
        cells: dict[str, str | Path | float] = {}
        # Cameras on one clock share their times, so that a user has to type them only once.
        one_clock = (
            len({view.at for view in step.before.views}) == len({view.at for view in step.after.views}) == 1
        )
        views = zip(self._cameras or ("",), step.before.views, step.after.views, strict=True)
        for camera, before, after in views:
            own: StepRow = {"before": before.path, "after": after.path}
            if before.at is not None and after.at is not None:
                own = {
                    "recording": before.path,
                    "start": before.at,
                    "end": after.at,
                    "topic": before.topic or "",
                }
            for kind, value in own.items():
                cells[kind if one_clock and kind in ("start", "end") else for_camera(kind, camera)] = value
        return cells


def _file(episode: Episode) -> Path:
    return episode.steps[0].before.path.resolve()


def _prefixes(source: Path) -> Iterator[str]:
    is_dataset = source.is_dir() and find_table(source).exists()
    folder = source.resolve().name if is_dataset else source.resolve().parent.name
    yield from ("", f"{folder}-")
    yield from (f"{folder}{number}-" for number in count(2))


def _check_names(source: Path, episodes: Sequence[Episode]) -> None:
    """Refuse now what the table's reader would, while the message can still name the source."""
    for episode in episodes:
        for name in {episode.task, *(step.action for step in episode.steps)}:
            try:
                parse_name(name)
            except DataError as error:
                fix = "--task" if name == episode.task else "--ignore"
                raise DataError(
                    f"'{source}', episode {episode.name!r}: the label {error} To go on without it, use {fix}."
                ) from error
