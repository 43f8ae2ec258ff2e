"""What every learner of counts must do. To cover a new one, add it to LEARNERS."""

import pickle
from functools import cache

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from catboost import CatBoostRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import PoissonRegressor, TweedieRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import rareodds as ro

LIGHTGBM = {"objective": "poisson", "learning_rate": 0.5, "n_estimators": 15, "n_jobs": 1}
XGBOOST = {"objective": "count:poisson", "learning_rate": 0.5, "n_estimators": 15, "n_jobs": 1}
CATBOOST = {"loss_function": "Poisson", "learning_rate": 0.5, "iterations": 15, "depth": 2}
STOPPING = {"early_stopping_rounds": 3}
EXPLAINABLE = {
    "boosted": ro.BoostedTrees(n_estimators=30),
    "blend": ro.Blend(),
    "poisson": ro.Poisson(),
    "lightgbm": lgb.LGBMRegressor(**LIGHTGBM),
    "lightgbm-stopping": lgb.LGBMRegressor(**LIGHTGBM, **STOPPING),
    "xgboost": xgb.XGBRegressor(**XGBOOST),
    "xgboost-stopping": xgb.XGBRegressor(**XGBOOST, **STOPPING),
    "catboost": CatBoostRegressor(**CATBOOST),
    "catboost-stopping": CatBoostRegressor(**CATBOOST, **STOPPING),
}
LEARNERS = EXPLAINABLE | {
    "linear": PoissonRegressor(alpha=0.01),
    "tweedie": TweedieRegressor(power=1, alpha=0.01),
    "histogram-boosting": HistGradientBoostingRegressor(loss="poisson", max_iter=5),
    "tree": DecisionTreeRegressor(criterion="poisson"),
    "random-forest": RandomForestRegressor(5, criterion="poisson"),
    "pipeline": make_pipeline(StandardScaler(), ro.Poisson()),
    "pipeline-stopping": make_pipeline(StandardScaler(), lgb.LGBMRegressor(**LIGHTGBM, **STOPPING)),
    "search": GridSearchCV(PoissonRegressor(), {"alpha": [0.01]}, cv=2),
}
SEGMENTS = np.array([[0.0], [1.0]])
# The rates are exactly 0.05 and 0.4. Without the exposure they would seem to be 0.1 and 0.2.
X = np.repeat(SEGMENTS, 2000, axis=0)
YEARS = np.repeat([2.0, 0.5], 2000)
CLAIMS = np.repeat([2, 1, 0, 2, 1, 0], [10, 180, 1810, 35, 330, 1635])


@cache
def fitted(name, units_in_a_year=1.0):
    model = ro.DownsampledRegressor(LEARNERS[name], keep=0.3, n_jobs=1, random_state=0)
    return model.fit(X, CLAIMS, YEARS * units_in_a_year)


@pytest.mark.parametrize("name", LEARNERS)
def test_it_learns_the_rate_for_one_unit_and_leaves_the_learner_as_it_was(name):
    before = pickle.dumps(LEARNERS[name])
    rates = fitted(name).predict(SEGMENTS)
    assert rates == pytest.approx([0.05, 0.4], rel=0.1)
    assert pickle.dumps(LEARNERS[name]) == before
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(fitted(name))).predict(SEGMENTS), rates)


@pytest.mark.parametrize("name", ["poisson", "lightgbm", "xgboost", "catboost", "linear"])
def test_the_unit_of_exposure_changes_only_the_unit_of_the_rate(name):
    in_tiny_units = fitted(name, 2.0**60).predict(SEGMENTS)
    np.testing.assert_allclose(in_tiny_units * 2.0**60, fitted(name).predict(SEGMENTS), rtol=1e-3)


@pytest.mark.parametrize("name", EXPLAINABLE)
def test_contributions_add_up_to_the_log_rate_from_the_populations_mean(name):
    explanation = ro.explain(fitted(name), SEGMENTS)
    log_rates = np.log(fitted(name).predict(SEGMENTS))
    np.testing.assert_allclose(explanation.base + explanation.values.sum(axis=1), log_rates)
    assert explanation.base == pytest.approx(log_rates.mean(), abs=0.07)


@pytest.mark.parametrize("name", ["poisson", "lightgbm"])
def test_a_log_rate_is_not_cut_off_as_the_log_odds_are(name):
    model = fitted(name, 2.0**60)
    explanation = ro.explain(model, SEGMENTS)
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, np.log(model.predict(SEGMENTS)))
    assert total.max() < -40 and not explanation.findings


def test_explanations_speak_of_the_rate():
    explanation = ro.explain(ro.Poisson().fit(X, CLAIMS, YEARS), SEGMENTS)
    # The baseline is the geometric mean of the two rates, which is 0.4 over the root of 8.
    assert [list(map(str, row)) for row in explanation.reasons()] == [
        [],
        ["x0 is 1 (2.8 times the rate)"],
    ]
    assert "log rate" in repr(explanation) and "odds" not in repr(explanation)
    with pytest.raises(ValueError, match=r"BoostedTrees, Blend and Poisson can.*np\.log"):
        ro.explain(fitted("linear"), SEGMENTS)
