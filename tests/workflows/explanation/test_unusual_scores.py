"""Contributions add up for a softmax of two classes, and for huge values."""

import pickle

import numpy as np
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from scipy.special import logit

import rareodds as ro

from helpers import simulate

X, Y, _ = simulate(1500, 0, -2)


@pytest.mark.parametrize("event", [0, 1])
@pytest.mark.parametrize(
    "learner",
    [
        xgb.XGBClassifier(n_estimators=4, n_jobs=1, objective="multi:softprob", num_class=2),
        xgb.XGBClassifier(n_estimators=4, n_jobs=1, objective="multi:softmax", num_class=2),
        CatBoostClassifier(4, depth=3, thread_count=1, loss_function="MultiClass"),
    ],
)
def test_a_softmax_of_two_classes_is_pickled_and_explained(learner, event):
    model = ro.DownsampledClassifier(learner, keep=0.5, pos_label=event, random_state=0)
    model = pickle.loads(pickle.dumps(model.fit(X, (event == Y).astype(int))))
    explanation = ro.explain(model, X[:50])
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, logit(model.predict_proba(X[:50])[:, event]), atol=1e-4)
    # The last column is noise.
    sizes = np.abs(explanation.values).mean(axis=0)
    assert sizes[0] > 3 * sizes[-1]


@pytest.mark.parametrize("model", [ro.Logistic(), ro.DownsampledClassifier(ro.Logistic())])
@pytest.mark.filterwarnings("ignore:.*probability of 0 or 1")
def test_a_huge_value_is_the_reason_for_a_certain_score(model):
    rows = np.zeros((5, X.shape[1]))
    rows[:, 0] = 1e15, 2.0**63, 1e30, 1e30, -1e20
    rows[3, 1] = -1e29
    explanation = ro.explain(model.fit(X, Y), rows)
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, [30, 30, 30, 30, -30])
    assert (np.abs(explanation.values).argmax(axis=1) == 0).all()
