import copy
import itertools
import json
import math
import pickle

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from catboost import CatBoostClassifier
from scipy import sparse
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rareodds as ro
from rareodds._learners.trees.scorer import uncompiled
from rareodds._models.estimators.base import model_of

from helpers import RELEASED, codes, simulate, simulate_ads


def additive(rows, seed):
    """A table, its labels, and each column's true effect, of which the last is none."""
    rng = np.random.default_rng(seed)
    x, code = rng.standard_normal((3, rows)), rng.integers(4, size=rows)
    shop = pd.Categorical.from_codes(code, list("abcd"))
    X = pd.DataFrame({"line": x[0], "bend": x[1], "shop": shop, "noise": x[2]})
    effects = np.c_[x[0], 0.9 * np.tanh(2 * x[1]), np.array([-1, -0.3, 0.3, 1])[code], 0 * x[2]]
    return X, (rng.random(rows) < expit(effects.sum(axis=1) - 4.5)).astype(int), effects


XGB = {"n_estimators": 40, "max_depth": 3, "enable_categorical": True, "n_jobs": 1}
LEARNERS = {
    "boosted": ro.BoostedTrees(),
    "forest": ro.Forest(40, min_samples_leaf=20),
    "logistic": ro.Logistic(),
    "lightgbm": lgb.LGBMClassifier(n_estimators=40, num_leaves=8, n_jobs=1),
    "lightgbm-forest": lgb.LGBMClassifier(
        boosting_type="rf", n_estimators=20, subsample=0.6, subsample_freq=1, n_jobs=1
    ),
    "xgboost": xgb.XGBClassifier(**XGB),
    "xgboost-stopping": xgb.XGBClassifier(**XGB | {"n_estimators": 99}, early_stopping_rounds=3),
    "xgboost-dart": xgb.XGBClassifier(**XGB | {"n_estimators": 15}, booster="dart", rate_drop=0.1),
    "xgboost-raw": xgb.XGBClassifier(**XGB, objective="binary:logitraw"),
    "catboost": CatBoostClassifier(40, 0.3, 3),
    "catboost-depthwise": CatBoostClassifier(40, 0.3, 3, grow_policy="Depthwise"),
}


def fitted(learner, X, y, **parameters):
    parameters = {"keep": 0.1, "random_state": 0} | parameters
    return ro.DownsampledClassifier(learner, **parameters).fit(X, y)


def assert_adds_up(model, X):
    explanation = ro.explain(model, X)
    p = model.predict_proba(X)[:, list(model.classes_).index(explanation.pos_label)]
    total = explanation.base + explanation.values.sum(axis=1)
    np.testing.assert_allclose(total, logit(p).clip(-30, 30), rtol=0, atol=1e-6)
    return explanation


@pytest.mark.parametrize("name", LEARNERS)
def test_contributions_add_up_and_find_known_effects_against_the_population(name):
    X, y, _ = additive(80_000, 0)
    fresh, _, effects = additive(2000, 1)
    model = fitted(LEARNERS[name], X, np.where(y, "bad", "good"))
    explanation = assert_adds_up(model, fresh)
    values = explanation.values
    assert explanation.feature_names == list(X)
    assert np.abs(values.mean(axis=0)).max() < 0.1
    assert np.abs(values[:, 3]).mean() < 0.1
    if name != "lightgbm-forest":
        assert min(np.corrcoef(values[:, at], effects[:, at])[0, 1] for at in range(3)) > 0.9
    copies = [pickle.loads(pickle.dumps(model))]
    if model_of(model).scoring.portable() is not None:
        ro.save(model, "m")
        copies.append(ro.load("m"))
    for restored in copies:
        restored_values = assert_adds_up(restored, fresh[:100]).values
        np.testing.assert_allclose(restored_values, values[:100], atol=1e-9)
    assert model.feature_importances_.sum() == pytest.approx(1)
    assert model.feature_importances_.argmin() == 3


