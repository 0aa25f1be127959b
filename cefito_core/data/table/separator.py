"""Which character divides the cells of a text table."""

from __future__ import annotations

import csv
import io
from collections.abc import Callable
from itertools import islice

_ROWS_JUDGED = 200


def guess_separator(text: str, known_titles: Callable[[list[str]], int] = lambda _: 0) -> str:
    """The one under which a row has the most `known_titles`, and then the most rows have several cells.

    `csv.Sniffer` is misled by a title above the header, and by decimal commas.
    """

    def merit(separator: str) -> tuple[int, int]:
        rows = first_rows(text, separator)
        return max(map(known_titles, rows), default=0), sum(len(cells) > 2 for cells in rows)

    return max("\t;|,", key=merit)


def first_rows(text: str, separator: str) -> list[list[str]]:
    head = io.StringIO(text[: csv.field_size_limit()])
    return list(islice(csv.reader(head, delimiter=separator, skipinitialspace=True), _ROWS_JUDGED))
