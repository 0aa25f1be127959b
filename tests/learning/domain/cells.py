"""The drawn worlds' demonstrations as true states."""

from functools import cache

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
