"""Counting preconditions, on true states."""

import numpy as np
import pytest

from cefito_core.learning.facts.arguments import parse_names
from cefito_core.learning.facts.conditions import list_conditions
from cefito_core.learning.facts.preconditions import learn_rules
from cefito_core.worlds import make_world


def learn(world, tried):
    """`tried` lists states with the skill begun in each. Returns a test of whether a skill may start."""
    skills, phrases = world.skills, parse_names(world.skills)
    thing_of = np.array([world.index[world.results[skill][0]] for skill in skills])
    holds = np.array([[world.holds(state, skill) for skill in skills] for state, _ in tried])
    changes = thing_of[:, None] == np.arange(len(world.things))
    numbers = np.array([skills.index(skill) for _, skill in tried])
    failed = np.array([world.after(*attempt) is None for attempt in tried])
    conditions = list_conditions(phrases, phrases, thing_of, changes, holds)
    rules, _ = learn_rules(conditions, holds, numbers, failed, np.arange(len(skills)), thing_of)

    def may_start(state, skill):
        own = rules[skills.index(skill)]
        return not any(all(world.holds(state, skills[fact]) for fact in rule.facts) for rule in own)

    return may_start


def play(world, count, rng):
    states = [world.random_state(rng) for _ in range(count)]
    return [(state, world.random_skill(state, rng)) for state in states]


@pytest.mark.parametrize(("name", "steps"), [("blocks", 1200), ("bins", 1200), ("vials", 500)])
def test_the_rules_are_the_worlds_own_in_other_states(name, steps):
    world, rng = make_world(name), np.random.default_rng(0)
    may_start = learn(world, play(world, steps, rng))
    for state in (world.random_state(rng) for _ in range(40)):
        assert [s for s in world.skills if may_start(state, s)] == [
            s for s in world.skills if world.after(state, s)
        ]


def test_a_few_failures_teach_what_a_few_successes_cannot():
    world, rng = make_world("vials"), np.random.default_rng(0)
    states = [world.random_state(rng) for _ in range(400)]
    lid = [(state, "open lid" if "closed" in state else "close lid") for state in states[:100]]
    skill = "move red vial to spinner"
    can, cannot = (
        [s for s in states if not world.holds(s, skill) and (word in s)] for word in ("open", "closed")
    )
    successes, failures = ([(state, skill) for state in some] for some in (can[:2], cannot[:6]))
    assert learn(world, lid + successes)(cannot[-1], skill)
    may_start = learn(world, lid + successes + failures)
    assert not may_start(cannot[-1], skill)
    assert may_start(can[-1], skill)
