import datetime as dt

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import (
    LinearRegression,
    LogisticRegression,
    RidgeClassifier,
    SGDClassifier,
)
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC

import rareodds as ro

from helpers import against_truth, codes, simulate, thin, two_groups


def fit(X, y, estimator=None, fit_params=None, **options):
    model = ro.DownsampledClassifier(estimator, **{"random_state": 0} | options)
    return model.fit(X, y, **fit_params or {})


@pytest.mark.parametrize("learner", [None, ro.Forest(50), LogisticRegression()])
@pytest.mark.parametrize("calibration", ["auto", "formula"])
def test_one_to_one_sampling_gives_the_base_rate_back(learner, calibration):
    X, y = np.zeros((1000, 1)), np.arange(1000) < 10
    model = fit(X, y, learner, ratio=1, calibration=calibration)
    assert model.predict_proba(X[:1])[0, 1] == pytest.approx(0.01, abs=0.002)
    assert (len(model.sample_indices_), model.keep_rate_) == (20, pytest.approx(10 / 990))


def test_more_negatives_than_exist_keeps_them_all():
    model = fit(np.arange(100.0)[:, None], np.arange(100) % 5 == 0, ratio=10)
    assert (len(model.sample_indices_), model.keep_rate_) == (100, 1)


BIASED = [
    lgb.LGBMClassifier(scale_pos_weight=99, n_jobs=1),
    lgb.LGBMClassifier(neg_bagging_fraction=0.1, bagging_freq=1, n_jobs=1),
    LogisticRegression(class_weight="balanced"),
]
UNBIASED = [
    None,
    lgb.LGBMClassifier(n_jobs=1),
    lgb.LGBMClassifier(early_stopping_rounds=5, n_jobs=1),
    lgb.LGBMClassifier(boosting_type="rf", subsample=0.6, subsample_freq=1, n_jobs=1),
    xgb.XGBClassifier(n_jobs=1),
    make_pipeline(StandardScaler(), xgb.XGBClassifier(early_stopping_rounds=5, n_jobs=1)),
    LinearSVC(),
]


@pytest.mark.parametrize("learner", BIASED + UNBIASED)
@pytest.mark.parametrize("names", [[0, 1], ["ok", "fraud"]])
def test_any_learner_recovers_both_groups_rates(learner, names):
    X, y = two_groups()
    X, y = np.tile(X, (5, 1)), np.array(names)[np.tile(y, 5)]
    model = fit(X, y, learner, keep=0.3)
    p = model.predict_proba([[0.0], [1.0]])[:, list(model.classes_).index(names[1])]
    assert p == pytest.approx([0.01, 0.10], rel=0.25)


@pytest.mark.parametrize("learner", BIASED)
def test_the_formula_warns_of_a_learners_own_bias(learner):
    with pytest.warns(UserWarning, match="weights the classes"):
        assert "class_weights" in codes(
            fit(*two_groups(), learner, keep=0.3, calibration="formula").findings_
        )


@pytest.mark.parametrize("learner", [None, ro.Forest(40, min_samples_leaf=5), LogisticRegression()])
@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_probabilities_are_near_the_truth_with_500_positives(learner, sampling):
    """`benchmarks/simulations/models.py` repeats this over many seeds, with tighter limits."""
    X, y, _ = simulate(33_000, 0)
    X_new, _, truth = simulate(20_000, 999)
    p = fit(X, y, learner, keep=0.1, sampling=sampling).predict_proba(X_new)[:, 1]
    result = against_truth(p, truth)
    assert result.predicted_over_observed == pytest.approx(y.mean() / truth.mean(), abs=0.07)
    assert result.calibration_slope == pytest.approx(1, abs=0.15)


def test_informed_sampling_keeps_the_exact_budget_and_prefers_hard_negatives():
    X, y, p = simulate(50_000, 0)
    kept = fit(X, y, keep=0.1).sample_indices_
    negatives = kept[y[kept] == 0]
    assert (y[kept].sum(), len(negatives)) == (y.sum(), round(0.1 * (y == 0).sum()))
    assert p[negatives].mean() > 2 * p[y == 0].mean()


