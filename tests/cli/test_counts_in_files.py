"""Counts and exposures in files: reading them, `fit`, `sample` and `predict`."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rareodds as ro
from rareodds._commands.demo.policies import simulate_policies as simulate_demo_policies
from rareodds._core.rows import Rows
from rareodds._files.options import ReadOptions, Roles
from rareodds._files.roles.labelled import LabelledTable
from rareodds._files.table import open_table
from rareodds._support.errors import InputError

from helpers import run

COUNTS = ("--target", "claims", "--exposure", "years")


def two_zones():
    """Return 4,000 policies, whose rates are exactly 0.3 in zone "a" and 0.15 in zone "b".

    Each zone has 100 rows of one claim and 100 of two, in 1,000 and in 2,000 years.
    """
    number = np.arange(4000)
    claims = np.select([number % 40 < 2, number % 40 < 4], [1, 2])
    zone = np.where(number % 2, "b", "a")
    return pd.DataFrame({"zone": zone, "years": np.where(number % 2, 1.0, 0.5), "claims": claims})


def rates_of_zones(model_path):
    return ro.load(model_path).predict(pd.DataFrame({"zone": ["a", "b"]}))


def codes_in(result):
    return {finding["code"] for finding in result.json["findings"]}


def read(text, name="t.csv", **roles):
    """Return the rows of a table with the count "n" and the exposure "e", and the findings."""
    if text is not None:
        Path(name).write_text(text)
    findings = []
    with open_table(name, ReadOptions(batch_rows=2), findings.append) as table:
        labelled = LabelledTable(table, Roles("n", **{"exposure": "e"} | roles))
        labelled.count_labels()
        batches = [batch.rows for batch in labelled.batches()]
    return Rows.joined(batches), {finding.code: finding.message for finding in findings}


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The table of two zones, a model of it, and the JSON of its fit."""
    folder = tmp_path_factory.mktemp("counts")
    table, model = folder / "t.csv", folder / "m"
    two_zones().to_csv(table, index=False)
    return table, model, run("fit", table, *COUNTS, "--keep", 0.5, "--out", model, "--json").json


@pytest.mark.parametrize(
    ("text", "counts", "exposures"),
    [
        ("n,e\n0,1\n1.0,.5\n 2,25%\n", [0, 1, 2], [1, 0.5, 0.25]),
        ("n;e\n0;1\n1,0;0,5\n1.000;0,25\n", [0, 1, 1000], [1, 0.5, 0.25]),
        ('n,e\n0,1\n"1,000",2.5\n1e3,3\n', [0, 1000, 1000], [1, 2.5, 3]),
        ("n,e\nfalse,1\nTRUE,2\n", [0, 1], [1, 2]),
        ("n,e\n3,1\n1,2\n", [3, 1], [1, 2]),
    ],
)
def test_counts_and_exposures_are_read_as_people_save_them(text, counts, exposures):
    rows, findings = read(text)
    assert (rows.count.tolist(), rows.exposure.tolist(), findings) == (counts, exposures, {})
    assert rows.y.tolist() == [count > 0 for count in counts]


def test_counts_may_have_more_values_than_labels_may():
    pq.write_table(pa.table({"n": np.arange(12_000)}), "t.parquet")
    with open_table("t.parquet") as table:
        column = LabelledTable(table, Roles("n", exposure="1")).count_labels()
    assert (column.negatives, column.positives) == (1, 11_999)


@pytest.mark.parametrize("type_", [pa.uint8(), pa.float32(), pa.decimal128(21, 2), pa.string()])
def test_a_typed_file_may_hold_its_counts_in_any_type(type_):
    pq.write_table(pa.table({"n": pa.array([0, 2, 1]).cast(type_)}), "t.parquet")
    rows, _ = read(None, "t.parquet", exposure="0.5")
    assert (rows.count.tolist(), rows.exposure.tolist()) == ([0, 2, 1], [0.5] * 3)


