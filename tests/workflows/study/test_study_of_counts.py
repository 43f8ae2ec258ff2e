"""`study` and `sweep` where the outcome is a count."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import mean_poisson_deviance

import rareodds as ro

from helpers import codes, simulate_policies, thin

VARIANTS = ["full", "downsampled", "uniform", "informed"]
QUICK = {"exposure": "years", "keep": 0.2, "skip_full": True, "random_state": 0}


@pytest.fixture(scope="module")
def policies():
    return simulate_policies(12_000, 0, level=2)


@pytest.fixture(scope="module")
def studied(policies):
    X, claims, _ = policies
    return ro.study(X, claims, ro.Poisson(), exposure="years", keep=0.1, by=X.zone, random_state=1)


def test_only_the_sample_at_face_value_misses_the_true_rate(policies, studied):
    X, claims, rate = policies
    years, true_rate = X.years.to_numpy()[studied.test_indices], rate[studied.test_indices]
    level = {name: years @ p / (years @ true_rate) for name, p in studied.predictions.items()}
    assert list(level) == VARIANTS
    assert [level[name] for name in ("full", "uniform", "informed")] == pytest.approx(
        [1, 1, 1], abs=0.1
    )
    # With a tenth of the zeros, the sample holds all the events in a fraction of the exposure.
    has_events = np.mean(claims > 0)
    assert level["downsampled"] == pytest.approx(1 / (0.1 + 0.9 * has_events), rel=0.2)
    winners = {(each.first, each.metric): each.winner for each in studied.differences}
    assert winners["downsampled", "deviance"] == studied.recommended == "informed"


@pytest.mark.parametrize("name", VARIANTS)
def test_each_model_gives_the_reported_figures(policies, studied, name):
    X, claims, _ = policies
    X, claims = X.iloc[studied.test_indices], claims[studied.test_indices]
    model, variant = studied.models[name], studied.variants[name]
    expected = model.predict(X, exposure="years")
    assert list(model.feature_names_in_) == ["age", "power", "zone"]
    assert variant.deviance == pytest.approx(mean_poisson_deviance(claims, expected))
    assert variant.actual_over_expected == pytest.approx(claims.sum() / expected.sum())
    assert sum(segment.actual for segment in variant.segments) == claims.sum()


def test_the_models_are_those_that_a_user_would_fit_on_the_training_rows(policies, studied):
    X, claims, _ = policies
    train = np.setdiff1d(np.arange(len(X)), studied.test_indices)
    sample = train[studied.models["uniform"].sample_indices_]
    for name, rows in (("informed", train), ("downsampled", sample)):
        again = clone(studied.models[name]).fit(X.iloc[rows], claims[rows], exposure="years")
        assert again.predict(X.iloc[studied.test_indices]) == pytest.approx(
            studied.predictions[name]
        )
    assert studied.variants["downsampled"].keep_rate == pytest.approx(0.1, abs=1e-3)


def test_a_separate_test_table_brings_its_own_exposure(policies):
    X, claims, _ = policies
    later, later_claims = X[8000:].copy(), claims[8000:]
    unexposed = np.flatnonzero(later_claims == 0)[:5]
    later.iloc[unexposed, later.columns.get_loc("years")] = 0
    result = ro.study(X[:8000], claims[:8000], ro.Poisson(), test=(later, later_claims), **QUICK)
    assert result.variants["informed"].exposure == pytest.approx(later.years.sum())
    assert np.setdiff1d(np.arange(4000), result.test_indices).tolist() == unexposed.tolist()
    assert "no_exposure" in codes(result.findings)
    with pytest.raises(ValueError, match="exposure has no values for the rows of a separate"):
        ro.study(X, claims, test=(later.drop(columns="years"), later_claims), **QUICK)


def test_a_rate_that_moves_in_time_is_reported_in_rates():
    earlier, later = simulate_policies(6000, 1, level=2), simulate_policies(2000, 2, level=5)
    X = pd.concat([earlier[0], later[0]])
    claims = np.concatenate([earlier[1], later[1]])
    result = ro.study(X, claims, ro.Poisson(), time=np.arange(8000), test_from=6000, **QUICK)
    drift = next(finding for finding in result.findings if finding.code == "base_rate_drift")
    assert f"{100 * later[1].sum() / later[0].years.sum():.4g} in the test rows" in drift.message
    assert result.test_indices.min() == 6000


def test_an_extract_is_judged_on_the_scale_of_its_population(policies):
    X, claims, _ = policies
    kept = thin(claims > 0, 0.3, np.random.default_rng(5))
    result = ro.study(X[kept], claims[kept], ro.Poisson(), keep_rate=0.3, **QUICK)
    informed = result.variants["informed"]
    assert informed.rate == pytest.approx(claims.sum() / X.years.sum(), rel=0.1)
    assert informed.actual_over_expected == pytest.approx(1, abs=0.15)
    assert result.variants["downsampled"].keep_rate == pytest.approx(0.06, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"threshold": 0.2}, "threshold means nothing for counts"),
        ({"calibration": "beta"}, "calibration means nothing for counts"),
        ({"pos_label": 1}, "pos_label means nothing for counts"),
        ({"estimator": ro.DownsampledClassifier()}, "learns labels and not counts"),
        ({"estimator": ro.Logistic()}, "can't learn counts"),
        ({"y": np.ones(12_000)}, "no zeros that a sample could drop"),
        ({"y": np.arange(12_000) >= 3}, r"Only 3 row\(s\) have a count of 0"),
        ({"y": np.arange(12_000) < 3}, "3 with events, and 11,997 with a count of 0"),
    ],
)
def test_what_means_nothing_for_counts_is_refused(policies, arguments, message):
    X, claims, _ = policies
    with pytest.raises(ValueError, match=message):
        ro.study(**{"X": X, "y": claims, "exposure": "years"} | arguments)


def test_a_sweep_measures_the_deviance_against_a_share_of_what_is_explained(policies, studied):
    X, claims, _ = policies
    # With the study's seed, the sweep has the same test rows and the same samples.
    regressor = ro.DownsampledRegressor(ro.Poisson(), random_state=1)
    result = ro.sweep(X, claims, regressor, exposure="years", keep=[0.1], repeats=1)
    full, informed = studied.variants["full"], studied.variants["informed"]
    point = result.points[1]
    assert (point.deviance, point.gini) == pytest.approx((informed.deviance, informed.gini))
    assert point.loss == pytest.approx(informed.deviance / full.deviance - 1)
    deviance_of_one_rate = full.deviance / (1 - full.deviance_explained)
    explained = deviance_of_one_rate - full.deviance
    assert result.tolerance * full.deviance == pytest.approx(explained / 20, rel=0.05)
    assert "log_loss" not in json.dumps(result.to_dict())
    assert "log loss" not in repr(result)
