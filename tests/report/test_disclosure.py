"""No page, figure or JSON shows an id, an extreme, or a value that fewer than ten rows share."""

import base64
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from scipy.special import expit

import rareodds as ro
from rareodds._migrations.findings import without_values
from rareodds._models.estimators.base import model_of, set_fitted_model
from rareodds._support import disclosure
from rareodds._support.pickling import Deferred

from helpers import RELEASED, run

# An event's and a negative's amount, which are the two extremes, and their numeric ids.
AMOUNTS = (98765.43, -7654.32)
NUMBERS = (987654321987, 123456789123)
# The start of each number is enough to find it, however it is cut short or grouped.
MARKERS = re.compile(
    r"(?i)secret|\bcard\d|\b98,?765\b|\b7,?654\.3|987,?654,?3|123,?456,?7|\b1903\b"
)


def marked_rows(seed, rows=1500):
    """Return a table in which one event and one negative have a marker in every column."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=rows)
    # The first card has a tenth of the rows.
    card = np.where(rng.random(rows) < 0.1, 0, rng.integers(150, size=rows))
    table = pd.DataFrame(
        {
            "x": x.round(2),
            "note": rng.choice(["ok", "fine"], rows).astype(object),
            "card": [f"CARD{number}" for number in card],
            "ssn": rng.integers(2 * 10**11, 9 * 10**11, rows),
            "amount": np.exp(3 + x / 2 + rng.normal(size=rows)).round(2),
            "born": np.datetime64("1950-01-01") + rng.integers(18000, size=rows),
            "score": expit(-2.5 + x).round(3),
            "y": (rng.random(rows) < expit(-2.5 + x + (card == 0))).astype(int),
        }
    )
    for row, (label, amount, number) in enumerate(zip((1, 0), AMOUNTS, NUMBERS, strict=True)):
        # The two notes differ only in letter case, which is a finding of its own.
        note = f"{'secret' if label else 'SECRET'} note {seed}"
        marks = [note, f"secret-{seed}-{row}", number, amount, pd.Timestamp("1903-02-03"), label]
        table.loc[row, ["note", "card", "ssn", "amount", "born", "y"]] = marks
    return table


def markers_in(text):
    """Find the markers in a text and in the figures that it embeds."""
    embedded = r"base64,([A-Za-z0-9+/=]+)"
    figures = [base64.b64decode(figure).decode() for figure in re.findall(embedded, text)]
    whole = " ".join([re.sub(embedded, "", text), *figures])
    # Shares and coordinates hold any digits by chance.
    return MARKERS.findall(re.sub(r"(?<![\d.])\d{1,3}\.\d{4,}", "", whole))


@pytest.fixture
def figures_as_texts(monkeypatch):
    """Laying a figure out is slow, and adds no text to it but the numbers on its axes."""

    def as_svg(figure, *_, **__):
        return f"<svg>{[text.get_text() for text in figure.findobj(Text)]}</svg>"

    monkeypatch.setattr("rareodds._report.pages.as_svg", as_svg)


@pytest.mark.usefixtures("figures_as_texts")
@pytest.mark.parametrize("learner", ["boost", "logistic"])
def test_one_rows_values_are_in_no_page_figure_or_json_of_any_command(learner):
    marked_rows(0).to_csv("train.csv", index=False)
    later = marked_rows(1)
    later.to_csv("later.csv", index=False)
    # Here the markers are among new categories that have drifted, and one card takes over.
    later.loc[2::3, "note"] = [f"secret {row // 24}" for row in later.index[2::3]]
    later.loc[2::2, "card"] = "CARD77"
    later.to_csv("drifted.csv", index=False)
    learning = f"--target y --drop score --numeric ssn --model {learner}"
    if learner == "boost":
        learning += " --param n_estimators=5"
    commands = [
        f"fit train.csv {learning} --keep 0.5 --out m",
        "info m",
        "report m --out alone",
        "report m later.csv --by note --out with-rows",
        "monitor m drifted.csv --target y --out monitor",
        "predict m later.csv --reasons 2 --out predicted.csv",
        "recalibrate m later.csv --out m2",
        "info m2",
    ]
    if learner == "logistic":
        commands += [
            f"study train.csv {learning} --keep 0.5 --by card --out study",
            f"sweep train.csv {learning} --keep 0.5 --out sweep",
            "evaluate later.csv --target y --score score --by amount --out evaluation",
            "calibrate later.csv --target y --score score --out calibrator",
        ]
    texts = {command: run(*command.split(), "--json").out for command in commands}
    for path in Path().glob("*/**/*.*"):
        if path.name != "predictions.csv":
            texts[str(path)] = path.read_text(encoding="utf-8")

    assert {name: markers_in(text) for name, text in texts.items() if markers_in(text)} == {}
    assert "fine" in texts["monitor/summary.json"] and "base64," in texts["monitor/report.html"]
    held = {each["name"]: each["holds"] for each in json.loads(texts["info m"])["features"]}
    assert (held["card"], held["note"], held["amount"]) == ("ids", "rare categories", None)
    assert "holds the ids of 'card'" in " ".join(run("info", "m").out.split())
    assert "holds the ids of" in texts["alone/report.html"]


@pytest.mark.parametrize("column", ["note", "card", "ssn", "amount", "born"])
def test_segments_show_no_marker_however_heavy_its_row(column):
    table = marked_rows(0)
    weight = np.where(table.index < 2, 1000.0, 1.0)
    by = table[column]
    result = ro.compare(
        table["y"], {"a": table["score"], "b": table["score"] / 2}, by=by, sample_weight=weight
    )
    assert markers_in(json.dumps(result.to_dict())) == []


def test_ten_rows_are_enough_for_a_segment_and_nine_are_not():
    by = ["nine"] * 9 + ["ten"] * 10 + ["many"] * 81
    segments = ro.evaluate(np.arange(100) % 2, np.full(100, 0.5), by=by).segments
    assert {each.name: each.rows for each in segments} == {"many": 81, "ten": 10, "(all others)": 9}


def test_variants_of_a_category_make_one_segment_and_ids_keep_their_case():
    def rows_by_segment(by):
        segments = ro.evaluate(np.arange(60) % 2, np.full(60, 0.5), by=by).segments
        return {each.name: each.rows for each in segments}

    channels = ["WEB"] * 11 + ["web"] * 20 + ["web."] * 4 + ["shop"] * 25
    assert rows_by_segment(channels) == {"shop": 25, "web": 35}
    assert rows_by_segment({"shop_id": ["a1"] * 30 + ["A1"] * 30}) == {"a1": 30, "A1": 30}


def test_the_outer_ranges_are_open_and_their_edges_are_true():
    by = np.arange(1000) + 0.123
    segments = ro.evaluate(np.arange(1000) % 2, np.full(1000, 0.5), by=by).segments
    assert (segments[0].name, segments[0].rows) == ("under 99.1", (by < 99.1).sum())
    assert (segments[-1].name, segments[-1].rows) == ("899 and over", (by >= 899).sum())


@pytest.mark.parametrize(
    ("quantiles", "expected"),
    [
        ([0, 12.345, 98765.43], [0, 12.3, 98800]),
        ([1951, 1987, 2004], [1951, 1987, 2004]),
        ([40.71283, 40.80177], [40.713, 40.802]),
    ],
)
def test_rounding_keeps_three_digits_and_two_of_the_spread(quantiles, expected):
    assert disclosure.rounded(np.array(quantiles, float)).tolist() == expected


@pytest.fixture(scope="module")
def heavily_marked():
    """A model in which each marked row weighs as much as a tenth of the table."""
    table = marked_rows(0)
    model = ro.DownsampledClassifier(ro.Logistic(), keep=1, random_state=0)
    weight = np.where(table.index < 2, 150.0, 1.0)
    return model.fit(table.drop(columns=["y", "score"]), table["y"], sample_weight=weight)


def test_a_heavy_row_counts_as_one_row(heavily_marked):
    summary = model_of(heavily_marked).training.population.get()
    kept = repr([summary.columns, summary.bins]).replace("CARD", "")
    assert markers_in(kept) == []
    assert markers_in(json.dumps(ro.model_report(heavily_marked).to_dict())) == []


def test_python_keeps_every_odds_ratio_that_the_json_leaves_out(heavily_marked):
    ratios = ro.odds_ratios(heavily_marked)
    assert {"SECRET note 0", "CARD7"} <= {term.level for term in ratios.terms}
    listed = {term["column"]: term["level"] for term in ratios.to_dict()["terms"]}
    assert "card" not in listed and listed["note"] in ("ok", "fine")
    assert "terms_withheld" in str(ratios)


def test_an_older_profile_is_screened_when_it_is_shown(heavily_marked):
    fitted = model_of(heavily_marked)
    summary = fitted.training.population.get()
    columns = [replace(profile, screened=False) for profile in summary.columns]
    bins = [replace(each, screened=False, tail_size=1000.0) for each in summary.bins]
    note, amount = 1, 4
    categories = ("ok", "fine", "secret note 0")
    columns[note] = replace(columns[note], categories=categories, shares=(0.5, 0.495, 0.005))
    columns[amount] = replace(columns[amount], points=(*columns[amount].points[:-1], AMOUNTS[0]))
    bins[amount] = replace(
        bins[amount], edges=(AMOUNTS[1], 20.0, AMOUNTS[0]), shares=(0, 0.5, 0.5, 0, 0)
    )
    older = ro.DownsampledClassifier(ro.Logistic())
    population = Deferred.of(replace(summary, columns=tuple(columns), bins=tuple(bins)))
    set_fitted_model(older, fitted.with_training(population=population))

    monitoring = ro.monitor(older, marked_rows(1))
    names = [each.values for each in monitoring.features["amount"].bins]
    assert names[:3] == ["under …", "[…, 20]", "(20, …]"]
    for result in (ro.model_report(older), monitoring):
        assert markers_in(json.dumps(result.to_dict())) == []


def test_a_file_of_format_2_still_shows_its_common_categories():
    report = ro.model_report(ro.load(RELEASED / "format-2-logistic.rareodds"))
    assert any(column.commonest for column in report.columns)
    for column in report.columns:
        if column.kind == "number":
            assert all(disclosure.is_short(quantile) for quantile in column.quantiles)


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("separation", "Separation in 'a = secret, 1', \"b = secret's\", ...: some rows are told"),
        ("collinear", "The terms 'x', 'a = secret' are collinear: other terms explain"),
        (
            "similar_categories",
            "Column 'a' has both 'secret' and 'Secret', which count as different categories.",
        ),
    ],
)
def test_an_older_models_findings_lose_their_categories(code, message):
    assert markers_in(without_values(code, message)) == []
    assert "'a" in without_values(code, message)


def customer_rows(rows=900):
    """Return a table of 12 customers, who are too few to be taken for ids by their number."""
    rng = np.random.default_rng(0)
    x, customer = rng.normal(size=rows), rng.integers(12, size=rows)
    y = (rng.random(rows) < expit(-2 + x + customer % 2)).astype(int)
    who = [f"secret{number}" for number in customer]
    return pd.DataFrame({"x": x.round(2), "who": who, "score": expit(x - 2).round(3), "y": y})


@pytest.mark.usefixtures("figures_as_texts")
@pytest.mark.parametrize("flag", ["--id", "--group"])
def test_a_declared_column_holds_ids_however_few_they_are(flag):
    customer_rows().to_csv("t.csv", index=False)
    learning = f"t.csv --target y --drop score --model logistic {flag} who"
    run(*f"fit {learning} --out m".split())
    for command in (
        "report m t.csv --out report",
        f"study {learning} --skip-full --out study",
        "evaluate t.csv --target y --score score --group who --out evaluation",
    ):
        text = run(*command.split(), "--by", "who", "--json").out
        assert markers_in(text) == [] and "(commonest #1)" in text


def test_groups_are_ids_without_a_name_and_as_numbers():
    table, groups = customer_rows(), np.arange(900) % 60
    segments = ro.evaluate(table["y"], table["score"], groups=groups, by=groups).segments
    assert (segments[0].name, segments[0].rows) == ("(commonest #1)", 15)
    segments = ro.evaluate(table["y"], table["score"], groups=groups, by=groups % 2).segments
    assert [each.name for each in segments] == ["0", "1"]


def test_a_group_that_is_a_feature_too_holds_ids():
    table = customer_rows()
    model = ro.DownsampledClassifier(ro.Logistic(), keep=1, random_state=0)
    model.fit(table[["x", "who"]], table["y"], groups=table["who"])
    for result in (ro.model_report(model), ro.model_report(model, table), ro.monitor(model, table)):
        assert markers_in(json.dumps(result.to_dict())) == []


def test_an_edge_among_dense_account_numbers_spells_none_of_their_last_digits():
    by = 77_100_000 + np.arange(3000) % 250
    segments = ro.evaluate(np.arange(3000) % 2, np.full(3000, 0.5), by=by).segments
    assert [(each.name, each.rows) for each in segments] == [
        ("under 77100100", 1200),
        ("77100100 to 77100199", 1200),
        ("77100200 and over", 600),
    ]


@pytest.mark.parametrize(
    ("numbers", "expected"),
    [
        ([7, 8, 55443], ["7", "8", "#3"]),
        # Floats in NumPy stay numbers, where whole numbers like these would be dates.
        ([20240130.0, 20240131.0, 20240201.0], ["20240130", "20240131", "#3"]),
        ([77100000, 77100031, 77100032], ["#1", "#2", "#3"]),
    ],
)
def test_a_period_is_named_by_no_id_and_no_rare_number(heavily_marked, numbers, expected):
    time = np.repeat(numbers, [1481, 10, 9])
    periods = ro.monitor(heavily_marked, marked_rows(1), time=time).periods
    assert [period.name for period in periods] == expected


def test_a_studys_test_rows_start_at_no_rows_own_time():
    table = customer_rows()
    time = np.arange(900) + 0.4321
    result = ro.study(table[["x"]], table["y"], estimator=ro.Logistic(), time=time)
    assert "the rows from about 675 on" in json.dumps(result.to_dict())


@pytest.mark.usefixtures("figures_as_texts")
def test_a_constant_column_has_no_range_on_the_page():
    table = customer_rows()
    model = ro.DownsampledClassifier(ro.Logistic(), keep=1, random_state=0)
    model.fit(table[["x"]].assign(year=2013), table["y"])
    ro.model_report(model).to_html("page.html")
    assert "at least 90% are 2013" in Path("page.html").read_text(encoding="utf-8")
