"""Traces as arrays."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from cefito_core.domain.names import parse_names
from cefito_core.domain.variables import HAND
from cefito_core.learning.domain.tables import Bools, Ints
from cefito_core.learning.domain.traces import UNKNOWN, Traces


class Steps:
    """before, after: [steps, variables], which learning corrects in place.

    skill, episode: [steps], numbers. follows: whether a step goes on from the one before.
    places: where objects and counted parts can be, other objects and `HAND` included.
    """

    def __init__(self, traces: Traces) -> None:
        self.variables, self.recorded = tuple(traces.variables), tuple(traces.transitions)
        self.skills = list(dict.fromkeys(step.skill for step in self.recorded))
        self.phrases = parse_names(self.skills)
        self.skill = _numbered([step.skill for step in self.recorded])
        self.episode = _numbered([step.episode for step in self.recorded])
        self.follows = np.diff(self.episode, prepend=-1) == 0
        self.failed = np.array([step.failed for step in self.recorded], bool)
        shape = len(self.recorded), len(self.variables)
        self.before = np.array([step.before for step in self.recorded], np.int64).reshape(shape)
        self.after = np.array([step.after for step in self.recorded], np.int64).reshape(shape)
        self.objects = self.of_kind("object")
        places = [value for number in self.objects for value in self.variables[number].values]
        places += [self.variables[number].place for number in self.of_kind("count")]
        self.places = list(dict.fromkeys(filter(None, [*places, HAND])))

    def __len__(self) -> int:
        return len(self.recorded)

    def of_kind(self, kind: str) -> list[int]:
        return [number for number, variable in enumerate(self.variables) if variable.kind == kind]

    def size(self, variable: int) -> int:
        return len(self.variables[variable].values)

    def value(self, variable: int, name: str) -> int:
        """The number of the value `name`; one that never occurs if the variable lacks it."""
        values = self.variables[variable].values
        return values.index(name) if name in values else len(values)

    @property
    def changed(self) -> Bools:
        """[steps, variables]: seen to change."""
        return np.asarray((self.before != self.after) & (self.before != UNKNOWN) & (self.after != UNKNOWN))

    def where(self, states: Ints, variable: int) -> Ints:
        """[steps]: the number of the object's place, or `UNKNOWN`."""
        numbers = [self.places.index(value) for value in self.variables[variable].values]
        return np.array([*numbers, UNKNOWN])[states[:, variable]]

    def loads(self, states: Ints) -> Ints:
        """[steps, places]: how many parts are known to lie in each."""
        loads = np.zeros((len(states), len(self.places) + 1), np.int64)
        for variable in self.objects:
            loads[np.arange(len(states)), self.where(states, variable)] += 1
        for variable in self.of_kind("count"):
            if place := self.variables[variable].place:
                loads[:, self.places.index(place)] += states[:, variable].clip(0)
        return loads[:, :-1]

    def episodes(self) -> Iterator[range]:
        firsts = np.flatnonzero(~self.follows).tolist()
        return map(range, firsts, [*firsts[1:], len(self)])

    def episodes_with(self, chosen: Bools) -> int:
        return len(np.unique(self.episode[chosen]))

    def lines(self, chosen: Bools) -> tuple[int, ...]:
        return tuple(self.recorded[step].line for step in np.flatnonzero(chosen))

    def sameness_of_order(self) -> float:
        """How often two episodes that share two skills run them in one order: 0.5 in random play."""
        orders: Counter[tuple[int, int]] = Counter()
        for episode in self.episodes():
            orders.update(combinations(dict.fromkeys(self.skill[episode].tolist()), 2))
        alike = sum(count * (count - 1) for count in orders.values())
        unlike = sum(count * orders[second, first] for (first, second), count in orders.items())
        return (alike + 1) / (alike + unlike + 1)


def _numbered(names: list[str]) -> Ints:
    numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
    return np.array([numbers[name] for name in names], np.int64)
