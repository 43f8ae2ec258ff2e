"""The model is the user's: it keeps their constraints, and reads no column that they left out."""

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import rareodds as ro

from helpers import codes

RISING = [1, 0, 0]


@pytest.fixture(scope="module")
def rows():
    """The risk rises with "a" on the whole, but falls in places, and "c" matters most."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.standard_normal((12_000, 3)), columns=list("abc"))
    z = -4.5 + 0.5 * X["a"] + np.sin(4 * X["a"]) + 0.5 * X["b"] + 1.5 * X["c"]
    return X, (rng.random(len(X)) < expit(z)).astype(int)


def fit(rows, learner):
    return ro.DownsampledClassifier(learner, keep=0.1, random_state=0).fit(*rows)


def forest(**options):
    return RandomForestClassifier(10, min_samples_leaf=5, **options)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda learner: learner,
        lambda learner: make_pipeline(SimpleImputer(), learner),
        lambda learner: VotingClassifier([("only", learner)], voting="soft"),
    ],
    ids=["bare", "pipeline", "vote"],
)
@pytest.mark.parametrize(
    "learner",
    [
        lgb.LGBMClassifier(n_estimators=20, monotone_constraints=RISING, n_jobs=1),
        lgb.LGBMClassifier(n_estimators=20, monotonic_cst=RISING, n_jobs=1),
        xgb.XGBClassifier(n_estimators=10, monotone_constraints=tuple(RISING), n_jobs=1),
        CatBoostClassifier(10, monotone_constraints="(1,0,0)", verbose=False),
        HistGradientBoostingClassifier(max_iter=10, max_bins=31, monotonic_cst=RISING),
        forest(monotonic_cst=RISING),
        DecisionTreeClassifier(max_depth=4, monotonic_cst=RISING),
    ],
    ids=lambda learner: type(learner).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_the_shipped_probability_is_monotone_on_every_row(rows, learner, wrap):
    model, X = fit(rows, wrap(learner)), rows[0][:200]
    grid = pd.concat([X.assign(a=value) for value in np.linspace(-3, 3, 40)])
    p = model.predict_proba(grid)[:, 1].reshape(40, -1)
    assert np.diff(p, axis=0).min() > -1e-12
    assert (p[-1] > p[0]).any()


def without_c():
    return make_column_transformer((StandardScaler(), ["a", "b"]))


@pytest.mark.parametrize(
    "learner",
    [
        make_pipeline(without_c(), forest()),
        make_pipeline(FunctionTransformer(), make_pipeline(without_c(), forest())),
        make_pipeline(FunctionTransformer(), ro.Forest(20, ignored_features=["c"])),
        make_pipeline(FunctionTransformer(), ro.BoostedTrees(20, ignored_features=["c"])),
        VotingClassifier(
            [(name, make_pipeline(without_c(), LogisticRegression())) for name in "xy"],
            voting="soft",
        ),
        GridSearchCV(make_pipeline(without_c(), forest()), {}, cv=2),
        CatBoostClassifier(20, ignored_features=["c"]),
        lgb.LGBMClassifier(n_estimators=20, feature_contri=[1, 1, 0], n_jobs=1),
    ],
)
def test_a_column_that_the_learner_does_not_read_changes_nothing(rows, learner):
    model, X = fit(rows, learner), rows[0][:500]
    np.testing.assert_array_equal(model.predict_proba(X.assign(c=5.0)), model.predict_proba(X))
    assert model.predict_proba(rows[0])[:, 1].mean() == pytest.approx(rows[1].mean(), rel=0.15)


def test_a_selection_that_changes_with_the_rows_falls_back_to_a_uniform_sample(rows):
    def scores(X, y):
        return np.array([1.0, 0, 0] if len(y) > 500 else [0, 0, 1.0])

    model, X = fit(rows, make_pipeline(SelectKBest(scores, k=1), forest())), rows[0][:500]
    assert "uniform_fallback" in codes(model.findings_)
    np.testing.assert_array_equal(model.predict_proba(X.assign(c=5.0)), model.predict_proba(X))


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        (lgb.LGBMClassifier(n_estimators=5, n_jobs=1), set()),
        (LogisticRegression(), {"weighted_sample"}),
        (make_pipeline(SimpleImputer(), forest()), {"distorted_importances"}),
        (forest(monotonic_cst=RISING), {"uniform_fallback"}),
    ],
)
def test_a_finding_names_the_keep_rate_handling(rows, learner, expected):
    assert codes(fit(rows, learner).findings_) - {"refit_not_used"} == expected


@pytest.mark.parametrize("names", [["a", "b", "c"], ["a", 0, 1]])
@pytest.mark.parametrize("learner", [None, lgb.LGBMClassifier(n_estimators=20, n_jobs=1)])
def test_columns_are_matched_by_name_or_refused(rows, learner, names):
    X = rows[0].set_axis(names, axis=1)
    model = fit((X, rows[1]), learner)
    np.testing.assert_array_equal(model.predict_proba(X.iloc[:, ::-1]), model.predict_proba(X))
    with pytest.raises(ValueError, match="no column 'a'"):
        model.predict_proba(X.rename(columns={"a": "z"}))
