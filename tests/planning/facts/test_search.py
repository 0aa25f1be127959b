import itertools
import random

import numpy as np
import pytest

from cefito_core.errors import DeadlineError, SearchTooLargeError
from cefito_core.planning.facts import parity, search
from cefito_core.planning.facts.estimate import Distances, Estimate
from cefito_core.planning.facts.reachable import out_of_reach, unreachable
from cefito_core.planning.facts.space import Space
from cefito_core.worlds import domains
from cefito_core.worlds.domains import Referee
from tests.planning.facts.domains import haphazard, planner_of, seen

WORLDS = {
    "bins": lambda: domains.bins(4),
    "blocks": lambda: domains.blocks(5, 3),
    "hanoi": lambda: domains.hanoi(5),
    "lights": lambda: domains.lights(3, 3),
}


def accepting(domain, state, things):
    return np.array([fact.thing not in things or n in state for n, fact in enumerate(domain.facts)])


@pytest.mark.parametrize("costs", [False, True])
@pytest.mark.parametrize("name", WORLDS)
def test_plans_are_as_cheap_as_dijkstras(name, costs):
    rng, (domain, first) = random.Random(0), WORLDS[name]()
    domain = domains.with_costs(domain, rng) if costs else domain
    referee, planner = Referee(domain), planner_of(domain)
    start = referee.wander(first, 100, rng)
    for goal, cost in rng.sample(sorted(referee.cheapest(start).items()), 12):
        plan = planner.plan(seen(domain, start), seen(domain, goal))
        assert all(referee.follow(start, one.actions) == goal for one in (plan, *plan.alternatives))
        assert plan.cost == pytest.approx(cost)


@pytest.mark.parametrize("seed", range(20))
def test_in_any_domain_bounds_hold_and_search_agrees_with_dijkstra(seed):
    rng, (domain, start) = random.Random(seed), haphazard(seed)
    space, everything = Space(domain), np.ones(len(domain.skills), bool)
    distances, allowed = Distances(space, everything), np.array([rng.random() < 0.8 for _ in everything])
    referee = Referee(domain.model_copy(update={"skills": list(itertools.compress(domain.skills, allowed))}))
    costs = referee.cheapest(start)
    for _ in range(10):
        goal = [rng.choice(facts) for facts in space.facts_of]
        accepted = accepting(domain, goal, rng.sample(range(5), rng.randint(1, 5)))
        best = min((cost for state, cost in costs.items() if accepted[list(state)].all()), default=np.inf)
        assert Estimate(distances, accepted, allowed)(np.array(start)[:, None])[0] <= best + 1e-9
        assert best == np.inf or not out_of_reach(space, start, accepted, allowed, lambda: None)
        assert best == np.inf or not unreachable(space, start, accepted, allowed, lambda: None)
        plans, proven = search.search(distances, search.Problem(start, accepted, allowed), lambda: None)
        assert proven and (plans[0][1] if plans else np.inf) == pytest.approx(best)
        for skills, _ in plans:
            assert accepted[list(referee.follow(start, [domain.skills[n].name for n in skills]))].all()


@pytest.mark.parametrize("table_bits", [16, 3])
def test_the_bound_for_toggles_is_exact_with_or_without_its_table(monkeypatch, table_bits):
    monkeypatch.setattr(parity, "_TABLE_BITS", table_bits)
    domain, dark = domains.lights(2, 5)  # half of its states cannot be reached
    domain, everything = domains.with_costs(domain, random.Random(0)), np.ones(10, bool)
    costs, states = Referee(domain).cheapest(dark), list(itertools.product(*map(domain.facts_of, range(10))))
    estimate = Estimate(Distances(Space(domain), everything), accepting(domain, dark, range(10)), everything)
    assert estimate(np.array(states).T) == pytest.approx([costs.get(state, np.inf) for state in states])
    assert len(costs) < len(states)


@pytest.fixture(scope="module")
def board():
    domain, start = domains.tokens()
    return domain, planner_of(domain), seen(domain, start)


SWAPS = [f"move token{token} to cell{token ^ 1}" for token in range(20)]


def test_500_skills_and_30_steps(board):
    _, planner, start = board
    plan = planner.plan(start, SWAPS)
    assert (plan.status, len(plan.actions), plan.optimal) == ("planned", 30, False)


def test_wants_that_exclude_each_other_are_named_though_the_states_cannot_be_counted(board):
    _, planner, start = board
    plan = planner.plan(start, [*SWAPS[:3], "move token7 to cell24", "move token9 to cell24"])
    assert plan.cause == "contradiction"
    assert plan.reason.startswith('"move token7 to cell24" and "move token9 to cell24" contradict')


def test_a_search_that_runs_out_of_budget_says_so(board, monkeypatch):
    _, planner, start = board
    monkeypatch.setattr(search, "_EXHAUSTIVE_WORK", 1000)
    monkeypatch.setattr(search, "_WORK", (40_000, 1000, 1000, 1000))
    with pytest.raises(SearchTooLargeError, match="too many states"):
        planner.plan(start, SWAPS, exhaustive=True)
    monkeypatch.setattr(search, "_WORK", (1000,) * 4)
    monkeypatch.setattr(search, "draft", lambda *_: None)
    plan = planner.plan(start, SWAPS)
    assert (plan.status, plan.cause, "budget" in plan.reason) == ("uncertain", "doubt", True)


def test_the_deadline_returns_the_plan_in_hand():
    domain, start = domains.tokens()
    everything = np.ones(len(domain.skills), bool)
    distances = Distances(Space(domain), everything)
    goal = [skill.result for skill in domain.skills if skill.name in SWAPS]
    problem = search.Problem(start, accepting(domain, goal, range(20)), everything, exhaustive=True)

    def after(calls):
        def poll(left=iter(range(calls))):  # noqa: B008
            if next(left, None) is None:
                raise DeadlineError("late")

        return search.search(distances, problem, poll)

    with pytest.raises(DeadlineError):
        after(0)
    for calls in (2, 40):  # with the draft alone, and after a pass of the beam
        plans, proven = after(calls)
        assert (len(plans[0][0]), proven) == (30, False)