def test_durations_are_no_exposure_since_their_unit_is_the_files_own():
    pq.write_table(pa.table({"n": [1], "e": pa.array([86_400], pa.duration("s"))}), "t.parquet")
    with pytest.raises(InputError, match=r"'e' of t.parquet .* holds dates or durations"):
        read(None, "t.parquet")


@pytest.mark.parametrize(
    ("last_row", "message"),
    [
        ("-1,1", "'n' must hold finite counts of 0 or more, but row 4 has -1"),
        ("0.5,1", "'n' must hold whole numbers of events, but row 4 has 0.5"),
        (",1", r"'n' has no count in 1 row\(s\), the first of which is row 4"),
        ("two,1", "'n' of t.csv must hold numbers, but at line 5, row 4 has 'two'"),
        ("0,-1", "'e' must hold finite numbers of 0 or more, but row 4 has -1"),
        ("0,", "'e' must hold finite numbers of 0 or more, but row 4 is empty"),
        ("1,0", "'e' must be above 0 wherever events were counted, but row 4 has 0"),
    ],
)
def test_a_bad_cell_is_refused_with_its_column_and_its_row_in_the_file(last_row, message):
    with pytest.raises(InputError, match=message):
        read(f"n,e\n0,0\n1,1\n0,1\n{last_row}\n")
    Path("t.csv").write_text(f"n,e\n0,0\n1,1\n0,1\n{last_row}\n")
    flags = ("--target", "n", "--exposure", "e", "--keep", 0.01, "--out", "s.csv")
    assert "row 4" in run("sample", "t.csv", *flags, code=2).err
    assert not Path("s.csv").exists()


def test_rows_that_are_left_out_are_counted_and_not_checked():
    text = "n,e,t\n0,0,1\n0,0,1\n,,2\n2,1,3\n1,2,4\n0,,6\n-1,,19\n,,20\n"
    rows, findings = read(text, time="t", gap="5", until="5", skip_unlabelled=True)
    assert (rows.count.tolist(), rows.time.tolist()) == ([2, 1], [3, 4])
    assert set(findings) == {"no_exposure", "unlabelled_rows", "late_rows", "pending_rows"}
    assert "sets aside 2 of" in findings["no_exposure"]
    with pytest.raises(InputError, match=r"no count in 1 row.*row 3"):
        read(text, time="t", gap="5", until="5")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--positive 1", "--positive names the event's label, but the target is a count"),
        ("--prevalence 0.1", "--prevalence is a share of events"),
        ("--calibration beta", "--calibration beta is a curve for probabilities"),
        ("--threshold 0.1", "--threshold is about alerts"),
        ("--alerts 5 --per day", "--alerts is about alerts"),
        ("--model forest", "--model forest learns probabilities"),
        ("--model logistic", "--model logistic learns probabilities"),
        ("--weight years", "both the exposure and the weight"),
        ("--time years", "'years' is the exposure, and also"),
        ("--keep-rate years", "'years' is the exposure, and also"),
        ("--numeric years", "--numeric names 'years', which is no feature"),
        ("--exposure 0", "--exposure can't be 0"),
        ("--exposure year", "years"),
    ],
)
def test_flags_that_mean_nothing_for_counts_are_refused(fitted, flags, message):
    assert message in run("fit", fitted[0], *COUNTS, *flags.split(), "--out", "m", code=2).err


def test_calibrate_is_for_labels(fitted):
    result = run("calibrate", fitted[0], *COUNTS, "--score", "years", "--out", "m", code=2)
    assert "calibrate turns scores into probabilities" in result.err


def test_a_number_as_the_exposure_is_never_taken_for_a_column():
    with pytest.raises(InputError, match="is a number, and also a column"):
        read("n,1,x\n1,5,1\n", exposure="1")
    assert read("n,1,x\n1,5,1\n", exposure="1.0")[0].exposure.tolist() == [1]


