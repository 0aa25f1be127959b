"""From grids and steps to the cell: its objects, places and fixtures, and the networks that read them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from torch import Tensor

from cefito_core.domain.variables import Variable
from cefito_core.learning.perception.detector import Trainer
from cefito_core.learning.perception.fixtures import FixtureFinder, FoundFixture, changing_any
from cefito_core.learning.perception.hiding import covers_of, optional_objects
from cefito_core.learning.perception.kinds import (
    Candidate,
    moving_steps,
    named_candidates,
    unnamed_candidates,
    with_other_skills,
)
from cefito_core.learning.perception.naming import Namer
from cefito_core.learning.perception.objects import Objects, find_objects
from cefito_core.learning.perception.places import Layout, find_places
from cefito_core.learning.perception.sightings import Looker
from cefito_core.learning.perception.sites import Changes
from cefito_core.learning.perception.steps import Flags, Steps
from cefito_core.perception.regions import Regions
from cefito_core.perception.scene import Place, Scene

_FEWEST_TO_TELL = 3  # steps after which a skill that changes nothing visible is taken to change nothing


@dataclass(frozen=True)
class Cell:
    """workspace: [rows, columns], where skills work. fixtures: in the order of the scene's."""

    variables: Sequence[Variable]
    scene: Scene
    objects: Objects | None
    fixtures: Sequence[FoundFixture]
    workspace: Flags


def learn_cell(
    grids: Tensor, steps: Steps, widths: Sequence[int], trainer: Trainer, ruled_out: Flags | None = None
) -> Cell:
    """grids: [frames, rows, columns, channels]. widths: each camera's columns.

    ruled_out: [steps], those that seemed to carry an object, which the detector did not bear out.
    """
    ruled_out = np.zeros(len(steps), bool) if ruled_out is None else ruled_out
    shape, camera_of = grids.shape[1:3], np.repeat(np.arange(len(widths)), widths)
    looker = Looker(grids, steps, widths) if shape[0] > 1 else None
    changes = Changes(grids, steps)
    candidates = named_candidates(looker, changes, steps, ~ruled_out) if looker else []
    carrying = _carrying(candidates, steps)
    free = [skill for skill in range(len(steps.phrases)) if not (carrying & (steps.skill == skill)).any()]

    finder = FixtureFinder(grids, steps, changes)
    whole = finder.toggles(free) + finder.others(free)
    fixtures = finder.factored(whole)
    if looker:
        firm = [fixture for fixture in fixtures if finder.is_firm(fixture)]
        firm += [fixture for fixture in whole if fixture not in fixtures]
        open_ = steps.of_skills(free) & ~ruled_out
        candidates = [with_other_skills(one, looker, steps, open_, firm) for one in candidates]
        changing = changing_any(fixtures, steps)
        candidates += unnamed_candidates(looker, steps, open_ & ~_carrying(candidates, steps), firm, changing)
        carrying = _carrying(candidates, steps)
        fixtures = [
            one for one in fixtures if one in firm or not carrying[steps.of_skills(list(one.skills))].any()
        ]
    objects, layout = None, Layout({}, frozenset(), None, (), np.zeros((0, 2)))
    if candidates:
        objects = find_objects(grids, steps, candidates, camera_of, trainer)
        if false := [kind.candidate.look.own for kind in objects.found if not kind.is_borne_out(steps)]:
            return learn_cell(grids, steps, widths, trainer, np.any([ruled_out, *false], axis=0))
        layout, explained = find_places(objects, steps, camera_of), objects.explained(steps)
        fixtures = [fixture for fixture in fixtures if not _is_an_object(fixture, explained, objects, steps)]
    fixtures, found = finder.joined(fixtures), objects.found if objects else ()
    covers = {name: covers_of(regions, found, fixtures, steps) for name, regions in layout.places.items()}

    namer = Namer(steps, shape)
    optional = optional_objects(found, covers, fixtures, steps) if all(layout.places.values()) else []
    kinds = namer.kinds(found, layout, optional)
    carried = [] if looker else list(dict.fromkeys(p.destination for p in steps.phrases if p.destination))
    stored = tuple(namer.fixture(fixture, carried) for fixture in fixtures)
    _add_unreadable(namer, steps, objects, fixtures, finder.unreadable)
    sizes = tuple(len(variable.values) for variable in namer.variables)
    facts = [[sum(sizes[: fixture.variable]) + value for value in fixture.values] for fixture in stored]
    places = tuple(
        Place(
            name=name, regions=regions, hidden_by=tuple(facts[number][look] for number, look in covers[name])
        )
        for name, regions in layout.places.items()
    )
    scene = Scene(
        sizes=sizes,
        rows=shape[0],
        widths=tuple(widths),
        kinds=kinds,
        places=places,
        stacking=layout.stacking,
        hovering=round(layout.hovering, 3),
        fixtures=stored,
    )
    return Cell(namer.variables, scene, objects, fixtures, _workspace(shape, layout, fixtures))


def _carrying(candidates: Sequence[Candidate], steps: Steps) -> Flags:
    return np.asarray(np.any([np.zeros(len(steps), bool), *(one.look.own for one in candidates)], axis=0))


def _add_unreadable(
    namer: Namer,
    steps: Steps,
    objects: Objects | None,
    fixtures: Sequence[FoundFixture],
    unreadable: set[int],
) -> None:
    """A variable that cannot be read for each skill that should change something, and is not seen to."""
    seen = changing_any(fixtures, steps)
    for kind in objects.found if objects else ():
        seen[[move.step for move in kind.moves]] = True
        seen |= kind.candidate.look.own
    owns = moving_steps(steps)
    moving = np.any([np.zeros(len(steps), bool), *owns.values()], axis=0)
    for skill, phrase in enumerate(steps.phrases):
        own = steps.of_skills([skill]) & ~moving
        if (
            own.any()
            and not phrase.implicit
            and (skill in unreadable or own.sum() < _FEWEST_TO_TELL)
            and seen[own].mean() < 0.5
        ):
            name = phrase.subject or f'result of "{phrase.name}"'
            owns[name] = owns.get(name, own) | own
    for name, own in owns.items():
        if seen[own].mean() < 0.5:
            namer.unreadable(name, f"its {own.sum()} recorded steps do not show clearly what changes")


def _is_an_object(fixture: FoundFixture, explained: Flags, objects: Objects, steps: Steps) -> bool:
    """Whether it changes only as objects come and go, and where they do or right beside."""
    changes = fixture.changes(steps)
    shares = explained[changes][:, fixture.cells.reshape(explained.shape[1:])].mean(axis=1)
    carried = np.any([kind.candidate.look.own & (not kind.many) for kind in objects.found], axis=0)[changes]
    return bool((shares > np.where(carried, 0.1, 0.6)).sum() > 0.8 * len(shares))


def _workspace(shape: Sequence[int], layout: Layout, fixtures: Sequence[FoundFixture]) -> Flags:
    cells = np.indices(shape)[::-1].reshape(2, -1).T.astype(float)
    used = (
        Regions([region for regions in layout.places.values() for region in regions]).distances(cells) < 1
    ).any(axis=1)
    used = np.any([used, *(fixture.cells for fixture in fixtures)], axis=0).reshape(shape)
    used[tuple(np.rint(layout.resting).astype(int).T[::-1])] = True
    return np.asarray(ndimage.binary_dilation(used))
