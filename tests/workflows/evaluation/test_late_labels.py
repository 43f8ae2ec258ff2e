"""With a gap, `evaluate` and `compare` judge only the rows whose labels have had time to come."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rareodds as ro

from helpers import codes, run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

AS_OF = pd.Timestamp("2025-03-21")
CUT = AS_OF - pd.Timedelta(days=8)


@pytest.fixture(scope="module")
def table():
    """Unsorted rows of 20 days, whose events are reported 4 to 8 days late."""
    rng, rows = np.random.default_rng(0), 8000
    p = rng.beta(0.5, 4, rows)
    age = pd.to_timedelta(rng.integers(1, 20 * 86_400, rows), "s")
    is_reported = age > pd.to_timedelta(rng.uniform(4, 8, rows), "D")
    columns = {"y": ((rng.random(rows) < p) & is_reported).astype(int), "p": p, "at": AS_OF - age}
    columns |= {"card": rng.integers(300, size=rows), "amount": rng.lognormal(3, 1, rows)}
    return pd.DataFrame(columns).assign(shop=rng.choice(["web", "store"], rows), q=p**1.1)


def test_a_gap_puts_predicted_over_observed_right(table):
    assert ro.evaluate(table.y, table.p).intervals["predicted_over_observed"][0] > 1.2
    evaluation = ro.evaluate(table.y, table.p, time=table["at"], gap="8d")
    low, high = evaluation.intervals["predicted_over_observed"]
    assert low < 1 < high and codes(evaluation.findings) == {"pending_rows"}


def test_every_argument_loses_the_same_rows(table, make_frame):
    def judge(rows, **late):
        rows = rows if make_frame is pd.DataFrame else pl.from_pandas(rows)
        return ro.evaluate(
            rows["y"],
            rows["p"],
            threshold=ro.Costs(5, "amount"),
            trained_keep_rate=0.5 + (rows["amount"] > 20) * 0.25,
            by=rows["shop"],
            groups=rows["card"],
            X=rows,
            time=rows["at"],
            top=30,
            per="day",
            top_by=rows["card"],
            **late,
        ).to_dict()

    is_young = table["at"] > CUT
    found = judge(table.assign(p=table.p.mask(is_young)), gap="8d", as_of=AS_OF)
    expected = judge(table[~is_young])
    pending = found.pop("pending")
    assert (pending["rows"], pending["events"]) == (is_young.sum(), table.y[is_young].sum())
    assert found["findings"].pop(0)["code"] == "pending_rows"
    assert expected.pop("pending") is None and found == expected


def test_a_bad_score_is_named_by_its_row_among_all(table):
    row = table.index[table["at"] < CUT][50]
    with pytest.raises(ValueError, match=f"row {row + 1} has 2.0"):
        ro.evaluate(table.y, table.p.mask(table.index == row, 2), time=table["at"], gap="8d")


def test_a_day_that_the_gap_cuts_off_is_said(table):
    for gap, is_cut in [("8d", False), ("204h", True)]:
        late = {"time": table["at"], "gap": gap, "as_of": AS_OF}
        findings = ro.evaluate(table.y, table.p, top=20, per="day", **late).findings
        assert ("partial_period" in codes(findings)) == is_cut


@pytest.mark.usefixtures("blank_figures")
def test_the_command_counts_the_pending_rows_as_python_does(table):
    table.assign(at=table["at"].dt.tz_localize("UTC")).to_csv("t.csv", index=False)
    command = ["evaluate", "t.csv", "--target", "y", "--score", "p", "--score", "q", "--time", "at"]
    command += ["--gap", "8d", "--as-of", "2025-03-21", "--time-zone", "Asia/Tokyo"]
    command += ["--top", "20", "--per", "day", "--alerts", "9", "--out", "out"]
    time = table["at"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")
    scores = {"p": table.p, "q": table.q}
    expected = ro.compare(
        table.y,
        scores,
        threshold=ro.MaxAlerts(9, "day"),
        time=time,
        gap="8d",
        as_of="2025-03-21",
        top=20,
        per="day",
    )
    found = run(*command, "--json").json
    assert found["pending"] == expected.pending.to_dict()
    assert found["models"]["q"]["top"] == expected.models["q"].top.to_dict()
    assert found["models"]["q"]["decision"] == expected.models["q"].decision.to_dict()
    assert f"Another {expected.pending.rows:,} rows" in Path("out/report.html").read_text()
    assert f"{expected.pending.rows:,} pending rows" in str(expected)
