"""Findings about the test rows: whether they are a fair test of what the training rows teach."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.metrics.intervals import Interval, event_rate_interval
from rareodds._core.rows import Rows
from rareodds._models.fitting.diagnosis import few_positives
from rareodds._support.findings.evaluation import (
    BASE_RATE_DRIFT,
    RATE_DRIFT,
    TEST_COUNTS_LOOK_UNSAMPLED,
    TEST_LOOKS_UNSAMPLED,
    TEST_OVERLAPS_TRAINING,
)
from rareodds._support.findings.finding import Entry, Finding
from rareodds._workflows.evaluation.counts.bands import measure_part

# In a large table even a slight change of the base rate is beyond chance. One by less than this
# factor is not worth a warning.
_TOLERATED_FACTOR = 1.2


def split_findings(train: Rows, test: Rows) -> list[Finding]:
    """Return what the split reveals before any model is fitted."""
    return [
        *few_positives(test.positives, "The test rows"),
        *_base_rate_findings(train, test),
        *_overlap_findings(train, test),
    ]


@dataclass(frozen=True)
class _RateTest:
    """How the base rates of one kind of outcome are compared, and how a change is reported."""

    interval: Callable[[Rows], Interval]
    drift: Entry
    looks_unsampled: Entry


def _interval_of_count_rate(rows: Rows) -> Interval:
    return measure_part("all rows", rows, np.ones(len(rows))).interval


_OF_LABELS = _RateTest(event_rate_interval, BASE_RATE_DRIFT, TEST_LOOKS_UNSAMPLED)
_OF_COUNTS = _RateTest(_interval_of_count_rate, RATE_DRIFT, TEST_COUNTS_LOOK_UNSAMPLED)


def _base_rate_findings(train: Rows, test: Rows) -> list[Finding]:
    """Warn if the base rate of the test rows is clearly not that of the training rows."""
    rate_test = _OF_LABELS if train.count is None else _OF_COUNTS
    train_rate, test_rate = train.base_rate(), test.base_rate()
    change = abs(np.log(test_rate / train_rate))
    train_low, train_high = rate_test.interval(train)
    test_low, test_high = rate_test.interval(test)
    intervals_overlap = test_low <= train_high and train_low <= test_high
    if change < np.log(_TOLERATED_FACTOR) or intervals_overlap:
        return []

    percents = {"train_percent": 100 * train_rate, "test_percent": 100 * test_rate}
    if test.sampled:
        # If ignoring the test rows' keep rate takes most of the change away, the rate is at fault.
        rate_if_unsampled = replace(test, keep_rate=1.0).base_rate()
        change_if_unsampled = abs(np.log(rate_if_unsampled / train_rate))
        if change_if_unsampled < change / 2:
            percent = 100 * rate_if_unsampled
            return [rate_test.looks_unsampled.finding(**percents, unweighted_percent=percent)]
    return [rate_test.drift.finding(**percents)]


def _overlap_findings(train: Rows, test: Rows) -> list[Finding]:
    """Warn if test rows that the user chose go against the time or the groups."""
    if train.time is not None and test.time is not None:
        overlaps = test.time < train.time.max()
        description = "are earlier than some training row"
    elif train.groups is not None and test.groups is not None:
        overlaps = np.isin(test.groups, train.groups)
        description = "are of a group that also trains"
    else:
        return []
    if not overlaps.any():
        return []
    return [TEST_OVERLAPS_TRAINING.finding(percent=100 * overlaps.mean(), overlap=description)]
