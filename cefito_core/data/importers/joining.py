"""Episodes from any number of sources, added to one dataset under names of their own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from cefito_core.console import console
from cefito_core.data.episodes import Episode, Frame, Step
from cefito_core.data.importers.fingerprints import Fingerprints
from cefito_core.data.importers.recognising import Holdings, Match
from cefito_core.data.media.features import read_feature_rows
from cefito_core.data.names import name_key
from cefito_core.data.table.columns import for_camera
from cefito_core.data.table.outcomes import FAILED
from cefito_core.data.table.reading import DEFAULT_TASK
from cefito_core.data.table.rows import Row, is_feature_file, listed_rows, parse_name
from cefito_core.data.table.sheet import find_table, read_sheet
from cefito_core.data.table.writing import (
    StepRow,
    append_steps,
    check_cameras,
    column_values,
    has_content,
    table_of,
)
from cefito_core.errors import DataError

_NAMES_SHOWN = 5


class Addition:
    """The steps that one import adds to the dataset `out`. Nothing is written before `write`."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._added: dict[str, Episode] = {}
        self._listed = set(map(name_key, column_values(out, "episode")))
        self._cameras: Sequence[str] | None = None
        table, rows = table_of(out), []
        if has_content(table):
            sheet = read_sheet(table)
            self._cameras, rows = sheet.cameras, listed_rows(sheet, table)
        self._fingerprints = Fingerprints(table)
        self._holdings = Holdings(_episodes(rows), self._fingerprints)

    @property
    def episodes(self) -> list[Episode]:
        """Of an episode that has grown, only its new steps."""
        return list(self._added.values())

    def add(self, source: Path, episodes: Sequence[Episode], cameras: Sequence[str]) -> None:
        """Add those of a source's episodes, and of their last steps, that the dataset lacks.

        It is an error if there are none.
        """
        if not episodes:
            raise DataError(f"No step is left of '{source}'.")
        episodes = self._in_camera_order(source, episodes, cameras)
        self._check_kind(source, episodes[0].steps[0].before.path)
        _check_names(source, episodes)
        self._check_files(source, episodes)
        matches = self._holdings.match(episodes)
        _report(source, matches)
        if not any(match.lacking for match in matches):
            raise DataError(
                f"'{self._out}' would hold the episode {episodes[0].name!r} twice. Leave out '{source}' if "
                "it is imported already. To import it anew, first delete its rows, or choose another folder."
            )
        prefix = self._free_prefix(source, [match.episode.name for match in matches if not match.known])
        for match in (match for match in matches if match.lacking):
            episode = replace(match.episode, name=prefix + match.episode.name)
            if match.known:
                episode = replace(match.known, steps=match.lacking, split=None)
            self._holdings.add(episode)
            if earlier := self._added.get(name_key(episode.name)):
                episode = replace(earlier, steps=earlier.steps + episode.steps)
            self._added[name_key(episode.name)] = episode

    def write(self) -> None:
        default = DEFAULT_TASK if any(episode.task for episode in self.episodes) else ""
        rows = []
        for episode in self.episodes:
            shared = {"episode": episode.name, "task": episode.task or default, "split": episode.split or ""}
            for step in episode.steps:
                row = {**shared, **self._frame_cells(step), "outcome": FAILED if step.failed else ""}
                rows.append({key: row[key] for key in row if row[key] != ""} | {"action": step.action})
        self._fingerprints.save(episode.steps[-1].after for episode in self.episodes)
        append_steps(self._out, rows, into_their_episodes=not self._listed.isdisjoint(self._added))

    def _free_prefix(self, source: Path, names: Sequence[str]) -> str:
        def is_taken(name: str) -> bool:
            return name_key(name) in self._listed or name_key(name) in self._added

        prefix = next(p for p in _prefixes(source) if not any(is_taken(p + name) for name in names))
        if prefix:
            console.print(f"note: another source has the same name, so these episodes begin with {prefix!r}.")
        return prefix

    def _in_camera_order(
        self, source: Path, episodes: Sequence[Episode], cameras: Sequence[str]
    ) -> list[Episode]:
        check_cameras(self._out, cameras)
        self._cameras = cameras if self._cameras is None else self._cameras
        own, wanted = list(map(name_key, cameras)), list(map(name_key, self._cameras))
        if set(own) != set(wanted):
            raise DataError(
                f"'{source}' has other cameras than the sources before it. All steps of a dataset have the "
                "same cameras: choose them with --camera, or import it on its own with --camera NAME=SOURCE."
            )

        def ordered(frame: Frame) -> Frame:
            first, *others = (frame.views[own.index(camera)] for camera in wanted)
            return replace(first, others=tuple(others))

        if own == wanted:
            return list(episodes)
        return [
            replace(
                e, steps=tuple(replace(s, before=ordered(s.before), after=ordered(s.after)) for s in e.steps)
            )
            for e in episodes
        ]

    def _check_files(self, source: Path, episodes: Sequence[Episode]) -> None:
        """A new recording under an old one's name would pass for it, and show under its labels."""
        files = {episode.steps[-1].after.path.resolve() for episode in episodes}
        for known in self._holdings.episodes.values():
            file = known.steps[-1].after.path.resolve()
            if file in files and self._fingerprints.is_replaced(file):
                raise DataError(
                    f"'{file}' is no longer the recording that the episode {known.name!r} of '{self._out}' "
                    "was imported from. Give its rows the path that the old one has now, or delete them. "
                    f"Then import '{source}' again."
                )

    def _check_kind(self, source: Path, file: Path) -> None:
        known = (episode.steps[0].before.path for episode in self._holdings.episodes.values())
        first = next(known, file)
        old, new = _kind(first), _kind(file)
        if old != new and (first.exists() or is_feature_file(first) != is_feature_file(file)):
            raise DataError(
                f"'{source}' holds {new}, and the steps before it in '{self._out}' hold {old}. "
                "A dataset holds one kind: choose another folder."
            )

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


def _episodes(rows: Sequence[Row]) -> list[Episode]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(name_key(row.episode), []).append(row)
    return [
        Episode(group[0].episode, max(row.task for row in group), tuple(row.step for row in group))
        for group in groups.values()
    ]


def _kind(file: Path) -> str:
    if not is_feature_file(file):
        return "pictures"
    first = next(read_feature_rows(file, [0]))[1] if file.exists() else None
    return "features" if first is None or isinstance(first, DataError) else f"features of {len(first)} values"


def _report(source: Path, matches: Sequence[Match]) -> None:
    def names(episodes: Sequence[Episode]) -> str:
        more = len(episodes) - _NAMES_SHOWN
        return ", ".join(repr(e.name) for e in episodes[:_NAMES_SHOWN]) + f" and {more} more" * (more > 0)

    if whole := sum(not match.lacking for match in matches):
        console.print(f"note: {whole} episodes of '{source}' are in the dataset already.")
    if grown := [match.known for match in matches if match.known and match.lacking]:
        console.print(f"note: '{source}' has further steps of {names(grown)}, which are added.")
    if changed := [match.known for match in matches if match.known and match.differs]:
        console.print(
            f"warning: '{source}' has other labels or times for {names(changed)}. The dataset's are kept. "
            "To take the source's, delete those rows and import again."
        )
    if moved := [m.known for m in matches if m.known and not m.known.steps[0].before.path.exists()]:
        console.print(
            f"warning: the files of {names(moved)} are no longer where the dataset says; '{source}' has "
            "them. Mend the paths, or delete those rows and import again."
        )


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
