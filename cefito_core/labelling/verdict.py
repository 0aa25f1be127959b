"""Whether the goal holds when a recording ends. It rests on what frames show, never on the steps found."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from cefito_core.domain.variables import HAND
from cefito_core.labelling.steps import Rest, has_moved
from cefito_core.labelling.watching import ENDING, Look
from cefito_core.perception.belief import Disturbance
from cefito_core.planning.observation import Observation
from cefito_core.planning.planner import Planner


def reached(
    planner: Planner, looks: Sequence[Look], rests: Iterable[Rest], wants: Sequence[str]
) -> bool | None:
    """The rests tell the tracker what went behind a lid. What lies in the open must show at the end.

    Two frames must agree on a success, and a thing that moves between them has arrived nowhere.
    """
    last = looks[-1]
    near = next((look for look in reversed(looks) if look.tick <= last.tick - ENDING), looks[0])
    tracker = planner.track(patience=1)
    for number in sorted({number for rest in rests for number in rest}):
        if looks[number].tick < near.tick:
            tracker.see(looks[number].seen)
    moving, answers = _moving(planner, near, last), []
    for look in (near, last):
        tracker.see(_without(look, moving))
        answers.append(tracker.done(wants))
    return None if answers == [False, True] or answers == [None, True] else answers[-1]


def _moving(planner: Planner, near: Look, last: Look) -> list[int]:
    """An object shows where it is. Of counted parts, only the picture around them tells."""
    domain, moving = planner.domain, []
    for thing, fact in enumerate(last.reading.state):
        if domain.facts[fact].value == HAND or last.reading.belief.hidden[fact]:
            continue
        if domain.things[thing].kind == "count":
            moving += [thing] * (not last.resting[thing])
        elif domain.things[thing].kind == "object" and thing not in last.reading.unseen:
            moving += [thing] * has_moved(near, last, fact)
    return moving


def _without(look: Look, things: list[int]) -> Observation:
    """The look, with these things not to be read."""
    belief = look.reading.belief
    odd = belief.disturbance or Disturbance("covered", 0, "", ())
    belief = replace(belief, disturbance=replace(odd, variables=(*odd.variables, *things)))
    return replace(look.seen, reading=replace(look.reading, belief=belief)) if things else look.seen
