"""With a time, the model learns from the latest rows too, and its promises hold on later ones."""

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

import rareodds as ro

from helpers import against_truth, codes, warnings_of

ROWS = 16_000
TIME = np.arange(ROWS)
IS_LAST_EIGHTH = TIME >= ROWS * 7 / 8
STOPPING_LIGHTGBM = LGBMClassifier(num_leaves=4, early_stopping_rounds=5, n_jobs=1)


def payments(seed, effect=0.0, shift=0.0):
    """Rows of which a tenth are marked. `effect` is what the mark adds to the log odds."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"amount": rng.normal(size=ROWS), "marked": (rng.random(ROWS) < 0.1) * 1.0})
    p = expit(-3.5 + X["amount"] + effect * X["marked"] + shift).to_numpy()
    return X, rng.random(ROWS) < p, p


def fit(learner, X, y, time=TIME, as_of=None, **options):
    model = ro.DownsampledClassifier(learner, n_jobs=1, random_state=0, **options)
    return model.fit(X, y, time=time, as_of=as_of)


def marked_over_unmarked(model, X):
    marked, unmarked = (model.predict_proba(X[:2000].assign(marked=m))[:, 1] for m in (1.0, 0.0))
    return marked.mean() / unmarked.mean()


@pytest.mark.parametrize(
    "learner",
    [
        None,
        ro.Forest(20, min_samples_leaf=20),
        ro.Logistic(),
        LogisticRegression(),
        RandomForestClassifier(8, min_samples_leaf=20),
        STOPPING_LIGHTGBM,
        XGBClassifier(max_depth=2, early_stopping_rounds=5, n_jobs=1),
        CatBoostClassifier(iterations=40, depth=2, learning_rate=0.3, early_stopping_rounds=5),
        make_pipeline(StandardScaler().set_output(transform="pandas"), STOPPING_LIGHTGBM),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_an_effect_that_starts_in_the_last_eighth_is_learned(learner):
    X, y, _ = payments(0, effect=3 * IS_LAST_EIGHTH)
    # Over all the time, a marked row is an event 1.9 times as often as another.
    assert marked_over_unmarked(fit(learner, X, y, keep=0.3), X) > 1.6


def test_a_new_effect_is_learned_where_nothing_came_before_it():
    X, y, _ = payments(0, effect=3 * IS_LAST_EIGHTH)
    X["amount"] = X["amount"].to_numpy()[::-1]
    assert marked_over_unmarked(fit(None, X, y), X) > 3


@pytest.mark.parametrize(
    "learner", [ro.BoostedTrees(5), clone(STOPPING_LIGHTGBM).set_params(n_estimators=5)]
)
def test_the_members_grow_no_more_trees_than_the_user_allows(learner):
    X, y, _ = payments(0)
    assert fit(learner, X, y, keep=0.1).estimator_.n_estimators == 5


def test_a_new_effect_is_learned_beside_target_encoded_ids():
    X, y, _ = payments(0, effect=3 * IS_LAST_EIGHTH)
    X["shop"] = (TIME % 100).astype(str)
    assert marked_over_unmarked(fit(None, X, y, keep=0.3), X) > 1.6


@pytest.mark.parametrize("keep", [0.3, 1.0])
def test_the_level_the_budget_and_the_baseline_allow_for_a_new_effect(keep):
    X, y, _ = payments(0, effect=3 * (TIME >= 0.85 * ROWS))
    model = fit(None, X, y, keep=keep, threshold=ro.MaxAlerts(0.05 * ROWS))
    X_next, y_next, truth = payments(1, effect=3)
    p = model.predict_proba(X_next)[:, 1]
    # The latest rows hold about 160 events, which tell the base rate to within 15%.
    assert p.mean() == pytest.approx(truth.mean(), rel=0.15)
    is_flagged = p >= model.threshold_
    assert is_flagged.mean() == pytest.approx(0.05, rel=0.2)
    assert truth[is_flagged].mean() == pytest.approx(model.decision_.precision, abs=0.1)
    assert warnings_of(ro.monitor(model, X_next[:4000], y_next[:4000])) == []


def customer_months(seed):
    """Eight rows of each customer, with the same label and nearly the same features."""
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(3000, 4))
    p = expit(-3 + features[:, 0])
    is_event = rng.random(3000) < p
    month = (rng.integers(40, size=3000)[:, None] + np.arange(8)).ravel()
    X = features.repeat(8, axis=0) + rng.normal(0, 0.01, (24_000, 4))
    return X, is_event.repeat(8), month, p.repeat(8)


def test_labels_that_repeat_in_time_flatter_neither_the_curve_nor_the_threshold():
    X, y, month, _ = customer_months(0)
    model = fit(None, X, y, month, gap=8, as_of=60, threshold=ro.MaxAlerts(0.05 * len(y)))
    X_new, _, _, truth = customer_months(1)
    p = model.predict_proba(X_new)[:, 1]
    # The members' own held-out scores would give a slope of 0.3.
    assert against_truth(p, truth).calibration_slope > 0.7
    precision = truth[p >= model.threshold_].mean()
    assert model.decision_.precision == pytest.approx(precision, abs=0.1)
    assert "latest_rows_held_out" in codes(model.findings_)


def test_labels_that_repeat_in_time_leave_the_alert_budget_met():
    X_new = np.random.default_rng(9).normal(size=(5000, 4))
    shares = []
    for seed in (1, 2):
        X, y, month, _ = customer_months(seed)
        model = fit(None, X, y, month, gap=20, as_of=99, threshold=ro.MaxAlerts(0.05 * len(y)))
        shares.append(model.predict(X_new).mean())
    # The members' average would flag a third of the budget, at the trial's threshold.
    assert np.mean(shares) == pytest.approx(0.05, rel=0.25)


def test_the_latest_rows_are_learned_where_a_relation_keeps_changing():
    X, y, _ = payments(0, effect=12 * TIME / ROWS - 6, shift=-1)
    assert "latest_rows_held_out" not in codes(fit(None, X, y, keep=0.3).findings_)


def test_the_rows_in_the_gap_are_learned():
    in_gap = (TIME > 0.6 * ROWS) & (TIME < 0.72 * ROWS)
    X, y, _ = payments(0, effect=3 * in_gap)
    model = fit(None, X, y, gap=ROWS // 4, as_of=2 * ROWS)
    assert marked_over_unmarked(model, X) > 1.6


def test_a_gap_as_long_as_the_rows_span_costs_nothing():
    X, y, _ = payments(0)
    X_new, _, truth = payments(1)
    losses = [
        against_truth(fit(None, X, y, **options).predict_proba(X_new)[:, 1], truth).log_loss
        for options in ({}, {"gap": ROWS, "as_of": 2 * ROWS})
    ]
    assert losses[1] == pytest.approx(losses[0], rel=0.01)


def test_two_moments_are_enough_to_learn_from_the_later_one():
    X, y, _ = payments(0, effect=3 * IS_LAST_EIGHTH)
    assert marked_over_unmarked(fit(None, X, y, time=IS_LAST_EIGHTH * 1), X) > 1.6


def test_logistic_follows_a_base_rate_that_has_moved_and_keeps_its_odds_ratios():
    X, y, _ = payments(0, shift=1.0 * (TIME > ROWS / 2))
    model = fit(ro.Logistic(), X, y)
    X_next, _, truth = payments(1, shift=1.0)
    assert model.predict_proba(X_next)[:, 1].mean() == pytest.approx(truth.mean(), rel=0.12)

    as_fitted = clone(model).set_params(calibration="formula")
    with pytest.warns(UserWarning, match="or the base rate has moved"):
        as_fitted.fit(X, y, time=TIME)
    assert "class_weights" not in codes(as_fitted.findings_)
    assert ro.odds_ratios(model).terms == ro.odds_ratios(as_fitted).terms


@pytest.mark.parametrize("learner", [None, ro.Logistic()], ids=["default", "Logistic"])
def test_the_level_follows_events_that_begin_only_late(learner):
    X, y, truth = payments(0, shift=2.0)
    model = fit(learner, X, y & (TIME > 0.93 * ROWS), keep=0.3)
    # The latest rows hold about 50 events.
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(truth.mean(), rel=0.3)


def test_a_trial_with_a_few_events_does_not_set_the_curve():
    X, y, truth = payments(0)
    month = TIME * 3 // ROWS
    model = fit(None, X, y & (TIME > 0.66 * ROWS), time=month, keep=0.3)
    figures = against_truth(model.predict_proba(X)[:, 1], truth)
    assert figures.calibration_slope == pytest.approx(1, abs=0.25)