def test_few_positives_or_useless_features_fall_back_to_a_sound_model():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30_000, 5))
    for events in (15, 300):
        model = fit(X, np.arange(30_000) < events)
        p = model.predict_proba(rng.standard_normal((5000, 5)))[:, 1]
        assert "uniform_fallback" in codes(model.findings_)
        assert p.mean() == pytest.approx(events / 30_000, rel=0.2)
        assert p.max() < 10 * events / 30_000


def test_a_small_table_is_kept_whole():
    model = fit(*simulate(3000, 0)[:2])
    assert (model.keep_rate_, codes(model.findings_)) == (1, {"kept_everything", "few_positives"})


def test_raw_text_is_sampled_uniformly_with_a_finding():
    texts, y = ["win money"] * 50 + ["see you"] * 950, np.arange(1000) < 50
    learner = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model = fit(texts, y, learner, keep=0.2)
    assert "uniform_fallback" in codes(model.findings_)
    assert model.predict(["money", "you"]).tolist() == [True, False]
    with pytest.raises(ValueError, match="can't read"):
        fit(texts, y, learner, keep=0.2, sampling="informed")


@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_a_logistic_regression_has_the_populations_coefficients(sampling):
    X, y, _ = simulate(40_000, 0)
    model = fit(X, y, LogisticRegression(), keep=0.1, sampling=sampling)
    assert model.estimator_.coef_[0, :3] == pytest.approx([1.2, 0.8, -0.5], abs=0.15)


@pytest.mark.parametrize(("pos_label", "advised"), [(5, 5), (None, 9)])
def test_many_classes_get_advice_that_names_the_event(pos_label, advised):
    y = np.repeat(np.arange(10), np.arange(20, 10, -1))
    with pytest.raises(ValueError, match=f"y == {advised}.*OneVsRestClassifier"):
        fit(np.zeros((len(y), 1)), y, pos_label=pos_label)


def test_upstream_rates_by_a_segment_that_is_no_feature_leave_no_bias():
    ratios = []
    for seed in range(4):
        X, y, p = simulate(150_000, seed)
        rng = np.random.default_rng(seed + 50)
        rate = np.where(rng.random(len(y)) < 0.2 + 0.6 * (X[:, 0] > 0), 0.01, 0.1)
        kept = thin(y, rate, rng)
        model = fit(
            X[kept], y[kept], fit_params={"keep_rate": np.where(y, 1, rate)[kept]}, keep=0.5
        )
        ratios.append(model.predict_proba(X[:40_000])[:, 1].mean() / p[:40_000].mean())
        assert model.keep_rate_ == pytest.approx(0.5 * 0.055, rel=0.1)
    assert np.mean(ratios) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_a_precision_floor_and_an_alert_budget_hold_on_fresh_rows(sampling):
    X_new, _, truth = simulate(100_000, 999, -4)
    precision, alerts = [], []
    for seed in range(5):
        X, y, _ = simulate(60_000, seed, -4)
        options = {"keep": 0.02, "sampling": sampling}
        floor = fit(X, y, LogisticRegression(), threshold=ro.MinPrecision(0.4), **options)
        precision.append(truth[floor.predict(X_new) == 1].mean())
        alerts.append(
            fit(X, y, LogisticRegression(), threshold=ro.MaxAlertRate(0.01), **options)
            .predict(X_new)
            .mean()
        )
    assert (np.median(precision), np.median(alerts)) == pytest.approx((0.4, 0.01), rel=0.1)


def test_a_cost_column_gives_each_new_row_its_own_cut(make_frame):
    X, y, _ = simulate(10_000, 0)
    amount = np.random.default_rng(0).lognormal(4, 1, len(y))
    frame = make_frame({"x": X[:, 0], "amount": amount})
    model = fit(frame, y, threshold=ro.Costs(5, "amount"))
    assert model.threshold_ is None
    np.testing.assert_array_equal(
        model.predict(frame), model.predict_proba(frame)[:, 1] >= 5 / (5 + amount)
    )


