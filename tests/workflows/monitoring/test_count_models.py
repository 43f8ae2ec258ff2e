"""Monitoring and recalibrating a count model, against known rates and sums worked out by hand."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_poisson_deviance

import rareodds as ro
from rareodds._sampling import thinning

from helpers import codes, run, simulate_policies, warnings_of

pytestmark = pytest.mark.usefixtures("blank_figures")

ALERT_WORDS = re.compile("threshold|alert|probabilit|precision|recall|flag|odds|log loss", re.I)


def policies(rows=20_000, seed=1, **change):
    X, claims, _ = simulate_policies(rows, seed, **change)
    return X.assign(claims=claims, month=np.arange(rows) % 4)


def fitted_on(table, **arguments):
    model = ro.DownsampledRegressor(ro.Poisson(), sampling="uniform", random_state=0)
    X = table[["age", "power", "zone"]]
    return model.fit(X, table["claims"], **{"exposure": table["years"]} | arguments)


def speaks_of_alerts(text):
    return ALERT_WORDS.findall(re.sub("rareodds|s flag or argument", "", text))


@pytest.fixture(scope="module")
def model():
    return fitted_on(policies(60_000, 0))


@pytest.fixture(scope="module")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("count-model") / "model.rareodds"
    ro.save(model, path)
    return path


def test_each_period_has_its_exposure_and_its_expected_and_actual_counts(model):
    table = policies()
    table["expected"] = model.predict(table, exposure="years")
    result = ro.monitor(model, table, time="month")
    assert result.change is None and not warnings_of(result)
    sums = table.groupby("month")[["years", "expected", "claims"]].sum()
    for period, (years, expected, claims) in zip(result.periods, sums.to_numpy(), strict=True):
        assert (period.exposure, period.mean_rate) == pytest.approx((years, expected / years))
        assert period.expected.events == pytest.approx(expected)
        assert period.outcomes.events == claims
        assert period.outcomes.actual_over_expected == pytest.approx(claims / expected)
    deviance = mean_poisson_deviance(table["claims"], table["expected"])
    assert result.observed.deviance == pytest.approx(deviance)


def test_counts_need_their_exposure_and_rates_alone_do_not(model):
    table = policies(2000)
    for work in (ro.monitor, ro.recalibrate):
        with pytest.raises(ValueError, match=r"no exposure.*'years'.*Pass exposure="):
            work(model, table.drop(columns="years"))
    with pytest.raises(ValueError, match="have no exposure"):
        ro.monitor(model, table, exposure="none")
    with pytest.raises(ValueError, match="was fitted with one"):
        ro.monitor(fitted_on(policies(4000), exposure=0.5), table)

    result = ro.monitor(model, table.drop(columns=["years", "claims"]))
    assert (result.exposure, result.expected, result.change) == (None, None, None)
    assert result.mean_rate == pytest.approx(model.predict(table).mean())


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("claims", -1, "0 or more"),
        ("claims", 0.5, "whole numbers"),
        ("years", np.nan, "years"),
        ("years", 0, "above 0 wherever"),
    ],
)
def test_a_bad_count_or_exposure_is_named_with_its_row(model, column, value, message):
    table = policies(100).astype({"claims": float})
    table.loc[6, "claims"] = 1
    table.loc[6, column] = value
    with pytest.raises(ValueError, match=rf"(?=.*{column})(?=.*{message}).*row 7"):
        ro.monitor(model, table)


def test_arguments_of_the_other_kind_of_model_are_refused(model):
    table = policies(2000)
    for arguments in ({"threshold": 0.1}, {"pos_label": 1}, {"calibration": "isotonic"}):
        with pytest.raises(ValueError, match=next(iter(arguments))):
            ro.recalibrate(model, table, **arguments)
    with pytest.raises(ValueError, match="pos_label"):
        ro.monitor(model, table, pos_label=1)
    classifier = ro.Logistic().fit(table[["age"]], table["claims"] > 0)
    with pytest.raises(ValueError, match="gives probabilities"):
        ro.monitor(classifier, table, exposure="years")


def test_a_moved_level_a_changed_relation_and_drift_are_told_apart(model):
    assert ro.monitor(model, policies(level=1.4)).change == "base_rate"
    table = policies()
    assert ro.monitor(model, table.assign(power=-table["power"])).change == "relation"

    # The true log rate rises by 0.4 for each unit of power.
    result = ro.monitor(model, table.assign(power=table["power"] + 1), y="none")
    assert result.change == "inputs"
    assert result.features["power"].mean_rate_factor == pytest.approx(np.exp(0.4), rel=0.1)


def test_overdispersion_and_groups_widen_the_tests(model):
    table = policies(4000, level=1.3)
    assert ro.monitor(model, table).change is None
    copies = table.loc[table.index.repeat(10)]
    assert ro.monitor(model, copies).change is not None
    assert ro.monitor(model, copies, groups=copies.index).change is None

    in_tens = table.assign(claims=10 * table["claims"] * (table.index % 10 == 0))
    result = ro.monitor(model, in_tens)
    assert result.change is None
    assert result.outcomes.dispersion == pytest.approx(10, rel=0.25)


@pytest.mark.parametrize("factor", [365, 1 / 12])
def test_an_exposure_in_another_unit_is_named_and_not_recalibrated(model, factor):
    table = policies()
    late = table.assign(years=table["years"] * np.where(table["month"] >= 2, factor, 1))
    for y in (None, "none"):
        result = ro.monitor(model, late, y, time="month")
        assert [period.change for period in result.periods] == [None, None, *["exposure"] * 2]
        assert result.change == "exposure" and result.steps[0].since == "2"
        assert "recalibrat" not in str(result)
    with pytest.raises(ValueError, match="changed its unit"):
        ro.recalibrate(model, table.assign(years=table["years"] * factor))


def test_shorter_rows_whose_counts_follow_are_no_change_of_unit(model):
    table = policies(level=1 / 12)
    assert ro.monitor(model, table.assign(years=table["years"] / 12)).change is None
    # The latest policies have not yet earned their exposure.
    earned = table["years"] * np.array([1, 0.5, 0.25, 0.08])[table["month"]]
    assert ro.monitor(model, table, "none", exposure=earned, time="month").change is None


def test_sampled_pending_and_unexposed_rows_keep_the_populations_figures(model):
    table = policies()
    whole = ro.monitor(model, table[table["month"] < 3])
    extract = table[(table["claims"] > 0) | (table.index % 5 == 0)]
    unexposed = table.head(7).assign(years=0, claims=0)
    result = ro.monitor(model, pd.concat([extract, unexposed]), keep_rate=0.2, time="month", gap=1)
    assert result.change is None and result.rows == len(extract)
    assert result.pending.rows == result.periods[-1].rows == (extract["month"] == 3).sum()
    assert result.outcomes.events == whole.outcomes.events
    assert result.outcomes.expected.events == pytest.approx(whole.expected.events, rel=0.03)
    assert "no_exposure" in codes(result.findings)


def test_counts_without_a_zero_are_monitored_and_recalibrated():
    def fleets(seed, level):
        table = policies(1500, seed, level=5000 * level)
        return table[table["claims"] > 0]

    model = fitted_on(fleets(0, 1))
    assert ro.monitor(model, fleets(1, 1)).change is None
    assert ro.monitor(model, fleets(1, 1.15)).change == "base_rate"
    table = fleets(1, 1.15)
    ratio = ro.recalibrate(model, table).predict(table) / model.predict(table)
    assert ratio.mean() == pytest.approx(1.15, rel=0.02)


def test_few_events_give_a_new_level_and_many_a_new_slope_too(model):
    table = policies(4000, level=0.5)
    new_model = ro.recalibrate(model, table)
    factor = table["claims"].sum() / model.predict(table, exposure="years").sum()
    assert new_model.recalibration_.method == "level"
    assert new_model.predict(table) == pytest.approx(factor * model.predict(table))

    truth = 2 * model.predict(table := policies(40_000)) ** 1.3
    table["claims"] = np.random.default_rng(0).poisson(truth * table["years"])
    extract = table[(table["claims"] > 0) | (table.index % 4 == 0)]
    new_model = ro.recalibrate(model, extract, keep_rate=0.25)
    result = new_model.recalibration_
    assert result.method == "line" and result.after["deviance"] < result.before["deviance"]
    assert np.median(abs(np.log(new_model.predict(table) / truth))) < 0.07
    assert ro.monitor(new_model, table).change is None


def test_a_worse_curve_is_not_taken(model):
    # The latest rows, which judge the new curve, have the old level.
    table = pd.concat([policies(8000, 1, level=0.4), policies(2000, 2)], ignore_index=True)
    new_model = ro.recalibrate(model, table, time=table.index.to_numpy())
    assert new_model.recalibration_.method == "unchanged"
    assert (new_model.predict(table) == model.predict(table)).all()


@pytest.mark.filterwarnings("ignore:.*new_missing_values")
def test_rows_that_would_spoil_the_curve_are_refused(model):
    table = policies()
    extract = table[(table["claims"] > 0) | (table.index % 10 == 0)]
    spoilt = {
        "'age' has lost many": table.assign(age=np.nan),
        "as if these rows were a sample": extract,
        "times what the model expected": table[table["claims"] > 0],
        "lost nearly all": table.assign(claims=np.roll(table["claims"], 1)),
        "trained the model": policies(60_000, 0).head(10_000),
    }
    for cause, rows in spoilt.items():
        with pytest.raises(ValueError, match=cause) as error:
            ro.recalibrate(model, rows)
        assert not speaks_of_alerts(str(error.value))
    with pytest.raises(ValueError, match="look like one too"):
        ro.monitor(fitted_on(extract, keep_rate=0.1), extract)


def test_a_bare_learner_becomes_a_regressor():
    table, later = policies(8000, 0), policies(4000, level=0.5)
    bare = ro.Poisson().fit(table[["age", "years"]], table["claims"], exposure="years")
    new_model = ro.recalibrate(bare, later, later["claims"])
    assert isinstance(new_model, ro.DownsampledRegressor)
    assert new_model.predict(later, "years").sum() == pytest.approx(later["claims"].sum())


def test_the_command_gives_pythons_figures_and_speaks_of_no_alerts(model, model_file, monkeypatch):
    table = policies(6000, level=1.8).astype({"claims": float})
    table.loc[:99, "claims"] = np.nan
    table.assign(age=np.nan).to_csv("new.csv", index=False)
    in_python = ro.monitor(model, table.assign(age=np.nan), time="month")
    monkeypatch.setattr(thinning, "MOST_NEGATIVES", 1000)
    text = run("monitor", model_file, "new.csv", "--time", "month", "--out", "out")
    summary = pd.read_json("out/summary.json", typ="series")
    assert summary["change"] == in_python.change == "base_rate"
    for name in ("rows", "exposure", "events", "actual_over_expected"):
        assert summary["outcomes"][name] == pytest.approx(getattr(in_python.outcomes, name))
    page = Path("out/report.html").read_text(encoding="utf-8")
    body = re.sub("<[^>]*>", "", page.split("<main>")[1])
    assert not speaks_of_alerts(body + text.out + text.err + summary.to_json())


def test_the_command_recalibrates_as_python_does(model, model_file):
    table = policies(4000, level=0.5)
    table.rename(columns={"years": "duration"}).to_csv("new.csv", index=False)
    command = ["recalibrate", model_file, "new.csv", "--out", "new.rareodds"]
    assert "Give --exposure" in run(*command, code=2).err
    command += ["--exposure", "duration"]
    assert "flags no rows" in run(*command, "--threshold", "0.1", code=2).err
    assert not speaks_of_alerts(run(*command).out)
    expected = ro.recalibrate(model, table).predict(table)
    assert ro.load("new.rareodds").predict(table) == pytest.approx(expected)
