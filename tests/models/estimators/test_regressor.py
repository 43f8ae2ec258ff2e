"""`DownsampledRegressor` with its default learner, against known rates."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import d2_tweedie_score

import rareodds as ro

from helpers import simulate_policies


def fit(X, y, exposure="years", estimator=None, **options):
    fit_arguments = {
        name: options.pop(name)
        for name in ("sample_weight", "keep_rate", "groups", "time")
        if name in options
    }
    model = ro.DownsampledRegressor(estimator, random_state=0, **options)
    return model.fit(X, y, exposure, **fit_arguments)


def codes(model):
    return [finding.code for finding in model.findings_]


@pytest.fixture(scope="module")
def policies():
    return simulate_policies(60_000, 0)


@pytest.fixture(scope="module")
def model(policies):
    X, claims, _ = policies
    return fit(X, claims)


def level(model, X, claims, rate):
    """Return the predicted over the true rate for a full year, without the luck of the claims."""
    return model.predict(X).sum() / rate.sum() / (claims.sum() / (rate @ X["years"]))


def test_a_full_years_rate_is_right_although_the_young_have_less_exposure(model, policies):
    X, _, rate = policies
    assert len(model.sample_indices_) < len(X) / 4
    assert level(model, *policies) == pytest.approx(1, abs=0.03)
    assert np.corrcoef(np.log(model.predict(X)), np.log(rate))[0, 1] > 0.9
    assert codes(model) == []


@pytest.mark.parametrize("sampling", ["informed", "uniform"])
def test_clustered_claims_keep_their_level_and_are_called_overdispersed(sampling):
    policies = simulate_policies(100_000, 1, clustered=True)
    model = fit(*policies[:2], keep=0.05, sampling=sampling)
    assert level(model, *policies) == pytest.approx(1, abs=0.07)
    assert codes(model) == ["overdispersed"]


@pytest.mark.parametrize("share_in_city", [0.5, 0.01])
def test_a_zone_whose_claims_come_in_clusters_gets_no_higher_rate_for_that(share_in_city):
    rng = np.random.default_rng(0)
    is_city = rng.random(100_000) < share_in_city
    # In the city, claims come three at a time.
    claims = np.where(is_city, 3 * rng.poisson(0.06, 100_000), rng.poisson(0.06, 100_000))
    model = fit(is_city[:, None].astype(float), claims, None, keep=0.2, sampling="uniform")
    rates = [claims[~is_city].mean(), claims[is_city].mean()]
    in_country, in_city = model.predict([[0.0], [1.0]]) / rates
    assert in_country == pytest.approx(1, abs=0.05)
    # Trees shrink a small zone's rate toward the others'.
    assert 0.8 < in_city < 1.1


def test_the_expected_count_is_the_rate_times_the_exposure(model, policies):
    X = policies[0].head(50)
    rate = model.predict(X.drop(columns="years"))
    assert model.predict(X.assign(years=9.0)).tolist() == rate.tolist()
    assert model.predict(X, "years").tolist() == (rate * X["years"]).tolist()
    assert model.predict(X, 3).tolist() == (rate * 3).tolist()
    record = X.iloc[0].to_dict()
    assert model.predict(record, "years") == pytest.approx(rate[0] * record["years"], rel=1e-12)


def test_the_unit_of_the_exposure_changes_the_rate_by_its_factor_alone(model, policies):
    X, claims, _ = policies
    seconds_in_year = 2.0**25
    in_seconds = fit(X.assign(years=X["years"] * seconds_in_year), claims)
    np.testing.assert_allclose(in_seconds.predict(X) * seconds_in_year, model.predict(X), rtol=1e-4)


@pytest.mark.parametrize("as_given", [lambda years: years, lambda years: years.to_numpy("float32")])
def test_a_column_that_holds_the_exposure_is_no_feature(as_given):
    X, claims, _ = simulate_policies(3000, 2, level=3)
    model = fit(X, claims, as_given(X["years"]))
    assert model.feature_names_in_.tolist() == ["age", "power", "zone"]
    assert "exposure_left_out" in codes(model)


def test_a_matrix_that_holds_the_exposure_is_refused():
    X, claims, _ = simulate_policies(3000, 2)
    with pytest.raises(ValueError, match=r"X\[:, 1\] holds the exposure"):
        fit(X[["age", "years"]].to_numpy(), claims, X["years"])


def test_an_extract_with_keep_rates_by_zone_gives_the_populations_rates(policies):
    X, claims, _ = policies
    keep_rate = np.where(X["zone"] == "town", 0.1, 0.5)
    is_kept = (claims > 0) | (np.random.default_rng(1).random(len(X)) < keep_rate)
    model = fit(X[is_kept], claims[is_kept], keep_rate=keep_rate[is_kept])
    by_zone = pd.DataFrame({"claims": claims, "expected": model.predict(X, "years")})
    sums = by_zone.groupby(X["zone"]).sum()
    np.testing.assert_allclose(sums["expected"], sums["claims"], rtol=0.15)


def test_weights_count_as_repeated_rows():
    X = np.zeros((2000, 1))
    claims = np.tile([2, 1] + [0] * 18, 100)
    weight = np.where(claims == 2, 3.0, 1.0)
    model = fit(X, claims, 0.5, sample_weight=weight, keep=0.2)
    assert model.predict(X[:1])[0] == pytest.approx((3 * 2 + 1) / (0.5 * (3 + 19)), rel=0.01)


def test_with_a_time_the_latest_rows_set_the_level():
    early, late = simulate_policies(40_000, 3), simulate_policies(20_000, 4, level=2)
    X, claims = pd.concat([early[0], late[0]]), np.append(early[1], late[1])
    model = fit(X, claims, time=np.arange(len(X)))
    assert level(model, *late) == pytest.approx(1, abs=0.12)


def test_ids_are_read_by_their_claims_over_their_exposure():
    rng = np.random.default_rng(5)
    broker = rng.integers(200, size=60_000)
    rate = np.exp(rng.normal(-2.5, 0.6, 200))[broker]
    # Without the exposure, a broker of long policies would look like one of risky ones.
    years = np.exp(rng.normal(0, 1, 200))[broker]
    X = pd.DataFrame({"broker": np.char.add("b", broker.astype(str))})
    model = fit(X, rng.poisson(rate * years), years)
    assert np.corrcoef(np.log(model.predict(X)), np.log(rate))[0, 1] > 0.85


def test_a_monotone_constraint_holds_for_the_rate(policies):
    X, claims, _ = policies
    model = fit(
        X, claims, estimator=ro.BoostedTrees(monotonic_cst={"age": -1}), groups=X.index // 3
    )
    rate = model.predict(pd.DataFrame({"age": np.arange(18, 81), "power": 0.0, "zone": "city"}))
    assert (np.diff(rate) <= 0).all()
    assert rate[0] > 2 * rate[-1]


@pytest.mark.parametrize("zeros", [0, 1])
def test_counts_need_no_zeros(zeros):
    rng = np.random.default_rng(6)
    x, people = rng.random(600), rng.uniform(5000, 50_000, 600)
    cases = rng.poisson(0.01 * np.exp(x) * people)
    cases[:zeros] = 0
    people[:zeros] = 1
    model = fit(x[:, None], cases, people)
    np.testing.assert_allclose(model.predict([[0.2], [0.8]]), 0.01 * np.exp([0.2, 0.8]), rtol=0.05)


def test_a_target_of_true_and_false_is_a_count(policies):
    X, claims, _ = policies
    model = fit(pl.from_pandas(X), pl.Series("has_claim", claims > 0))
    assert model.predict(X, "years").sum() == pytest.approx((claims > 0).sum(), rel=0.03)


def test_rows_with_neither_exposure_nor_events_are_set_aside_and_counted():
    X, claims, _ = simulate_policies(4000, 7, level=3)
    padded = pd.concat([X.head(30).assign(years=0.0), X])
    model = fit(padded, np.append(np.zeros(30), claims))
    assert model.predict(X).tolist() == fit(X, claims).predict(X).tolist()
    assert model.sample_indices_.min() >= 30
    (finding,) = [finding for finding in model.findings_ if finding.code == "no_exposure"]
    assert "sets aside 30 of" in finding.message


def test_pending_rows_need_neither_count_nor_exposure():
    X, claims, _ = simulate_policies(6000, 8, level=5)
    day = np.arange(6000) // 60
    is_young = day > 89
    known = pd.Series(np.where(is_young & (claims == 0), np.nan, claims))
    model = fit(X.assign(years=X["years"].mask(is_young)), known, time=day, gap=10)
    (finding,) = [finding for finding in model.findings_ if finding.code == "pending_rows"]
    assert "600 " in finding.message
    assert f" {np.count_nonzero(claims[is_young])} " in finding.message


@pytest.mark.parametrize(
    ("claims", "years", "message"),
    [
        (-1, 1.0, "Column 'claims' must hold finite counts of 0 or more, but row 3 has -1"),
        (0.5, 1.0, "Column 'claims' must hold whole numbers of events, but row 3 has 0.5"),
        (np.nan, 1.0, "Column 'claims' needs a count in every row, but row 3 is empty"),
        (0, -0.1, "Column 'years' must hold finite numbers of 0 or more, but row 3 has -0.1"),
        (0, np.nan, "Column 'years' must hold finite numbers of 0 or more, but row 3 is empty"),
        (2, 0.0, "Column 'years' must be above 0 wherever events were counted, but row 3 has 0"),
    ],
)
def test_a_bad_count_or_exposure_is_named_with_its_column_and_row(claims, years, message):
    table = pd.DataFrame({"x": 1.0, "claims": [1.0, 0, claims, 1, 0], "years": [1, 1, years, 1, 1]})
    with pytest.raises(ValueError, match=message):
        fit(table[["x", "years"]], table["claims"])


def test_durations_are_no_exposure_until_they_have_a_unit():
    with pytest.raises(ValueError, match="holds dates or durations"):
        fit(np.eye(4), [0, 1, 2, 0], pd.to_timedelta([1, 2, 3, 4], unit="D"))


@pytest.mark.parametrize("learner", [ro.Forest(), ro.Logistic()])
def test_a_learner_of_labels_is_refused(learner):
    with pytest.raises(ValueError, match="can't learn counts"):
        fit(np.eye(6), [0, 1, 2, 0, 1, 0], None, learner)


def test_the_score_is_the_share_of_the_deviance_explained(model):
    X, claims, _ = simulate_policies(5000, 9)
    expected = d2_tweedie_score(
        claims / X["years"], model.predict(X), sample_weight=X["years"], power=1
    )
    assert model.score(X, claims) == pytest.approx(expected)


def test_a_pickle_gives_the_same_rates(model, policies):
    X = policies[0].head(100)
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == model.predict(X).tolist()


def test_neither_the_regressor_nor_its_trees_give_probabilities(model, policies):
    assert not hasattr(model, "threshold_")
    with pytest.raises(ValueError, match="has learnt counts"):
        model.estimator_.predict_proba(policies[0])
    with pytest.raises(ValueError, match="Pass the DownsampledRegressor"):
        ro.to_sql(model.estimator_, dialect="duckdb", table="policies")


def test_zeros_are_kept_by_their_exposure_so_that_a_small_sample_has_the_right_rates():
    rng = np.random.default_rng(8)
    x, years = rng.standard_normal((30_000, 1)), rng.lognormal(-4, 3, 30_000)
    rate = 0.05 * np.exp(0.5 * x[:, 0])
    claims = rng.poisson(rate * years)
    model = fit(x, claims, years, keep=0.02)
    is_kept = np.isin(np.arange(len(x)), model.sample_indices_)
    # A fiftieth of the zeros holds far more than a fiftieth of their exposure.
    assert np.average(is_kept[claims == 0], weights=years[claims == 0]) > 0.15
    assert model.predict(x).sum() == pytest.approx(rate.sum(), rel=0.08)


def test_trees_learn_from_a_short_table_of_strata_whose_few_zeros_show_no_leak():
    rng = np.random.default_rng(9)
    band, region, sex = np.indices((8, 8, 2)).reshape(3, -1)
    X = pd.DataFrame({"band": band, "region": region, "sex": sex}).astype(str).radd("c")
    people = np.where((band == 0) & (region < 2), 1.0, 5000.0)
    cases = rng.poisson(0.005 * np.exp(0.4 * band + 0.1 * region + 0.2 * sex) * people)
    model = fit(X, cases, people)
    assert model.score(X, cases, exposure=people) > 0.95
    assert "label_leak" not in codes(model)


def test_a_column_of_weights_with_no_exposure_gets_a_warning():
    X, claims, _ = simulate_policies(2000, 2, level=3)
    years = X.pop("years")
    with pytest.warns(UserWarning, match="'years' is the weight"):
        fit(X, claims, None, ro.Poisson(), sample_weight=years)
    assert "weight_without_exposure" not in codes(
        fit(X, claims, 1, ro.Poisson(), sample_weight=years)
    )
