"""Precision and recall in the top K of each period."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import codes, run, thin

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def payments(rows=1500, seed=0, days=5):
    """Return unsorted rows whose scores have many ties."""
    rng = np.random.default_rng(seed)
    p = rng.beta(0.5, 4, rows).round(1).clip(0.01, 0.99)
    seconds = rng.integers(0, days * 86_400, rows)
    return pd.DataFrame(
        {
            "y": (rng.random(rows) < p).astype(int),
            "p": p,
            "at": pd.Timestamp("2025-03-01") + pd.to_timedelta(seconds, "s"),
            "card": [f"c{number}" for number in rng.integers(0, 150, rows)],
        }
    )


def caught_by_loop(candidates, k):
    """Return the events that the top k of some (score, is event) pairs hold on average."""
    caught = 0.0
    for score, is_event in candidates:
        above = sum(other > score for other, _ in candidates)
        tied = sum(other == score for other, _ in candidates)
        caught += is_event * sum(above + place < k for place in range(tied)) / tied
    return caught


@pytest.mark.parametrize("by", [None, "card"])
@pytest.mark.parametrize("k", [1, 20, 130, 1000])
def test_the_top_is_what_a_loop_counts(k, by):
    table = payments()
    top = ro.evaluate(table.y, table.p, top=k, per="day", time=table["at"], top_by=by, X=table).top

    expected = []
    for day, rows in table.groupby(table["at"].dt.date):
        if by:
            rows = rows.groupby(by)[["p", "y"]].max()
        caught = caught_by_loop(list(zip(rows.p, rows.y, strict=True)), k)
        expected.append((str(day), caught / min(k, len(rows)), caught, rows.y.sum(), len(rows) < k))
    names, precisions, caught, events, is_short = zip(*expected, strict=True)
    assert tuple(period.name for period in top.periods) == names
    assert [period.precision for period in top.periods] == pytest.approx(precisions)
    assert [period.recall for period in top.periods] == pytest.approx(np.divide(caught, events))
    assert top.precision == pytest.approx(np.mean(precisions))
    assert top.recall == pytest.approx(sum(caught) / sum(events))
    assert top.short_periods == sum(is_short)
    for result in (top, *top.periods):
        for rate, (low, high) in result.intervals.items():
            assert (
                0 <= low <= getattr(result, rate) + 1e-12 and getattr(result, rate) <= high + 1e-12
            )


def test_ties_give_the_mean_of_all_the_ways_to_break_them():
    y, p = np.array([0, 1, 1, 0, 0, 1]), np.array([0.9, 0.5, 0.5, 0.5, 0.5, 0.1])
    orders = map(np.array, itertools.permutations(range(6)))
    precisions = [y[order][np.argsort(-p[order], kind="stable")[:2]].mean() for order in orders]
    assert ro.evaluate(y, p, top=2).top.precision == pytest.approx(np.mean(precisions))


def test_weights_and_keep_rates_count_as_repeated_rows():
    table = payments()
    weight = np.random.default_rng(1).integers(0, 3, len(table))
    repeated = table.loc[table.index.repeat(weight * np.where(table.y, 1, 4))]
    cap = {"top": 60, "per": "day"}
    top = ro.evaluate(
        table.y, table.p, time=table["at"], sample_weight=weight, keep_rate=0.25, **cap
    ).top
    expected = ro.evaluate(repeated.y, repeated.p, time=repeated["at"], **cap).top
    assert (top.precision, top.recall) == pytest.approx((expected.precision, expected.recall))


def test_short_periods_and_thin_samples_are_said():
    table = payments()
    assert "short_periods" in codes(ro.evaluate(table.y, table.p, top=2000).findings)
    assert "short_periods" not in codes(ro.evaluate(table.y, table.p, top=1500).findings)
    sample = table[thin(table.y.to_numpy() == 1, 0.1, np.random.default_rng(0))]
    for k, is_thin in [(50, True), (200, False)]:
        found = codes(ro.evaluate(sample.y, sample.p, top=k, keep_rate=0.1).findings)
        assert ("top_from_thin_sample" in found) == is_thin


def test_a_row_without_an_entity_competes_alone():
    y, p = [1, 0, 1, 0, 0], [0.9, 0.8, 0.7, 0.6, 0.5]
    (period,) = ro.evaluate(y, p, top=3, top_by=[None, "a", None, " a", ""]).top.periods
    assert (period.candidates, period.caught) == (4, 2)


def test_days_follow_the_zone_and_small_periods_have_no_name():
    at = pd.Series(pd.to_datetime(["2025-03-01 23:00"] * 12 + ["2025-03-02 09:00"] * 2))
    y, p = [0, 1] * 7, [0.2, 0.6] * 7
    top = ro.evaluate(y, p, top=1, per="day", time=at.dt.tz_localize("America/New_York")).top
    assert [period.name for period in top.periods] == ["2025-03-01", "#2"]
    X = pd.DataFrame({"shift": ["early"] * 12 + ["late"] * 2})
    top = ro.evaluate(y, p, top=1, per="shift", X=X).top
    assert [period.name for period in top.periods] == ["early", "#2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"top": 0}, "whole number"),
        ({"top": 0.1}, "whole number"),
        ({"per": "day"}, "without top"),
        ({"top": 1, "per": "day"}, "pass time="),
        ({"top": 1, "top_by": ["a"]}, "one value per row"),
        ({"top": 1, "top_by": list("aabb"), "keep_rate": 0.5}, "in a sample"),
        ({"top": 1, "top_by": list("aabb"), "sample_weight": [1, 2, 1, 1]}, "weighted rows"),
    ],
)
def test_a_top_that_cannot_be_right_is_refused(arguments, message):
    with pytest.raises(ValueError, match=message):
        ro.evaluate([0, 1, 0, 1], [0.1, 0.9, 0.4, 0.3], **arguments)


def test_a_comparison_names_the_better_top():
    table = payments(6000)
    scores = {"noise": np.random.default_rng(0).permutation(table.p), "true": table.p}
    scores["halved"] = table.p / 2
    comparison = ro.compare(table.y, scores, top=50, per="day", time=table["at"])
    found = [each for each in comparison.differences if each.metric == "top_precision"]
    assert [each.winner for each in found] == ["true", "halved", None]
    assert found[2].interval == (0, 0)


@pytest.mark.usefixtures("blank_figures")
def test_a_file_in_batches_gives_what_python_does():
    table = payments().assign(q=lambda rows: rows.p.round())
    # As numbers, these cards would be fewer.
    table["card"] = ["0" * (row % 2) + card[1:] for row, card in enumerate(table.card)]
    table.to_csv("t.csv", index=False)
    command = ["evaluate", "t.csv", "--target", "y", "--score", "p", "--time", "at"]
    command += ["--top", "20", "--per", "day", "--top-by", "Card", "--batch-rows", "400"]
    top = ro.evaluate(table.y, table.p, top=20, per="day", time=table["at"], top_by=table.card).top
    assert run(*command, "--json").json["top"] == top.to_dict()

    printed = run(*command, "--score", "q", "--out", "both").out
    assert f"top 20 per day, by card: mean precision {top.precision:.4g}" in printed
    page = Path("both/report.html").read_text()
    assert "Precision in the top" in page and "2025-03-05" in page
