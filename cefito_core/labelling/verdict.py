"""Whether the goal holds when a recording ends. A success rests on what frames show, not on the steps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from cefito_core.domain.ground import State
from cefito_core.labelling.evidence import Evidence, last_but_one
from cefito_core.labelling.watching import Look
from cefito_core.perception.belief import Disturbance
from cefito_core.planning.observation import Observation
from cefito_core.planning.planner import Planner


def reached(
    planner: Planner,
    looks: list[Look],
    evidence: Evidence,
    rests: Iterable[int],
    state: State,
    wants: Sequence[str],
) -> bool | None:
    """rests: the numbers of clear looks, which tell what went behind a lid. state: after the last step.

    What lies in the open must show, at rest, in both of the last two looks.
    """
    near, last = last_but_one(looks), looks[-1]
    tracker = planner.track(patience=1)
    for number in rests:
        if looks[number].tick < near.tick:
            tracker.see(looks[number].seen)
    shows = ~last.reading.belief.hidden[list(last.reading.state)]
    moving, answers = np.flatnonzero(shows & ~evidence.settled[-1]).tolist(), []
    for look in (near, last):
        tracker.see(_without(look, moving))
        answers.append(tracker.done(wants))
    if answers[-1] is None:
        return False if _never_arrived(planner, last, evidence, state, wants) else None
    return answers[-1] and (answers[0] or None)


def _never_arrived(
    planner: Planner, last: Look, evidence: Evidence, state: State, wants: Sequence[str]
) -> bool:
    """Whether an object that was dropped, or is still being carried, last lay where the goal is not met."""
    belief, domain = last.reading.belief, planner.domain
    known, covered = (
        np.zeros(len(domain.facts), np.float32),
        belief.disturbance and belief.disturbance.variables,
    )
    for thing, fact in enumerate(state):
        in_view = thing not in (covered or ()) and not belief.hidden[domain.facts_of(thing)].any()
        known[fact] = (
            domain.things[thing].kind == "object" and in_view and evidence.sighted[:, thing].sum() >= 1
        )
    tracker = planner.track()
    tracker.see(Observation(known, True))
    return tracker.done(wants) is False


def _without(look: Look, things: list[int]) -> Observation:
    """The look, with these things not to be read."""
    belief = look.reading.belief
    odd = belief.disturbance or Disturbance("covered", 0, "", ())
    belief = replace(belief, disturbance=replace(odd, variables=(*odd.variables, *things)))
    return replace(look.seen, reading=replace(look.reading, belief=belief)) if things else look.seen
