"""Every method of adding up trees gives LightGBM's sums, to the last bit."""

import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._learners.trees.ensemble import TreeEnsemble
from rareodds._learners.trees.plain_trees import ZERO
from rareodds._learners.trees.scorer.start_up import Workload
from rareodds._learners.trees.scorer.sums import TreeSums
from rareodds._learners.trees.tree_model import TreeModel
from rareodds._models.estimators.base import model_of

from helpers import simulate

# The first three features are numbers, and the last two categories.
AWKWARD = [np.nan, np.inf, -np.inf, 0.0, -0.0, ZERO, -ZERO, 1e-36, -1e-34, 1e300]
ODD_CODES = [np.nan, -1, -0.5, -7, 0.9, 2.5, 31, 32, 64, 299, 320, 1e6, 1e12, np.inf, -np.inf]


def use_kernels(monkeypatch, wanted):
    monkeypatch.setattr(Workload, "repays_kernels", lambda self: wanted)


def random_tree(rng, splits, thresholds):
    """In LightGBM's text. Each split divides a leaf drawn at random."""
    children, place_of_leaf = np.zeros((2, splits), int), {}
    for split in range(splits):
        leaf = int(rng.integers(split + 1))
        if split:
            children[place_of_leaf[leaf]] = split
        children[:, split] = ~leaf, ~(split + 1)
        place_of_leaf[leaf], place_of_leaf[split + 1] = (0, split), (1, split)
    feature = rng.integers(5, size=splits)
    category = feature > 2
    sizes = rng.choice([1, 2, 10], category.sum())
    fields = {
        "num_leaves": [splits + 1],
        "num_cat": [category.sum()],
        "split_feature": feature,
        "threshold": np.where(category, np.cumsum(category) - 1, rng.choice(thresholds, splits)),
        "decision_type": category
        + 2 * rng.integers(2, size=splits)
        + 4 * rng.integers(3, size=splits),
        "left_child": children[0],
        "right_child": children[1],
        "leaf_value": rng.standard_normal(splits + 1),
        "cat_boundaries": np.r_[0, np.cumsum(sizes)],
        "cat_threshold": rng.integers(2**32, size=sizes.sum()),
    }
    return "".join(
        f"{k}={' '.join(map(repr, np.asarray(v).tolist()))}\n" for k, v in fields.items()
    )


def random_model(rng, sizes, thresholds):
    header = """tree
version=v4
num_class=1
num_tree_per_iteration=1
label_index=0
max_feature_idx=4
objective=binary sigmoid:1
feature_names=a b c d e
feature_infos=none none none none none
"""
    trees = (
        f"\nTree={number}\n{random_tree(rng, size, thresholds)}\n"
        for number, size in enumerate(sizes)
    )
    return TreeModel(f"{header}{''.join(trees)}\nend of trees\n")


def awkward_rows(rng, count, thresholds):
    near = [thresholds, np.nextafter(thresholds, np.inf), np.nextafter(thresholds, -np.inf)]
    numbers = np.where(
        rng.random((count, 3)) < 0.3,
        rng.choice(AWKWARD, (count, 3)),
        rng.choice(np.concatenate(near), (count, 3)),
    )
    odd, usual = rng.choice(ODD_CODES, (count, 2)), rng.integers(70, size=(count, 2))
    return np.c_[numbers, np.where(rng.random((count, 2)) < 0.3, odd, usual)]


@pytest.mark.parametrize("seed", range(8))
def test_random_trees_and_awkward_rows_give_lightgbms_sums(seed):
    rng = np.random.default_rng(seed)
    thresholds = np.r_[rng.standard_normal(rng.choice([3, 700])), 0, ZERO, -ZERO, 1e300]
    sizes = [0, 1, 5, 30, 253, 254, 255, 256, 1500]
    models = [random_model(rng, rng.choice(sizes, count), thresholds) for count in (1, 4, 7)]
    boosters = [lgb.Booster(model_str=model.text) for model in models]
    sums, values = TreeSums(models), awkward_rows(rng, 1100, thresholds)
    for dtype in (np.float64, np.float32):
        with np.errstate(over="ignore"):
            X = values.astype(dtype)
        expected = [booster.predict(X, raw_score=True) for booster in boosters]
        for method in (sums._by_sweep, sums._by_walk, sums._by_numpy):
            for rows in (X, np.asfortranarray(X), list(X.T)):
                np.testing.assert_array_equal(method(rows, slice(0, len(X))), expected)
        assert sums.score_row(X[0].tolist()) == [scores[0] for scores in expected]


