"""Look, plan, run one skill and look again, with a tracker that remembers what gets hidden."""

from __future__ import annotations

import numpy as np

from cefito_core import CefitoError, Plan, Planner, Status
from cefito_core.worlds.judge import Answer, as_cameras_see, solves
from cefito_core.worlds.pairs import Pair
from cefito_core.worlds.recording import from_jpeg, to_jpeg
from cefito_core.worlds.world import World

_MOST_SKILLS = 40


def pursue(world: World, planner: Planner, pair: Pair, rng: np.random.Generator) -> Answer:
    """The answer's plan holds the skills that ran. A goal that no picture shows whole is put in words."""
    wanted = tuple(filter(None, pair.goal))
    if world.appearance(wanted) != wanted:
        wants = [skill for skill in world.results if skill in planner.actions and world.holds(wanted, skill)]
        pair = pair._replace(goal=world.goal(dict(map(world.results.__getitem__, wants))), goal_jpeg=b"")
    goal = planner.encode(as_cameras_see(planner, from_jpeg(pair.goal_jpeg))) if pair.goal_jpeg else wants
    tracker, state, layout, ran = planner.track(), pair.start, world.lay_out(pair.start, rng), list[str]()
    while len(ran) < _MOST_SKILLS:
        layout = world.lay_out(state, rng, layout)
        tracker.see(as_cameras_see(planner, from_jpeg(to_jpeg(world.draw(state, rng, layout)))))
        try:
            plan = tracker.plan(goal)
        except CefitoError as error:
            plan = Plan(Status.UNCERTAIN, reason=str(error), cause="error")
        skill = plan.actions[0] if plan.actions else plan.reveal
        if not skill and plan.status != Status.GOAL_REACHED:
            return Answer(pair, plan, False)
        ran += [skill] if skill else []
        if not skill or not (after := world.run(state, [skill])):
            break
        state = after
        tracker.did(skill)
    done = Plan(Status.PLANNED if ran else Status.GOAL_REACHED, actions=ran, confidence=plan.confidence)
    return Answer(pair, done, not skill and solves(world, pair, done))
