import pickle

import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import rareodds as ro

from helpers import simulate, thin

_SAMPLING = (
    "Rows are drawn at random for samples, bags and folds, and a weighted row is drawn as one."
)


def excused(estimator):
    if isinstance(estimator, ro.Logistic):
        return {}
    checks = {
        f"check_sample_weight_equivalence_on_{kind}_data": _SAMPLING for kind in ("dense", "sparse")
    }
    if isinstance(estimator, ro.DownsampledClassifier) and estimator.threshold != 0.5:
        checks["check_classifiers_train"] = (
            "The tuned threshold is not 0.5, as in scikit-learn's own tuner."
        )
    return checks


@parametrize_with_checks(
    [
        ro.BoostedTrees(n_jobs=1),
        ro.Forest(10, n_jobs=1),
        ro.Logistic(),
        ro.DownsampledClassifier(n_jobs=1),
        ro.DownsampledClassifier(LogisticRegression(), keep=0.6, threshold=0.5, n_jobs=1),
    ],
    expected_failed_checks=excused,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "learner",
    [ro.BoostedTrees(random_state=3), ro.Forest(20, random_state=3), LogisticRegression()],
)
@pytest.mark.parametrize("names", [[0, 1], ["ok", "fraud"]])
def test_with_every_row_and_no_calibration_it_is_the_plain_learner(learner, names):
    X, y, _ = simulate(3000, 0, -3)
    y, weight = np.array(names)[y], np.random.default_rng(0).integers(1, 3, 3000)
    ours = ro.DownsampledClassifier(learner, keep=1, calibration="none").fit(X, y, weight)
    np.testing.assert_array_equal(
        ours.predict_proba(X), clone(learner).fit(X, y, weight).predict_proba(X)
    )


@pytest.mark.parametrize("learner", [None, ro.Forest(10, max_depth=5)])
def test_threads_and_pickling_change_nothing(learner):
    X, y, _ = simulate(10_000, 0)
    one, two = (
        ro.DownsampledClassifier(learner, keep=0.1, n_jobs=n, random_state=0).fit(X, y)
        for n in (1, 2)
    )
    np.testing.assert_array_equal(
        one.predict_proba(X), pickle.loads(pickle.dumps(two)).predict_proba(X)
    )


def test_it_works_in_a_pipeline_in_a_search():
    X, y, _ = simulate(8000, 0)
    pipeline = make_pipeline(
        StandardScaler(), ro.DownsampledClassifier(LogisticRegression(), keep=0.2, random_state=0)
    )
    grid = {"downsampledclassifier__calibration": ["none", "auto"]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3).fit(X, y)
    assert search.best_params_ == {"downsampledclassifier__calibration": "auto"}
    assert cross_val_score(pipeline, X, y, scoring="roc_auc", cv=3).min() > 0.75


def test_the_scorer_measures_the_population():
    X, y, _ = simulate(5000, 0, -2)
    model, weight = LogisticRegression().fit(X, y), np.where(y, 1, 10)
    expected = sklearn.metrics.log_loss(y, model.predict_proba(X), sample_weight=weight)
    assert ro.scorer("log_loss", keep_rate=0.1)(model, X, y) == pytest.approx(-expected)
    expected = sklearn.metrics.f1_score(y, model.predict(X), sample_weight=weight)
    assert ro.scorer("f1", keep_rate=0.1)(model, X, y) == pytest.approx(expected)
    with pytest.raises(ValueError, match="routing"):
        ro.scorer("f1", keep_rate=weight / 10)


def test_routed_keep_rates_and_groups_reach_the_fit_and_the_scorer():
    X, y, p = simulate(100_000, 0)
    rng = np.random.default_rng(1)
    rate = rng.choice([0.02, 0.1], len(y))
    kept = thin(y, rate, rng)
    model = ro.DownsampledClassifier(LogisticRegression(), keep=1)
    with sklearn.config_context(enable_metadata_routing=True):
        model.set_fit_request(keep_rate=True, groups=True)
        params = {"keep_rate": rate[kept], "groups": np.arange(kept.sum()) // 3}
        scores = cross_val_score(
            model, X[kept], y[kept], scoring=ro.scorer("log_loss"), cv=GroupKFold(3), params=params
        )
    assert -scores.mean() == pytest.approx(sklearn.metrics.log_loss(y, p), rel=0.05)
