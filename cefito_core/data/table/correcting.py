"""Changing one step of `steps.csv`, and nothing else in the file."""

from __future__ import annotations

from pathlib import Path

from cefito_core.data.episodes import Step
from cefito_core.data.locking import alone_in
from cefito_core.data.table.cells import quote_formula
from cefito_core.data.table.journal import replace_bytes
from cefito_core.data.table.outcomes import Outcome, parse_outcome
from cefito_core.data.table.rows import listed_rows, parse_name
from cefito_core.data.table.sheet import Sheet, find_table, read_sheet
from cefito_core.errors import DataError


def correct_step(
    path: Path, step: Step, *, action: str | None = None, outcome: Outcome | None = None
) -> None:
    """Give a step of the dataset at `path` another skill, another outcome, or both.

    step: as `read_dataset` gave it. Its row is found by its frames, so the table may have changed since.
    outcome: "failed"; "left out", which keeps the row but ends its episode there; or "" to undo either.
    """
    changes: dict[str, str] = {} if outcome is None else {"outcome": parse_outcome(outcome)}
    if action is not None:
        changes["action"] = quote_formula(parse_name(action))
        if not changes["action"]:
            raise DataError("A skill's name cannot be empty. To drop the step, leave it out.")
    table = find_table(path)
    read_sheet(table, head_only=True)  # Locking would create the folder of a mistyped path.
    with alone_in(table.parent):
        sheet = read_sheet(table)
        text = _with_cells(sheet, _line_of(step, sheet, table), changes)
        replace_bytes(table, text.replace("\n", sheet.line_end).encode(sheet.encoding))


def _line_of(step: Step, sheet: Sheet, table: Path) -> int:
    steps = (row.step for row in listed_rows(sheet, table))
    lines = [other.line for other in steps if (other.before, other.after) == (step.before, step.after)]
    if step.line not in lines and len(lines) != 1:
        raise DataError(f"{table} has changed: line {step.line} no longer holds this step. Load it again.")
    return step.line if step.line in lines else lines[0]


def _with_cells(sheet: Sheet, line: int, changes: dict[str, str]) -> str:
    added = [column for column, cell in changes.items() if cell and column not in sheet.columns]
    columns = sheet.columns + added
    starts = [start for start, _ in sheet.rows]
    ends = [*starts[1:], len(sheet.text.removesuffix("\n").split("\n")) + 1]
    texts = []
    for (start, cells), end in zip(sheet.rows, ends, strict=True):
        text = "\n".join(sheet.lines[start - 1 : end - 1])
        if start == line:
            cells = cells + [""] * (len(columns) - len(cells))
            changed = [changes.get(column, cell) for column, cell in zip(columns, cells, strict=False)]
            text = sheet.format([changed + cells[len(columns) :]]).removesuffix("\n")
        elif sheet.is_header(cells):
            text = sheet.separator.join([text, *added])
        texts.append(text)
    return "\n".join(texts) + "\n" * sheet.text.endswith("\n")
