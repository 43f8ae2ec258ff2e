import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rareodds as ro

from helpers import codes, run, simulate

ROWS = 4000
_X, Y, _ = simulate(ROWS, 0, -3)
_RNG = np.random.default_rng(0)
FEATURES = pd.DataFrame({"a": _X[:, 0], "b": _X[:, 1]})
IDS = FEATURES.assign(
    order_id=_RNG.permutation(ROWS) * 977,
    line=np.arange(ROWS) + 50_000,
    token=[f"t{row}" for row in range(ROWS)],
)
LEARNERS = [ro.BoostedTrees(5, random_state=0), ro.Forest(5, random_state=0), ro.Logistic()]


@pytest.mark.parametrize("learner", LEARNERS, ids=lambda learner: type(learner).__name__)
def test_a_table_with_ids_gives_the_model_of_the_table_without(learner):
    def fitted(X):
        return ro.DownsampledClassifier(learner, keep=0.3, random_state=0).fit(X, Y)

    model = fitted(IDS)
    assert sum("left out" in finding.message for finding in model.findings_) == 3
    expected = fitted(FEATURES).predict_proba(FEATURES)
    np.testing.assert_array_equal(model.predict_proba(FEATURES), expected)

    with pytest.warns(UserWarning, match="left out"):
        bare = learner.fit(IDS, Y).predict_proba(FEATURES)
    np.testing.assert_array_equal(bare, learner.fit(FEATURES, Y).predict_proba(FEATURES))


@pytest.mark.parametrize(
    "parameters",
    [
        {"numeric_features": ["line"]},
        {"numeric_features": [3]},
        {"categorical_features": "line"},
        {"monotonic_cst": {"line": 1}},
    ],
    ids=str,
)
def test_a_parameter_that_names_an_id_keeps_it(parameters):
    learner = ro.BoostedTrees(2, **parameters).fit(IDS, Y)
    assert list(learner.feature_names_in_) == ["a", "b", "line"]


def test_columns_that_only_resemble_ids_stay():
    distinct = _RNG.choice(10**6, ROWS, replace=False)
    X = FEATURES.assign(
        cents=distinct,
        row_total=distinct,
        price_index=distinct,
        sorted_load=np.sort(distinct),
        created=1_700_000_000 + np.arange(ROWS),
        hour=np.arange(ROWS),
        customer_id=np.arange(ROWS) % (ROWS // 2),
        **dict.fromkeys(["paid", "AmountPaid", "valid", "grid", "humid", "maxbid"], distinct),
    )
    assert list(ro.Logistic().fit(X, Y).feature_names_in_) == list(X)
    assert ro.Logistic().fit(IDS[:150], Y[:150]).n_features_in_ == 5
    assert ro.Logistic().fit(IDS[["a", "line"]].to_numpy(), Y).n_features_in_ == 2
    assert ro.Logistic().fit(IDS[["line"]], Y).n_features_in_ == 1


def test_an_id_may_have_a_duplicate_a_missing_value_or_a_joined_name():
    repeated = np.r_[0, np.arange(ROWS - 1)]
    distinct = np.random.default_rng(1).choice(10**9, ROWS, replace=False)
    X = FEATURES.assign(
        line=repeated,
        appended=np.r_[np.arange(ROWS - 1), 5],
        entry=np.r_[np.nan, np.arange(ROWS - 1)],
        order_id=distinct[repeated],
        customerid=distinct,
        CLAIMID=distinct,
        token=[f"t{row}" for row in repeated],
    )
    with pytest.warns(UserWarning, match="left out"):
        assert list(ro.Logistic().fit(X, Y).feature_names_in_) == ["a", "b"]


def test_a_users_learner_reads_the_id_and_is_warned():
    X = FEATURES.assign(row_id=np.arange(ROWS))
    model = ro.DownsampledClassifier(LogisticRegression(solver="liblinear")).fit(X, Y)
    assert "id_column" in codes(model.findings_)
    with pytest.raises(ValueError, match="row_id"):
        model.predict_proba(FEATURES)


@pytest.mark.parametrize(("flags", "kept"), [((), []), (("--numeric", "line"), ["line"])])
def test_a_sampled_file_loses_its_ids_unless_a_flag_keeps_them(flags, kept):
    IDS.assign(y=Y.astype(int)).to_csv("ids.csv", index=False)
    run("fit", "ids.csv", "--target", "y", "--keep", "0.2", "--out", "m", *flags)
    features = run("info", "m", "--json").json["features"]
    assert [feature["name"] for feature in features] == ["a", "b", *kept]
