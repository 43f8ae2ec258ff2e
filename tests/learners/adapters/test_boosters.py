import lightgbm as lgb
import numpy as np
import pytest
import xgboost as xgb
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

import rareodds as ro

from helpers import simulate


def trees_in(estimator):
    if isinstance(estimator, lgb.LGBMClassifier):
        return estimator.booster_.num_trees()
    return estimator.get_booster().num_boosted_rounds()


@pytest.mark.parametrize(
    "learner",
    [
        lgb.LGBMClassifier(n_estimators=300, early_stopping_rounds=5, n_jobs=1),
        lgb.LGBMClassifier(num_iterations=300, early_stopping_rounds=5, n_jobs=1),
        lgb.LGBMClassifier(num_round=300, n_iter_no_change=5, n_jobs=1),
        xgb.XGBClassifier(n_estimators=300, early_stopping_rounds=5, n_jobs=1),
        xgb.XGBClassifier(
            n_estimators=300, callbacks=[xgb.callback.EarlyStopping(rounds=5)], n_jobs=1
        ),
    ],
)
@pytest.mark.filterwarnings("ignore:Found `num_")
def test_early_stopping_holds_however_it_is_spelled(learner):
    X, y, _ = simulate(20_000, 0)
    # With no curve, the refit always ships.
    model = ro.DownsampledClassifier(
        learner, keep=0.1, sampling="uniform", calibration="none", random_state=0
    )
    assert 2 < trees_in(model.fit(X, y).estimator_) < 100


def squared_error(y, margin, weight=None):
    return margin - y, np.ones(len(y))


@pytest.mark.parametrize("calibration", ["auto", "formula"])
@pytest.mark.parametrize(
    "learner",
    [
        xgb.XGBClassifier(n_estimators=30, max_depth=2, booster="dart", n_jobs=1),
        xgb.XGBClassifier(booster="dart", max_depth=2, early_stopping_rounds=3, n_jobs=1),
        xgb.XGBClassifier(objective="binary:logitraw", n_estimators=30, max_depth=2, n_jobs=1),
        make_pipeline(xgb.XGBClassifier(objective="binary:logitraw", n_estimators=30, max_depth=2)),
    ],
)
def test_other_boosters_and_objectives_rank_well_and_are_unbiased(learner, calibration):
    model = ro.DownsampledClassifier(learner, keep=0.1, calibration=calibration, random_state=0)
    X, y, truth = simulate(20_000, 1, -4.5)
    p = model.fit(*simulate(30_000, 0, -4.5)[:2]).predict_proba(X)[:, 1]
    assert roc_auc_score(y, p) > roc_auc_score(y, truth) - 0.03
    assert p.mean() == pytest.approx(truth.mean(), rel=0.12)


def test_lightgbm_with_an_objective_of_the_users_own_is_calibrated():
    learner = lgb.LGBMClassifier(objective=squared_error, n_estimators=30, num_leaves=4, n_jobs=1)
    model = ro.DownsampledClassifier(learner, keep=0.1, random_state=0)
    X, _, truth = simulate(20_000, 1, -4.5)
    p = model.fit(*simulate(30_000, 0, -4.5)[:2]).predict_proba(X)[:, 1]
    assert p.mean() == pytest.approx(truth.mean(), rel=0.12)


def test_the_refit_drops_early_stopping_and_keeps_other_callbacks():
    callbacks = [
        xgb.callback.LearningRateScheduler([0.2] * 300),
        xgb.callback.EarlyStopping(rounds=5),
    ]
    learner = xgb.XGBClassifier(n_estimators=300, callbacks=callbacks, n_jobs=1)
    model = ro.DownsampledClassifier(learner, keep=0.1, calibration="none", random_state=0)
    kept = model.fit(*simulate(20_000, 0)[:2]).estimator_.callbacks
    assert [type(callback) for callback in kept] == [xgb.callback.LearningRateScheduler]


@pytest.mark.parametrize(("rows", "rate"), [(50_000, 0.1), (150_000, 0.15), (250_000, 0.2)])
def test_a_sample_learns_at_the_rate_that_suits_its_table(rows, rate):
    # These are enough events for the trees to have their full size from the start.
    X, y, _ = simulate(rows, 0, intercept=-4)

    def predictions(learning_rate):
        learner = ro.BoostedTrees(3, learning_rate=learning_rate)
        model = ro.DownsampledClassifier(learner, ratio=2, random_state=0).fit(X, y)
        return model.predict_proba(X[:100])

    automatic = predictions("auto")
    np.testing.assert_allclose(automatic, predictions(rate), rtol=1e-6)
    assert not np.allclose(automatic, predictions(rate + 0.05), rtol=1e-6)
