"""That the benchmark measures the right things. How fast they are is not tested."""

import json
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from cefito_core import Planner
from cefito_core.bench import exact as exact_bench
from cefito_core.bench import facts, guided, operations, timing
from cefito_core.cli.main import build_app
from cefito_core.planning.facts.model import FactsModel
from cefito_core.recipe import load_settings
from tests import toy
from tests.planning.facts import scripted


@pytest.fixture
def charge(monkeypatch):
    """Stops the benchmark's clock. `charge(owner, name, price)` makes each call take price(...) ms."""
    clock = SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(timing, "time", clock)

    def charge(owner, name, price):
        call = getattr(owner, name)

        def charged(*arguments, **options):
            clock.now += price(*arguments, **options) / 1000
            return call(*arguments, **options)

        monkeypatch.setattr(owner, name, charged)

    return charge


@pytest.fixture
def small(monkeypatch):
    monkeypatch.setattr(exact_bench, "_ROUNDS", 2)
    monkeypatch.setattr(
        exact_bench, "load_settings", lambda name, more: load_settings(name, [*more, "width=24"])
    )
    monkeypatch.setattr(exact_bench, "ACTIONS", 4)
    monkeypatch.setattr(exact_bench, "_peak_flops", lambda device: 1e9)


def test_speedups_are_of_the_published_search_at_its_best_batch_size(small, charge):
    charge(exact_bench, "published_search", lambda *x: {3: 600, 4: 7000 / 4}[x[3]] + abs(x[4] - 128))
    charge(Planner, "rank", lambda *x, screen: {3: 150, 4: 1400}[x[3]] / (2 if screen else 1))
    figures, _ = exact_bench.bench_exact("cpu", 1, fp16=False)
    speedups = [figures[f"{kind}_speedup_t{steps}"] for kind in ("exact", "screened") for steps in (3, 4)]
    assert speedups == pytest.approx([4, 5, 8, 10])
    assert (figures["baseline_batch"], figures["device"], figures["threads"]) == (128, "cpu", 1)
    assert figures["same_best_plan"]


def test_a_slow_machine_measures_fewer_cases(charge):
    work = SimpleNamespace(run=lambda case: case)
    charge(work, "run", lambda _: 400)
    assert [work.run(case) for case in timing.for_seconds(1, range(9))] == [0, 1, 2]
    assert [work.run(case) for case in timing.for_seconds(0, range(9))] == [0]


def test_the_formulas_give_the_operations_that_pytorch_counts():
    settings = load_settings("paper", ["width=48"])
    formulas = operations.published(settings, 11, 3, 192), operations.shared(settings, 11, 3)
    assert exact_bench.counted_operations(settings, 11, 3, 192) == pytest.approx(formulas, rel=0.01)
    assert operations.fewest(settings, 11, 3) == 11**3 * 12 * 4 * 48**2


def test_another_best_plan_is_reported(small, monkeypatch):
    monkeypatch.setattr(exact_bench, "published_search", lambda *x: [-1] * x[3])
    figures, _ = exact_bench.bench_exact("cpu", 1, fp16=False)
    assert not figures["same_best_plan"]
    assert not figures["screened_same_best_plan"]


def test_search_over_facts_is_timed_against_one_encoder_call(tmp_path, charge, monkeypatch):
    bundle, data = scripted.write_bundle(tmp_path / "bundle"), toy.write_dataset(tmp_path / "data", 6)
    monkeypatch.setattr(facts, "_PAIRS", 30)
    charge(FactsModel, "observe", lambda *_: 20)
    charge(FactsModel, "search", lambda *_: 5)
    done = CliRunner().invoke(
        build_app(), ["bench", str(bundle), str(data), "--no-exact", "--json", "--device=cpu"]
    )
    figures = json.loads(done.stdout.splitlines()[-1])
    keys = (
        "facts_search_over_encoder",
        "facts_search_over_encoder_p99",
        "replan_over_encoder",
        "facts_pairs",
    )
    assert [figures[key] for key in keys] == pytest.approx([0.25, 0.25, 1.25, 30])


def test_guided_search_agrees_with_exhaustive_on_test_episodes(toy_bundle, tmp_path, monkeypatch):
    monkeypatch.setattr(guided, "_PAIRS", 30)
    monkeypatch.setattr(guided, "_SECONDS", float("inf"))
    figures, times = guided.bench_guided(toy_bundle, toy.write_dataset(tmp_path, 60), "cpu", 1, fp16=False)
    assert figures["guided_agreement"] > 0.95
    assert figures["guided_agreement_pairs"] > 20
    assert set(times) == {"guided_t4", "guided_t8", "encoder", "replan"}