def test_a_fit_gives_the_rates_for_one_unit(fitted):
    _, model, result = fitted
    assert rates_of_zones(model) == pytest.approx([0.3, 0.15], rel=0.08)
    assert (result["rows"], result["train_rows"]) == (4000, 400 + 1800)
    assert (result["columns"], result["threshold"]) == ({"zone": "category"}, None)
    assert result["held_out"]["rate"] == pytest.approx(600 / 3000, rel=0.1)


def test_the_poisson_model_makes_the_target_a_count_that_needs_no_zeros():
    table = two_zones().assign(claims=lambda t: t["claims"] + np.where(t["zone"] == "a", 1, 3))
    table[:400].to_csv("t.csv", index=False)
    flags = ("--target", "claims", "--model", "poisson", "--drop", "years", "--out", "m")
    text = run("fit", "t.csv", *flags).out
    assert rates_of_zones("m") == pytest.approx([1.15, 3.15], rel=0.03)
    assert "deviance" in text.lower()
    assert not any(word in text for word in ("threshold", "negatives", "log loss"))


def test_an_extract_keeps_every_row_with_events_and_fits_to_the_same_rates(fitted):
    sampled = run("sample", fitted[0], *COUNTS, "--keep", "zone:a=0.25,b=0.5", "--out", "s.csv")
    assert "Kept all 400 rows with events" in sampled.out
    assert pd.read_csv("s.csv")["claims"].sum() == 600
    flags = (*COUNTS, "--model", "poisson", "--out", "m")
    assert "--keep-rate keep_rate" in run("fit", "s.csv", *flags, code=2).err
    run("fit", "s.csv", *flags, "--keep-rate", "keep_rate")
    assert rates_of_zones("m") == pytest.approx([0.3, 0.15], rel=0.1)


def test_predict_writes_the_rate_and_with_an_exposure_the_expected_count(fitted):
    model = fitted[1]
    a, b = rates_of_zones(model)
    Path("t.csv").write_text("zone,Years,term\na,2,1\nb,0,1\na,,3\nb,,1\n")
    result = run("predict", model, "t.csv", "--out", "p.csv", "--batch-rows", 2, "--json")
    written = pd.read_csv("p.csv")
    np.testing.assert_allclose(written["rate"], [a, b, a, b])
    np.testing.assert_allclose(written["expected"], [2 * a, 0, np.nan, np.nan])
    assert (result.json["exposure"], result.json["expected"]) == (2, pytest.approx(2 * a))
    assert "2 rows, the first of which is row 3" in result.json["findings"][0]["message"]

    for exposure, expected in (("term", [a, b, 3 * a, b]), (2, [2 * a, 2 * b] * 2)):
        run("predict", model, "t.csv", "--exposure", exposure, "--out", "p.parquet")
        np.testing.assert_allclose(pd.read_parquet("p.parquet")["expected"], expected)
    result = run("predict", model, "-", "--out", "-", stdin="zone,id\na,1\n")
    assert result.out.splitlines()[0] == "zone,id,rate"


def test_contributions_add_up_to_the_log_of_the_rate(fitted):
    table = fitted[0]
    run("fit", table, *COUNTS, "--model", "poisson", "--out", "m")
    run("predict", "m", table, "--reasons", 1, "--contributions", "--out", "p.csv")
    written = pd.read_csv("p.csv")
    total = written["base_log_rate"] + written["contribution_zone"]
    np.testing.assert_allclose(total, np.log(written["rate"]), atol=1e-6)
    assert "zone" in written["reason_1"][0] and "odds" not in written["reason_1"][0]

    result = run("fit", "p.csv", *COUNTS, "--model", "poisson", "--out", "m", "--json")
    assert list(result.json["columns"]) == ["zone"]
    assert "earlier_predictions" in codes_in(result)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--threshold 0.5", "--threshold is about alerts"),
        ("--top 3", "--top is about alerts"),
        ("--reasons 1 --only-flagged", "--only-flagged is about alerts"),
        ("", "'years' must hold finite numbers of 0 or more, but row 3 has -1"),
    ],
)
def test_predict_refuses_alerts_and_a_negative_exposure(fitted, flags, message):
    Path("t.csv").write_text("zone,years\na,\nb,1\na,-1\n")
    result = run("predict", fitted[1], "t.csv", *flags.split(), "--out", "p.csv", code=2)
    assert message in result.err


