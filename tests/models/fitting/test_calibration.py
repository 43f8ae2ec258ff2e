"""The model that ships has the base rate as its mean, and a calibration slope near 1."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.tree import DecisionTreeClassifier

import rareodds as ro

from helpers import against_truth, codes, simulate

X_NEW, _, TRUTH = simulate(60_000, 99, -4.5)


def fit_and_judge(learner, rows=40_000, seed=0, **options):
    """The model, its mean probability over the training base rate, and its calibration slope."""
    X, y, p = simulate(rows, seed, -4.5)
    model = ro.DownsampledClassifier(learner, random_state=seed, **options).fit(X, y)
    result = against_truth(model.predict_proba(X_NEW)[:, 1], TRUTH)
    # The two tables' own true means differ by chance, which is no fault of the model.
    return model, result.predicted_over_observed * p.mean() / y.mean(), result.calibration_slope


class Wayward(ClassifierMixin, BaseEstimator):
    """The true logit with an error of its own, which is skewed as no normal error is."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        self.direction_ = np.random.default_rng(int(abs(X.sum()) * 1e6)).normal(0, 50, X.shape[1])
        return self

    def predict_proba(self, X):
        error = 2.5 * (np.sin(X @ self.direction_) > 0.8)
        p = expit(-2 + X[:, :3] @ [1.2, 0.8, -0.5] + error)
        return np.c_[1 - p, p]


@pytest.mark.parametrize("sampling", ["informed", "uniform"])
@pytest.mark.parametrize(("calibration", "limit"), [("auto", 0.02), ("isotonic", 0.04)])
def test_the_average_of_noisy_members_predicts_the_base_rate(
    sampling, calibration, limit, monkeypatch
):
    monkeypatch.setattr("rareodds._models.fitting.self_check._MAX_REFIT_LOG_RATIO", 0)
    options = {"keep": 0.1, "sampling": sampling, "calibration": calibration}
    fits = [fit_and_judge(Wayward(), seed=seed, **options) for seed in range(3)]
    assert [len(model.estimators_) for model, _, _ in fits] == [4, 4, 4]
    assert np.mean([ratio for _, ratio, _ in fits]) == pytest.approx(1, abs=limit)


def test_with_a_time_the_latest_rows_base_rate_is_matched():
    X, y, _ = simulate(40_000, 0, -4.5)
    model = ro.DownsampledClassifier(keep=0.3, random_state=0).fit(X, y, time=np.arange(len(y)))
    latest = slice(np.flatnonzero(y)[-(y.sum() // 5)], None)
    # The model has learnt from the latest rows, so it is judged on new rows that are like them.
    new_rows = np.random.default_rng(1).permuted(np.tile(X[latest], (8, 1)), axis=0)
    assert model.predict_proba(new_rows)[:, 1].mean() == pytest.approx(y[latest].mean(), rel=0.04)


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        (ro.Forest(20), {"keep": 0.1, "sampling": "uniform"}),
        (DecisionTreeClassifier(), {"keep": 0.1, "sampling": "uniform"}),
        (DecisionTreeClassifier(), {"keep": 0.1}),
    ],
)
def test_the_average_of_coarse_members_has_a_slope_near_1(learner, options):
    model, ratio, slope = fit_and_judge(learner, **options)
    assert ratio == pytest.approx(1, abs=0.04)
    assert slope == pytest.approx(1, abs=0.13)
    assert "coarse_scores" not in codes(model.findings_)


def test_coarse_members_get_unseen_negatives_from_a_table_that_would_be_kept_whole():
    model, _, slope = fit_and_judge(DecisionTreeClassifier(), rows=15_000)
    assert model.keep_rate_ == pytest.approx(0.8, abs=0.001)
    assert "negatives_set_aside" in codes(model.findings_)
    assert slope == pytest.approx(1, abs=0.25)


def test_but_not_if_the_user_keeps_every_row():
    model, _, _ = fit_and_judge(DecisionTreeClassifier(), rows=5000, keep=1)
    assert model.keep_rate_ == 1
    assert "coarse_scores" in codes(model.findings_)


def test_a_logistic_regression_that_overfits_is_rescaled_and_keeps_its_odds_ratios():
    def with_noise(X):
        noise = np.random.default_rng(len(X)).standard_normal((len(X), 70))
        return pd.DataFrame(np.c_[X, noise]).add_prefix("x")

    X, y, _ = simulate(6000, 0, -4.5)
    model = ro.DownsampledClassifier(ro.Logistic(), random_state=0).fit(with_noise(X), y)
    plain = ro.DownsampledClassifier(ro.Logistic(), calibration="formula").fit(with_noise(X), y)
    slope, plain_slope = (
        against_truth(each.predict_proba(with_noise(X_NEW))[:, 1], TRUTH).calibration_slope
        for each in (model, plain)
    )
    assert plain_slope < 0.8
    assert slope == pytest.approx(1, abs=0.15)
    assert "logistic_rescaled" in codes(model.findings_)
    assert ro.odds_ratios(model).terms[0].odds_ratio < ro.odds_ratios(plain).terms[0].odds_ratio


def test_a_forest_whose_two_pilots_disagree_keeps_the_base_rate():
    def table(rows, seed):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((rows, 6))
        # A pilot finds such a product only in part, and each finds another part.
        return X, rng.random(rows) < expit(-6.3 + 1.2 * X[:, 0] * X[:, 1] + np.abs(X[:, 2]))

    X_new, _ = table(200_000, 99)
    levels = []
    for seed in range(6):
        X, y = table(60_000, seed)
        model = ro.DownsampledClassifier(ro.Forest(20), keep=0.1, random_state=seed).fit(X, y)
        levels.append(model.predict_proba(X_new)[:, 1].mean() / y.mean())
    assert np.mean(levels) == pytest.approx(1, abs=0.02)
