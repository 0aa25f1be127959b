import functools
import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cefito_core import Planner
from cefito_core.bench.exact import onnx_planner
from cefito_core.errors import DeadlineError, SearchCancelledError, SearchTooLargeError
from cefito_core.learning.sequence.graphs import TorchGraphs
from cefito_core.planning import request
from cefito_core.planning.sequence import search
from tests.planning.reference import brute_force, networks, observations

PAPER = {"proposal": False, "state_size": 0, "max_tasks": 1, "length_penalty": 0, "blocks": 3}
seeds = st.integers(0, 10**6)
forbidden = st.sets(st.sampled_from("abdf"), max_size=2)


@functools.cache
def exported(paper):
    manifest, model = networks(**(PAPER if paper else {}))
    return onnx_planner(manifest, model, "cpu", 1), model


def with_settings(planner, **changes):
    changed = planner.manifest.planning.model_copy(update=changes)
    return Planner(planner.manifest.model_copy(update={"planning": changed}), planner._graphs)


def assert_same(candidates, expected):
    assert [c.actions for c in candidates] == [actions for _, actions, _ in expected[: len(candidates)]]
    for candidate, (score, _, energy) in zip(candidates, expected, strict=False):
        assert (candidate.score, candidate.energy) == pytest.approx((score, energy), abs=1e-4)


@settings(max_examples=40)
@given(
    seed=seeds,
    steps=st.integers(1, 4),
    chunk=st.integers(1, 40),
    siblings=st.integers(1, 5),
    pad=st.booleans(),
)
def test_exact_search_equals_scoring_each_sequence_alone(seed, steps, chunk, siblings, pad):
    planner, model = exported(paper=True)
    start, goal = observations(seed)
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"_CPU_CHUNK": chunk, "_GPU_CHUNK": chunk, "_MAX_SIBLINGS": siblings}.items():
            patch.setattr(search, name, value)
        patch.setattr(planner._graphs, "fixed_shapes", pad)
        candidates, optimal = planner.rank(start, goal, steps)
    expected = brute_force(planner.manifest, model, start, goal, [steps])
    assert optimal
    assert len(candidates) == min(5, len(expected))
    assert_same(candidates, expected)


@settings(max_examples=25)
@given(seed=seeds, forbidden=forbidden)
def test_exhaustive_search_ranks_all_lengths_and_tasks(seed, forbidden):
    planner, model = exported(paper=False)
    start, goal = observations(seed)
    candidates, optimal = planner.rank(start, goal, exhaustive=True, forbidden=forbidden)
    assert optimal
    assert_same(candidates[:1], brute_force(planner.manifest, model, start, goal, range(5), forbidden))


def test_optimal_is_claimed_only_when_brute_force_agrees():
    planner, model = exported(paper=False)
    outcomes = set()
    for seed, steps in itertools.product(range(30), (None, 2, 4)):
        start, goal = observations(seed)
        best = brute_force(planner.manifest, model, start, goal, range(5) if steps is None else [steps])[0]
        for width, tasks in ((1, 3), (4, 3), (400, 2), (400, 3)):
            candidates, optimal = with_settings(planner, beam_width=width, max_tasks=tasks).rank(
                start, goal, steps
            )
            outcomes.add((optimal, candidates[0].actions == best[1]))
    assert (True, False) not in outcomes
    assert {(True, True), (False, False)} <= outcomes  # both proofs and real misses occurred


def test_padding_to_fixed_shapes_changes_no_plan_and_makes_few_shapes(monkeypatch):
    planner = with_settings(exported(paper=False)[0], beam_width=8)
    plain = [planner.rank(*observations(seed), 4) for seed in range(10)]
    shapes, run = set(), planner._graphs.run

    def spy(name, *inputs):
        if name == "predictor":
            shapes.add(tuple(tuple(x.shape() if callable(x.shape) else x.shape) for x in inputs))
        return run(name, *inputs)

    monkeypatch.setattr(planner._graphs, "fixed_shapes", True)
    monkeypatch.setattr(planner._graphs, "run", spy)
    for seed, (candidates, optimal) in enumerate(plain):
        padded, padded_optimal = planner.rank(*observations(seed), 4)
        assert padded_optimal == optimal
        assert_same(padded, [(c.score, c.actions, c.energy) for c in candidates])
    assert len(shapes) == 4  # one for each step


def test_pytorch_and_onnx_scorers_agree():
    planner, model = exported(paper=False)
    in_torch = Planner(planner.manifest, TorchGraphs(model))
    for seed in range(5):
        expected = planner.rank(*observations(seed), 3)[0]
        assert_same(
            in_torch.rank(*observations(seed), 3)[0], [(c.score, c.actions, c.energy) for c in expected]
        )


def test_an_unsure_classifier_widens_the_search():
    planner, _ = exported(paper=False)
    narrow = with_settings(planner, max_tasks=1)
    scores = [[p.rank(*observations(seed), 3)[0][0].score for p in (planner, narrow)] for seed in range(20)]
    assert all(wide <= one + 1e-5 for wide, one in scores)
    assert any(wide < one - 0.1 for wide, one in scores)


def test_a_named_task_limits_the_actions_and_the_classifier_can_be_switched_off():
    planner, _ = exported(paper=True)
    for candidate in planner.rank(*observations(0), 3, task="Third")[0]:
        assert candidate.task == "third"
        assert set(candidate.actions) <= set("ef")
    everything = with_settings(planner, classifier=False).rank(*observations(0), 1)[0]
    assert len(everything) == 5  # more than any one task has


@pytest.mark.parametrize("exhaustive", [False, True])
def test_a_deadline_returns_the_best_plan_so_far(monkeypatch, exhaustive):
    planner, _ = exported(paper=False)
    clock = itertools.count()
    monkeypatch.setattr(request, "time", type("Clock", (), {"monotonic": staticmethod(lambda: next(clock))}))
    candidates, optimal = planner.rank(*observations(1), 4, deadline_s=7, exhaustive=exhaustive)
    assert len(candidates[0].actions) == 4
    assert not optimal
    with pytest.raises(DeadlineError, match="Allow more time"):
        planner.rank(*observations(1), 4, deadline_s=2, exhaustive=exhaustive)


def test_cancelling_stops_between_batches():
    polls = itertools.count()
    with pytest.raises(SearchCancelledError):
        exported(paper=True)[0].rank(*observations(0), 4, cancelled=lambda: next(polls) == 2)
    assert next(polls) == 3


def test_a_search_past_the_limit_is_refused_before_it_starts():
    manifest, model = networks(**PAPER, max_steps=12)
    with pytest.raises(SearchTooLargeError, match=r"16,777,216 sequences; the limit is 10,000,000"):
        Planner(manifest, TorchGraphs(model)).rank(*observations(0), 12, task="second")


def test_no_batch_grows_with_the_number_of_sequences(monkeypatch):
    manifest, model = networks(**PAPER, max_steps=7)
    graphs, sizes = TorchGraphs(model), []
    run = graphs.run
    monkeypatch.setattr(graphs, "run", lambda name, *x: sizes.append(x[-2].size) or run(name, *x))
    Planner(manifest, graphs).rank(*observations(0), 7, task="second")
    assert sum(sizes[1:]) == sum(4**step for step in range(1, 8))  # each prefix once
    assert max(sizes) <= search._CPU_CHUNK
