"""A trained keep rate of 1 is refused where it marks the events, and not for a whole segment."""

from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import rareodds as ro

from helpers import run, simulate


@pytest.fixture(scope="module")
def rows():
    """The web's negatives were sampled at 10% for training, and the stores were kept whole."""
    _, y, p = simulate(4000, 0, -3)
    is_store = np.arange(len(y)) % 4 == 0
    rate = np.where(is_store, 1, 0.1)
    return pd.DataFrame(
        {
            "y": y.astype(int),
            "truth": p,
            "channel": np.where(is_store, "store", "web"),
            "rate": rate,
            "score": p / (p + (1 - p) * rate),
            "events_alone": np.where(y, 1, 0.1),
            "events_and_stores": np.where(y, 1, rate),
        }
    )


@pytest.mark.parametrize("column", ["events_alone", "events_and_stores"])
def test_labels_show_rates_that_mark_the_events(rows, column):
    with pytest.raises(ValueError, match="1 for every event"):
        ro.evaluate(rows["y"], rows["score"], trained_keep_rate=rows[column])
    with pytest.raises(ValueError, match="1 for every event"):
        ro.Calibrator().fit(rows["score"], rows["y"], trained_keep_rate=rows[column])


def test_without_labels_the_scores_show_them_and_nothing_is_written(rows):
    calibrator = ro.Calibrator("formula").fit(rows["score"], rows["y"], trained_keep_rate=0.1)
    for apply in (ro.correct, calibrator.predict_proba, calibrator.predict):
        with pytest.raises(ValueError, match="as events would"):
            apply(rows["score"], rows["events_alone"])

    ro.save(calibrator, "m")
    rows.to_csv("rows.csv", index=False)
    flags = "--score", "score", "--trained-keep-rate", "events_alone", "--out", "out.csv"
    run("correct", "rows.csv", *flags, code=2)
    run("predict", "m", "rows.csv", *flags, code=2)
    assert not Path("out.csv").exists()

    def by_sql(rate):
        query = ro.to_sql(calibrator, dialect="duckdb", table="scored", trained_keep_rate=rate)
        return duckdb.connect().register("scored", rows).sql(query).df()["probability"].to_numpy()

    with pytest.raises(duckdb.Error, match="may mark an event"):
        by_sql("events_alone")
    assert by_sql("channel:web=0.1,store=1") == pytest.approx(rows["truth"])


def test_a_segment_that_was_kept_whole_gets_its_true_odds(rows):
    truth = rows["truth"].to_numpy()
    assert ro.correct(rows["score"], rows["rate"]) == pytest.approx(truth)
    result = ro.evaluate(rows["y"], rows["score"], trained_keep_rate=rows["rate"])
    assert result.predicted_over_observed == pytest.approx(truth.sum() / rows["y"].sum())

    fitted = ro.Calibrator("formula").fit(rows["score"], rows["y"], trained_keep_rate=rows["rate"])
    ro.save(fitted, "m")
    calibrator = ro.load("m")
    assert calibrator.predict_proba(rows["score"], rows["rate"])[:, 1] == pytest.approx(truth)
    query = ro.to_sql(calibrator, dialect="duckdb", table="scored", trained_keep_rate="rate")
    by_sql = duckdb.connect().register("scored", rows).sql(query).df()
    assert by_sql["probability"].to_numpy() == pytest.approx(truth)
