import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from cefito_core.evaluation.baselines import LabelledPairs, predict_baselines
from cefito_core.evaluation.logistic import fit_logistic, logits


@pytest.mark.parametrize("penalty", [0.5, 50])
def test_logistic_regression_agrees_with_scikit_learn(penalty):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(300, 6)) * [9, 3, 1, 1, 0.1, 0.1]).astype(np.float32)
    labels = (x @ rng.normal(size=(6, 4)) + rng.gumbel(size=(300, 4)) + [2, 0, 0, 0]).argmax(1)
    ours = np.exp(logits(x, fit_logistic(x, labels, 4, penalty, None)).astype(float))
    theirs = LogisticRegression(C=1 / penalty, tol=1e-8, max_iter=5000).fit(x.astype(float), labels)
    np.testing.assert_allclose(ours / ours.sum(1, keepdims=True), theirs.predict_proba(x), atol=0.02)


def moves(rng, count, width):
    """The action shows in the change from start to goal; the start itself is loud noise."""
    labels = rng.choice(3, count, p=[0.2, 0.6, 0.2])
    starts = 10 * rng.normal(size=(count, 16))
    goals = starts + 5 * np.eye(16)[labels] + 0.3 * rng.normal(size=(count, 16))
    pairs = np.stack([starts, goals], 1) @ np.random.default_rng(1).normal(size=(16, width))
    return LabelledPairs(pairs.astype(np.float32), [("abc"[label],) for label in labels])


@pytest.mark.parametrize("width", [32, 400])
def test_validation_finds_settings_that_solve_an_easy_problem(width):
    rng = np.random.default_rng(0)
    train, val, test = (moves(rng, count, width) for count in (200, 50, 50))
    plans = predict_baselines(train, val, test.pairs)
    assert plans.pop("commonest_sequence") == [("b",)] * 50
    for planned in plans.values():
        assert sum(a == b for a, b in zip(planned, test.sequences, strict=True)) >= 47


def test_one_window_is_enough_on_either_side():
    one, none = (moves(np.random.default_rng(0), count, 8) for count in (1, 0))
    for train, val in ((one, none), (none, one)):
        assert list(predict_baselines(train, val, one.pairs).values()) == [one.sequences] * 3
