"""Users' regressors of counts: what they are given, and which are refused."""

import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from catboost import CatBoostRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge, TweedieRegressor
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rareodds as ro
from rareodds._core.labels import COUNT_LABELS
from rareodds._core.splits import Split
from rareodds._learners.adapters.regressors import FittedRegressor
from rareodds._learners.protocol import TrainingSet
from rareodds._learners.registry import as_learner

from helpers import simulate_policies

TABLE, CLAIMS, _ = simulate_policies(3000, 0, level=3)
X, DAYS = TABLE[["age", "power"]].to_numpy(), 365 * TABLE["years"].to_numpy()
# As if a quarter of the zeros had been kept.
WEIGHT = np.where(CLAIMS > 0, 1.0, 4.0)


def refit_of(estimator):
    """Return what a regressor learns from all the rows, before any curve."""
    is_even = np.arange(len(X)) % 2 == 0
    training = TrainingSet(
        X=X,
        y=CLAIMS > 0,
        labels=COUNT_LABELS,
        schema=None,
        trains=np.ones(len(X), bool),
        splits=[Split(is_even, ~is_even)],
        weight=None,
        offset=None,
        in_time=False,
        population_weight=WEIGHT,
        count=CLAIMS.astype(float),
        exposure=DAYS,
    )
    return as_learner(estimator).prepared(seed=0, n_jobs=1).fit(training).refit


def test_lightgbm_learns_what_it_would_on_top_of_an_offset():
    def booster():
        return lgb.LGBMRegressor(
            objective="poisson", n_estimators=10, num_leaves=4, reg_lambda=5, verbosity=-1, n_jobs=1
        )

    start = np.log(WEIGHT @ CLAIMS / (WEIGHT @ DAYS))
    theirs = booster().fit(X, CLAIMS, sample_weight=WEIGHT, init_score=start + np.log(DAYS))
    expected = start + theirs.predict(X, raw_score=True)
    np.testing.assert_allclose(refit_of(booster()).logits(X), expected, atol=1e-5)


def test_glums_penalty_means_what_it_would_with_an_offset():
    glum = pytest.importorskip("glum")

    def regressor():
        return glum.GeneralizedLinearRegressor(family="poisson", alpha=0.05, gradient_tol=1e-9)

    theirs = regressor().fit(X, CLAIMS, sample_weight=WEIGHT, offset=np.log(DAYS))
    np.testing.assert_allclose(refit_of(regressor()).logits(X), np.log(theirs.predict(X)), 1e-6)
    with pytest.raises(ValueError, match='Set family="poisson"'):
        ro.DownsampledRegressor(glum.GeneralizedLinearRegressor()).fit(X, CLAIMS)


def test_a_search_around_a_pipeline_weighs_its_rows_in_training_and_in_scoring():
    def level(y, predicted, sample_weight=None):
        return np.average(predicted, weights=sample_weight) / np.average(y, weights=sample_weight)

    pipeline = make_pipeline(StandardScaler(), PoissonRegressor())
    grid = {"poissonregressor__alpha": [0.01]}
    search = GridSearchCV(pipeline, grid, scoring=make_scorer(level), cv=2)
    # With the weights in only one of the two, the level would be about 3 or 1/3.
    assert refit_of(search).estimator.best_score_ == pytest.approx(1, abs=0.1)


def test_a_prediction_of_zero_has_a_finite_margin():
    class Zero:
        def predict(self, X):
            return np.zeros(len(X))

    assert np.isfinite(FittedRegressor(Zero(), COUNT_LABELS).logits(X)).all()


def test_lightgbm_scores_records_as_it_scores_tables():
    table = TABLE.astype({"zone": "category"})
    booster = lgb.LGBMRegressor(objective="poisson", n_estimators=5, n_jobs=1)
    model = ro.DownsampledRegressor(booster, random_state=0).fit(table, CLAIMS, "years")
    records = TABLE.head(5).to_dict("records")
    np.testing.assert_allclose(model.predict(records, "years"), model.predict(table, "years")[:5])
    assert model.feature_importances_.shape == (3,)
    assert model.feature_importances_.sum() == pytest.approx(1)


CATBOOST_PIPELINE = make_pipeline(StandardScaler(), CatBoostRegressor(loss_function="Poisson"))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (lgb.LGBMRegressor(), 'Set objective="poisson"'),
        (xgb.XGBRegressor(), 'Set objective="count:poisson"'),
        (CatBoostRegressor(), 'Set loss_function="Poisson"'),
        (TweedieRegressor(power=1.5), "Set power=1"),
        (TweedieRegressor(power=1, link="identity"), 'Set link="log"'),
        (RandomForestRegressor(), 'Set criterion="poisson"'),
        (make_pipeline(StandardScaler(), HistGradientBoostingRegressor()), 'Set loss="poisson"'),
        (GridSearchCV(TweedieRegressor(power=1), {"power": [1, 0]}), "has power=0"),
        (GridSearchCV(ro.Poisson(), {"l2_regularization": [1]}), "estimator__l2_regularization"),
        (GridSearchCV(CATBOOST_PIPELINE, {}), "search inside the Pipeline"),
        (GridSearchCV(PoissonRegressor(), {}, scoring=lambda *_: 0), "plain function"),
        (Ridge(), "no Poisson loss"),
        (LogisticRegression(), "learns two classes"),
        (ro.Forest(), "learns two classes"),
        (PoissonRegressor().fit([[0], [1]], [1, 2]), "already fitted"),
    ],
)
def test_a_learner_that_would_not_give_a_rate_is_refused_with_the_fix(estimator, message):
    with pytest.raises(ValueError, match=message):
        ro.DownsampledRegressor(estimator).fit(X, CLAIMS, DAYS)


@pytest.mark.parametrize("estimator", [ro.Poisson(), PoissonRegressor(), lgb.LGBMRegressor()])
def test_the_classifier_points_a_regressor_to_the_regressor(estimator):
    with pytest.raises(ValueError, match="DownsampledRegressor"):
        ro.DownsampledClassifier(estimator).fit(X, CLAIMS > 0)