def test_a_rule_that_cannot_be_met_keeps_the_fit_and_warns():
    with pytest.warns(UserWarning, match="The best is"):
        model = fit(*two_groups(), threshold=ro.MinPrecision(0.99))
    assert "rule_not_met" in codes(model.findings_)


class Spy(ClassifierMixin, BaseEstimator):
    """Gives a high score to each row that it `knows` from its training. Column 0 numbers them."""

    def __init__(self, knows=np.isin):
        self.knows = knows

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.seen_, self.weight_ = np.unique(y), X[:, 0], sample_weight
        return self

    def predict_proba(self, X):
        return np.where(self.knows(X[:, 0], self.seen_)[:, None], [0.1, 0.9], [0.9, 0.1])


def spied(knows=np.isin, fit_params=None, **options):
    X, y, _ = simulate(6000, 0, -3)
    options |= {"keep": 0.3, "calibration": "none", "threshold": 0.5}
    return fit(np.c_[np.arange(6000), X], y, make_pipeline(Spy(knows)), fit_params, **options)


def known_held_out_rows(*arguments, **options):
    decision = spied(*arguments, **options).decision_
    return decision.tp + decision.fp


def test_weights_follow_their_rows_into_a_pipeline():
    weight = 1 + np.arange(6000) % 7
    model = spied(fit_params={"sample_weight": weight}, sampling="uniform")
    np.testing.assert_array_equal(model.estimator_[-1].seen_, model.sample_indices_)
    np.testing.assert_array_equal(model.estimator_[-1].weight_, weight[model.sample_indices_])


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_no_group_is_on_both_sides(cv):
    def same_group(rows, seen):
        return np.isin(rows % 500, seen % 500)

    assert known_held_out_rows(same_group, {"groups": np.arange(6000) % 500}, cv=cv) == 0
    assert known_held_out_rows(same_group) > 0


def test_no_model_sees_the_future_or_the_gap():
    def within(hours):
        return lambda rows, seen: rows <= seen.max() + hours

    time = {"time": np.datetime64("2025-01-01") + np.arange(6000).astype("m8[h]")}
    assert known_held_out_rows(within(240), time, gap=dt.timedelta(days=10)) == 0
    assert known_held_out_rows(within(240), time) > 0
    assert known_held_out_rows(within(0), cv=TimeSeriesSplit(4)) == 0


def test_a_splitter_that_leaks_is_refused():
    with pytest.raises(ValueError, match="same group on both sides"):
        spied(fit_params={"groups": np.arange(6000) % 500}, cv=KFold(3))
    with pytest.raises(ValueError, match="not earlier"):
        spied(fit_params={"time": np.arange(6000)}, cv=KFold(3))


def test_the_learner_gets_the_callers_own_types():
    X, y, _ = simulate(3000, 0, -3)
    frame = pd.DataFrame(
        {
            "x": X[:, 0],
            "when": pd.date_range("2025-01-01", periods=3000, tz="Asia/Tokyo"),
            "count": pd.array([1, None] * 1500, "Int64"),
            "kind": pd.Categorical(["a", "b"] * 1500, ["b", "a", "unused"]),
        }
    )

    def check(part):
        pd.testing.assert_series_equal(part.dtypes, frame.dtypes)
        return part[["x"]]

    model = fit(frame, y, make_pipeline(FunctionTransformer(check), LogisticRegression()), keep=0.2)
    assert model.feature_names_in_.tolist() == list(frame)