@pytest.mark.parametrize("rows", [0, 1, 24, 25, 512, 513, 40_000])
@pytest.mark.parametrize("sizes", [[0, 0], [30] * 5])
def test_any_number_of_rows_and_threads(rows, sizes, monkeypatch):
    use_kernels(monkeypatch, True)
    rng = np.random.default_rng(0)
    model, X = random_model(rng, sizes, [0.5, -1.0]), awkward_rows(rng, rows, np.array([0.5, -1]))
    expected = lgb.Booster(model_str=model.text).predict(X, raw_score=True) if rows else []
    for threads in (1, 3):
        np.testing.assert_array_equal(TreeEnsemble([model], [0]).output(X, threads), expected)


def table(rows=5000):
    X, y, _ = simulate(rows, 0, -2)
    frame = pd.DataFrame(X[:, :3], columns=list("abc")).astype({"b": "float32"})
    frame["a"] = frame["a"].mask(X[:, 3] > 1)
    frame["count"] = (X[:, 0] * 3).astype(int)
    frame["kind"] = pd.Categorical(
        np.digitize(X[:, 1], [-1, 0, 1]), [3, 1, 0, 2]
    ).rename_categories(str)
    return frame, y


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"early_stopping_rounds": 2},
        {"zero_as_missing": True},
        {"boosting_type": "dart"},
        {"boosting_type": "rf", "subsample": 0.5, "subsample_freq": 1},
        {"sigmoid": 0.5},
        {"objective": "cross_entropy"},
        {"objective": "cross_entropy_lambda"},
        {"linear_tree": True},
        {"pred_early_stop": True, "pred_early_stop_freq": 2, "pred_early_stop_margin": 1},
    ],
)
def test_a_users_lightgbm_gets_its_own_margins(options, monkeypatch):
    X, y = table()
    learner = lgb.LGBMClassifier(n_estimators=8, n_jobs=1, **options)
    model = ro.DownsampledClassifier(learner, keep=0.3, random_state=0).fit(X, y)
    X["kind"] = (
        X["kind"].cat.rename_categories({"2": "new"}).cat.reorder_categories(["0", "1", "new", "3"])
    )
    use_kernels(monkeypatch, True)
    p = model.predict_proba(X)
    use_kernels(monkeypatch, False)
    np.testing.assert_allclose(p, model.predict_proba(X), rtol=1e-12)


@pytest.fixture(scope="module")
def fitted():
    X, y = table()
    return ro.DownsampledClassifier(keep=0.3, random_state=0).fit(X, y), pd.concat([X] * 12)


def test_several_threads_can_score_with_one_model(fitted):
    model, X = fitted
    ro.save(model, "m")
    fresh, expected = ro.load("m"), model.predict_proba(X)
    with ThreadPoolExecutor(4) as pool:
        for p in pool.map(fresh.predict_proba, [X] * 8):
            np.testing.assert_array_equal(p, expected)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system can't fork")
@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")
@pytest.mark.parametrize("rows", [100, 60_000])
@pytest.mark.parametrize("compiled", [True, False])
def test_a_forked_process_can_score(fitted, rows, compiled, monkeypatch):
    model, X = fitted[0], fitted[1][:rows]
    use_kernels(monkeypatch, True)
    expected = model.predict_proba(X)
    use_kernels(monkeypatch, compiled)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(not np.array_equal(model.predict_proba(X), expected)), daemon=True
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0


def test_a_pickle_holds_no_compiled_layout(fitted):
    model, X = fitted
    model.predict_proba(X)
    ensemble = pickle.loads(pickle.dumps(model_of(model).scoring.portable().ensemble))
    assert set(vars(ensemble)) == {"models", "member", "kind", "intercept"}
    assert set(vars(ensemble.models[0])) == {"text"}
