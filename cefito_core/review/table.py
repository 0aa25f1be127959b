"""The rows of `steps.csv` as they are now, and which of them a bundle's line numbers mean."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from cefito_core.bundle.manifest import Manifest
from cefito_core.data.episodes import Frame, Step
from cefito_core.data.media.frames import read_frames
from cefito_core.data.names import name_key
from cefito_core.data.table.reading import scan_dataset
from cefito_core.data.table.rows import Row, listed_rows
from cefito_core.data.table.sheet import find_table, read_sheet
from cefito_core.domain.schema import Suspect
from cefito_core.errors import DataError


def key_of(step: Step) -> str:
    """Names a step by its frames, so that a page that was loaded before rows moved still means it."""
    return hashlib.sha256(repr((step.before, step.after)).encode()).hexdigest()[:16]


class Table:
    """One version of the file. rows: by line, with those that are left out. problems: its faults."""

    def __init__(self, path: Path) -> None:
        self.path = find_table(path)
        self._content = self.path.read_bytes()
        self.dataset, problems = scan_dataset(self.path)
        self.problems = [problem.describe(self.path) for problem in problems]
        self.rows = {row.step.line: row for row in listed_rows(read_sheet(self.path), self.path)}
        self.skills = sorted({step.action for episode in self.dataset.episodes for step in episode.steps})
        self._by_key: dict[str, list[Row]] = {}
        for row in self.rows.values():
            self._by_key.setdefault(key_of(row.step), []).append(row)

    def latest(self) -> Table:
        return self if self.path.read_bytes() == self._content else Table(self.path)

    @property
    def has_pictures(self) -> bool:
        return self.dataset.kind == "pictures"

    def check_fits(self, manifest: Manifest) -> None:
        """Raise `DataError` if the bundle cannot have been trained on this table."""
        if {name_key(row.step.action) for row in self.rows.values()}.isdisjoint(
            map(name_key, manifest.actions)
        ):
            raise DataError(
                f"{self.path} has none of the bundle's skills, such as {manifest.actions[0]!r}. "
                "Give --data the dataset that it was trained on."
            )

    def find(self, key: str, line: int | None = None) -> Row:
        """The row of `key_of`. `line` tells rows with the same frames apart; without it any will do."""
        rows = self._by_key.get(key, [])
        if line is not None and len(rows) > 1:
            rows = [row for row in rows if row.step.line == line]
        if not rows:
            raise DataError(f"{self.path} has changed, and no longer holds this step. Load the page again.")
        return rows[0]

    def steps_of(self, skills: Iterable[str], lines: Iterable[int] | None = None) -> list[Step]:
        """The steps on `lines`, or on any, that have one of `skills`: rows may have moved since training."""
        names = set(map(name_key, skills))
        rows = self.rows.values() if lines is None else filter(None, map(self.rows.get, lines))
        return [row.step for row in rows if not row.left_out and name_key(row.step.action) in names]

    def row_of(self, suspect: Suspect, trained: Mapping[int, str]) -> Row | None:
        """None if its episode has moved. trained: the skill that training saw on each of the other lines."""
        row = self.rows.get(suspect.line)
        episodes = suspect.episode, re.sub(r" \(\d+\)$", "", suspect.episode)  # the part after a left-out row
        if row is None or name_key(row.episode) not in map(name_key, episodes):
            return None
        others = (one.step for one in self.rows.values() if one.episode == row.episode)
        moved = any(name_key(trained.get(step.line, step.action)) != name_key(step.action) for step in others)
        return row if name_key(row.step.action) == name_key(suspect.label) or not moved else None

    def views(self, frames: Iterable[Frame]) -> Iterable[tuple[Frame, dict[str, NDArray[Any]]]]:
        """Each frame's pictures by camera; an only camera without a name is ""."""
        for frame, content in read_frames(self.dataset, frames):
            yield frame, content if isinstance(content, dict) else {"": content}
