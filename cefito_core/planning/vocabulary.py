"""From a caller's names to a bundle's numbers."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence

import numpy as np

from cefito_core.bundle.manifest import Manifest
from cefito_core.data.names import name_key
from cefito_core.errors import UnknownActionError, UnknownTaskError

_MOST_LISTED = 30


class Vocabulary:
    """A bundle's skills and tasks. Names match whatever their letter case and spacing."""

    def __init__(self, manifest: Manifest) -> None:
        self.names, self.tasks = manifest.actions, tuple(manifest.tasks)
        self._skills = {name_key(name): number for number, name in enumerate(self.names)}
        self._tasks = {name_key(name): number for number, name in enumerate(self.tasks)}
        self.used = np.array([np.isin(self.names, names) for names in manifest.tasks.values()])

    def skills(self, names: Iterable[str] | None) -> tuple[int, ...]:
        numbers = []
        for name in names or ():
            if name_key(name) not in self._skills:
                raise UnknownActionError(f"The bundle has no action {name!r}. {offer(name, self.names)}")
            numbers.append(self._skills[name_key(name)])
        return tuple(numbers)

    def task(self, name: str) -> int:
        if name_key(name) not in self._tasks:
            raise UnknownTaskError(f"The bundle has no task {name!r}. {offer(name, self.tasks)}")
        return self._tasks[name_key(name)]


def offer(typed: str, names: Sequence[str]) -> str:
    """A sentence with the names that are closest to `typed`, or with all of them if none is close."""
    by_key = {name_key(name): name for name in names}
    if close := difflib.get_close_matches(name_key(typed), by_key):
        return f"Closest: {', '.join(repr(by_key[key]) for key in close)}."
    more = f", and {len(names) - _MOST_LISTED} more; see `cefito inspect`" * (len(names) > _MOST_LISTED)
    return f"It has: {', '.join(names[:_MOST_LISTED])}{more}."
