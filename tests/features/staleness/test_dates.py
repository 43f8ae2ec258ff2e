"""How finely dates are read, and what that does for rows that come after training's."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.special import logit

import rareodds as ro
from rareodds._features.schema import Schema
from rareodds._features.staleness.dates import with_coarse_dates

from helpers import by_onnx, codes, run

START = pd.Timestamp("2025-01-01")


def at(days):
    return (START + pd.to_timedelta(days, "D")).floor("s")


def readings(**columns):
    """Give each column's days in a step, and whether later dates get the average."""
    X = pd.DataFrame(columns)
    all_steps = [feature.date_steps for feature in with_coarse_dates(Schema.fit(X), X).features]
    return [steps and (steps.length / 86_400, steps.later is not None) for steps in all_steps]


def storm_on_the_last_day(days, rows=12_000):
    rng = np.random.default_rng(0)
    day = rng.uniform(0, days, rows)
    y = rng.random(rows) < np.where(day > days - 1, 0.6, 0.03)
    return pd.DataFrame({"paid_at": at(day), "x": rng.normal(size=rows)}), y


def test_each_kind_of_date_gets_its_steps():
    day = np.linspace(0, 180, 500)
    own, by_quarter = (21, True), (91, False)
    assert readings(paid=at(day / 18)) == [(1, True)]
    assert readings(paid=at(day), settled=at(day + 2)) == [own, own]
    assert readings(paid=at(day), opened=at(day - 100)) == [own, by_quarter]
    assert readings(paid=at(day), expires=at(8 * day + 200)) == [own, by_quarter]
    assert readings(born=at(-100 * day)) == [by_quarter]
    assert readings(empty=at(day * np.nan)) == [None]


@pytest.mark.parametrize("filler", ["9999-12-31", "1900-01-01"])
def test_a_filler_does_not_count_toward_the_span(filler):
    dates = at(np.linspace(0, 180, 500)).to_numpy().astype("M8[s]")
    dates[np.arange(500) % 4 > 0] = np.datetime64(filler)
    assert readings(paid=dates) == [(21, True)]
    X = pd.DataFrame({"paid": dates})
    read = with_coarse_dates(Schema.fit(X), X).transform(X)[1, 0]
    assert read == pytest.approx(dates[1].astype(float), abs=21 * 86_400)


def test_the_latest_quarter_is_whole():
    X = pd.DataFrame({"opened": at(np.arange(1000))})
    read = with_coarse_dates(Schema.fit(X), X).transform(X)[:, 0]
    assert np.unique(read, return_counts=True)[1].tolist() == [90] + [91] * 10


@pytest.mark.parametrize("learner", [ro.BoostedTrees(), ro.Forest(30), ro.Logistic()])
def test_later_rows_do_not_get_the_last_days_storm(learner):
    X, y = storm_on_the_last_day(days=60)
    model = ro.DownsampledClassifier(learner, keep=0.3, random_state=0).fit(X, y)
    later = X.assign(paid_at=X["paid_at"] + pd.Timedelta(days=63))
    assert model.predict_proba(later)[:, 1].mean() == pytest.approx(y.mean(), rel=0.25)
    assert "coarse_date" in codes(model.findings_)


@pytest.mark.parametrize("has_time", [False, True])
def test_the_last_weeks_count_for_their_own_rows_but_not_for_later_ones(has_time):
    rng = np.random.default_rng(0)
    day = rng.uniform(0, 168, 12_000)
    y = rng.random(len(day)) < np.where(day > 126, 0.2, 0.04)
    X = pd.DataFrame({"signed_up": at(day)})
    # This time has nothing to do with the date, which must therefore keep its effect.
    time = rng.random(len(day)) if has_time else None
    model = ro.DownsampledClassifier(keep=0.3, random_state=0).fit(X, y, time=time)
    for days, risk in ((0, 0.04), (130, 0.2), (170, 0.08)):
        rows = pd.DataFrame({"signed_up": at(days + np.linspace(0, 35, 300))})
        assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(risk, rel=0.25)


def test_a_date_that_passes_with_the_time_gives_only_its_hour_and_weekday():
    X = pd.DataFrame({"paid_at": at(np.linspace(0, 60, 4000))})
    y = np.random.default_rng(0).random(len(X)) < 0.05
    model = ro.DownsampledClassifier(ro.Logistic(), random_state=0).fit(X, y, time=X["paid_at"])
    weeks_later = X.assign(paid_at=X["paid_at"] + pd.Timedelta(weeks=5))
    assert (model.predict_proba(weeks_later) == model.predict_proba(X)).all()
    assert any("passes with the fit's time" in finding.message for finding in model.findings_)


def test_a_date_that_is_named_as_numeric_is_read_exactly():
    X, y = storm_on_the_last_day(days=60, rows=4000)
    X.assign(y=y.astype(int)).to_csv("rows.csv", index=False)
    run("fit", "rows.csv", "--target", "y", "--numeric", "paid_at", "--out", "m.rareodds")
    model = ro.load("m.rareodds")
    assert model.predict_proba([{"paid_at": at(59.9), "x": 0}])[0, 1] > 3 * y.mean()
    assert "coarse_date" not in codes(model.findings_)


def test_a_date_of_birth_still_counts_beyond_the_range():
    rng = np.random.default_rng(0)
    age = rng.uniform(18, 80, 12_000)
    y = rng.random(len(age)) < np.where(age < 25, 0.2, 0.02)
    model = ro.BoostedTrees(random_state=0).fit(pd.DataFrame({"born": at(-365 * age)}), y)
    for years, risk in ((17, 0.2), (50, 0.02)):
        rows = pd.DataFrame({"born": at(-365 * rng.uniform(years - 1, years, 200))})
        assert model.predict_proba(rows)[:, 1].mean() == pytest.approx(risk, rel=0.4)


@pytest.mark.parametrize("learner", [ro.BoostedTrees(20), ro.Logistic()])
def test_every_route_reads_each_kind_of_date_alike(learner):
    rng = np.random.default_rng(0)

    def table(rows, stretch):
        spans = {"launch": (10, -200), "paid": (180, 0), "born": (-20_000, -9000)}
        days = {
            name: rng.uniform(0, stretch, rows) * span + start
            for name, (span, start) in spans.items()
        }
        X = pd.DataFrame({name: at(values) for name, values in days.items()})
        return X.mask(rng.random(X.shape) < 0.1)

    X = table(3000, stretch=1)
    risks = [X["launch"].dt.hour < 6, X["paid"].dt.day_of_week > 4, X["born"].dt.year < 1960]
    y = rng.random(len(X)) < 0.03 + 0.15 * (sum(risks) + X.isna().sum(axis=1))
    model = ro.DownsampledClassifier(learner, random_state=0).fit(X, y)
    later = table(200, stretch=2)
    p = model.predict_proba(later)[:, 1]

    ro.save(model, "m.rareodds")
    records = [model.predict_proba(record)[0, 1] for record in later[:8].to_dict("records")]
    with duckdb.connect() as connection:
        connection.register("later", pa.table(later))
        query = ro.to_sql(model, dialect="duckdb", table="later")
        in_sql = connection.sql(query).to_arrow_table()["probability"]
    explanation = ro.explain(model, later)
    np.testing.assert_allclose(records, p[:8])
    np.testing.assert_allclose(ro.load("m.rareodds").predict_proba(later)[:, 1], p)
    np.testing.assert_allclose(in_sql, p)
    np.testing.assert_allclose(by_onnx(ro.to_onnx(model), later)["probability"], p, rtol=1e-5)
    np.testing.assert_allclose(explanation.base + explanation.values.sum(axis=1), logit(p))
