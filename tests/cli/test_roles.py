"""A model remembers its roles, and later rows get them."""

import pickle

import numpy as np
import pytest

import rareodds as ro

from helpers import RELEASED, codes, run, simulate_shops, thin

pytestmark = pytest.mark.usefixtures("blank_figures")

NEW_YORK = "America/New_York"
BUDGET = ro.MaxAlerts(20, "day")


def table(seed, rows=8000):
    """Return 28 days in New York. The column "day" is the day of the week, and so no period."""
    X, y, _ = simulate_shops(rows, seed, odds=2)
    at = X["at"].dt.tz_localize(NEW_YORK)
    return X.assign(at=at, day=at.dt.day_of_week, card=np.arange(rows) % 400, fraud=y)


def fit_in_python(rows, **roles):
    classifier = ro.DownsampledClassifier(ro.Logistic(), threshold=BUDGET, random_state=0)
    return classifier.fit(rows[["amount", "trust"]], rows["fraud"], time=rows["at"], **roles)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("roles")
    table(0).assign(id=range(8000)).to_parquet(folder / "t.parquet")
    roles = "--target fraud --id id --group card --time at --gap 1d --drop day"
    rule = "--alerts 20 --per day --model logistic"
    run("fit", folder / "t.parquet", *roles.split(), *rule.split(), "--out", folder / "m")
    return folder / "m"


def test_a_file_and_a_pickle_hold_the_roles(model):
    expected = {
        "target": "fraud",
        "event": 1,
        "id": "id",
        "group": "card",
        "time": "at",
        "time_zone": NEW_YORK,
        "gap": "1d",
        "weight": None,
        "keep_rate": None,
        "exposure": None,
    }
    assert run("info", model, "--json").json["roles"] == expected
    assert "group: card" in " ".join(run("info", model).out.split())
    assert ro.model_report(pickle.loads(pickle.dumps(ro.load(model)))).training["roles"] == expected


def test_an_earlier_model_knows_its_target_alone():
    facts = run("info", RELEASED / "format-2-boosted.rareodds", "--json").json
    assert facts["roles"]["target"] == facts["source"].get("target")
    assert facts["roles"]["time"] is None


@pytest.mark.parametrize("day", ["day", "Day"])
def test_a_budget_is_counted_in_the_models_days_and_not_by_a_column_of_that_name(model, day):
    rows = table(1).rename(columns={"day": day})
    rows.to_parquet("t.parquet")
    assert "'at' is the time" in run("recalibrate", model, "t.parquet", "--out", "new").err
    for new in (ro.load("new"), ro.recalibrate(fit_in_python(table(0)), rows)):
        assert new.predict(rows).sum() == pytest.approx(20 * 28, abs=10)


def test_a_budget_is_refused_on_rows_without_the_models_time(model):
    rows = table(1).drop(columns="at")
    rows.to_parquet("t.parquet")
    assert "column 'at'" in run("recalibrate", model, "t.parquet", "--out", "new", code=2).err
    with pytest.raises(ValueError, match="column 'at'"):
        ro.recalibrate(ro.load(model), rows)
    assert ro.model_report(ro.load(model), rows).evaluation.decision.alerts_per_period is None


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_periods_follow_the_models_zone_even_if_later_times_come_in_utc(model, name):
    rows = table(1, 2000)
    expected = rows["at"].dt.strftime("%Y-%m-%d").value_counts().to_dict()
    rows["at"] = rows["at"].dt.tz_convert("UTC")
    rows.to_csv(name, index=False) if name == "t.csv" else rows.to_parquet(name)
    in_python = ro.monitor(ro.load(model), rows, per="day").to_dict()
    for found in (run("monitor", model, name, "--per", "day", "--json").json, in_python):
        assert {period["name"]: period["rows"] for period in found["periods"]} == expected
        assert found["outcomes"]["events"] == rows["fraud"].sum()


def test_groups_are_remembered_and_can_be_declined(model):
    rows = table(1, 2000)
    rows.to_parquet("t.parquet")

    def groups(*flags):
        return run("report", model, "t.parquet", "--json", *flags).json["evaluation"]["counts"][
            "groups"
        ]

    assert (groups(), groups("--group", "none"), groups("--drop", "card")) == (400, None, None)
    fitted = fit_in_python(table(0), groups=table(0)["card"])
    assert ro.model_report(fitted, rows).evaluation.counts.groups == 400
    assert ro.model_report(fitted, rows, groups="none").evaluation.counts.groups is None
    findings = ro.monitor(fitted, rows.drop(columns="card")).findings
    assert any("'card', which these rows lack" in finding.message for finding in findings)


def test_labels_are_optional_in_monitoring(model):
    rows = table(1, 1000)
    rows.assign(fraud="open").to_parquet("t.parquet")
    assert run("monitor", model, "t.parquet", "--json").json["outcomes"] is None
    assert "labels_not_read" in codes(
        ro.monitor(ro.load(model), rows.assign(fraud="open")).findings
    )
    assert ro.monitor(ro.load(model), rows, "none").outcomes is None
    rows.drop(columns="fraud").to_parquet("t.parquet")
    assert "no column 'fraud'" in run("report", model, "t.parquet", code=2).err


