import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import KFold

import rareodds as ro
from rareodds._core.encoding_folds import EncodingFolds
from rareodds._core.rows import Rows
from rareodds._features.schema import Schema
from rareodds._features.target_encoding import TargetEncoder, count_in_memory

from helpers import codes, simulate, simulate_ads, thin


def encoder_of(X, rows, parts):
    rows = replace(rows, encoding_fold=parts.of(rows, np.arange(len(rows))))
    schema = Schema.fit(X)
    counts = count_in_memory(X, rows, schema, parts)
    encoder = TargetEncoder(counts, schema.columns(X), rows.y, rows.weight)
    return encoder, encoder.schema(schema), rows.encoding_fold


def encoded(X, rows, parts, held_parts=()):
    encoder, schema, part = encoder_of(X, rows, parts)
    held = np.isin(part, held_parts)
    return encoder.cross_fitted(schema.transform(X), schema, np.arange(len(X)), held), held


@pytest.fixture(scope="module")
def small():
    X, y, _ = simulate_ads(3000, 0, ads=100, intercept=-2)
    return X[["ad"]], y == 1


def test_the_table_is_the_shrunk_lift_and_the_share_in_the_population():
    X = pd.DataFrame({"ad": ["a"] * 4 + ["b"] * 2 + [f"n{n}" for n in range(60)]})
    y = np.isin(np.arange(66), [0, 1, 6])
    rows = Rows(y, weight=np.where(np.arange(66) == 2, 3.0, 1.0), keep_rate=0.5)
    schema = encoder_of(X, rows, EncodingFolds(0, count=1))[1]
    # The population is 3 events and 130 negatives, of which "a" has 2 and 8, and "b" 0 and 4.
    expected = [[3 / (1 + 30 / 133), 10 / 133], [1 / (1 + 12 / 133), 4 / 133], [1, 0], [np.nan] * 2]
    matrix = schema.transform(pd.DataFrame({"ad": ["a", "b", "new", None]}))
    np.testing.assert_allclose(matrix, expected, rtol=1e-6)


