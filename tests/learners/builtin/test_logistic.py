import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit, logit

import rareodds as ro

from helpers import codes, run, thin


def loans(rows, seed=0):
    """The truth bends in x, so the linear model is wrong."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "x": rng.standard_normal(rows),
            "income": rng.normal(3000, 800, rows),
            "home": rng.choice(["own", "rent", "other"], rows, p=[0.3, 0.6, 0.1]),
        }
    )
    z = -4 + 0.7 * X["x"] + 0.5 * X["x"] ** 2 - (X["income"] - 3000) / 2000 - (X["home"] == "own")
    return X, (rng.random(rows) < expit(z)).astype(int)


def by_statsmodels(X, y, **options):
    formula = "y ~ x + income + C(home, Treatment('rent'))"
    fit = smf.logit(formula, X.assign(y=y)).fit(disp=0, **options)
    order = [3, 4, 1, 2]
    return fit.params.to_numpy()[order], fit.bse.to_numpy()[order]


def log_ratios(model):
    """The log odds ratios, and their standard errors."""
    terms = ro.odds_ratios(model).terms
    low, high = np.log([term.interval for term in terms]).T
    return np.log([term.odds_ratio for term in terms]), (high - low) / 2 / 1.96


def classifier(**parameters):
    return ro.DownsampledClassifier(ro.Logistic(), random_state=0, **parameters)


def test_on_all_rows_it_is_statsmodels_with_robust_errors():
    X, y = loans(30_000)
    model = ro.Logistic().fit(X, y)
    expected, errors = by_statsmodels(X, y, cov_type="HC0")
    np.testing.assert_allclose(log_ratios(model)[0], expected, rtol=0.005)
    np.testing.assert_allclose(log_ratios(model)[1], errors, rtol=0.01)
    named = [(term.name, term.reference) for term in ro.odds_ratios(model).terms]
    assert named == [
        ("x", None),
        ("income", None),
        ("home = other", "rent"),
        ("home = own", "rent"),
    ]


@pytest.fixture(scope="module")
def population():
    """Many loans, with the log odds ratios of all of them and their standard errors."""
    X, y = loans(100_000)
    return X, y, *by_statsmodels(X, y, cov_type="HC0")


@pytest.mark.parametrize("how", ["informed", "uniform", "upstream"])
def test_a_sample_gives_the_odds_ratios_of_all_rows_where_the_model_is_wrong(population, how):
    X, y, expected, errors = population
    if how == "upstream":
        rate = np.where(X["home"] == "own", 0.05, 0.2)
        kept = thin(y, rate, np.random.default_rng(0))
        model = classifier(keep=1).fit(X[kept], y[kept], keep_rate=rate[kept])
    else:
        model = classifier(keep=0.1, sampling=how).fit(X, y)
    estimates, sample_errors = log_ratios(model)
    assert (sample_errors > errors).all()
    # The sampling's own error is what it adds to that of all rows.
    assert (abs(estimates - expected) < 3 * np.sqrt(sample_errors**2 - errors**2)).all()
    assert model.predict_proba(X)[:, 1].sum() == pytest.approx(y.sum(), rel=0.04)


def test_copies_of_a_row_in_one_group_narrow_no_interval():
    X, y = loans(5000)
    once = log_ratios(classifier(keep=1).fit(X, y))[1]
    index = np.repeat(np.arange(5000), 4)
    np.testing.assert_allclose(
        log_ratios(classifier(keep=1).fit(X.iloc[index], y[index], groups=index))[1],
        once,
        rtol=0.05,
    )
    np.testing.assert_allclose(
        log_ratios(classifier(keep=1).fit(X, y, sample_weight=np.full(5000, 4)))[1], once, rtol=0.05
    )


@pytest.mark.parametrize("calibration", ["auto", "platt", "none"])
@pytest.mark.parametrize("names", [["good", "bad"], [0, 1]])
def test_the_ratios_are_those_of_the_shipped_probability(calibration, names):
    X, y = loans(8000)
    rng = np.random.default_rng(1)
    X["income"] = X["income"].mask(rng.random(len(X)) < 0.1)
    X["opened"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=len(X)), "D")
    ro.save(classifier(keep=0.2, calibration=calibration).fit(X, np.array(names)[y]), "m")
    model = ro.load("m")
    terms = {term.name: term for term in ro.odds_ratios(model).terms}
    row = {"x": 0.0, "income": 2000.0, "home": "rent", "opened": pd.Timestamp("2024-01-01")}

    def ratio(first, second):
        p = model.predict_proba([row | first, row | second])
        return np.exp(np.diff(logit(p[:, list(model.classes_).index(names[1])])))[0]

    assert ratio({}, {"income": 2001.0}) == pytest.approx(terms["income"].odds_ratio, rel=1e-9)
    assert ratio({}, {"home": "own"}) == pytest.approx(terms["home = own"].odds_ratio)
    missing = terms["income is missing"]
    median = {"income": float(missing.reference)}
    assert ratio(median, {"income": None}) == pytest.approx(missing.odds_ratio, rel=1e-4)
    later = {"opened": row["opened"] + pd.Timedelta(weeks=52)}
    assert ratio({}, later) == pytest.approx(terms["opened, per year"].odds_ratio ** (364 / 365.25))
    assert sum(name.startswith("weekday of opened = ") for name in terms) == 6


def test_separation_and_collinear_columns_are_named():
    X, y = loans(20_000)
    assert not ro.odds_ratios(classifier().fit(X, y)).findings
    X.loc[np.flatnonzero(y == 0)[:300], "home"] = "boat"
    X["yearly"] = 12 * X["income"]
    model = classifier().fit(X, y)
    messages = {finding.code: finding.message for finding in model.findings_}
    assert messages["separation"].startswith("Separation in 'home = boat':")
    assert messages["collinear"].startswith("The terms 'income', 'yearly' are")
    boat = next(term for term in ro.odds_ratios(model).terms if term.level == "boat")
    assert boat.interval[0] == 0 < boat.odds_ratio < boat.interval[1] < 1


def test_a_number_that_separates_the_classes_is_named():
    X, _ = loans(3000)
    ratios = ro.odds_ratios(ro.Logistic().fit(X, X["x"] > 1.5))
    assert ratios.findings[0].message.startswith("Separation in 'x':")
    assert ratios.to_dict()["terms"][0]["interval"][1] is None


def test_infinity_and_new_categories_count_as_missing_with_a_warning():
    X, y = loans(3000)
    model = ro.Logistic().fit(X, y)
    row = {"x": X["x"].median(), "income": 0.0, "home": "rent"}
    for change, message in (({"x": np.inf}, "missing in 'x'"), ({"home": "tent"}, "never saw")):
        with pytest.warns(UserWarning, match=message):
            p = model.predict_proba([row, row | change])[:, 1]
        assert p[1] == pytest.approx(p[0], rel=0.05)


def test_a_column_of_noisy_ids_costs_little():
    (X, y), (fresh, truth) = loans(40_000), loans(40_000, 1)
    before = ro.evaluate(truth, classifier().fit(X, y).predict_proba(fresh)).log_loss
    ids = np.random.default_rng(0).integers(400, size=(2, 40_000)).astype(str)
    model = classifier().fit(X.assign(agent=ids[0]), y)
    assert (
        ro.evaluate(truth, model.predict_proba(fresh.assign(agent=ids[1]))).log_loss < 1.03 * before
    )
    assert "separation" not in codes(model.findings_)


def test_what_has_no_odds_ratios_is_refused():
    X, y = loans(3000)
    with pytest.raises(ValueError, match="beta calibration bends"):
        ro.odds_ratios(classifier(calibration="beta").fit(X, y))
    with pytest.raises(ValueError, match="This BoostedTrees has no odds ratios"):
        ro.odds_ratios(ro.DownsampledClassifier().fit(X, y))


def test_the_command_line_fits_it_and_shows_its_ratios():
    X, y = loans(20_000)
    X.assign(y=y).to_csv("t.csv", index=False)
    run("fit", "t.csv", "--target", "y", "--model", "logistic", "--keep", 1, "--out", "m")
    assert "home = own" in run("info", "m").out
    terms = run("info", "m", "--json").json["odds_ratios"]["terms"]
    ratios = [term["odds_ratio"] for term in terms]
    np.testing.assert_allclose(np.log(ratios), by_statsmodels(X, y)[0], rtol=0.01)


def test_one_filler_flattens_no_slope_in_silence():
    X, y = loans(20_000)
    before = ro.odds_ratios(ro.Logistic().fit(X, y)).terms[0].odds_ratio
    for filler in (99_999, 999_999_999):
        X.loc[y.argmax(), "x"] = filler
        ratios = ro.odds_ratios(ro.Logistic().fit(X, y))
        assert codes(ratios.findings) == {"wild_values"}
        assert filler > 1e6 or ratios.terms[0].odds_ratio == pytest.approx(before, rel=0.01)


@pytest.mark.parametrize("weight", [1, 1e6])
@pytest.mark.parametrize(("kind", "count"), [(bool, 300), (int, 5), (str, 5)])
def test_a_flag_with_no_event_is_separated_however_it_is_stored_or_weighted(kind, count, weight):
    X, y = loans(5000)
    X["flag"] = np.isin(X.index, np.flatnonzero(y == 0)[:count]).astype(kind)
    ratios = ro.odds_ratios(ro.Logistic().fit(X, y, np.full(5000, weight)))
    assert codes(ratios.findings) - {"terms_withheld"} == {"separation"}
    assert ratios.terms[-1].interval[0] == 0
    assert count > 5 or ratios.terms[-1].interval[1] > 1


def test_the_reference_of_equally_common_categories_does_not_follow_the_seed():
    X, y = loans(40_000)
    X["home"] = np.random.default_rng(0).choice(list("pqrs"), len(X))
    for seed in range(3):
        model = classifier(keep=0.2).set_params(random_state=seed).fit(X, y)
        assert ro.odds_ratios(model).terms[-1].reference == "p"
