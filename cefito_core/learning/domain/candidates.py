"""Situations in which a skill never started. Each is a precondition or a habit; `weighing` tells which."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from cefito_core.domain.schema import Atom
from cefito_core.domain.statements import named
from cefito_core.learning.domain.drafts import DESTINATION, OBJECT, Draft
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.tables import Bools, fixed_value, never_seen
from cefito_core.learning.domain.traces import UNKNOWN

# How probable a precondition is before its evidence.
NEAR = 0.99  # on what the step touches
CAUTIOUS = 0.7  # likewise, but a lack of data explains it as well
UNLIKE = 0.12  # likewise, and that would set it apart from its siblings
DISTANT = 0.04  # on a fixture elsewhere
NAMESAKE = 0.025  # on one that skills of its template did not need; two buttons may have little in common
SIBLING = 0.01  # on one that the same operator did not need for other objects or places
HABIT = 0.001  # on where another part happens to be

_MISREAD = 0.03  # the share of episodes in which a situation may seem to occur although it does not

Targets = dict[Draft, list[tuple[Atom, ...]]]


@dataclass(frozen=True, eq=False)
class Scope:
    """Steps that may share a precondition, such as all that put something in the box.

    title: how a sentence names them. targets: for each operator, the cases in which it belongs here.
    """

    title: str
    rows: Bools
    targets: Targets


@dataclass(eq=False)
class Candidate:
    """The steps of `scope` never started with `atoms`. situation: [steps], those that did start so.

    variable, barred: the values that `atoms` bar, if they are about one variable.
    chance: how many episodes that were drawn freely would have shown it.
    """

    scope: Scope
    atoms: tuple[Atom, ...]
    situation: Bools
    prior: float
    text: str
    question: str = ""
    variable: int | None = None
    barred: list[int] = field(default_factory=list)
    chance: float = 0.0


class Scopes:
    """sound: [steps], those that ran as their skill does. of_operator: each one's own steps.

    moved: [steps, variables]. into, out_of: [steps, places]. loads: those before, without what is moved.
    """

    def __init__(self, steps: Steps, drafts: Sequence[Draft]) -> None:
        self.steps, self.drafts = steps, drafts
        self.sound = np.any([np.zeros(len(steps), bool), *(draft.rows for draft in drafts)], axis=0)
        self.sound &= ~steps.failed
        self.of_operator = {draft: Scope(draft.title, draft.rows, {draft: [()]}) for draft in drafts}
        self.moved = np.zeros(steps.before.shape, bool)
        self.into, self.out_of = np.zeros((2, len(steps), len(steps.places)), bool)
        for draft in drafts:
            self._mark(draft)
        self.loads = steps.loads(np.where(self.moved, UNKNOWN, steps.before))

    def putting(self, place: int) -> Scope:
        name = self.steps.places[place]
        targets: Targets = {}
        for draft in self.drafts:
            if draft.roles and any(action.arguments[DESTINATION] == name for action in draft.actions):
                targets[draft] = [(Atom(predicate="equals", subject=DESTINATION, values=(name,)),)]
            elif draft.gains(self.steps).get(name, 0) > 0 or name in dict(draft.moved(self.steps)).values():
                targets[draft] = [()]
        return Scope(f"putting something in or on {named(name)}", self.into[:, place], targets)

    def taking(self, place: int) -> Scope:
        name = self.steps.places[place]
        targets: Targets = {}
        for draft in self.drafts:
            if draft.gains(self.steps).get(name, 0) < 0:
                targets[draft] = [()]
            elif moved := draft.moved(self.steps):
                targets[draft] = [(Atom(subject=one, values=(name,)),) for one, _ in moved]
        return Scope(f"taking something from {named(name)}", self.out_of[:, place], targets)

    def reaching(self, place: int) -> Scope:
        ways = self.putting(place), self.taking(place)
        targets = {
            draft: [case for way in ways for case in way.targets.get(draft, ())] for draft in self.drafts
        }
        return Scope(f"reaching into {named(self.steps.places[place])}", ways[0].rows | ways[1].rows, targets)

    def moving(self, variable: int | None = None) -> Scope:
        """The steps that move one object, or any."""
        movers = [draft for draft in self.drafts if draft.roles]
        rows = np.any([np.zeros(len(self.steps), bool), *(draft.rows for draft in movers)], axis=0)
        if variable is None:
            return Scope("moving an object", rows, {draft: [()] for draft in movers})
        name = self.steps.variables[variable].name
        case = (Atom(predicate="equals", subject=OBJECT, values=(name,)),)
        return Scope(f"moving {named(name)}", rows & self.moved[:, variable], {one: [case] for one in movers})

    def leaving(self, variable: int, value: int) -> Scope:
        """The steps that change a variable away from one value."""
        one = self.steps.variables[variable]
        case = (Atom(subject=one.name, values=(one.values[value],)),)
        drafts = [draft for draft in self.drafts if variable in draft.tables]
        rows = np.any([np.zeros(len(self.steps), bool), *(draft.rows for draft in drafts)], axis=0)
        rows &= self.steps.before[:, variable] == value
        targets: Targets = {
            draft: [case] for draft in drafts if draft.tables[variable][value] not in (value, UNKNOWN)
        }
        return Scope(f"undoing that {one.statements[value]}", rows, targets)

    def never(self, scope: Scope, situation: Bools) -> bool:
        """Whether the scope's steps never started in `situation`, but for a rare misreading."""
        rows, count = scope.rows & self.sound, self.steps.episodes_with
        if not (rows & situation).any():
            return True
        return count(rows & situation) <= count(rows) * min(_MISREAD, situation[self.sound].mean() / 8)

    def unseen(self, scope: Scope, variable: int) -> list[int]:
        """The variable's values in which the scope's steps never started; none if it was never read there."""
        values, size = self.steps.before[:, variable], self.steps.size(variable)
        seen = values[scope.rows & self.sound]
        if (seen == UNKNOWN).all():
            return []
        rare = np.flatnonzero(np.bincount(seen[seen != UNKNOWN], minlength=size) <= 3 * _MISREAD * len(seen))
        misread = [value for value in rare.tolist() if value in seen and self.never(scope, values == value)]
        return sorted([*never_seen(seen, size), *misread])

    def barring(self, scope: Scope, variable: int, barred: list[int], prior: float) -> Candidate:
        one = self.steps.variables[variable]
        allowed = [value for value in range(len(one.values)) if value not in barred]
        atom = Atom(subject=one.name, values=tuple(one.values[value] for value in barred))
        if len(allowed) == 1:
            text = f"It needs that {one.statements[allowed[0]]}"
            question = f"Before {scope.title}, {one.statements[allowed[0]]} every time. Must that be so?"
        else:
            text = f"It cannot start while {' or '.join(one.statements[value] for value in barred)}"
            question = f"You never tried {scope.title} while {one.statements[barred[0]]}. Is that ruled out?"
        text += "." if scope in self.of_operator.values() else f", when {scope.title}."
        situation = np.isin(self.steps.before[:, variable], barred)
        return Candidate(scope, (atom,), situation, prior, text, question, variable, barred)

    def _mark(self, draft: Draft) -> None:
        steps, number = self.steps, {one.name: number for number, one in enumerate(self.steps.variables)}
        for action in draft.actions if draft.roles else ():
            if action.demonstrated:
                variable, rows = number[action.arguments[OBJECT]], draft.rows.copy()
                rows &= steps.skill == steps.skills.index(action.name)
                if draft.carries:
                    rows &= steps.before[:, variable] == steps.value(variable, action.arguments[-1])
                self.moved[rows, variable] = True
                self.into[rows, steps.places.index(action.arguments[DESTINATION])] = True
        for variable in set(draft.tables) & set(steps.objects):
            self.moved[draft.rows, variable] = True
            if (value := fixed_value(draft.tables[variable])) is not None:
                self.into[draft.rows, steps.places.index(steps.variables[variable].values[value])] = True
        for variable in steps.objects if draft.moved(steps) else ():
            sources = steps.where(steps.before, variable)
            rows = draft.rows & self.moved[:, variable] & (sources != UNKNOWN)
            self.out_of[rows, sources[rows]] = True
        for place, gain in draft.gains(steps).items():
            if gain:
                (self.into if gain > 0 else self.out_of)[draft.rows, steps.places.index(place)] = True
