"""Whether fitted models are right on average, over many tables whose truth is known."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import rareodds as ro
from rareodds._sampling.pilot import PilotAssignment

from helpers import against_truth, simulate


def fit(X, y, estimator=None, **options):
    return ro.DownsampledClassifier(estimator, random_state=0, **options).fit(X, y)


def bias_and_slope(learner, seeds=6, **options):
    X_new, _, truth = simulate(40_000, 999)
    results = []
    for seed in range(seeds):
        X, y, _ = simulate(33_000, seed)
        p = fit(X, y, learner, keep=0.1, **options).predict_proba(X_new)[:, 1]
        result = against_truth(p, truth)
        results.append((result.predicted_over_observed, result.calibration_slope))
    return np.mean(results, axis=0)


@pytest.mark.parametrize("learner", [None, ro.Forest(100), LogisticRegression()])
@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_probabilities_are_unbiased_with_500_positives(learner, sampling):
    assert bias_and_slope(learner, sampling=sampling) == pytest.approx([1, 1], abs=0.06)


def test_a_pilot_that_scored_its_own_rows_would_break_that(monkeypatch):
    def leaky(cls, coin):
        return cls(np.asarray(coin, np.int8), np.asarray(coin, np.int8))

    monkeypatch.setattr(PilotAssignment, "at_random", classmethod(leaky))
    assert bias_and_slope(ro.Forest(100)) != pytest.approx([1, 1], abs=0.06)


@pytest.mark.parametrize("options", [{}, {"sampling": "uniform"}, {"calibration": "formula"}])
def test_an_alert_rate_holds_for_the_average_of_the_folds(options):
    X_new, rule = simulate(50_000, 999)[0], ro.MaxAlertRate(0.01)
    models = [
        fit(*simulate(27_000, seed)[:2], keep=0.1, threshold=rule, **options) for seed in range(7)
    ]
    assert np.median([model.predict(X_new).mean() for model in models]) == pytest.approx(
        0.01, rel=0.1
    )
