"""`evaluate_counts`: its figures against other sources, its findings, and what it refuses."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import auc, d2_tweedie_score, mean_poisson_deviance
from sklearn.model_selection import KFold, cross_val_score

import rareodds as ro
from rareodds._core.families.counts import read_count_rows
from rareodds._core.metrics import rate_metrics
from rareodds._core.metrics.rate_order import RateOrder
from rareodds._workflows.evaluation.counts.result import measure_counts

from helpers import codes, simulate_policies, thin

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

X, CLAIMS, RATE = simulate_policies(8000, 0, level=4)
YEARS = X["years"].to_numpy()
EXPECTED = RATE * YEARS
FIGURES = ("deviance", "deviance_explained", "gini", "calibration_slope", "dispersion", "rate")


def judge(expected=EXPECTED, y=CLAIMS, **arguments):
    return ro.evaluate_counts(y, expected, **{"exposure": YEARS} | arguments)


def test_the_deviance_and_the_slope_are_those_of_scikit_learn():
    weight = np.random.default_rng(0).uniform(0.5, 2, len(CLAIMS))
    result = judge(sample_weight=weight)
    deviance = mean_poisson_deviance(CLAIMS, EXPECTED, sample_weight=weight)
    assert result.deviance == pytest.approx(deviance)
    in_years = {"sample_weight": weight * YEARS}
    explained = d2_tweedie_score(CLAIMS / YEARS, RATE, power=1, **in_years)
    assert result.deviance_explained == pytest.approx(explained)
    line = PoissonRegressor(alpha=0, tol=1e-10).fit(
        np.log(RATE)[:, None], CLAIMS / YEARS, **in_years
    )
    assert result.calibration_slope == pytest.approx(line.coef_[0], rel=1e-5)
    assert result.actual_over_expected == pytest.approx(weight @ CLAIMS / (weight @ EXPECTED))
    assert result.predicted_over_observed == pytest.approx(1 / result.actual_over_expected)


def test_the_gini_index_is_that_of_the_lorenz_curve_with_ties_as_straight_lines():
    tariff = RATE.round(1) + 0.05
    cells = pd.DataFrame({"years": YEARS, "claims": CLAIMS}).groupby(tariff).sum()
    exposure, events = (np.append(0, cells[name].cumsum() / cells[name].sum()) for name in cells)
    result = judge(tariff * YEARS)
    assert result.gini == pytest.approx(1 - 2 * auc(exposure, events))
    shares = result.lorenz["share_of_exposure"]
    assert result.lorenz["share_of_events"] == pytest.approx(np.interp(shares, exposure, events))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_one_rate_stays_one_band_although_its_expected_counts_are_rounded(dtype):
    result = judge((0.23 * YEARS).astype(dtype))
    assert (result.gini, len(result.bands)) == (0, 1)
    assert np.isnan(result.calibration_slope)


def test_rates_that_lie_densely_are_not_taken_for_ties():
    rows, _ = read_count_rows(np.arange(1000) % 2)
    assert len(RateOrder.of(rows, np.arange(1000) * 1e-7).log_rate) == 1000


def test_bands_have_equal_exposure_and_add_up_as_segments_do():
    result = judge(by=X["zone"])
    assert [band.exposure for band in result.bands] == pytest.approx([YEARS.sum() / 10] * 10, abs=1)
    assert np.all(np.diff([band.predicted for band in result.bands]) > 0)
    assert sum(band.actual for band in result.bands) == CLAIMS.sum()
    is_city = X["zone"] == "city"
    city = result.segments[0]
    assert (city.name, result.segmented_by) == ("city", "zone")
    assert city.actual_over_expected == pytest.approx(
        CLAIMS[is_city].sum() / EXPECTED[is_city].sum()
    )


def test_no_band_shows_fewer_than_ten_rows():
    years = np.append(np.ones(44), 500)
    result = ro.evaluate_counts(np.arange(45) % 3, np.arange(1, 46) * years, exposure=years)
    assert min(band.rows for band in result.bands) >= 10
    assert sum(band.rows for band in result.bands) == 45


def test_a_keep_rate_counts_as_repeated_zeros():
    index = np.repeat(np.arange(2000), np.where(CLAIMS[:2000] > 0, 1, 4))
    repeated = judge(EXPECTED[index], CLAIMS[index], exposure=YEARS[index])
    sampled = judge(EXPECTED[:2000], CLAIMS[:2000], exposure=YEARS[:2000], keep_rate=0.25)
    for name in (*FIGURES, "expected", "exposure"):
        assert getattr(sampled, name) == pytest.approx(getattr(repeated, name)), name


def test_each_derivative_is_the_change_that_a_rows_weight_makes():
    rate = RATE[:60].round(1) + 0.05

    def estimates(weight):
        rows, _ = read_count_rows(CLAIMS[:60], exposure=YEARS[:60], sample_weight=weight)
        deviance = rate_metrics.mean_deviance(rows, rate)
        return [
            deviance,
            rate_metrics.deviance_explained(rows, deviance),
            rate_metrics.dispersion(rows, rate),
            RateOrder.of(rows, np.log(rate)).gini(),
        ]

    weight = np.linspace(1, 2, 60)
    for row in (int(CLAIMS[:60].argmax()), int(CLAIMS[:60].argmin())):
        nudged = weight + 1e-6 * (np.arange(60) == row)
        for before, after in zip(estimates(weight), estimates(nudged), strict=True):
            change = (after.value - before.value) / 1e-6
            assert before.derivative[row] == pytest.approx(change, rel=1e-4)


def test_the_level_has_the_poisson_interval_which_clusters_and_groups_widen():
    def width(result):
        low, high = result.intervals["actual_over_expected"]
        return (high - low) / result.actual_over_expected

    low, high = stats.gamma.ppf([0.025, 0.975], CLAIMS.sum() + 0.5) / CLAIMS.sum()
    assert width(judge()) == pytest.approx(high - low, rel=0.06)
    assert width(judge(4 * EXPECTED, 4 * CLAIMS)) == pytest.approx(width(judge()))
    index = np.repeat(np.arange(len(CLAIMS)), 3)
    copies = judge(EXPECTED[index], CLAIMS[index], exposure=YEARS[index], groups=index)
    assert width(copies) == pytest.approx(width(judge()), rel=0.01)


def test_a_segment_without_events_has_an_interval():
    by = np.where((CLAIMS == 0) & (np.arange(len(CLAIMS)) < 600), "quiet", "rest")
    result = judge(by=by)
    quiet = result.segments[0]
    assert quiet.ratio_interval == pytest.approx((0, 2.51 / quiet.expected), rel=0.15)
    assert "'quiet' (no event)" in result.findings[0].message


def test_rows_without_any_event_can_be_measured_for_a_period():
    rows, _ = read_count_rows(CLAIMS, exposure=YEARS)
    result = measure_counts(rows.take(~rows.y), RATE[~rows.y], with_intervals=True)
    assert result.actual_over_expected == 0
    assert result.deviance == pytest.approx(2 * EXPECTED[~rows.y].mean())
    assert np.isnan([result.gini, result.deviance_explained, result.calibration_slope]).all()


def test_a_few_large_counts_need_no_zeros_and_are_not_few_events():
    expected = np.linspace(200, 900, 40)
    y = np.random.default_rng(0).poisson(expected)
    result = ro.evaluate_counts(y, expected)
    assert result.deviance == pytest.approx(mean_poisson_deviance(y, expected))
    assert not result.findings


def test_a_handful_of_equal_counts_does_not_prove_a_level():
    result = ro.evaluate_counts([1, 1, 1], [0.7, 0.7, 0.7])
    low, high = result.intervals["actual_over_expected"]
    assert low < 1 < high
    assert set(codes(result.findings)) == {"few_positives"}


def test_a_perfect_prediction_and_a_single_row_have_no_deviance():
    assert ro.evaluate_counts([0, 1, 2], [0, 1, 2]).deviance_explained == 1
    assert ro.evaluate_counts([3], [3]).deviance == 0


def test_pending_rows_and_rows_of_no_exposure_are_set_aside_and_need_no_values():
    y, expected, years = CLAIMS.astype(float), EXPECTED.copy(), YEARS.copy()
    y[-100:] = expected[-100:] = expected[0] = np.nan
    y[0] = years[0] = 0
    result = judge(expected, y, exposure=years, time=np.arange(len(y)), gap=100, by=X["zone"])
    assert result.deviance == pytest.approx(mean_poisson_deviance(y[1:-100], expected[1:-100]))
    assert (result.pending.rows, set(codes(result.findings))) == (
        100,
        {"pending_rows", "no_exposure"},
    )
    expected[5] = -1
    with pytest.raises(ValueError, match="0 or more, but row 6 has -1"):
        judge(expected, y, exposure=years, time=np.arange(len(y)), gap=100)


def found(*arguments, **options):
    return set(codes(judge(*arguments, **options).findings))


def test_each_fault_has_its_finding_and_true_rates_have_none():
    assert not found(by=X["age"])
    assert found(EXPECTED / 1.25) == found(EXPECTED * 1.25) == {"miscalibrated"}
    assert found(EXPECTED / 3) == {"miscalibrated"}
    assert found(RATE) == found(EXPECTED * 12, exposure=1 / 12) == {"looks_like_rates"}
    assert found(YEARS / RATE) == {"scores_reversed"}
    steep = RATE**2 * YEARS
    assert found(steep * CLAIMS.sum() / steep.sum()) == {"slope_off"}
    cheap_cities = EXPECTED * np.where(X["zone"] == "city", 0.75, 1.15)
    assert "segment_miscalibrated" in found(cheap_cities, by=X["zone"])
    assert found(EXPECTED * 1.5, by=X["zone"]) == {"miscalibrated"}
    assert found(3 * EXPECTED, 3 * CLAIMS) == {"overdispersed"}
    assert found(EXPECTED[-300:], CLAIMS[-300:], exposure=YEARS[-300:]) == {"few_positives"}


def test_an_extract_is_recognised_unless_its_keep_rate_is_given():
    kept = thin(CLAIMS > 0, 0.2, np.random.default_rng(1))
    extract = (EXPECTED[kept], CLAIMS[kept])
    (finding,) = judge(*extract, exposure=YEARS[kept]).findings
    assert finding.code == "looks_sampled"
    assert int(re.search(r"kept (\d+)%", finding.message)[1]) == pytest.approx(20, abs=3)
    assert not found(*extract, exposure=YEARS[kept], keep_rate=0.2)


@pytest.fixture(scope="module")
def comparison():
    models = {"<flat>": 0.22 * YEARS, "true": EXPECTED, "copy": EXPECTED}
    return judge(models, by=X["zone"])


def test_a_comparison_names_a_winner_only_beyond_the_noise(comparison):
    winners = [(each.metric, each.winner) for each in comparison.differences]
    assert winners[:2] == [("deviance", "true"), ("gini", "true")]
    assert winners[4:] == [("deviance", None), ("gini", None)]
    flat, true = (rate_metrics.row_deviances(CLAIMS, mean) for mean in (0.22 * YEARS, EXPECTED))
    paired = stats.ttest_rel(true, flat).confidence_interval()
    assert comparison.differences[0].interval == pytest.approx(tuple(paired))


def test_the_double_lift_against_one_rate_has_the_other_models_bands(comparison):
    lift, bands = comparison.double_lifts[0], comparison.models["true"].bands
    assert [band.actual for band in lift.bands] == [band.actual for band in bands]
    assert [band.ratio for band in lift.bands] == pytest.approx([b.predicted / 0.22 for b in bands])
    assert len(comparison.double_lifts[2].bands) == 1


@pytest.mark.usefixtures("blank_figures")
def test_results_become_json_pickles_text_and_pages_about_counts(comparison, tmp_path):
    for result in (comparison, comparison.models["<flat>"]):
        plain = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        assert pickle.loads(pickle.dumps(result)).to_dict() == plain
        page = result.to_html(tmp_path / "page.html").read_text().partition("<body>")[2]
        assert "<flat>" not in page and "&lt;flat&gt;" in page and "By zone" in page
        for text in (page, repr(result), result._repr_html_()):
            assert "deviance" in text.lower()
            assert not re.search(r"threshold|alert|probabilit|\bodds|log.loss|None", text)


def test_figures_draw_the_tables_and_say_which_result_they_need(comparison):
    actual, _, true = ro.plots.double_lift(comparison, names=["true", "<flat>"]).axes[0].lines
    bands = comparison.models["true"].bands
    assert list(actual.get_ydata()) == [band.observed for band in bands]
    assert list(true.get_ydata()) == pytest.approx([band.predicted for band in bands])
    with pytest.raises(ValueError, match=r"Use plots\.actual_expected"):
        ro.plots.calibration(comparison)
    with pytest.raises(ValueError, match="Pass the result of evaluate_counts"):
        ro.plots.lorenz(ro.evaluate([0, 1], [0.2, 0.7]))
    with pytest.raises(ValueError, match="can't be drawn from a CountEvaluation"):
        ro.plots.double_lift(comparison.models["true"])


@pytest.mark.parametrize(
    ("expected", "message"),
    [
        ([0.5, 0, 1], "above 0 wherever events were counted, but row 2 has 0"),
        ([0.5, np.nan, 1], "needs a value in every row, but row 2"),
        ([0.5, 1, np.inf], "finite numbers of 0 or more, but row 3"),
        ([0.5, 1], "2 values for 3 rows"),
        ({"a": [1, 1, 1], "b": [1, -1, 1]}, r"expected\['b'\] must hold"),
        ({"a": [1, 1, 1]}, "two or more models"),
        (PoissonRegressor(), "is a model"),
    ],
)
def test_bad_expected_counts_are_refused(expected, message):
    with pytest.raises(ValueError, match=message):
        ro.evaluate_counts([0, 1, 2], expected)


def test_the_functions_for_probabilities_point_to_evaluate_counts():
    model = ro.Poisson()
    for call in (
        lambda: ro.evaluate(CLAIMS, EXPECTED),
        lambda: ro.evaluate(np.arange(5000), np.ones(5000)),
        lambda: ro.evaluate(CLAIMS > 0, model),
        lambda: ro.compare(CLAIMS, {"a": EXPECTED, "b": EXPECTED}),
        lambda: ro.choose_threshold(CLAIMS, EXPECTED),
        lambda: ro.scorer("log_loss")(model, X, CLAIMS),
    ):
        with pytest.raises(ValueError, match="evaluate_counts"):
            call()


def test_the_scorer_finds_the_exposure_and_gives_minus_the_deviance():
    rows, y, years = X[:1500], CLAIMS[:1500], YEARS[:1500]
    model = ro.Poisson().fit(rows, y, exposure="years")
    deviance = mean_poisson_deviance(y, model.predict(rows) * years)
    assert ro.scorer("deviance")(model, rows, y) == pytest.approx(-deviance)
    features = rows.drop(columns="years")
    with pytest.raises(ValueError, match="the scorer has none"):
        ro.scorer("deviance")(model, features, y)
    with pytest.raises(ValueError, match="is a classifier"):
        ro.scorer("gini")(DummyClassifier(), rows, y)

    search = {"cv": KFold(2), "scoring": ro.scorer("deviance"), "error_score": "raise"}
    by_name = cross_val_score(ro.Poisson(), rows, y, params={"exposure": "years"}, **search)
    with sklearn.config_context(enable_metadata_routing=True):
        asking = ro.Poisson().set_fit_request(exposure=True)
        routed = cross_val_score(asking, features, y, params={"exposure": years}, **search)
    assert routed == pytest.approx(by_name)
