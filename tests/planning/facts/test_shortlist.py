"""The GPU's step of search over facts, run here on the CPU provider. `test_gpu.py` runs it on CUDA."""

from importlib.resources import files

import numpy as np
import onnx
import pytest

from cefito_core.domain.ground import Domain, Fact, Rule, Skill, Thing
from cefito_core.planning.facts import shortlist
from cefito_core.planning.facts.estimate import Distances
from cefito_core.planning.facts.search import Problem, search
from cefito_core.planning.facts.space import Space


def tangle(seed, things=6, values=4):
    """A random domain with costs, and rules and doubts of one or two facts, and a problem in it."""
    rng = np.random.default_rng(seed)
    facts = [Fact(name=f"put {t} at {v}", thing=t) for t in range(things) for v in range(values)]

    def rules(thing, sizes, **more):
        others = np.delete(np.arange(things), thing)
        picked = (
            rng.choice(others, size, replace=False) * values + rng.integers(values, size=size)
            for size in sizes
        )
        return tuple(Rule(facts=tuple(one.tolist()), **more) for one in picked)

    skills = [
        Skill(
            name=fact.name,
            template=fact.name,
            result=number,
            sets=(number,),
            cost=float(rng.integers(1, 4)) if seed % 2 else 1.0,
            rules=rules(fact.thing, (1, 1, 2, 3)) if seed % 5 else (),
            doubts=rules(fact.thing, (1, 2), certainty=0.2) if seed % 3 == 0 else (),
        )
        for number, fact in enumerate(facts)
    ]
    space = Space(Domain(things=[Thing(name=str(t)) for t in range(things)], facts=facts, skills=skills))
    start, goal = np.arange(things) * values + rng.integers(values, size=(2, things))
    accepted, allowed = np.isin(np.arange(len(facts)), goal), rng.random(len(skills)) > 0.03
    problem = Problem(tuple(start.tolist()), accepted, allowed, exhaustive=seed % 4 == 0)
    return Distances(space, np.ones(len(skills), bool)), problem


def check_same_plans(device, monkeypatch):
    monkeypatch.setattr(shortlist, "_FEWEST_TRIED", 0)
    monkeypatch.setattr(shortlist, "_WANTED_PER_KEPT", 1)  # so that some shortlists are too short at first
    expand, shares, solved = shortlist.Shortlister.expand, [], 0

    def spy(*arguments):
        children, count = expand(*arguments)
        shares.append(len(children.skills) / max(count, 1))
        return children, count

    monkeypatch.setattr(shortlist.Shortlister, "expand", spy)
    for seed in range(30):
        distances, problem = tangle(seed)
        expected = search(distances, problem, lambda: None)
        found = search(distances, problem, lambda: None, shortlist.Shortlister(device, distances.space))
        assert found == expected
        solved += bool(expected.plans)
    assert 10 < solved < 30
    assert np.median(shares) < 0.8


def test_a_shortlist_changes_no_plan(monkeypatch):
    check_same_plans("cpu", monkeypatch)


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
def test_the_stored_graph_is_its_source():
    folder = files("cefito_core.planning.facts")
    assert onnx.load(str(folder / "step.onnx")) == onnx.load(str(folder / "step.onnxtxt"))