def test_a_classifier_that_meets_counts_points_to_the_regressor(fitted):
    table = two_zones()
    with pytest.raises(ValueError, match=r"^Only binary classification.*DownsampledRegressor"):
        ro.DownsampledClassifier().fit(table[["years"]], table["claims"])
    with pytest.raises(ValueError) as raised:
        ro.DownsampledClassifier().fit(table[["years"]], table["claims"].map("class {}".format))
    assert "DownsampledRegressor" not in str(raised.value)
    error = run("fit", fitted[0], "--target", "claims", "--out", "m", code=2).err
    assert "--exposure COL" in error and "--model poisson" in error
    with pytest.raises(InputError, match=r"row 5 has 2.*--exposure"):
        read("n,e\n0,1\n0,1\n1,1\n1,1\n2,1\n", exposure=None)


def test_picking_one_count_as_the_event_is_warned_of_but_picking_a_digit_is_not():
    for labels, is_warned_of in (([0] * 9 + [1] * 3 + [2], True), ([*range(10)] * 2, False)):
        text = "n,e\n" + "".join(f"{label},1\n" for label in labels)
        _, findings = read(text, exposure=None, positive="1")
        assert ("counts_read_as_labels" in findings) == is_warned_of


def test_the_demos_policies_have_the_rates_that_the_manual_states():
    policies = simulate_demo_policies(0).to_pandas()
    totals = policies.groupby("use")[["claims", "years"]].sum()
    rates = totals["claims"] / totals["years"]
    assert rates["business"] / rates["private"] == pytest.approx(1.4, rel=0.12)
    years = policies.groupby(policies["driver_age"] < 30)["years"].mean()
    assert years[True] - years[False] == pytest.approx(-0.4 * 0.49, abs=0.01)


def test_an_exposure_that_is_given_as_the_weight_is_warned_of():
    two_zones()[:400].to_csv("t.csv", index=False)
    command = ("fit", "t.csv", "--target", "claims", "--weight", "years", "--model", "poisson")
    command += ("--out", "m.rareodds", "--json")
    assert "weight_without_exposure" in codes_in(run(*command))
    assert "weight_without_exposure" not in codes_in(run(*command, "--exposure", 1))


def test_predict_warns_of_an_exposure_in_another_unit():
    table = two_zones()[:400]
    table.to_csv("t.csv", index=False)
    run("fit", "t.csv", *COUNTS, "--model", "poisson", "--out", "m.rareodds")
    table.assign(days=365 * table["years"]).to_csv("t.csv", index=False)
    command = ("predict", "m.rareodds", "t.csv", "--out", "p.csv", "--json", "--exposure")
    assert "exposure_unit" in codes_in(run(*command, "days"))
    assert "exposure_unit" not in codes_in(run(*command, "years"))
    assert "exposure_unit" not in codes_in(run(*command, 30))


def test_rows_that_are_set_aside_are_told_of_in_no_words_of_a_classifier():
    table = two_zones()[:400].assign(day=np.arange(400))
    table.loc[5, "claims"] = None
    table.to_csv("t.csv", index=False)
    flags = ("--time", "day", "--gap", 20, "--skip-unlabelled", "--json")
    result = run("fit", "t.csv", *COUNTS, *flags, "--model", "poisson", "--out", "m.rareodds")
    assert codes_in(result) >= {"pending_rows", "unlabelled_rows"}
    told = " ".join(f"{found['message']} {found['remedy']}" for found in result.json["findings"])
    assert re.findall(r"\b(?:label|positive|negative|base rate)", told) == []
