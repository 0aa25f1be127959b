import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cefito_core.evaluation import metrics
from cefito_core.evaluation.intervals import bootstrap_interval, five_run_interval, rate_interval


@pytest.mark.parametrize(
    ("planned", "shown", "expected"),
    [
        ("abc", "abc", (1, 1, 1)),
        ("acb", "abc", (0, 1 / 3, 1)),
        ("aab", "abc", (0, 1 / 3, 2 / 3)),
        ("ab", "abcd", (0, 1 / 2, 1 / 2)),
        ("abcd", "ab", (0, 1 / 2, 1 / 2)),
        ("", "a", (0, 0, 0)),
    ],
)
def test_metrics(planned, shown, expected):
    assert (
        tuple(metric(planned, shown) for metric in (metrics.success, metrics.accuracy, metrics.set_iou))
        == expected
    )


def test_disjoint_plans_have_no_iou_though_the_papers_formula_gives_a_third():
    assert metrics.set_iou("123", "567") == 0
    assert metrics.bitwise_iou_of_action_numbers([1, 2, 3], [5, 6, 7]) == pytest.approx(1 / 3)


def test_auroc_counts_pairs():
    assert metrics.auroc([0.9, 0.5, 0.5, 0.1], [True, True, False, False]) == 3.5 / 4
    assert metrics.auroc([0.9, 0.5], [True, True]) is None
    scores, right = np.random.default_rng(0).integers((9, 2), size=(200, 2)).T
    assert metrics.auroc(scores, right) == pytest.approx(roc_auc_score(right, scores))


def test_independent_windows_give_the_binomial_interval():
    assert bootstrap_interval([0, 1] * 200, range(400)) == pytest.approx(
        (0.5 - 0.049, 0.5 + 0.049), abs=0.006
    )


def test_more_windows_of_the_same_episodes_do_not_narrow_the_interval():
    values, episodes = [0, 1] * 10, range(20)
    assert bootstrap_interval(np.repeat(values, 30), np.repeat(episodes, 30)) == bootstrap_interval(
        values, episodes
    )
    assert bootstrap_interval(values, [0] * 20) is None


def test_ten_episodes_without_a_miss_prove_no_certainty():
    assert rate_interval([1] * 10, range(10)) == pytest.approx((0.6915, 1), abs=1e-4)
    assert rate_interval([0] * 10, range(10)) == pytest.approx((0, 0.3085), abs=1e-4)


def test_five_runs():
    assert five_run_interval([1, 2, 3, 4, 5]) == pytest.approx((3, 1.0368, 4.9632), abs=1e-3)
