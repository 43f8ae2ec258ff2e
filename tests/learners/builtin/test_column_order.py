"""The order of a table's columns changes no model, and all that users see keeps their order."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._features.schema import Schema
from rareodds._learners.builtin.base import portable_of

pytestmark = pytest.mark.filterwarnings("ignore::rareodds._support.findings.finding.FindingWarning")

ORDER = ["x10", "shop", "amount", "paid", "x2", "channel"]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    rows = 4000
    X = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x2", "x10", "amount"])
    X["channel"] = rng.choice(["web", "store", "phone"], rows)
    X["paid"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(2000, size=rows), "h")
    X["shop"] = rng.integers(60, size=rows).astype(str)
    margin = -3.5 + 1.5 * X["amount"] - 0.5 * X["x2"] + (X["channel"] == "web")
    return X, rng.random(rows) < 1 / (1 + np.exp(-margin))


@pytest.mark.parametrize(
    ("estimator", "learner"),
    [
        (ro.DownsampledClassifier, ro.BoostedTrees(20)),
        (ro.DownsampledClassifier, ro.Forest(10)),
        (ro.DownsampledClassifier, ro.Logistic()),
        (ro.DownsampledRegressor, ro.Poisson()),
    ],
)
def test_another_order_and_spelling_of_the_header_give_the_same_model(table, estimator, learner):
    X, y = table
    other = X[ORDER].rename(columns={"shop": " Shop", "x2": "X 2"})
    first, second = (
        estimator(learner, keep=0.2, sampling="informed", random_state=0).fit(rows, y.astype(int))
        for rows in (X, other)
    )
    predict = "predict" if estimator is ro.DownsampledRegressor else "predict_proba"
    expected = getattr(first, predict)(X)
    assert (getattr(second, predict)(other) == expected).all()
    assert (getattr(second, predict)(other.to_numpy()) == expected).all()
    assert (first.sample_indices_ == second.sample_indices_).all()
    assert getattr(first, "threshold_", None) == getattr(second, "threshold_", None)
    assert list(second.feature_names_in_) == list(other)
    importances = pd.Series(first.feature_importances_, X.columns)
    np.testing.assert_allclose(second.feature_importances_, importances[ORDER], atol=1e-4)
    assert importances.idxmax() == "amount"


def test_positions_are_the_users_also_in_the_trees_text(table):
    X, y = table
    X = X[["x2", "x10", "amount"]].assign(branch=np.arange(len(X)) % 5)
    options = {"monotonic_cst": [-1, 0, 1, 0], "categorical_features": [3], "random_state": 0}
    model = ro.BoostedTrees(20, **options).fit(X, y)
    by_name = {"monotonic_cst": {"x2": -1, "amount": 1}, "categorical_features": ["branch"]}
    backwards = ro.BoostedTrees(20, **options | by_name).fit(X.iloc[:, ::-1], y)
    assert (model.predict_proba(X) == backwards.predict_proba(X)).all()

    trees = portable_of(model)
    booster = lgb.Booster(model_str=trees.ensemble.models[0].text)
    margin = booster.predict(X.to_numpy(), raw_score=True) + trees.ensemble.intercept
    np.testing.assert_allclose(margin, trees.margin(X, 1))
    assert booster.dump_model()["monotone_constraints"] == [-1, 0, 1, 0]
    assert booster.params["categorical_feature"] == [3]


def test_odds_ratios_come_in_the_users_order(table):
    X, y = table
    columns = ["x10", "amount", "x2"]
    ratios = ro.odds_ratios(ro.Logistic().fit(X[columns], y))
    assert [term.name for term in ratios.terms] == columns
    slopes = np.log([term.odds_ratio for term in ratios.terms])
    np.testing.assert_allclose(slopes, [0, 1.5, -0.5], atol=0.2)


def test_numbered_names_train_in_the_order_of_a_matrix():
    names = [f"x{number}" for number in range(12)]
    schema = Schema.fit(pd.DataFrame(np.ones((2, 12)), columns=names[::-1]))
    assert schema.sorted_by_name().names == names