@pytest.mark.filterwarnings("ignore:On held-out rows")
@pytest.mark.parametrize("calibration", ["isotonic", "formula", "none"])
@pytest.mark.parametrize("learner", [ro.BoostedTrees(15), ro.Forest(10)], ids=["boosted", "forest"])
def test_they_add_up_through_every_curve_and_encoding(learner, calibration):
    X, y, _ = simulate_ads(12_000, 0, ads=200, intercept=-3.5)
    X["at"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(len(X)) * 997 % 10**7, "s")
    X["x"] = X["x"].mask(X.index % 9 == 0)
    model = fitted(learner, X, y, calibration=calibration)
    values = assert_adds_up(model, X[:500]).values
    assert values.shape == (500, 3)
    records = X[:5].to_dict("records")
    np.testing.assert_allclose(ro.explain(model, records).values, values[:5], atol=1e-9)


def expected_value(trees, node, row, present, weight):
    """The mean of a tree, and its weight, given only the matrix columns that are `present`."""
    if node < 0:
        return trees.value[~node], weight[~node]
    sides = [
        expected_value(trees, child, row, present, weight)
        for child in (trees.left[node], trees.right[node])
    ]
    total = sides[0][1] + sides[1][1]
    if present[feature := trees.feature[node]]:
        left = uncompiled._goes_left(trees, np.array([node]), row[[feature]])[0]
        return sides[not left][0], total
    return sum(value * own for value, own in sides) / total, total


def test_they_are_the_shapley_values_that_brute_force_finds():
    X, y, _ = additive(20_000, 0)
    X["line"] = X["line"].mask(X.index % 7 == 0)
    X["noise"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(300 * X["bend"] * X["noise"], "D")
    learner = ro.BoostedTrees(4, max_leaf_nodes=14, max_features=None, learning_rate=0.5)
    model = fitted(learner, X, y, calibration="formula")
    learnt = model_of(model).scoring.portable()
    trees, owners = learnt.ensemble.plain(), learnt.schema.feature_of_matrix_column
    weight = model_of(model).training.population.get().leaves[0] + 1e-9
    assert len(set(trees.feature[owners[trees.feature] == 3])) > 1
    for row, values in zip(
        learnt.schema.transform(X[:8]), ro.explain(model, X[:8]).values, strict=True
    ):
        worth = {
            joined: sum(
                expected_value(trees, root, row, np.array(joined)[owners], weight)[0]
                for root in trees.roots
            )
            for joined in itertools.product([False, True], repeat=4)
        }
        exact = np.zeros(4)
        for order in itertools.permutations(range(4)):
            for at, column in enumerate(order):
                before, after = (tuple(c in order[:n] for c in range(4)) for n in (at, at + 1))
                exact[column] += (worth[after] - worth[before]) / math.factorial(4)
        np.testing.assert_allclose(values, exact / len(learnt.ensemble.models), atol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_bare_trees_get_lightgbms_own_contributions(form):
    X, y, _ = simulate(5000, 0, -2)
    model = ro.BoostedTrees(20, max_leaf_nodes=60, early_stopping=False).fit(form(X), y)
    text = model_of(model).scoring.portable().ensemble.models[0].text
    theirs = lgb.Booster(model_str=text).predict(X[:200], pred_contrib=True)
    np.testing.assert_allclose(
        assert_adds_up(model, form(X[:200])).values, theirs[:, :-1], atol=1e-8
    )


def test_the_leaves_are_weighed_as_the_population_and_no_row_is_kept():
    X, y, _ = simulate(60_000, 0)
    model = fitted(ro.BoostedTrees(3), X, y, keep=0.05)
    first = model_of(model).scoring.portable().ensemble.models[0]
    truth = np.bincount(first.leaves(X)[:, 0]) / len(X)
    pickled = pickle.dumps(model)
    weights = model_of(pickle.loads(pickled)).training.population.get().leaves[0]
    np.testing.assert_allclose(weights[: len(truth)], truth, atol=0.03)
    counts = first.training_rows()[: len(truth)]
    assert np.abs(counts / counts.sum() - truth).max() > 0.2
    assert not any(row.tobytes() in pickled for row in X[model.sample_indices_[:100]])


def test_reasons_name_what_raised_the_odds_in_words():
    X, y, _ = additive(20_000, 0)
    X["line"] = X["line"].mask((y == 1) & (X.index % 2 == 0) | (X.index % 50 == 0))
    model = fitted(ro.Logistic(), X, y)
    rows = [
        {"line": None, "bend": 0.5, "shop": "d", "noise": 0},
        {"line": -2, "bend": -2, "shop": "a", "noise": X["noise"].mean()},
    ]
    explanation = ro.explain(model, rows)
    high, low = explanation.reasons(2)
    assert [(reason.column, reason.value) for reason in high] == [("line", None), ("shop", "d")]
    assert str(high[1]) == f"shop is d ({np.exp(explanation.values[0, 2]):.1f} times the odds)"
    assert str(high[0]).startswith("line is missing (")
    assert low == []
    assert json.loads(json.dumps(explanation.to_dict()))["values"] == explanation.values.tolist()


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning", "ignore::DeprecationWarning")
def test_shap_draws_them():
    import matplotlib as mpl

    mpl.use("Agg")
    import shap
    from matplotlib import pyplot

    X, y, _ = additive(10_000, 0)
    converted = ro.explain(fitted(ro.BoostedTrees(10), X, y), X[:50]).to_shap()
    labels = shap.plots.waterfall(converted[0], show=False).figure.axes[0].get_yticklabels()
    assert f"{X['shop'][0]} = shop" in [label.get_text() for label in labels]
    pyplot.close("all")
    assert shap.plots.beeswarm(converted, show=False).has_data()
    pyplot.close("all")


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(), lgb.LGBMClassifier(n_estimators=5, n_jobs=1)),
        lgb.LGBMClassifier(n_estimators=5, linear_tree=True, n_jobs=1),
        xgb.XGBClassifier(n_estimators=5, booster="gblinear", n_jobs=1),
    ],
)
def test_another_learner_is_sent_to_shap(learner):
    X, y, _ = simulate(3000, 0, -3)
    model = copy.deepcopy(fitted(learner, X, y, keep=0.5))
    with pytest.raises(ValueError, match=r"can't be explained.*shap\.Explainer\(lambda"):
        ro.explain(model, X)


