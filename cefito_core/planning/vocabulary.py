"""From a caller's names to a bundle's numbers."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterable, Sequence

import numpy as np

from cefito_core.bundle.manifest import Manifest
from cefito_core.data.names import name_key
from cefito_core.domain.words import key_of
from cefito_core.errors import UnknownActionError, UnknownTaskError

_MOST_LISTED = 30
_FILLERS = frozenset({"the", "there", "is", "are"})  # not `a`, which may be the name of a bin
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_NUMBERS.split())} | {"no": "0"}


def gist(text: str) -> str:
    """Equal for `There are three blanks in the infeed.` and `3 blanks in infeed`."""
    return " ".join(_DIGITS.get(word, word) for word in key_of(text).split() if word not in _FILLERS)


class Names:
    """Finds a name whatever its letter case and spacing, or failing that by a `gist` that is its alone."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._exact = {name_key(name): number for number, name in enumerate(names)}

    def exactly(self, typed: str) -> int | None:
        return self._exact.get(name_key(typed))

    def find(self, typed: str) -> int | None:
        number = self.exactly(typed)
        return self._by_gist.get(gist(typed)) if number is None else number

    @functools.cached_property
    def _by_gist(self) -> dict[str, int | None]:
        found: dict[str, int | None] = {"": None}
        for number, key in enumerate(map(gist, self._names)):
            found[key] = None if key in found else number
        return found


class Vocabulary:
    """A bundle's skills and tasks. further: the names of skills that no task uses.

    used: [tasks, names].
    """

    def __init__(self, manifest: Manifest, further: Iterable[str] = ()) -> None:
        self.names, self.tasks = tuple(dict.fromkeys((*manifest.actions, *further))), tuple(manifest.tasks)
        self._skills, self._tasks = Names(self.names), Names(self.tasks)
        self.used = np.array([np.isin(self.names, names) for names in manifest.tasks.values()])

    def skills(self, names: Iterable[str] | None) -> tuple[int, ...]:
        numbers = []
        for name in names or ():
            if (number := self._skills.find(name)) is None:
                raise UnknownActionError(f"The bundle has no action {name!r}. {offer(name, self.names)}")
            numbers.append(number)
        return tuple(numbers)

    def task(self, name: str) -> int:
        if (number := self._tasks.find(name)) is None:
            raise UnknownTaskError(f"The bundle has no task {name!r}. {offer(name, self.tasks)}")
        return number


def offer(typed: str, names: Sequence[str]) -> str:
    """A sentence with the names that are closest to `typed`, or with all of them if none is close."""
    by_key = {name_key(name): name for name in names}
    if close := difflib.get_close_matches(name_key(typed), by_key):
        return f"Closest: {', '.join(repr(by_key[key]) for key in close)}."
    more = f", and {len(names) - _MOST_LISTED} more; see `cefito inspect`" * (len(names) > _MOST_LISTED)
    return f"It has: {', '.join(names[:_MOST_LISTED])}{more}."
