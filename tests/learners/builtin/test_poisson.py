"""`Poisson` and `rate_ratios`, against scikit-learn, hand calculations and known truths."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import t as student
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import d2_tweedie_score

import rareodds as ro

from helpers import simulate_policies


@pytest.fixture(scope="module")
def policies():
    X, claims, _ = simulate_policies(6000, 0, level=3)
    return X, claims


@pytest.fixture(scope="module")
def bare(policies):
    return ro.Poisson().fit(*policies, "years")


def log_widths(model):
    return np.array([np.ptp(np.log(term.interval)) for term in ro.rate_ratios(model).terms])


def design_of(X):
    return np.c_[X["age"], X["power"], X["zone"] == "city", X["zone"] == "country"]


def test_it_is_scikit_learns_poisson_regression(policies):
    X, claims = policies
    weight = np.random.default_rng(0).integers(0, 3, len(X))
    ours = ro.Poisson(l2_regularization=1e-9).fit(X, claims, "years", weight)
    theirs = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)
    theirs.fit(design_of(X), claims / X["years"], weight * X["years"])
    expected = theirs.predict(design_of(X)) * X["years"]
    np.testing.assert_allclose(ours.predict(X, "years"), expected, rtol=1e-6)
    assert list(ours.feature_names_in_) == ["age", "power", "zone"]


def test_its_score_is_the_share_of_deviance_explained(policies, bare):
    X, claims = policies
    years = X["years"]
    expected = d2_tweedie_score(claims / years, bare.predict(X), sample_weight=years, power=1)
    assert bare.score(X, claims) == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_exposure_changes_only_the_unit_of_the_rate(policies, bare, unit):
    X, claims = policies
    other = ro.Poisson().fit(X.drop(columns="years"), claims, X["years"] * unit)
    np.testing.assert_allclose(other.predict(X) * unit, bare.predict(X), rtol=1e-9)
    np.testing.assert_allclose(log_widths(other), log_widths(bare), rtol=1e-6)


@pytest.mark.parametrize("level", [1e6, 1e15])
def test_it_converges_on_large_counts_with_no_zeros_and_a_copied_column(level):
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 500)
    X, rate = np.c_[x, x], level * np.exp(2 * x)
    model = ro.Poisson().fit(X, rng.poisson(rate))
    np.testing.assert_allclose(model.predict(X), rate, rtol=1e-3)


def test_bad_counts_are_refused_and_rows_with_no_exposure_set_aside():
    X = np.arange(4.0)[:, None]
    with pytest.raises(ValueError, match="whole numbers"):
        ro.Poisson().fit(X, [0, 1, 0.5, 2])
    with pytest.raises(ValueError, match="above 0 wherever events"):
        ro.Poisson().fit(X, [0, 1, 0, 2], [1, 0, 1, 1])
    with_idle_row = ro.Poisson().fit(X, [0, 1, 0, 2], [0, 1, 1, 2])
    without = ro.Poisson().fit(X[1:], [1, 0, 2], [1, 1, 2])
    np.testing.assert_allclose(with_idle_row.predict(X), without.predict(X))


def test_intervals_are_those_of_the_sandwich(policies):
    X, claims = policies
    model = ro.Poisson(l2_regularization=1e-9).fit(X, claims, "years")
    design, expected = np.c_[np.ones(len(X)), design_of(X)], model.predict(X, "years")
    bread = np.linalg.inv(design.T @ (design * expected[:, None]))
    leverage = expected * np.einsum("ij,jk,ik->i", design, bread, design)
    gradients = design * ((claims - expected) / (1 - leverage))[:, None]
    errors = np.sqrt(np.diag(bread @ gradients.T @ gradients @ bread))[1:]
    np.testing.assert_allclose(log_widths(model), 2 * student.ppf(0.975, len(X)) * errors, 1e-3)


def test_claims_that_come_in_threes_tell_no_more_than_single_ones(policies, bare):
    X, claims = policies
    tripled = ro.Poisson().fit(X, 3 * claims, "years")
    np.testing.assert_allclose(log_widths(tripled), log_widths(bare), rtol=0.01)


def test_copies_of_a_row_in_one_group_tell_no_more_than_the_row(policies, bare):
    X, claims = policies
    rows = np.repeat(np.arange(len(X)), 3)
    model = ro.DownsampledRegressor(ro.Poisson(), keep=1, random_state=0)
    model.fit(X.iloc[rows], claims[rows], "years", groups=rows)
    np.testing.assert_allclose(log_widths(model), log_widths(bare), rtol=0.02)


@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_a_sample_gives_the_true_ratios_with_wider_intervals(sampling):
    X, claims, _ = simulate_policies(30_000, 0)
    model = ro.DownsampledRegressor(ro.Poisson(), keep=0.1, sampling=sampling, random_state=0)
    terms = ro.rate_ratios(model.fit(X, claims, "years")).terms
    errors = [term.coefficient for term in terms] - np.array([-0.025, 0.4, *np.log([1.5, 0.7])])
    assert (abs(errors) < 0.75 * log_widths(model)).all()
    assert (log_widths(model) > log_widths(ro.Poisson().fit(X, claims, "years"))).all()


def test_multiplying_the_ratios_rebuilds_the_tariff(policies):
    X, claims = policies
    X = X.assign(power=X["power"].mask(X.index % 9 == 0) + 2000.123)
    model = ro.DownsampledRegressor(ro.Poisson(), keep=0.5, random_state=0).fit(X, claims, "years")
    tariff = json.loads(json.dumps(ro.rate_ratios(model).to_dict()))
    rate = np.full(len(X), tariff["base_rate"])
    for term in tariff["terms"]:
        values = X[term["column"]]
        if term["level"] is None:
            times = (values - tariff["references"][term["column"]]).fillna(0)
        else:
            times = values.isna() if term["level"] == "missing" else values == term["level"]
        rate *= term["rate_ratio"] ** times.to_numpy(float)
    np.testing.assert_allclose(rate, model.predict(X), rtol=1e-10)
    assert tariff["references"]["zone"] == "town"
    assert tariff["references"]["power"] not in set(X["power"])


def test_the_reference_row_of_a_date_has_the_base_rate():
    rng = np.random.default_rng(0)
    born = pd.Timestamp("1960-01-01") + pd.to_timedelta(rng.integers(0, 14_000, 2000), "D")
    X = pd.DataFrame({"born": born})
    model = ro.Poisson(numeric_features=["born"]).fit(X, rng.poisson((born.year - 1950) / 30))
    ratios = ro.rate_ratios(model)
    month = pd.Timestamp(ratios.references["born"])
    week = pd.date_range(month, periods=7)
    day = week[week.day_name() == ratios.references["weekday of born"]]
    trend = ratios.terms[0].rate_ratio ** ((day[0] - month).days / 365.25)
    assert model.predict(pd.DataFrame({"born": day})) == pytest.approx([ratios.base_rate * trend])


def test_only_a_category_with_no_events_is_separated():
    X = pd.DataFrame({"kind": ["usual"] * 200 + ["never"] * 50 + ["always"] * 50})
    ratios = ro.rate_ratios(ro.Poisson().fit(X, [0, 1] * 100 + [0] * 50 + [1, 2] * 25))
    always, never = ratios.terms
    assert never.interval[0] == 0
    assert always.interval[0] < 3 < always.interval[1] < 4
    assert [finding.code for finding in ratios.findings] == ["separation"]


def test_ids_stay_out_of_text_and_json():
    X = pd.DataFrame({"customer": [f"secret{row % 30}" for row in range(600)]})
    counts = np.random.default_rng(0).poisson(1, 600)
    ratios = ro.rate_ratios(ro.Poisson(categorical_features=["customer"]).fit(X, counts))
    assert "secret" in ratios.references["customer"] and len(ratios.terms) == 29
    assert "secret" not in repr(ratios) + json.dumps(ratios.to_dict())
    assert "rate_ratios(model).terms" in repr(ratios)
    assert pickle.loads(pickle.dumps(ratios)).to_dict() == ratios.to_dict()


def test_each_kind_of_ratio_points_to_the_other(policies, bare):
    X, claims = policies
    with pytest.raises(ValueError, match=r"no odds ratios\. Use rareodds\.rate_ratios"):
        ro.odds_ratios(bare)
    with pytest.raises(ValueError, match=r"no rate ratios\. Use rareodds\.odds_ratios"):
        ro.rate_ratios(ro.Logistic().fit(X, claims > 0))
    trees = ro.DownsampledRegressor(ro.BoostedTrees(n_estimators=3), n_jobs=1)
    with pytest.raises(ValueError, match=r"no rate ratios\. Fit DownsampledRegressor"):
        ro.rate_ratios(trees.fit(X, claims, "years"))


def test_a_tariff_from_a_small_sample_balances_on_its_table(policies):
    X, claims = policies
    model = ro.DownsampledRegressor(ro.Poisson(), keep=0.05, random_state=0).fit(X, claims, "years")
    assert model.predict(X, "years").sum() == pytest.approx(claims.sum(), rel=1e-9)


def test_a_dropped_zero_with_a_wild_value_bends_the_slope_as_it_does_on_all_rows():
    rng = np.random.default_rng(1)
    x = rng.standard_normal((10_000, 1))
    claims = rng.poisson(0.05 * np.exp(0.5 * x[:, 0]))
    x[0], claims[0] = 22, 0
    model = ro.DownsampledRegressor(ro.Poisson(), keep=0.05, sampling="uniform", random_state=0)
    assert 0 not in model.fit(x, claims).sample_indices_
    on_all_rows = ro.Poisson().fit(x, claims)
    usual = [[-1.0], [1.0]]
    np.testing.assert_allclose(model.estimator_.predict(usual), on_all_rows.predict(usual), 0.05)


def test_a_table_of_strata_keeps_the_regression_on_all_its_rows():
    age, smokes = np.indices((5, 2)).reshape(2, -1)
    X = pd.DataFrame({"age": age.astype(str), "smokes": smokes}).replace({"age": {"0": "young"}})
    years = np.array([20, 50, 10, 40, 6, 30, 3, 12, 1.5, 5]) * 1000
    deaths = (years * 2e-4 * np.exp(1.2 * age + 0.4 * smokes)).round()
    model = ro.DownsampledRegressor(ro.Poisson(), random_state=0).fit(X, deaths, years)
    np.testing.assert_allclose(model.predict(X), ro.Poisson().fit(X, deaths, years).predict(X))
    assert model.findings_ == []
