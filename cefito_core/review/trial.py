"""A plan for pictures that were dropped on the page, and where its steps act in them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cefito_core.domain.ground import Domain
from cefito_core.domain.variables import HAND
from cefito_core.errors import CefitoError
from cefito_core.planning.facts.looking import Place, place_of
from cefito_core.planning.facts.reading import Reading
from cefito_core.planning.plan import Plan
from cefito_core.review.bundle import Bundle
from cefito_core.review.figures import Figure, Move, Views, marked_figures, plain_figure

_DEADLINE_S = 10.0


@dataclass
class Trial:
    """holding: the statements that are read in the start picture.

    plan: None until there is a goal. note: why the picture cannot be read, or the request not served.
    """

    figures: list[Figure]
    goal: list[Figure]
    holding: list[str] = field(default_factory=list)
    plan: Plan | None = None
    note: str = ""


def try_out(bundle: Bundle, start: Views, goal: Views, wants: Sequence[str]) -> Trial:
    """`start` and `goal` are in the bundle's order of cameras. `goal` may be empty."""
    planner = bundle.planner
    seen = planner.encode(start)
    trial = Trial(marked_figures(bundle, start, seen), [plain_figure(*view) for view in goal.items()])
    if bundle.manifest.cell and seen.cause != "camera":
        trial.holding = [finding.fact for finding in planner.state(seen) if finding.fact]
    if not goal and not wants:
        trial.note = "" if seen.familiar else seen.reason or "Nothing in the training data looks like this."
        return trial
    try:
        trial.plan = planner.plan(seen, goal or None, wants=wants, deadline_s=_DEADLINE_S)
    except CefitoError as error:
        trial.note = str(error)
        return trial
    if seen.reading:
        figures = {figure.camera: figure for figure in trial.figures}
        for number, source, end in _moves(planner.domain, planner.cameras, seen.reading, trial.plan.actions):
            origin = source[1:] if source and source[0] == end[0] else None
            figures[end[0]].moves.append(Move(number, origin, end[1:]))
    return trial


def _moves(
    domain: Domain, cameras: Sequence[str], reading: Reading, names: Sequence[str]
) -> Iterator[tuple[int, Place | None, Place]]:
    """For each step that shows: its number, where it takes something from, and where it acts."""
    state = reading.state
    lies = [place_of(cameras, reading, fact) for fact in state]
    objects = {thing.name: number for number, thing in enumerate(domain.things) if thing.kind == "object"}
    for number, name in enumerate(names, 1):
        skills = [skill for skill in domain.skills if skill.name == name]
        skill = next((one for one in skills if domain.can_start(state, one)), skills[0])
        before, state = state, domain.predict(state, skill)
        sources: list[Place] = []
        ends: list[Place] = []
        fixtures = []
        for thing, (old, new) in enumerate(zip(before, state, strict=True)):
            kind, value = domain.things[thing].kind, domain.facts[new].value
            if old == new:
                continue
            if kind == "fixture":
                fixtures.append(lies[thing])
            elif kind == "count":
                (ends if int(value) > int(domain.facts[old].value) else sources).append(lies[thing])
            else:
                sources.append(lies[thing])
                if value != HAND:  # A held object is drawn from where it was picked up.
                    lies[thing] = (
                        lies[objects[value]] if value in objects else place_of(cameras, reading, new)
                    )
                    ends.append(lies[thing])
        if places := [*sources[:1], *(ends or fixtures)[:1]]:
            yield number, places[0] if places[1:] else None, places[-1]
