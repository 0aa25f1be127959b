"""What is wrong with a dataset, and where."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Problem:
    """`line` is a line of `steps.csv`, or None for the dataset as a whole."""

    line: int | None
    message: str

    def describe(self, table: Path) -> str:
        where = table if self.line is None else f"{table}, line {self.line}"
        return f"{where}: {self.message}"