@pytest.mark.parametrize("keep_rate", [1.0, 0.1])
@pytest.mark.parametrize("groups", [None, np.arange(3000) // 10])
def test_no_label_of_a_row_or_its_group_reaches_its_encoding(small, keep_rate, groups):
    X, y = small
    rows = Rows(y, keep_rate=keep_rate, groups=groups)
    before = encoded(X, rows, EncodingFolds(0), range(5))[0]
    for row in range(0, 3000, 300):
        own = np.arange(3000) == row if groups is None else groups == groups[row]
        after = encoded(X, replace(rows, y=y ^ own), EncodingFolds(0), range(5))[0]
        np.testing.assert_array_equal(after[own], before[own])
        assert (after != before).any()


def test_no_held_out_label_reaches_a_row_that_trains(small):
    X, y = small
    before, held = encoded(X, Rows(y, keep_rate=0.1), EncodingFolds(0), range(5))
    after, _ = encoded(X, Rows(y ^ held, keep_rate=0.1), EncodingFolds(0), range(5))
    np.testing.assert_array_equal(after[~held], before[~held])
    assert (after[held] != before[held]).any()


def test_nothing_comes_from_the_future_or_the_gap(small):
    X, y = small
    time = np.arange(3000.0)
    parts = EncodingFolds.plan(0, time[y], gap=200)
    before = encoded(X, Rows(y, time=time), parts)[0]
    after = encoded(X, Rows(y ^ (time >= 1500), time=time), parts)[0]
    np.testing.assert_array_equal(after[time < 1700], before[time < 1700])
    assert (after[time > 2200] != before[time > 2200]).any()


def fit(X, y, learner=None, fit_params=None, **options):
    model = ro.DownsampledClassifier(learner, **{"keep": 0.1, "random_state": 0} | options)
    return model.fit(X, y, **fit_params or {})


@pytest.mark.parametrize(
    "train",
    [
        fit,
        lambda X, y: fit(X, y, ro.Forest(50, min_samples_leaf=10)),
        lambda X, y: fit(X, y, cv=KFold(3)),
        lambda X, y: fit(X, y, fit_params={"time": np.arange(len(y))}),
        lambda X, y: fit(X, y, fit_params={"groups": np.arange(len(y)) // 5}),
        lambda X, y: ro.BoostedTrees(random_state=0).fit(X, y),
    ],
    ids=["boosted", "forest", "splitter", "time", "groups", "bare"],
)
def test_ids_are_learnt_and_the_odds_stay_true(train):
    X, y, _ = simulate_ads(100_000, 0)
    X_new, y_new, truth = simulate_ads(50_000, 1)
    p = train(X, y).predict_proba(X_new)[:, 1]
    assert roc_auc_score(y_new, p) > roc_auc_score(y_new, truth) - 0.09
    assert p.mean() == pytest.approx(truth.mean(), rel=0.12)


def test_a_small_table_of_ids_keeps_its_base_rate():
    X_new, _, _ = simulate_ads(30_000, 99, ads=300)
    levels = []
    for seed in range(6):
        X, y, _ = simulate_ads(40_000, seed, ads=300)
        model = ro.DownsampledClassifier(keep=0.1, sampling="uniform", random_state=seed).fit(X, y)
        levels.append(model.predict_proba(X_new)[:, 1].mean() / y.mean())
    # One fit varies by about 1.3%, so this is about three standard errors.
    assert np.mean(levels) == pytest.approx(1, abs=0.015)


def test_an_extract_with_weights_gives_the_populations_rates():
    X, y, _ = simulate_ads(300_000, 0)
    rate = np.where(X["ad"].str[-1] < "5", 0.05, 0.3)
    kept = thin(y, rate, np.random.default_rng(1))
    given = {"keep_rate": rate[kept], "sample_weight": np.full(kept.sum(), 7.0)}
    model = fit(X[kept], y[kept], fit_params=given, keep=0.5)
    X_new, _, truth = simulate_ads(50_000, 2)
    p, low = model.predict_proba(X_new)[:, 1], X_new["ad"].str[-1] < "5"
    for side in (low, ~low):
        assert p[side].mean() == pytest.approx(truth[side].mean(), rel=0.08)


@pytest.mark.parametrize("skew", [0, 1])
def test_ids_that_are_pure_noise_cost_under_a_hundredth(skew):
    X, y, _ = simulate(160_000, 0, -4.5)
    chance = 1 / np.arange(1, 3001) ** skew
    ids = np.random.default_rng(1).choice(3000, len(y), p=chance / chance.sum()).astype(str)
    plain = pd.DataFrame(X, columns=list("abcde"))
    losses = [
        log_loss(y[80_000:], fit(rows[:80_000], y[:80_000]).predict_proba(rows[80_000:]))
        for rows in (plain, plain.assign(ad=ids))
    ]
    assert losses[1] < 1.01 * losses[0]


def test_the_file_holds_the_ids_unless_told_not_to_and_never_a_unique_column():
    X, y, _ = simulate_ads(20_000, 0, intercept=-3)
    X = X.assign(token=[f"t{row}" for row in range(len(y))])
    for encoding, tables in ((True, ["values/0.json"]), (False, [])):
        model = fit(X, y, ro.BoostedTrees(10, target_encoding=encoding))
        ro.save(model, "m")
        with zipfile.ZipFile("m") as archive:
            assert [name for name in archive.namelist() if name.startswith("values")] == tables
            assert not any(b'"t19999"' in archive.read(name) for name in archive.namelist())
        np.testing.assert_array_equal(ro.load("m").predict_proba(X), model.predict_proba(X))
        assert "id_column" in codes(model.findings_)


def test_counts_as_weights_do_not_give_the_labels_away():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.integers(3, size=60_000), "shop": rng.integers(600, size=60_000)})
    X, p = X.astype({"shop": str}), expit(-4 + X["a"].to_numpy())
    counted = X.assign(y=rng.random(len(p)) < p).value_counts().reset_index()
    model = ro.DownsampledClassifier(random_state=0)
    model.fit(counted[["a", "shop"]], counted["y"], sample_weight=counted["count"])
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(p.mean(), rel=0.1)
    assert "not_target_encoded" in codes(model.findings_)


def test_too_few_moments_to_encode_from_are_reported():
    X, y, _ = simulate(10_000, 0, -3)
    X = pd.DataFrame({"x": X[:, 0], "shop": (np.arange(len(y)) % 200).astype(str)})
    model = ro.DownsampledClassifier(random_state=0).fit(X, y, time=np.arange(len(y)) // 2000)
    assert "finer time" in next(f for f in model.findings_ if f.code == "not_target_encoded").remedy