def test_sparse_and_dense_input_agree():
    X, y, _ = simulate(10_000, 0)
    X[X < 0] = 0
    dense, thin_rows = (
        fit(each, y, keep=0.2).predict_proba(each) for each in (X, sparse.coo_array(X))
    )
    np.testing.assert_allclose(thin_rows, dense, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": 0.1, "ratio": 1}, "Both keep and ratio"),
        ({"keep": 0}, r"must lie in \(0, 1\]"),
        ({"keep": 1e-6}, "too few"),
        ({"calibration": "sigmoid"}, "'platt'"),
        ({"threshold": 2}, "probability in"),
        ({"gap": "3d"}, "no time"),
        ({"estimator": LinearRegression()}, "not a classifier"),
        ({"estimator": LinearSVC(), "calibration": "formula"}, "no probabilities"),
        ({"estimator": LogisticRegression().fit([[0], [1]], [0, 1])}, "Calibrator"),
        (
            {"estimator": FrozenEstimator(LogisticRegression().fit([[0], [1]], [0, 1]))},
            "Calibrator",
        ),
        (
            {"estimator": KNeighborsClassifier(), "fit_params": {"sample_weight": np.ones(2000)}},
            "no sample weights",
        ),
        ({"estimator": ro.Forest(max_depth=0)}, "max_depth"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        fit(*two_groups(), **options)


@pytest.mark.parametrize("named", [True, False])
def test_a_column_that_the_pipeline_drops_never_reaches_the_score(named):
    X, y, _ = simulate(20_000, 0)
    X[:, 4] = y
    wrap = (lambda rows: pd.DataFrame(rows, columns=list("abcde"))) if named else np.array
    picked = make_column_transformer((StandardScaler(), list("abc") if named else [0, 1, 2]))
    model = fit(wrap(X), y, make_pipeline(picked, LogisticRegression()), keep=0.1)
    assert codes(model.findings_) == {"weighted_sample"}
    np.testing.assert_array_equal(
        model.predict_proba(wrap(X * [1, 1, 1, 0, 0])), model.predict_proba(wrap(X))
    )


def test_a_keep_rate_column_is_never_a_feature():
    X, y, _ = simulate(5000, 0, -3)
    frame = pd.DataFrame({"x": X[:, 0], "rate": np.where(y, 1, 0.1)})
    given = {"keep_rate": frame["rate"]}
    assert fit(frame, y, fit_params=given).estimator_.feature_names_in_.tolist() == ["x"]
    with pytest.raises(ValueError, match="must not be a feature"):
        fit(frame, y, LogisticRegression(), given)
    with pytest.raises(ValueError, match="pass it as keep_rate"):
        fit(frame.rename(columns={"rate": "keep_rate"}), y)


@pytest.mark.parametrize("learner", [RidgeClassifier(), SGDClassifier()])
def test_a_decision_function_of_any_scale_gives_the_right_level(learner):
    constant = fit(np.ones((1000, 1)), np.arange(1000) < 10, learner, keep=1)
    assert constant.predict_proba([[1.0]])[0, 1] == pytest.approx(0.01, rel=0.01)
    X, y, _ = simulate(40_000, 0, -6)
    p = fit(X, y, learner, keep=0.5, sampling="uniform").predict_proba(X)[:, 1]
    assert p.sum() == pytest.approx(y.sum(), rel=0.15)


@pytest.mark.parametrize("options", [{}, {"sampling": "uniform"}, {"calibration": "formula"}])
def test_an_alert_rate_holds_for_the_average_of_the_folds(options):
    X_new, rule = simulate(50_000, 999)[0], ro.MaxAlertRate(0.01)
    models = [
        fit(*simulate(27_000, seed)[:2], keep=0.1, threshold=rule, **options) for seed in range(3)
    ]
    alert_rates = [model.predict(X_new).mean() for model in models]
    assert np.median(alert_rates) == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_the_rule_moves_no_probability(sampling):
    X, y, _ = simulate(20_000, 0)
    first, *others = (
        fit(X, y, keep=0.05, sampling=sampling, threshold=rule).predict_proba(X[:500])
        for rule in ("f1", 0.5, ro.MinPrecision(0.1))
    )
    for p in others:
        np.testing.assert_allclose(p, first, rtol=1e-9)
