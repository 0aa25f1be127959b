"""The recorded frames as states, and how well frames are read that were not learned from."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from cefito_core.domain.variables import Variable
from cefito_core.learning.domain.traces import UNKNOWN, Traces, Transition
from cefito_core.learning.perception.cell import Cell
from cefito_core.learning.perception.places import outline_of
from cefito_core.learning.perception.steps import NONE, Floats, Ints, Steps
from cefito_core.perception.interpreter import Interpreter, read_fixture
from cefito_core.perception.regions import Regions

_SURE = 0.8
_PRIOR_READINGS = 100  # taken as right, so that one doubtful label among few frames condemns nothing
_FOLLOWS = 0.6  # the share of its own steps in which an object must be seen to move


def read_traces(cell: Cell, steps: Steps) -> Traces:
    """Frames are read by the fit that saw them. Reliability is judged by fits that did not."""
    interpreter, frames = Interpreter(cell.scene), len(steps.frames)
    marked = np.hstack(
        [np.zeros((frames, 0)), *(_one_hot(found.shown, found.ridge.outputs) for found in cell.fixtures)]
    )
    unseen = np.hstack([np.zeros((frames, 0)), *(found.ridge.outputs for found in cell.fixtures)])
    maps = cell.objects.maps if cell.objects else np.zeros((frames, 1, 1, 1), np.float16)
    states = _read(interpreter, maps, marked)
    validation = steps.frame_validation
    checked = _read(
        interpreter, cell.objects.early_maps if cell.objects else maps[validation], unseen[validation]
    )

    known = states[validation] != UNKNOWN
    wrong = known & (checked != UNKNOWN) & (checked != states[validation])
    misread = wrong.sum(axis=0) / (known.sum(axis=0) + _PRIOR_READINGS)
    for fixture, found in zip(cell.scene.fixtures, cell.fixtures, strict=True):
        chances, shown = (
            read_fixture(fixture, found.ridge.outputs)[found.shown != NONE],
            found.shown[found.shown != NONE],
        )
        surely = chances.max(axis=1) > _SURE
        misread[fixture.variable] = (surely & (chances.argmax(axis=1) != shown)).sum() / (
            surely.sum() + _PRIOR_READINGS
        )
    variables = [
        variable.model_copy(update={"reliability": 1 - float(share)})
        for variable, share in zip(cell.variables, misread, strict=True)
    ]
    _judge_objects(cell, steps, states, variables)
    for number, why in _merged_results(cell, steps):
        variables[number] = variables[number].model_copy(update={"blind": why})
    if _only_at_ends(cell, steps):
        why = "it shows only at the end of an episode, so it may be just where the arm stopped"
        variables = [variable.model_copy(update={"blind": why}) for variable in variables]
    whole = (~known | (checked == states[validation])).all(axis=1)
    transitions = [
        Transition(step.episode, step.task, step.line, step.skill, tuple(before), tuple(after), step.failed)
        for step, before, after in zip(
            steps.recorded, states[steps.before].tolist(), _after(cell, steps, states).tolist(), strict=True
        )
    ]
    return Traces(
        variables,
        transitions,
        _fixtures_at(cell),
        (int(whole.sum()), int(wrong.any(axis=1).sum()), len(whole)),
    )


def _one_hot(shown: Ints, outputs: Floats) -> Floats:
    """The looks as marked, unless the other episodes plainly show otherwise."""
    trusted = (shown != NONE) & ((outputs.argmax(axis=1) == shown) | (outputs.max(axis=1) < 0.8))
    trusted |= (shown != NONE) & (np.bincount(shown + 1, trusted) < 0.5 * np.bincount(shown + 1))[shown + 1]
    return np.where(trusted[:, None], np.eye(outputs.shape[1])[shown], outputs)


def _read(interpreter: Interpreter, maps: NDArray[np.float16], looks: Floats) -> Ints:
    """[frames, variables]. What is hidden is unknown, even if there is only one place for it to be."""
    states = np.full((len(maps), len(interpreter.first) - 1), UNKNOWN)
    for state, one, outputs in zip(states, maps, looks, strict=True):
        belief = interpreter.read(one.astype(np.float32), outputs.astype(np.float32))
        facts = np.flatnonzero((belief.probabilities > _SURE) & ~belief.hidden)
        variables = np.searchsorted(interpreter.first, facts, side="right") - 1
        state[variables] = facts - interpreter.first[variables]
    return states


def _after(cell: Cell, steps: Steps, states: Ints) -> Ints:
    """[steps, variables]. An object that vanishes into a place which never shows it is there."""
    after, dark = states[steps.after], {place.name for place in cell.scene.places if not place.regions}
    for kind in (kind for kind in cell.scene.kinds if kind.variable is not None):
        for step in np.flatnonzero((steps.subjects == kind.name) & ~steps.failed):
            if (place := steps.phrase(step).destination) in dark and after[step, kind.variable] == UNKNOWN:
                after[step, kind.variable] = kind.places.index(place)
    return after


def _judge_objects(cell: Cell, steps: Steps, states: Ints, variables: list[Variable]) -> None:
    """Replaying the steps exposes an object whose places cannot be told apart."""
    for kind, found in zip(cell.scene.kinds, cell.objects.found if cell.objects else (), strict=True):
        numbers, own = list(kind.counts) or [kind.variable or 0], found.candidate.look.own
        follows = (
            (states[steps.before][:, numbers] != states[steps.after][:, numbers]).any(axis=1)[own].mean()
        )
        for number in numbers if follows < _FOLLOWS else ():
            why = f"it is seen to change its place in only {follows:.0%} of its {own.sum()} steps"
            variables[number] = variables[number].model_copy(update={"blind": why})


def _merged_results(cell: Cell, steps: Steps) -> Iterator[tuple[int, str]]:
    """The fixtures that look the same after two skills which name different results, if no other differs."""
    sent = [n for n, phrase in enumerate(steps.phrases) if phrase.subject and phrase.destination]
    for pair in combinations(sent, 2):
        one, other = (steps.phrases[skill] for skill in pair)
        if one.subject != other.subject or one.destination == other.destination:
            continue
        alike = {}
        for fixture, found in zip(cell.scene.fixtures, cell.fixtures, strict=True):
            if found.skills & set(pair):
                ends = (found.shown[steps.after[steps.of_skills([skill])]] for skill in pair)
                looks = {np.bincount(end + 1, minlength=1).argmax() for end in ends}
                alike[fixture.variable] = len(looks) == 1 and found.skills >= set(pair)
        if all(alike.values()) and not any(kind.name == one.subject for kind in cell.scene.kinds):
            yield from (
                (number, f'"{one.name}" and "{other.name}" leave it looking alike') for number in alike
            )


def _only_at_ends(cell: Cell, steps: Steps) -> bool:
    """Whether several skills leave a mark each, and no step ever starts with one of them."""
    starts = (np.bincount(found.shown[steps.before] + 1) for found in cell.fixtures)
    return not cell.objects and len(cell.fixtures) > 1 and all(n.max() > 0.98 * n.sum() for n in starts)


def _fixtures_at(cell: Cell) -> dict[str, list[str]]:
    """For each place, the fixtures that lie over it."""
    columns, over = sum(cell.scene.widths), dict[str, list[str]]()
    for place in cell.scene.places:
        over[place.name] = []
        for fixture in cell.scene.fixtures:
            cells = np.column_stack(np.divmod(fixture.cells, columns)[::-1]).astype(float)
            facts = sum(cell.scene.sizes[: fixture.variable]) + np.array(fixture.values)
            corners = np.array([corner for region in place.regions for corner in region.outline]).reshape(
                -1, 2
            )
            covers = len(corners) and (Regions([outline_of(cells)]).distances(corners) < 1).mean() > 0.7
            if covers or np.isin(facts, place.hidden_by).any():
                over[place.name].append(cell.variables[fixture.variable].name)
    return over
