"""Traces without pictures: the drawn worlds' demonstrations, and small cells that are written out."""

from functools import cache

import numpy as np

from cefito_core.data.knowledge import Knowledge
from cefito_core.domain.grounding import ground
from cefito_core.domain.variables import Variable
from cefito_core.learning.domain.learn import learn_schema
from cefito_core.learning.domain.traces import UNKNOWN, Traces, Transition
from cefito_core.planning.facts.estimate import Distances
from cefito_core.planning.facts.search import Problem, search
from cefito_core.planning.facts.space import Space
from cefito_core.worlds import make_world
from cefito_core.worlds.demonstrator import plan_jobs
from cefito_core.worlds.true_states import TrueStates


@cache
def truth_of(world):
    return TrueStates(make_world(world))


@cache
def episodes(world):
    return list(plan_jobs(truth_of(world).world, 30, 0))


def jobs(world, count=30, **noise):
    return truth_of(world), truth_of(world).traces(episodes(world)[:count], **noise)


class Written:
    """A cell whose episodes are written out. A variable is `name="value value"`; a count has digits."""

    def __init__(self, objects="", places="", counts_in=None, **fixtures):
        self.variables = [_variable(name, "object", places) for name in objects.split()]
        for name, values in fixtures.items():
            place = (counts_in or {}).get(name, "")
            self.variables.append(_variable(name, "count" if values[0] == "0" else "fixture", values, place))
        self.transitions = []

    def record(self, start, *steps, task="", times=1):
        """A step is `skill: variable=value ...`, or `skill: failed`. The value `?` is unknown."""
        for _ in range(times):
            state, episode = self._numbers(start), f"episode {len(self.transitions)}"
            for step in steps:
                skill, _, changes = step.partition(": ")
                failed, line = changes == "failed", len(self.transitions) + 2
                after = state if failed else self._numbers(changes, state)
                self.transitions.append(Transition(episode, task, line, skill, state, after, failed))
                state = after
        return self

    def traces(self, **fields):
        return Traces(self.variables, self.transitions, **fields)

    def learn(self, **declared):
        return learn_schema(self.traces(), Knowledge(**declared))

    def plan(self, schema, start, goal, forbidden=()):
        """The skills to the goal, which leaves alone what it does not name; None without a plan."""
        domain, first = ground(schema), np.cumsum([0, *(len(one.values) for one in self.variables)])[:-1]
        start = self._numbers(start)
        accepted = np.isin(range(len(domain.facts)), first + self._numbers(goal, start))
        usable = np.array([not skill.fault and skill.name not in forbidden for skill in domain.skills])
        problem = Problem(tuple((first + start).tolist()), accepted, usable)
        plans = search(Distances(Space(domain), usable), problem, lambda: None).plans
        return [domain.skills[number].name for number in plans[0][0]] if plans else None

    def skill(self, schema, name):
        (skill,) = (skill for skill in ground(schema).skills if skill.name == name)
        return skill

    def _numbers(self, text, state=None):
        """What `text` leaves out is as in `state`, or else has its first value."""
        given = dict(pair.split("=") for pair in text.split())
        assert set(given) <= {variable.name for variable in self.variables}
        return tuple(
            old
            if one.name not in given
            else UNKNOWN
            if given[one.name] == "?"
            else one.values.index(given[one.name])
            for one, old in zip(self.variables, state or [0] * len(self.variables), strict=True)
        )


def _variable(name, kind, values, place=""):
    statements = [f"the {name} is {value}" for value in values.split()]
    return Variable(name=name, kind=kind, values=values.split(), statements=statements, place=place)


def lock_and_lamp():
    """The drawer opens only unlocked. The lamp is always switched on last, for no reason."""
    cell = Written(drawer="shut open", lock="on off", lamp="off on")
    opening = (
        "press the green button: lock=off",
        "open the drawer: drawer=open",
        "press the red button: lock=on",
    )
    cell.record("", *opening, "light up: lamp=on", task="open up", times=4)
    return cell.record(
        "drawer=open lamp=on", "close the drawer: drawer=shut", "darken: lamp=off", task="close down", times=4
    )
