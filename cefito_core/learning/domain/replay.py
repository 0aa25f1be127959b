"""Replays the steps with the learned effects: which step each explains, what was misread, what was hidden."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cefito_core.domain.schema import Suspect
from cefito_core.domain.words import key_of
from cefito_core.learning.domain.behaviours import Behaviour, find_behaviours
from cefito_core.learning.domain.steps import Steps
from cefito_core.learning.domain.tables import Bools, Floats, Ints
from cefito_core.learning.domain.traces import UNKNOWN

NONE = -1


@dataclass(frozen=True)
class Replay:
    """behaviour: [steps], the one that explains a step, or that a failed step tried; else `NONE`.

    odd: [steps], the chance that one shows an effect that its skill lacks, and is not just misread.
    """

    behaviours: list[Behaviour]
    behaviour: Ints
    odd: Floats
    suspects: tuple[Suspect, ...]


def replay(steps: Steps) -> Replay:
    """Corrects `steps`: a reading that belies the effects becomes unknown, and what they imply known."""
    _trust_names_where_hidden(steps)
    behaviours = find_behaviours(steps)
    number = _assign(steps, behaviours)
    unfit = np.flatnonzero((number == NONE) & ~steps.failed)
    looks_like = dict.fromkeys(unfit.tolist(), "")
    for behaviour in sorted(behaviours, key=lambda one: (steps.skill == one.skill).sum()):
        looks_like |= dict.fromkeys(
            unfit[behaviour.explains(steps, unfit)].tolist(), steps.skills[behaviour.skill]
        )
    odd = np.isin(np.arange(len(steps)), [row for row, other in looks_like.items() if not other])
    spoiled = _spoiled(steps, behaviours, odd)
    blame = odd * (1 - _misread(steps, spoiled))
    if spoiled.any():
        _forget(steps, spoiled)
        behaviours = find_behaviours(steps)
    # A step that changed nothing must not count for its skill now that its readings are forgotten.
    number = np.where(number == NONE, NONE, _assign(steps, behaviours))
    _carry(steps, behaviours, number)
    learned = {behaviour.skill for behaviour in behaviours}
    suspects = tuple(
        Suspect(line=step.line, episode=step.episode, label=step.skill, looks_like=other)
        for row, other in sorted(looks_like.items(), key=lambda entry: not entry[1])
        for step in [steps.recorded[row]]
        if other or steps.skill[row] in learned
    )
    return Replay(behaviours, number, blame, suspects)


def _assign(steps: Steps, behaviours: list[Behaviour]) -> Ints:
    numbers = np.full(len(steps), NONE)
    for number, behaviour in enumerate(behaviours):
        rows = np.flatnonzero(steps.skill == behaviour.skill)
        tried = behaviour.applies(steps.before[rows])
        numbers[rows[np.where(steps.failed[rows], tried, behaviour.explains(steps, rows))]] = number
    return numbers


def _trust_names_where_hidden(steps: Steps) -> None:
    """An object that is never seen after `put it in the box` is in the box."""
    for skill, phrase in enumerate(steps.phrases):
        rows = (steps.skill == skill) & ~steps.failed
        for number in set(steps.objects) & set(np.flatnonzero((steps.after[rows] == UNKNOWN).all(axis=0))):
            variable = steps.variables[number]
            places = [key_of(value) for value in variable.values]
            named = key_of(variable.name) == key_of(phrase.subject) and key_of(phrase.destination) in places
            if named and not variable.blind:
                steps.after[rows, number] = places.index(key_of(phrase.destination))


def _spoiled(steps: Steps, behaviours: list[Behaviour], odd: Bools) -> Bools:
    """[steps, variables]: the one variable without which an odd step would fit its skill."""
    spoiled = np.zeros(steps.before.shape, bool)
    for behaviour in behaviours:
        rows = np.flatnonzero(odd & (steps.skill == behaviour.skill))
        predicted = behaviour.predict(steps, steps.before[rows])
        off = (predicted != steps.after[rows]) & (steps.after[rows] != UNKNOWN)
        idle = (predicted == steps.before[rows]).all(axis=1)
        off[np.ix_(idle, list(behaviour.tables))] = True
        spoiled[rows] |= off & (off.sum(axis=1) == 1)[:, None]
    return spoiled


def _misread(steps: Steps, spoiled: Bools) -> Floats:
    """[steps]: the chance that a misreading spoiled it.

    A true side effect lasts. A misreading spoils a second step when it ends, unless the episode ends first;
    those that were seen to end tell how many of the others to expect.
    """
    ended = np.zeros(len(steps), bool)
    for episode in steps.episodes():
        for column in spoiled[episode].T:
            rows = episode.start + np.flatnonzero(column)
            ended[rows] |= len(rows) > 1
    single = spoiled.any(axis=1) & ~ended
    expected = ended.sum() * (~steps.follows).sum() / max(1, steps.follows.sum())
    return np.asarray(ended + single * min(1.0, expected / max(1, single.sum())))


def _forget(steps: Steps, spoiled: Bools) -> None:
    """A reading that spoils a step is not trusted until a step changes it, either way."""
    frames = np.stack([steps.before, steps.after], axis=1).reshape(2 * len(steps), -1)
    episode, forgotten = steps.episode.repeat(2), np.zeros(frames.shape, bool)
    for row, variable in zip(*np.nonzero(spoiled), strict=True):
        runs = ((np.diff(frames[:, variable], prepend=0) != 0) | (np.diff(episode, prepend=0) != 0)).cumsum()
        forgotten[:, variable] |= np.isin(runs, runs[2 * row : 2 * row + 2])
    steps.before[forgotten[::2]] = steps.after[forgotten[1::2]] = UNKNOWN


def _carry(steps: Steps, behaviours: list[Behaviour], number: Ints) -> None:
    """Fills in unknown values from the steps before, and then from those after."""
    before, after = steps.before, steps.after
    if not (before == UNKNOWN).any() and not (after == UNKNOWN).any():
        return
    sound = (number != NONE) & ~steps.failed
    for row in range(len(steps)):
        if steps.follows[row]:
            before[row] = np.where(before[row] == UNKNOWN, after[row - 1], before[row])
        if sound[row]:
            predicted = behaviours[number[row]].predict(steps, before[row : row + 1])[0]
            after[row] = np.where(after[row] == UNKNOWN, predicted, after[row])
    for row in reversed(range(len(steps))):
        if row + 1 < len(steps) and steps.follows[row + 1]:
            after[row] = np.where(after[row] == UNKNOWN, before[row + 1], after[row])
        if sound[row]:
            behaviour = behaviours[number[row]]
            kept = before[row] == UNKNOWN
            kept[[*behaviour.tables, *(steps.objects if behaviour.carries else ())]] = False
            before[row, kept] = after[row, kept]
