"""What is calibrated is what ships, and a model whose level is off says so."""

import lightgbm as lgb
import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC

import rareodds as ro
from rareodds._models.scoring import Scoring

from helpers import codes, simulate, two_groups


def fit(learner, seed=0, rows=40_000, **options):
    model = ro.DownsampledClassifier(learner, **{"keep": 0.1, "random_state": seed} | options)
    return model.fit(*simulate(rows, seed, -4.5)[:2])


def level(model):
    X, _, truth = simulate(30_000, 99, -4.5)
    return model.predict_proba(X)[:, 1].mean() / truth.mean()


class Fickle(ClassifierMixin, BaseEstimator):
    """A logistic regression that triples its odds when it gets more than `rows` rows."""

    def __init__(self, rows=4000):
        self.rows = rows

    def fit(self, X, y, sample_weight=None):
        self.inner_ = LogisticRegression().fit(X, y, sample_weight)
        self.inner_.intercept_ += np.log(3) * (len(y) > self.rows)
        self.classes_ = self.inner_.classes_
        return self

    def predict_proba(self, X):
        return self.inner_.predict_proba(X)


@pytest.mark.parametrize("options", [{}, {"keep": 1}, {"calibration": "isotonic"}])
def test_a_refit_that_differs_from_the_folds_does_not_ship(options):
    model = fit(Fickle(35_000 if "keep" in options else 4000), **options)
    assert "refit_not_used" in codes(model.findings_)
    assert len(model.estimators_) == 4
    assert model.estimator_ is model.estimators_[0]
    assert level(model) == pytest.approx(1, abs=0.08)


def test_a_refit_that_agrees_ships_alone():
    model = fit(LogisticRegression())
    assert model.estimators_ == [model.estimator_]
    assert "refit_not_used" not in codes(model.findings_)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_histogram_boosting_keeps_its_level_where_only_the_refit_stops_early(class_weight):
    model = fit(HistGradientBoostingClassifier(max_iter=40, class_weight=class_weight), keep=0.24)
    assert 10_000 < len(model.sample_indices_) < 11_000
    assert level(model) == pytest.approx(1, abs=0.1)


def test_the_formula_warns_of_a_refit_that_differs():
    with pytest.warns(UserWarning, match=r"predicts 2\.\d\d times.*differs from those") as caught:
        model = fit(Fickle(), calibration="formula")
    stated = float(str(caught[0].message).split("predicts ")[1][:4])
    assert stated == pytest.approx(level(model), rel=0.2)


def test_a_logistic_that_is_off_is_told_a_remedy_that_is_not_in_force_already(monkeypatch):
    whole = Scoring.from_margin
    monkeypatch.setattr(Scoring, "from_margin", lambda *given: whole(*given) / 2)
    with pytest.warns(UserWarning, match='calibration="platt".*level_off'):
        fit(ro.Logistic())


def test_a_fault_on_the_way_of_predict_proba_is_found(monkeypatch):
    whole = Scoring.from_margin
    monkeypatch.setattr(Scoring, "from_margin", lambda *given: whole(*given) / 2)
    with pytest.warns(UserWarning, match=r"predicts 0\.\d\d times"):
        fit(None)


@pytest.mark.parametrize(
    "learner",
    [
        lgb.LGBMClassifier(n_estimators=30, unbalance=True, n_jobs=1),
        lgb.LGBMClassifier(n_estimators=30, neg_subsample=0.2, subsample_freq=1, n_jobs=1),
        GridSearchCV(LogisticRegression(), {"class_weight": [None, "balanced"]}, scoring="recall"),
    ],
)
def test_the_formula_measures_class_weights_however_they_came(learner):
    with pytest.warns(UserWarning, match="weights the classes"):
        model = fit(learner, calibration="formula", sampling="uniform")
    assert level(model) > 1.5
    assert "class_weights" in codes(model.findings_)


@pytest.mark.parametrize("calibration", ["auto", "formula"])
def test_sound_fits_raise_no_warning(calibration):
    for seed in range(12):
        model = fit(LogisticRegression(), seed, 6000, keep=0.2, calibration=calibration)
        assert not codes(model.findings_) & {"class_weights", "level_off"}


@pytest.mark.parametrize("seed", range(5))
def test_a_learner_that_cannot_split_its_sample_keeps_the_mean(seed):
    X, y = two_groups()
    model = ro.DownsampledClassifier(lgb.LGBMClassifier(n_jobs=1), ratio=1, random_state=seed)
    assert model.fit(X, y).predict_proba(X)[:, 1].mean() == pytest.approx(0.055, rel=0.15)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "options", [{"neg_bagging_fraction": 0.1, "bagging_freq": 1}, {"scale_pos_weight": 99}]
)
def test_class_weights_on_a_small_table_leave_both_groups_near_their_rates(seed, options):
    learner = lgb.LGBMClassifier(n_jobs=1, **options)
    model = ro.DownsampledClassifier(learner, keep=0.2, random_state=seed).fit(*two_groups())
    low, high = model.predict_proba([[0.0], [1.0]])[:, 1]
    assert 0.004 < low < 0.022
    assert 0.075 < high < 0.13


def test_a_decision_function_may_need_a_far_steeper_curve_than_a_logit():
    levels = []
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((50_000, 3))
        p = expit(25 * (X[:, 0] - 2.5))
        model = ro.DownsampledClassifier(LinearSVC(), keep=0.1, random_state=seed)
        levels.append(model.fit(X, rng.random(len(p)) < p).predict_proba(X)[:, 1].sum() / p.sum())
    assert np.mean(levels) == pytest.approx(1, abs=0.05)
