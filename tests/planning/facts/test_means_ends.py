"""Drafts, their lower bound, and search on jobs that are too large for the beam alone."""

import itertools
import math
import random
from functools import partial

import numpy as np
import pytest

from cefito_core.domain.ground import Rule
from cefito_core.errors import SearchCancelledError
from cefito_core.planning.facts import search
from cefito_core.planning.facts.agenda import Agenda
from cefito_core.planning.facts.conservation import breaks_a_total
from cefito_core.planning.facts.estimate import Distances, Estimate
from cefito_core.planning.facts.means_ends import draft
from cefito_core.planning.facts.reachable import unreachable
from cefito_core.planning.facts.shorten import shorten
from cefito_core.planning.facts.space import Space
from cefito_core.planning.facts.transitions import bits_of
from cefito_core.worlds import domains, factory
from tests.planning.facts.domains import haphazard


def tables(domain):
    return Distances(Space(domain), np.ones(len(domain.skills), bool))


def played(domain, state, skills):
    """The end of a plan and its toll, by the domain's definition."""
    toll = 0.0
    for skill in (domain.skills[number] for number in skills):
        assert domain.can_start(state, skill)
        toll += skill.cost + sum(doubt.detour for doubt in skill.doubts if domain.holds(state, doubt.facts))
        state = domain.predict(state, skill)
    return state, toll


def solve(job, distances=None, forbidden=(), poll=lambda: None):
    allowed = np.array([skill.name not in forbidden for skill in job.domain.skills])
    problem = search.Problem(job.state, job.accepted, allowed)
    plans, proven = search.search(distances or tables(job.domain), problem, poll)
    for skills, _ in plans:
        assert job.accepted[list(played(job.domain, job.state, skills)[0])].all()
    return [job.domain.skills[number].name for number in plans[0][0]] if plans else None, proven


@pytest.fixture
def no_beam(monkeypatch):
    monkeypatch.setattr(search, "Beam", None)


def with_doubts(domain, rng):
    def doubts():
        things = [rng.sample(range(len(domain.things)), size) for size in (1, 1, 2)]
        facts = [tuple(rng.choice(domain.facts_of(thing)) for thing in some) for some in things]
        return tuple(Rule(facts=some, certainty=0, detour=rng.randint(1, 5)) for some in facts)

    skills = tuple(skill.model_copy(update={"doubts": doubts(), "cost": 1.0}) for skill in domain.skills)
    return domain.model_copy(update={"skills": skills})


def least_tolls(domain, start, allowed):
    tolls, fresh = {start: 0.0}, [start]
    for state in fresh:
        for number in np.flatnonzero(allowed):
            if domain.can_start(state, domain.skills[number]):
                after, toll = played(domain, state, [number])
                if tolls[state] + toll < tolls.get(after, math.inf):
                    tolls[after] = tolls[state] + toll
                    fresh.append(after)
    return tolls


@pytest.mark.parametrize("doubts", [False, True])
def test_in_any_domain_drafts_are_valid_and_bounds_and_proofs_are_true(doubts, monkeypatch):
    monkeypatch.setattr(search, "_SMALL", 0)  # so that every problem is drafted
    drafted = solvable = refuted = 0
    for seed in range(12):
        rng, (domain, start) = random.Random(seed), haphazard(seed)
        domain = with_doubts(domain, rng) if doubts else domain
        distances, allowed = tables(domain), np.array([rng.random() < 0.8 for _ in domain.skills])
        tolls = least_tolls(domain, start, allowed)
        for _ in range(8):
            accepted = np.array([rng.random() < 0.15 for _ in domain.facts])
            accepted[[rng.choice(facts) for facts in distances.space.facts_of]] = True
            best = min((toll for end, toll in tolls.items() if accepted[list(end)].all()), default=math.inf)
            agenda = Agenda(distances.graph, start, bits_of(accepted))
            estimate = Estimate(distances, accepted, allowed)(np.array(start)[:, None])[0]
            assert max(agenda.floor, estimate) <= best + 1e-9
            if unreachable(distances.space, start, accepted, allowed, lambda: None):
                refuted += 1
                assert best == math.inf
            plans, proven = search.search(distances, search.Problem(start, accepted, allowed), lambda: None)
            assert bool(plans) == (best < math.inf)
            assert not proven or (plans[0][1] if plans else math.inf) == pytest.approx(best)
            solvable += best < math.inf
            if agenda.floor < math.inf and (
                found := draft(distances.graph, agenda, bits_of(allowed), lambda: None)
            ):
                drafted += 1
                end, toll = played(domain, start, found.skills)
                assert accepted[list(end)].all() and allowed[list(found.skills)].all()
                assert found.toll == pytest.approx(toll)
    assert drafted > solvable / 2 and refuted > 3


