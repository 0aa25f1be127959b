"""That the benchmark measures the right things. How fast they are is not tested."""

import pytest

from cefito_core.bench import exact as exact_bench
from cefito_core.bench import guided
from cefito_core.recipe import load_settings
from tests import toy


def test_both_exact_searches_find_the_same_plan(monkeypatch):
    monkeypatch.setattr(
        exact_bench, "load_settings", lambda name, more: load_settings(name, [*more, "width=24"])
    )
    monkeypatch.setattr(exact_bench, "_ACTIONS", 4)
    figures, times = exact_bench.bench_exact("cpu", 2, fp16=False)
    assert figures["same_best_plan"]
    assert figures["exact_speedup_t4"] == pytest.approx(
        times["baseline_t4"]["median"] / times["exact_t4"]["median"]
    )
    assert (figures["device"], figures["threads"]) == ("cpu", 2)


def test_guided_search_agrees_with_exhaustive_on_test_episodes(toy_bundle, tmp_path):
    figures, times = guided.bench_guided(toy_bundle, toy.write_dataset(tmp_path, 60), "cpu", 1, fp16=False)
    assert figures["guided_agreement"] > 0.95
    assert figures["guided_agreement_pairs"] > 20
    assert set(times) == {"guided_t4", "guided_t8", "encoder", "replan"}