def test_a_keep_rate_is_that_of_the_rows_at_hand():
    def extract(seed):
        rows = table(seed, 20_000)
        return rows[thin(rows["fraud"], 0.3, np.random.default_rng(seed))].assign(rate=0.3)

    training, later = extract(0), extract(1)
    by_column = fit_in_python(training, keep_rate=training["rate"])
    assert ro.monitor(by_column, later).population == pytest.approx(20_000, rel=0.04)
    by_number = fit_in_python(training, keep_rate=0.3)
    whole = ro.monitor(by_number, table(1))
    assert whole.population == 8000 and "taken_for_population" in codes(whole.findings)
    for work in (ro.monitor, ro.model_report, ro.recalibrate):
        with pytest.raises(ValueError, match="look like one too"):
            work(by_number, later)


def test_a_series_that_was_worked_out_from_a_column_is_not_taken_for_it():
    rows = table(0)
    fitted = fit_in_python(rows, sample_weight=np.log1p(rows["amount"]))
    assert ro.model_report(fitted).training["roles"]["weight"] is None


def test_a_study_and_a_calibrator_record_their_roles():
    rows = table(0, 4000).assign(score=lambda rows: 1 / (1 + np.exp(-rows["trust"])))
    study = ro.study(
        rows[["trust"]], rows["fraud"], ro.Logistic(), groups=rows["card"], skip_full=True
    )
    assert ro.model_report(study.models["informed"]).training["roles"]["group"] == "card"
    rows.to_parquet("t.parquet")
    run(
        "calibrate",
        "t.parquet",
        *["--target", "fraud", "--score", "score", "--time", "at", "--out", "m"],
    )
    assert run("info", "m", "--json").json["roles"]["time_zone"] == NEW_YORK


def write(rows, name):
    rows.to_csv(name, index=False) if name.endswith(".csv") else rows.to_parquet(name)


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_row_without_the_models_group_is_a_group_of_its_own(model, name):
    rows = table(1, 2000)
    has_card = rows.index % 2 == 0
    alone = rows.assign(card=rows["card"].where(has_card, 1000 + rows.index))
    rows["card"] = rows["card"].where(has_card)
    write(rows, name)
    expected = ro.model_report(ro.load(model), alone).evaluation.intervals["roc_auc"]
    found = ro.model_report(ro.load(model), rows).evaluation.intervals["roc_auc"]
    assert found == pytest.approx(expected)
    from_file = run("report", model, name, "--json").json["evaluation"]["intervals"]["roc_auc"]
    assert from_file == pytest.approx(list(expected))
    assert run("monitor", model, name, "--json").json["rows"] == 2000
    run("recalibrate", model, name, "--out", "new")
    assert "empty in row 2" in run("monitor", model, name, "--group", "card", code=2).err
    with pytest.raises(ValueError, match="every row"):
        ro.monitor(ro.load(model), rows, groups="card")


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_a_row_without_the_models_time_stops_only_what_needs_periods(model, name):
    rows = table(1, 2000)
    rows["at"] = rows["at"].where(rows.index != 5)
    write(rows, name)
    result = ro.monitor(ro.load(model), rows)
    assert result.rows == run("monitor", model, name, "--json").json["rows"] == 2000
    assert "role_has_empty_cells" in codes(result.findings)
    run("report", model, name)
    run("recalibrate", model, name, "--threshold", "0.1", "--out", "new")
    for command, *flags in (["recalibrate", "--out", "no"], ["monitor", "--per", "day"]):
        error = " ".join(run(command, model, name, *flags, code=2).err.split())
        assert "'at' holds the model's times" in error and "--time none" in error
    with pytest.raises(ValueError, match='time="none"'):
        ro.recalibrate(ro.load(model), rows)
    with pytest.raises(ValueError, match="row 6"):
        ro.monitor(ro.load(model), rows, time="at")


def test_a_few_rows_without_the_models_weight_get_that_of_their_class():
    rows = table(0)
    rows["w"] = np.where(rows["fraud"], 1.0, 3.0)
    fitted = fit_in_python(rows, sample_weight=rows["w"])
    ro.save(fitted, "m")
    population = rows["w"].sum()
    rows.loc[[rows["fraud"].idxmax(), rows["fraud"].idxmin()], "w"] = np.nan
    write(rows, "t.csv")
    assert ro.monitor(fitted, rows).population == pytest.approx(population)
    assert run("monitor", "m", "t.csv", "--json").json["population"] == pytest.approx(population)
    with pytest.raises(ValueError, match="finite numbers"):
        ro.monitor(fitted, rows, sample_weight="w")
    with pytest.raises(ValueError, match=r"'w'.*sample_weight=\"none\""):
        ro.monitor(fitted, rows.assign(w=rows["w"].where(rows.index % 2 == 0)))
