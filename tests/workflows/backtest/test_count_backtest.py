"""A backtest of counts takes the same steps, with rates, exposures and the deviance."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

import rareodds as ro
from rareodds._core.rows import Rows
from rareodds._support.errors import InputError
from rareodds._workflows.backtest.changes import _rates_differ
from rareodds._workflows.backtest.scores import ScoreCollector, Scores

from helpers import codes, simulate_policies

pytestmark = pytest.mark.filterwarnings("ignore::rareodds._support.findings.finding.FindingWarning")

WORDS_OF_LABELS = "threshold|alert|probabilit|odds|log loss|negatives"


def policies(rows=4000, periods=4, seed=0, **options):
    """Return a table with claims and times, in no order. About a tenth of the rows have claims."""
    table, claims, _ = simulate_policies(rows, seed, level=4, **options)
    return table.assign(claims=claims, time=np.random.default_rng(99).uniform(0, periods, rows))


def quick(**parameters):
    return ro.DownsampledRegressor(ro.Poisson(), sampling="uniform", **parameters)


def backtest(table, estimator=None, **arguments):
    X = table[["age", "power", "years"]]
    arguments = {"exposure": "years", "time": table["time"], "per": 1} | arguments
    return ro.backtest(X, table["claims"], estimator or quick(), **arguments)


@pytest.fixture(scope="module")
def with_gap():
    table = policies()
    table.loc[(table.index < 200) & (table["claims"] == 0), "years"] = 0
    table.loc[table["time"] > 3.9, "claims"] = np.nan
    return table, backtest(table, quick(keep=0.5, random_state=3), gap=0.25, as_of=4, start=1)


def test_each_periods_rates_are_those_that_fit_gives_on_what_was_known(with_gap):
    table, result = with_gap
    known = table[table["time"] < 2]
    model = quick(keep=0.5, random_state=3, gap=0.25).fit(
        known[["age", "power"]], known["claims"], known["years"], time=known["time"], as_of=2
    )
    within = table["time"].between(2, 3) & (table["years"] > 0)
    np.testing.assert_allclose(result.rates[within], model.predict(table[within]), rtol=1e-12)
    assert np.isnan(result.rates[table["time"] < 1]).all()
    period = result.periods[1]
    assert period.train_events == table["claims"][table["time"] <= 1.75].sum()
    assert period.events == table["claims"][within].sum() > period.evaluation.counts.positives
    expected = (result.rates * table["years"])[within].sum()
    assert period.expected_events["refit"] == pytest.approx(expected)
    with pytest.raises(AttributeError, match="`rates` has each row's rate"):
        result.probabilities  # noqa: B018


def test_rows_of_no_exposure_are_set_aside_and_pending_ones_are_scored(with_gap):
    table, result = with_gap
    is_pending = table["time"] > 3.75
    is_set_aside = (table["years"] == 0) & ~is_pending
    assert np.isnan(result.rates[is_set_aside]).all()
    assert np.isfinite(result.rates[is_pending]).all()
    assert sum(period.pending_rows for period in result.periods) == is_pending.sum()
    assert "no_exposure" in codes(result.findings)

    judged = (table["time"] >= 1) & ~is_pending & ~is_set_aside
    assert result.rows["judged"] == judged.sum()
    deviances = {
        name: mean_poisson_deviance(table["claims"][judged], (rate * table["years"])[judged])
        for name, rate in result.predictions.items()
    }
    for name, evaluation in result.policies.items():
        assert evaluation.deviance == pytest.approx(deviances[name])
    for found in result.differences:
        if found.metric == "deviance":
            difference = deviances[found.second] - deviances[found.first]
            assert found.difference == pytest.approx(difference, abs=1e-12)


def test_the_text_the_json_and_the_page_speak_of_counts(with_gap, blank_figures, tmp_path):
    _, result = with_gap
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert {found["metric"] for found in summary["differences"]} == {"deviance", "gini"}
    assert "extra_deviance" in summary["ageing"][0]
    copy = pickle.loads(pickle.dumps(result))
    assert copy.to_dict() == summary
    np.testing.assert_array_equal(copy.rates, result.rates)

    page = result.to_html(tmp_path / "page.html").read_text(encoding="utf-8")
    body = re.sub("<img .*?>|rareodds", "", page.partition("<body>")[2], flags=re.DOTALL)
    for text in (repr(result), body):
        assert "Gini index" in text
        assert not re.search(WORDS_OF_LABELS, text, re.IGNORECASE)


def test_the_figures_draw_actual_over_expected_and_the_actual_rate(with_gap):
    table, result = with_gap
    judged = table[table["time"].between(1, 3.75)].assign(rate=pd.Series(result.rates))
    sums = judged.assign(expected=judged["rate"] * judged["years"]).groupby(judged["time"] // 1)
    actual, expected, exposure = (sums[name].sum() for name in ("claims", "expected", "years"))
    refit, *_ = ro.plots.through_time(result).axes[0].lines
    np.testing.assert_allclose(refit.get_ydata(), actual / expected)
    refit, *_, observed = ro.plots.through_time(result, metric="rate").axes[0].lines
    np.testing.assert_allclose(refit.get_ydata(), expected / exposure)
    np.testing.assert_allclose(observed.get_ydata(), actual / exposure)


def test_no_later_row_and_no_young_count_changes_an_earlier_rate():
    table, other = policies(2500), policies(2500, seed=1, clustered=True)
    # The models of the period from 2 know the counts up to 1.8, and score the rows up to 3.
    is_young, is_later = table["time"] > 1.8, table["time"] >= 3
    changed = table.copy()
    changed.loc[is_young, ["claims", "years"]] = other[["claims", "years"]]
    changed.loc[is_later, ["age", "power"]] = other[["age", "power"]]
    estimator = ro.DownsampledRegressor(ro.Poisson(), keep=0.5, sampling="informed")
    before, after = (backtest(rows, estimator, gap=0.2, start=1) for rows in (table, changed))
    for name, rate in before.predictions.items():
        np.testing.assert_array_equal(rate[~is_later], after.predictions[name][~is_later])
    assert not np.array_equal(before.rates[is_later], after.rates[is_later])


@pytest.mark.parametrize(
    ("moved", "policy"),
    [(lambda _: 0, "frozen"), (lambda _: 0.5, "recalibrate"), (lambda X: 0.3 * X[:, 1], "refit")],
)
def test_the_recommendation_follows_what_moves_in_overdispersed_counts_without_zeros(moved, policy):
    rng = np.random.default_rng(0)
    X, time = rng.normal(size=(1500, 2)), rng.uniform(0, 5, 1500)
    # The exposures grow with time, and the counts with them. That is no change of the rate.
    exposure = rng.uniform(1, 2, 1500) * (1 + time)
    rate = np.exp(4 + 0.5 * X[:, 0] + (time > 2) * moved(X)) * rng.gamma(20, 1 / 20, 1500)
    counts = rng.poisson(rate * exposure)
    assert counts.all()
    result = ro.backtest(X, counts, ro.Poisson(), exposure=exposure, time=time, per=1)
    assert result.recommended == policy
    assert all(period.has_enough_events for period in result.periods)
    assert "recalibration_refused" not in codes(result.findings)


def test_the_test_of_the_base_rate_is_seldom_fooled_by_clusters_of_events():
    rng = np.random.default_rng(0)
    block = np.arange(6).repeat(500)
    exposure = rng.uniform(0.5, 1, len(block)) * (1 + block)

    def is_found(factor):
        count = 4.0 * rng.poisson(0.05 * exposure * np.where(block > 2, factor, 1))
        return _rates_differ(Rows(count > 0, count=count, exposure=exposure), np.ones(3000), block)

    assert np.mean([is_found(1) for _ in range(300)]) < 0.03
    assert np.mean([is_found(2) for _ in range(20)]) > 0.9


def test_the_zeros_that_are_kept_to_judge_on_do_not_depend_on_the_exposures_unit():
    table = policies()
    count, rate = table["claims"].to_numpy(float), np.exp(table["power"].to_numpy() - 2)
    kept = []
    for unit in (1, 256):
        rows = Rows(count > 0, count=count, exposure=table["years"].to_numpy() * unit)
        collector = ScoreCollector(500, count.mean())
        collector.add(Scores(rows, {"refit": rate / unit}), np.arange(len(rows)))
        kept.append(collector.kept().rows)
    np.testing.assert_array_equal(kept[0].keep_rate, kept[1].keep_rate)
    assert kept[0].base_rate() == pytest.approx(count.sum() / table["years"].sum(), rel=0.1)


def test_periods_whose_level_is_far_off_are_named_by_actual_over_expected():
    table = policies(periods=4)
    table.loc[table["time"].between(2, 3), "claims"] *= 4
    table.loc[table["time"] > 3, "claims"] = 0
    result = backtest(table, start=1)
    swings, absent = (found.message for found in result.findings if found.code == "level_swings")
    ratio = result.periods[1].policies[result.recommended].actual_over_expected
    assert ratio > 2
    assert f"to {ratio:.2f}" in swings
    assert "'from 3'" in absent
    assert f"0 / {result.periods[2].expected_events['refit']:,.1f}" in repr(result)


def test_counts_that_never_vary_show_no_change():
    x = np.arange(600.0)
    result = ro.backtest(x[:, None] % 7, np.ones(600), ro.Poisson(), time=x, per=120)
    assert (result.recommended, result.changes["base_rate"]) == ("frozen", False)


@pytest.mark.parametrize(
    "argument",
    [{"threshold": 0.5}, {"top": 3}, {"top_per": "day"}, {"top_by": "age"}, {"pos_label": 1}],
)
def test_arguments_about_alerts_and_labels_are_refused(argument):
    with pytest.raises(InputError, match=f"{next(iter(argument))} means nothing for counts"):
        backtest(policies(100), **argument)


def test_too_few_rows_with_events_are_not_called_too_few_events():
    table = pd.DataFrame({"age": 30, "power": 0, "years": 1, "claims": 50, "time": range(20)})
    with pytest.raises(InputError, match="has 20 rows with events whose counts are known"):
        backtest(table)
