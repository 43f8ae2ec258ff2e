"""The period of the rows that fitted or recalibrated a model."""

import numpy as np
import pandas as pd
import pytest

import rareodds as ro
from rareodds._core.rows import Rows
from rareodds._models.estimators.base import model_of
from rareodds._models.time_span import TimeSpan


def rows_at(time, **scale):
    return Rows(np.zeros(len(time), bool), time=np.asarray(time, float), **scale)


def test_a_model_file_keeps_the_periods_of_the_fit_and_of_a_recalibration():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((2000, 1))
    y = X[:, 0] + rng.logistic(size=2000) > 2
    time = pd.Series(pd.date_range("2025-01-01 00:07", periods=2000, freq="h", tz="Asia/Kolkata"))
    model = ro.DownsampledClassifier(ro.Logistic(), keep=1.0, random_state=0)
    model.fit(X[:1000], y[:1000], time=time[:1000])
    ro.save(ro.recalibrate(model, X[1000:], y[1000:], time=time[1000:]), "model.rareodds")

    training = model_of(ro.load("model.rareodds")).training
    # The tenth row from each end, without its minutes.
    assert training.period == TimeSpan("2025-01-01 09:00:00", "2025-02-11 06:00:00", "Asia/Kolkata")
    assert str(training.recalibrations[0].period) == "2025-02-12 to 2025-03-24"


@pytest.mark.parametrize(
    ("time", "expected"),
    [
        (np.arange(1000) * 137.9 + 0.123, "1250 to 136000"),
        (np.repeat([202401, 202402, 202403], 10), "202401 to 202403"),
        (np.arange(20240101, 20240131), "20240110 to 20240121"),
        (np.arange(19), "None"),
    ],
)
def test_a_span_of_numbers_hides_single_rows_and_is_rounded_inward(time, expected):
    assert str(TimeSpan.of(rows_at(time))) == expected


def test_times_with_and_without_a_zone_are_matched_on_the_local_clock():
    span = TimeSpan("1970-01-02", "1970-01-03", "+09:00")
    time = np.array([20, 40]) * 3600
    assert span.holds(rows_at(time, dated=True, time_zone="UTC")).tolist() == [True, False]
    assert span.holds(rows_at(time, dated=True)).tolist() == [False, True]


@pytest.mark.parametrize("ends", [(2.0, 1.0), ("soon", "later"), (1.0, "2025-01-01")])
def test_a_span_that_makes_no_sense_is_refused(ends):
    with pytest.raises(ValueError, match="span of time"):
        TimeSpan(*ends)
