"""What is wrong with a dataset, and where."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    """`line` is a line of `steps.csv`, or None for the dataset as a whole.

    file: the file beside the table that `line` counts in, if not the table itself.
    """

    line: int | None
    message: str
    file: str | None = None

    def describe(self, table: Path) -> str:
        path = table.with_name(self.file) if self.file else table
        where = path if self.line is None else f"{path}, line {self.line}"
        return f"{where}: {self.message}"
