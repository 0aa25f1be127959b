"""The steps whose pictures did not fit their labels, beside what `steps.csv` says of them now."""

from __future__ import annotations

from typing import NamedTuple

from cefito_core.data.names import name_key
from cefito_core.data.table.rows import Row
from cefito_core.domain.schema import Suspect
from cefito_core.review.bundle import Bundle
from cefito_core.review.table import Table


class Doubtful(NamedTuple):
    """row: None without a table, or where rows have moved since training."""

    suspect: Suspect
    row: Row | None

    @property
    def corrected(self) -> bool:
        row = self.row
        return row is not None and (
            row.left_out or row.step.failed or name_key(row.step.action) != name_key(self.suspect.label)
        )


def doubtful_steps(bundle: Bundle, table: Table | None) -> list[Doubtful]:
    suspects, cell = bundle.suspects, bundle.manifest.cell
    starts = cell.starts if cell else {}
    trained = {int(text.split()[0]): skill for skill, texts in starts.items() for text in texts}
    for suspect in suspects:
        trained.pop(suspect.line, None)
    return [Doubtful(one, table.row_of(one, trained) if table else None) for one in suspects]
