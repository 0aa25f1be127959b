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
from cefito_core.planning.runtime import OnnxGraphs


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
    expand, shares, solved = shortlist.Shortlists.expand, [], 0

    def spy(*arguments):
        children, count = expand(*arguments)
        shares.append(len(children.skills) / max(count, 1))
        return children, count

    monkeypatch.setattr(shortlist.Shortlists, "expand", spy)
    for seed in range(30):
        distances, problem = tangle(seed)
        expected = search(distances, problem, lambda: None)
        found = search(distances, problem, lambda: None, shortlist.Shortlister(device, distances.space))
        assert found == expected
        solved += bool(expected.plans)
    assert 10 < solved < 30
    assert np.median(shares) < 0.8
    check_a_step_without_successors(device)


def check_a_step_without_successors(device):
    distances, problem = tangle(1)
    gpu, states = shortlist.Shortlister(device, distances.space), np.array(problem.start)[:, None]
    inputs = gpu.inputs(np.zeros_like(problem.allowed), np.zeros(len(problem.accepted)), None)
    chosen, promise, _, (count,) = gpu.run(states, np.zeros(1), 4, inputs)
    assert (chosen.shape, promise.shape, count) == ((2, 0), (0,), 0)


def test_a_shortlist_changes_no_plan(monkeypatch):
    check_same_plans("cpu", monkeypatch)


def test_it_is_warmed_and_then_sends_only_states_and_tolls_with_each_step(monkeypatch):
    monkeypatch.setattr(shortlist, "_FEWEST_TRIED", 0)
    run, calls = OnnxGraphs.run, []
    monkeypatch.setattr(OnnxGraphs, "run", lambda *given: calls.append(given[2:]) or run(*given))
    distances, problem = tangle(1)
    gpu = shortlist.Shortlister("cpu", distances.space)
    (warming,) = calls
    search(distances, problem, lambda: None, gpu)
    assert len(calls) > 3
    for inputs in calls[1:]:
        assert not any(isinstance(one, np.ndarray) for one in inputs[3:])
        assert all(one is first for one, first in zip(inputs[3:], calls[1][3:], strict=True))
        assert all(one is first for one, first in zip(inputs[4:11], warming[4:11], strict=True))


@pytest.mark.parametrize("good_calls", [0, 1, 3])
def test_the_host_takes_over_when_the_device_fails(monkeypatch, caplog, good_calls):
    monkeypatch.setattr(shortlist, "_FEWEST_TRIED", 0)
    run, calls = OnnxGraphs.run, []

    def failing(*given):
        calls.append(given)
        if len(calls) > good_calls:
            raise RuntimeError("out of memory")
        return run(*given)

    monkeypatch.setattr(OnnxGraphs, "run", failing)
    distances, problem = tangle(1)
    gpu, expected = shortlist.Shortlister("cpu", distances.space), search(distances, problem, lambda: None)
    assert expected.plans
    assert [search(distances, problem, lambda: None, gpu) for _ in range(2)] == [expected] * 2
    assert len(calls) == good_calls + 1
    assert caplog.messages == ["Search goes on without the GPU, whose step failed: out of memory"]


def test_the_graph_has_no_operator_that_fails_on_cuda_when_its_input_is_empty():
    graph = onnx.load(str(files("cefito_core.planning.facts") / "step.onnx")).graph
    assert {node.op_type for node in graph.node}.isdisjoint({"Compress", "GatherND"})


@pytest.mark.filterwarnings("ignore:The onnxtxt format")
def test_the_stored_graph_is_its_source():
    folder = files("cefito_core.planning.facts")
    assert onnx.load(str(folder / "step.onnx")) == onnx.load(str(folder / "step.onnxtxt"))
