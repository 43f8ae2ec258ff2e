import numpy as np
import pytest
import sklearn
import xgboost as xgb
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from sklearn.ensemble import StackingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import rareodds as ro

from helpers import simulate, two_groups

X, Y, TRUTH = simulate(15_000, 0, -3.5)


def fit(learner, weight=None, **options):
    model = ro.DownsampledClassifier(learner, keep=0.2, random_state=0, **options)
    return model.fit(X, Y, sample_weight=weight)


@pytest.mark.parametrize(
    "learner",
    [
        StackingClassifier([("linear", LogisticRegression()), ("bayes", GaussianNB())]),
        StackingClassifier([("linear", LogisticRegression()), ("near", KNeighborsClassifier())]),
        make_sampling_pipeline(RandomUnderSampler(), StandardScaler(), LogisticRegression()),
    ],
)
def test_stacks_and_samplers_predict_as_many_events_as_there_are(learner):
    assert fit(learner).predict_proba(X)[:, 1].mean() == pytest.approx(Y.mean(), rel=0.06)


def test_weights_reach_the_end_of_a_pipeline_inside_a_search():
    search = GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression()), {}, cv=2)
    weight = np.where(Y, 3.0, 1.0)
    p = fit(search, weight, calibration="formula").predict_proba(X)[:, 1]
    assert np.average(p, weights=weight) == pytest.approx(np.average(Y, weights=weight), rel=0.06)


@pytest.mark.parametrize("transform_input", [None, ["X_val"]])
@pytest.mark.parametrize("asks", [True, False])
def test_weights_are_routed_to_the_steps_that_ask_for_them(asks, transform_input):
    weight = np.where(X[:, 3] > 0, 9.0, 1.0)
    with sklearn.config_context(enable_metadata_routing=True):
        steps = [
            ("scale", StandardScaler().set_fit_request(sample_weight=asks)),
            ("learn", LogisticRegression().set_fit_request(sample_weight=True)),
        ]
        model = fit(Pipeline(steps, transform_input=transform_input), weight, sampling="uniform")
    kept = model.sample_indices_
    expected = np.average(X[kept, 3], weights=weight[kept] if asks else None)
    assert model.estimator_[0].mean_[3] == pytest.approx(expected, abs=0.05)


def test_a_search_can_set_the_default_learners_parameters():
    grid = {"estimator__max_leaf_nodes": [3], "estimator__n_estimators": [5]}
    search = GridSearchCV(ro.DownsampledClassifier(keep=0.2), grid, cv=2).fit(X, Y)
    assert search.best_estimator_.estimator_.max_leaf_nodes == 3


@pytest.mark.parametrize(
    "wrapper",
    [
        FixedThresholdClassifier(LogisticRegression()),
        OneVsRestClassifier(LogisticRegression()),
        GridSearchCV(xgb.XGBClassifier(n_jobs=1), {"n_estimators": [20]}, cv=2),
    ],
)
def test_a_wrapper_gets_only_the_weights_and_the_labels_that_it_can_hand_on(wrapper):
    X, y = two_groups()
    model = ro.DownsampledClassifier(wrapper, keep=0.3, random_state=0)
    p = model.fit(X, np.where(y, "bad", "ok")).predict_proba([[0.0], [1.0]])[:, 0]
    assert p == pytest.approx([0.01, 0.1], rel=0.3)
