"""Joining facts into things, from a reader that has its usual faults."""

import numpy as np

from cefito_core.learning.facts.arguments import parse_names
from cefito_core.learning.facts.steps import Recorded, Steps
from cefito_core.learning.facts.things import group_facts
from cefito_core.worlds import make_world


def things(name, misread):
    """`misread(skill, holding)` says whether the reader sees that skill's result, given those that hold."""
    world, rng, recorded = make_world(name), np.random.default_rng(0), []
    for number in range(1500):
        state = world.random_state(rng)
        skill = world.random_skill(state, rng)
        recorded.append(Recorded(str(number), 0, skill, state, world.after(state, skill), False, False))
    steps = Steps.of(recorded)
    truths = [{skill for skill in steps.skills if world.holds(state, skill)} for state in steps.frames]
    holds = np.array([[misread(skill, holding) for skill in steps.skills] for holding in truths])
    groups = group_facts(holds, steps, np.arange(len(steps.skills)), parse_names(steps.skills))
    found = sorted(sorted({world.results[steps.skills[fact]][0] for fact in group}) for group in groups)
    return found, sorted([thing] for thing in world.things)


def test_a_last_place_that_the_reader_takes_for_another():
    def misread(skill, holding):
        return skill in holding or (skill == "move green vial to rack" and "discard green vial" in holding)

    found, true = things("vials", misread)
    assert found == true


def test_parts_that_the_reader_loses_under_a_lid():
    def misread(skill, holding):
        return skill in holding and not (skill.endswith("in left bin") and "close left bin" in holding)

    found, true = things("bins", misread)
    assert found == true


def test_facts_that_the_reader_sees_everywhere():
    found, true = things("blocks", lambda skill, holding: skill in holding or skill.endswith("blue on red"))
    assert found == true