@pytest.mark.usefixtures("no_beam")
@pytest.mark.parametrize(
    ("make", "most_steps", "provable"),
    [
        (partial(factory.assembly, 16), 15, True),
        (partial(factory.fitting, 20), 55, False),
        (partial(factory.stacking, 15), 24, False),
        (partial(factory.stacking, 15, mats=5, gripper=True), 70, False),
        (partial(factory.sorting, 30, 8), 46, True),
        (partial(factory.sorting, 20, 5, gripper=True), 50, True),
        (partial(factory.machining, 50), 252, False),
        (partial(factory.machining, 50, gripper=True), 352, False),
    ],
)
def test_factory_jobs_get_short_plans_without_the_beam(make, most_steps, provable):
    job = make(random.Random(0))
    plan, proven = solve(job)
    assert len(plan) <= most_steps
    assert proven or not provable


@pytest.mark.usefixtures("no_beam")
def test_a_draft_that_is_not_known_to_be_cheapest_is_not_called_so():
    job = factory.fitting(20, random.Random(0))  # its bound does not count changes of tool
    assert solve(job)[1] is False


def test_a_forbidden_skill_is_gone_around_or_proven_necessary():
    job = factory.stacking(15, random.Random(1))
    distances = tables(job.domain)
    plan, _ = solve(job, distances)
    aside = next(name for name in plan if job.goal[name.split()[1]] != name.split()[-1])
    assert aside not in solve(job, distances, [aside])[0]
    assert solve(job, distances, [plan[-1]]) == (None, True)


@pytest.mark.usefixtures("no_beam")
def test_a_large_job_keeps_clear_of_a_doubt():
    job = factory.sorting(20, 5, random.Random(0))
    closed = dict.fromkeys((f"bin{number}" for number in range(5)), "closed")
    job = job._replace(start=job.start | closed, goal=job.goal | closed)
    first = solve(job)[0][0]
    assert first.startswith("open") and first != "open bin2"
    other = next(n for n, fact in enumerate(job.domain.facts) if fact.name == "bin2: closed")
    doubt = {"doubts": (Rule(facts=(other,), certainty=0.01, detour=5),)}
    skills = [one.model_copy(update=doubt) if one.name == first else one for one in job.domain.skills]
    plan, _ = solve(job._replace(domain=job.domain.model_copy(update={"skills": skills})))
    assert plan.index("open bin2") < plan.index(first)


@pytest.mark.usefixtures("no_beam")
def test_a_ring_of_goals_and_a_missing_part_are_proven_unreachable():
    ring = {f"block{number}": f"block{(number + 1) % 12}" for number in range(12)}
    assert solve(factory.stacking(15, random.Random(0), gripper=True)._replace(goal=ring)) == (None, True)
    job = factory.machining(50, random.Random(0), gripper=True)
    assert solve(job._replace(start=job.start | {"tray": "49"})) == (None, True)


def test_a_total_rules_out_the_goals_with_another_number_of_parts_and_no_others():
    job = factory.machining(3, random.Random(0))
    space, everything = Space(job.domain), np.ones(len(job.domain.skills), bool)
    for tray, crate, chuck in itertools.product(range(4), range(4), ("empty", "raw", None)):
        goal = {"tray": str(tray), "crate": str(crate)} | ({"chuck": chuck} if chuck else {})
        broken = breaks_a_total(space, job.state, job._replace(goal=goal).accepted, everything)
        assert broken == (chuck is not None and tray + crate + (chuck == "raw") != 3)


def test_a_long_draft_can_be_cancelled():
    def poll(calls=itertools.count()):  # noqa: B008
        if next(calls) == 2:
            raise SearchCancelledError("cancelled")

    with pytest.raises(SearchCancelledError):
        solve(factory.machining(50, random.Random(0)), poll=poll)


def test_ten_disks_of_hanoi_take_1023_moves():
    domain, start = domains.hanoi(10)
    accepted = np.array([fact.name.endswith("peg2") for fact in domain.facts])
    graph = tables(domain).graph
    found = draft(graph, Agenda(graph, start, bits_of(accepted)), -1, lambda: None)
    assert len(found.skills) == 1023 and accepted[list(played(domain, start, found.skills)[0])].all()


@pytest.mark.parametrize(
    ("plan", "shortened"),
    [
        ("close bin2, move part0 to bin1, open bin2", "move part0 to bin1"),
        ("move part0 to bin1, close bin1, open bin1", "move part0 to bin1"),
        ("move part0 to bin1, close bin0, move part0 to bin2", "move part0 to bin2, close bin0"),
        ("close bin1, open bin1, move part0 to bin1, close bin1", "move part0 to bin1, close bin1"),
    ],
)
def test_needless_steps_are_taken_out(plan, shortened):
    domain, start = domains.bins(2)
    graph, names = tables(domain).graph, [skill.name for skill in domain.skills]
    skills = [names.index(name) for name in plan.split(", ")]
    states = list(itertools.accumulate(skills, graph.apply, initial=sum(1 << fact for fact in start)))
    assert ", ".join(names[skill] for skill in shorten(graph, states, skills, -1)[1]) == shortened
