"""`predict --top` flags at most K rows or entities in each period."""

from io import StringIO

import numpy as np
import pandas as pd
import pytest

from rareodds._commands.predicting import leaders

from helpers import run, simulate_shops


def fit(folder, name, *flags):
    """Fit a few small trees, whose probabilities have many ties."""
    small = ["--param", "n_estimators=3", "--param", "max_leaf_nodes=4", "--keep", "0.2"]
    run("fit", folder / "train.parquet", "--target", "y", "--out", folder / name, *small, *flags)
    return folder / name


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, (X, y, _) = tmp_path_factory.mktemp("cap"), simulate_shops(20_000, 0)
    X["at"] = X["at"].dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    X.assign(y=y, loss=100.0).to_parquet(folder / "train.parquet")
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return fit(folder, "timed", "--time", "at", "--drop", "loss")


@pytest.fixture
def rows(monkeypatch):
    """Write unsorted rows of four days to t.csv. The leaders are sorted after every few."""
    monkeypatch.setattr(leaders, "_LEAST_ROWS_TO_SORT", 50)
    rng = np.random.default_rng(1)
    # Each row comes five times, so that ties reach across the cap.
    X = pd.concat([simulate_shops(120, 1)[0]] * 5, ignore_index=True)
    X["at"] = pd.Timestamp("2025-06-01", tz="UTC") + pd.to_timedelta(
        rng.integers(4 * 86_400, size=len(X)), "s"
    )
    X["card"] = rng.choice([None, "7", "07", *"abcdefghijklmnopqrst"], len(X))
    X["team"] = rng.choice(["red", "blue", "green"], len(X), p=[0.5, 0.49, 0.01])
    X["loss"] = rng.lognormal(4, 2, len(X)).round(2)
    X.to_csv("t.csv", index=False)
    return X


def predict(model, *flags, stdin=None):
    printed = run("predict", model, "-" if stdin else "t.csv", "--out", "-", *flags, stdin=stdin)
    return pd.read_csv(StringIO(printed.out), dtype={"card": str})


def ranks_by_loop(priority, periods, k, entities=None):
    ranks = [0] * len(priority)
    chosen_in = {period: set() for period in periods}
    for row in sorted(range(len(priority)), key=lambda row: (-priority[row], row)):
        entity = row if entities is None or pd.isna(entities[row]) else entities[row]
        chosen = chosen_in[periods[row]]
        if len(chosen) < k and entity not in chosen:
            chosen.add(entity)
            ranks[row] = len(chosen)
    return ranks


@pytest.mark.parametrize("by", [None, "card"])
@pytest.mark.parametrize("per", [None, "day", "team"])
def test_the_alerts_are_those_of_a_loop_whatever_the_batches(model, rows, per, by):
    flags = ["--top", 12, *(["--per", per] if per else []), *(["--top-by", by] if by else [])]
    scored = predict(model, *flags, "--batch-rows", 70)
    periods = {
        None: [0] * len(rows),
        "day": list(rows["at"].dt.tz_convert("America/New_York").dt.date),
        "team": list(rows.team),
    }
    expected = ranks_by_loop(scored.probability, periods[per], 12, rows.card if by else None)
    assert scored["rank"].fillna(0).tolist() == expected
    assert scored.flagged.tolist() == [rank > 0 for rank in expected]
    # Some ties were cut through.
    assert scored.groupby("probability").flagged.nunique().max() == 2


def test_a_cap_changes_only_the_alerts_and_reads_standard_input(folder, rows):
    # A linear model's reasons need no compiler.
    model = folder / "linear"
    flags = ["--target", "y", "--model", "logistic", "--time", "at", "--out", model]
    run("fit", folder / "train.parquet", "--drop", "loss", *flags)
    plain = predict(model, "--reasons", 1)
    flags = ["--top", 5, "--per", "day", "--reasons", 1, "--only-flagged"]
    capped = predict(model, *flags, stdin=rows.to_csv(index=False))
    unchanged = [*rows.columns, "probability"]
    pd.testing.assert_frame_equal(capped[unchanged], plain[unchanged])
    assert capped.flagged.sum() == 5 * 5
    assert capped.reason_1.equals(plain.reason_1.where(capped.flagged == 1))


def test_another_zone_moves_the_days(model, rows):
    scored = predict(model, "--top", 3, "--per", "day", "--time-zone", "Asia/Tokyo")
    days = list(rows["at"].dt.tz_convert("Asia/Tokyo").dt.date)
    assert scored["rank"].fillna(0).tolist() == ranks_by_loop(scored.probability, days, 3)


def test_a_threshold_is_a_floor_under_the_cap(model, rows):
    capped = predict(model, "--top", 60, "--per", "day")
    floor = capped.probability[capped.flagged == 1].quantile(0.8, interpolation="higher")
    floored = predict(model, "--top", 60, "--per", "day", "--threshold", floor)
    assert floored["rank"].equals(capped["rank"].where(capped.probability >= floor))
    assert 0 < floored.flagged.sum() < capped.flagged.sum()
    assert not predict(model, "--top", 60, "--threshold", 1).flagged.any()


def test_costs_per_row_rank_by_the_expected_saving(folder, rows):
    model = fit(folder, "costs", "--drop", "at", "--cost-fp", 5, "--cost-fn", "loss")
    summary = run("predict", model, "t.csv", "--top", 200, "--out", "o.parquet", "--json").json
    scored = pd.read_parquet("o.parquet")
    saving = scored.probability * scored.loss - (1 - scored.probability) * 5
    assert scored["rank"].fillna(0).tolist() == ranks_by_loop(saving, [0] * len(rows), 200)
    assert summary["top"] == {"k": 200, "per": None, "by": None, "ranked_by": "expected_saving"}
    assert f"{(saving[scored.flagged == 1] < 0).sum()} alerts are" in str(summary["findings"])
    refused = run("predict", model, "t.csv", "--top", 1, "--per", "day", "--out", "-", code=2)
    assert "Add --time COL" in refused.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--top", 0], "whole number"),
        (["--per", "day"], "--per means nothing without --top"),
        (["--top", 1, "--per", "teem"], "teem"),
        (["--top", 1, "--per", "card"], "needs a value in every row"),
        (["--top", 1, "--time", "at"], "used only with --per"),
        (["--top", 1, "--per", "day", "--time", "loss"], "time column with dates"),
    ],
)
def test_a_cap_that_cannot_be_kept_writes_nothing(model, rows, flags, message):
    refused = run("predict", model, "t.csv", "--out", "-", *flags, code=2)
    assert message in refused.err and not refused.out