@pytest.mark.filterwarnings("ignore:.*(never saw|are missing in)")
@pytest.mark.parametrize("kind", ["boosted", "forest"])
def test_a_model_in_format_1_is_explained_and_told_what_it_lacks(kind):
    rows = pd.DataFrame(json.loads((RELEASED / "format-1.json").read_text())["rows"])
    explanation = assert_adds_up(ro.load(RELEASED / f"format-1-{kind}.rareodds"), rows)
    assert codes(explanation.findings) == {"sample_as_baseline"}


def test_rows_in_a_periodic_order_give_the_population_all_its_values():
    rng, shift = np.random.default_rng(0), np.arange(16_000) % 2
    X = pd.DataFrame({"shift": shift, "x": rng.standard_normal(16_000)})
    model = fitted(
        ro.BoostedTrees(30), X, rng.random(16_000) < expit(-4 + X["x"] + 2 * shift), keep=1
    )
    assert abs(ro.explain(model, X[:2000]).values[:, 0].mean()) < 0.1
    driver = next(d for d in ro.model_report(model, X[:6000]).drivers if d.name == "shift")
    assert [effect.share for effect in driver.effects] == pytest.approx([0.5, 0.5], abs=0.04)


def test_a_bare_forests_zeros_are_pointed_out():
    X, y, _ = simulate(3000, 0)
    assert codes(assert_adds_up(ro.Forest(10).fit(X, y), X[:50]).findings) == {"certain_scores"}


@pytest.mark.parametrize("name", ["xgboost", "xgboost-stopping", "lightgbm", "catboost"])
def test_one_row_with_categories_of_its_own_is_explained_as_in_the_table(name):
    X, y, _ = additive(10_000, 0)
    model, row = fitted(LEARNERS[name], X, y), X[X["shop"] == "d"][:1]
    alone = row.astype({"shop": str}).astype({"shop": "category"})
    np.testing.assert_allclose(assert_adds_up(model, alone).values, ro.explain(model, row).values)


def test_an_unused_column_gets_exactly_0_and_values_are_told_as_written():
    X, y, _ = additive(10_000, 0)
    X = X.assign(noise=1.0, bend=X["bend"] > 0, line=(X["line"] * 1e5).round(2))
    explanation = ro.explain(fitted(ro.Logistic(), X, y), X[:1].assign(bend=True, line=1234567.89))
    assert explanation.values[0, 3] == 0
    told = [str(reason) for reason in explanation.reasons(3)[0]]
    assert told[0] == "line is 1234567.89 (over 1,000 times the odds)"
    assert any(text.startswith("bend is true (") for text in told)
