"""From `steps.csv` to episodes."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from cefito_core.console import console
from cefito_core.data.episodes import Dataset, Episode, Kind
from cefito_core.data.knowledge import Knowledge
from cefito_core.data.limits import MAX_ACTIONS, MAX_EPISODE_STEPS, MAX_TASKS
from cefito_core.data.names import unify_spellings
from cefito_core.data.problems import Problem
from cefito_core.data.skills_file.reading import scan_knowledge
from cefito_core.data.table.columns import ignored_camera_columns
from cefito_core.data.table.grouping import cut_at, group_rows
from cefito_core.data.table.outcomes import FAILED, outcome_of
from cefito_core.data.table.rows import Row, RowReader, is_feature_file
from cefito_core.data.table.sheet import Sheet, find_table, read_sheet
from cefito_core.errors import DataError

DEFAULT_TASK = "default"
_WARNINGS_SHOWN = 3
_LIKE_OUTCOME = ("outcomes", "result", "status", "success", "successful", "succeeded", "worked", "ok")


def read_dataset(path: Path) -> Dataset:
    """Read a dataset folder, or its table. Raises `DataError` for the first fault.

    Spellings of one name become its commonest spelling. The files named must exist, but are not opened.
    """
    dataset, problems = scan_dataset(path)
    if problems:
        more = f" `cefito check` lists {len(problems) - 1} more." if len(problems) > 1 else ""
        raise DataError(problems[0].describe(dataset.path) + more)
    for warning in dataset.warnings[:_WARNINGS_SHOWN]:
        console.print(f"warning: {warning.describe(dataset.path)}")
    if len(dataset.warnings) > _WARNINGS_SHOWN:
        console.print(f"`cefito check` lists {len(dataset.warnings) - _WARNINGS_SHOWN} more warnings.")
    return dataset


def scan_dataset(path: Path) -> tuple[Dataset, list[Problem]]:
    """The sound rows, and the faults of all others by line. Raises only if there is no table to read."""
    table = find_table(Path(path))
    sheet = read_sheet(table)
    reader = RowReader(sheet, table.parent.resolve())
    rows = _unify([row for line, cells in sheet.body() if (row := reader.read(line, cells))])
    problems = reader.problems
    kept = [row for row in rows if not row.left_out]
    if not kept and not problems:
        problems.append(Problem(None, "there are no steps below the header. Add one row for each step."))
    problems += _past_limits(kept) + _mixed_kinds(kept)

    warnings = _unread_cells(sheet)
    has_tasks = any(row.task for row in rows)
    whole = [_episode(group, has_tasks, problems) for group in group_rows(rows, warnings)]
    episodes = tuple(cut_at({row.step.line for row in rows if row.left_out}, whole))
    features = bool(kept) and is_feature_file(kept[0].step.before.path)
    knowledge = Knowledge()
    if not problems:  # A skill of a faulty row would be called unknown.
        skills = list(dict.fromkeys(row.step.action for row in kept))
        knowledge = scan_knowledge(table.parent, skills, problems, warnings)
    kind: Kind = "features" if features else "pictures"
    dataset = Dataset(table, kind, episodes, sheet.cameras, knowledge, tuple(warnings))
    return dataset, sorted(problems, key=lambda problem: problem.line or 0)


def _unify(rows: list[Row]) -> list[Row]:
    episodes = unify_spellings(row.episode for row in rows)
    tasks = unify_spellings(row.task for row in rows)
    actions = unify_spellings(row.step.action for row in rows)
    return [
        Row(
            episodes[row.episode],
            tasks[row.task],
            row.split,
            replace(row.step, action=actions[row.step.action]),
            row.left_out,
        )
        for row in rows
    ]


def _unread_cells(sheet: Sheet) -> list[Problem]:
    """Tables may have columns of their own under these names, so they are no errors."""
    found = []
    if ignored := ignored_camera_columns(sheet.header):
        message = (
            f"the column {ignored[0]!r} is ignored, since other columns give a camera without a name. "
            "To use several cameras, name each one."
        )
        found.append(Problem(sheet.rows[sheet.header_index][0], message))
    for index, column in enumerate(sheet.columns) if "outcome" not in sheet.columns else ():
        cells = ((line, "".join(row[index : index + 1])) for line, row in sheet.body())
        failures = (line for line, cell in cells if outcome_of(cell) == FAILED)
        if column in _LIKE_OUTCOME and (line := next(failures, None)):
            message = (
                f"the column {column!r} is ignored, so this step counts as having worked. Call it 'outcome'."
            )
            found.append(Problem(line, message))
    return found


def _episode(rows: list[Row], has_tasks: bool, problems: list[Problem]) -> Episode:
    """One row's task or split holds for its whole episode, as merged cells are saved."""
    name, line = rows[0].episode, rows[0].step.line
    for column in ("task", "split"):
        given = [(getattr(row, column), row.step.line) for row in rows if getattr(row, column)]
        if other := next((entry for entry in given if entry[0] != given[0][0]), None):
            message = (
                f"episode {name!r} has {column} {other[0]!r} here and {given[0][0]!r} on line {given[0][1]}. "
                f"An episode has one {column}; give each demonstration a name of its own."
            )
            problems.append(Problem(other[1], message))
    task = next((row.task for row in rows if row.task), None)
    if has_tasks and task is None:
        problems.append(Problem(line, f"episode {name!r} has no task, but others do. Fill it in."))
    if len(rows) > MAX_EPISODE_STEPS:
        message = f"episode {name!r} has more than {MAX_EPISODE_STEPS:,} steps, the limit. Divide it."
        problems.append(Problem(line, message))
    split = next((row.split for row in rows if row.split), None)
    return Episode(name, task or DEFAULT_TASK, tuple(row.step for row in rows), split)


def _past_limits(rows: list[Row]) -> list[Problem]:
    counts = (
        ("actions", len({row.step.action for row in rows}), MAX_ACTIONS),
        ("tasks", len({row.task for row in rows}), MAX_TASKS),
    )
    return [
        Problem(None, f"there are {count:,} different {what}; the limit is {limit:,}. Merge similar ones.")
        for what, count, limit in counts
        if count > limit
    ]


def _mixed_kinds(rows: list[Row]) -> list[Problem]:
    first_lines = {is_feature_file(row.step.before.path): row.step.line for row in reversed(rows)}
    if len(first_lines) < 2:
        return []
    message = (
        f"line {first_lines[True]} names features and line {first_lines[False]} pictures. "
        "A dataset holds one kind; make two."
    )
    return [Problem(max(first_lines.values()), message)]
