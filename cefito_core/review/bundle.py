"""The bundle under review. Another tab, `cefito amend` or training may replace it at any time."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path

from cefito_core.bundle.amending import amended
from cefito_core.bundle.folder import read_manifest
from cefito_core.bundle.manifest import Manifest
from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.questions import Question, questions
from cefito_core.domain.schema import Suspect
from cefito_core.planning.audit import Entry, audit
from cefito_core.planning.planner import Planner


class Bundle:
    """One version of the folder's content. What is dear is worked out when a page first needs it."""

    def __init__(self, folder: Path, manifest: Manifest | None = None) -> None:
        self.folder, self.manifest = folder, manifest or read_manifest(folder)

    def latest(self) -> Bundle:
        manifest = read_manifest(self.folder)
        return self if manifest.checksums == self.manifest.checksums else Bundle(self.folder, manifest)

    @cached_property
    def planner(self) -> Planner:
        return Planner.load(self.folder, "cpu")  # The GPU may be the robot's.

    @cached_property
    def report(self) -> Entry:
        return audit(self.manifest)

    @cached_property
    def open_questions(self) -> list[Question]:
        return questions(self.manifest.cell) if self.manifest.cell else []

    @cached_property
    def all_questions(self) -> list[Question]:
        """Those that would be open if none had been answered."""
        cell = amended(self.manifest, Knowledge(any_arguments=self.manifest.knowledge.any_arguments)).cell
        return questions(cell) if cell else []

    @property
    def suspects(self) -> list[Suspect]:
        parts = (self.manifest.verdict, self.manifest.cell)
        by_line = {one.line: one for part in parts if part for one in part.suspects}
        return [by_line[line] for line in sorted(by_line)]
