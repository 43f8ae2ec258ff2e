"""How finely each date is read, so that later rows get no one training day's luck.

Given exact dates, trees learn each day's event rate by heart. Shuffled folds reward them for it,
and every later date then falls into the leaf of the last day. So dates are read in coarse steps.
If a date seems to be the row's own, all later ones count as one value, which stands for no day.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rareodds._core.random_numbers import generator
from rareodds._core.time.date_steps import SECONDS_PER_DAY, DateSteps
from rareodds._features.feature import Feature
from rareodds._features.schema import Schema
from rareodds._support.findings.columns import DATE_IN_QUARTERS, DATE_IS_TIME, OWN_DATE_IN_STEPS
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Floats

# Until each weekday has come round three times, a weekday is little more than the name of a day.
_LEAST_DAYS_FOR_WEEKDAY = 21
# Within about a year, a trend can't be told from the seasons.
_LEAST_DAYS_FOR_TREND = 400
# A date that usually lies so near the row's latest one belongs to the row too, as a payment's
# settlement does. One that lies further back is that of something older, such as an account.
_MOST_DAYS_BEHIND = 30
# Dates that lie so far from all the others are fillers, such as 9999-12-31, or mistakes.
_DAYS_TO_FILLER = 2 * 366
# So many evenly spaced rows show where the dates lie.
_ROWS_LOOKED_AT = 20_000

# A row's own date gets about so many steps: enough for a wave, and too few to tell days apart.
_STEPS_OF_OWN_DATE = 8
# Any other date is read by quarters. Whole weeks give each step every weekday equally often.
_DAYS_PER_QUARTER = 13 * 7
# The share of the training rows that trees get as if their date were a later one. It must teach
# them the average over all dates, and leave enough rows to learn the steps from.
_SHARE_SHOWN_AS_LATER = 1 / 3
# A date that has this correlation with the fit's time passes with it.
_LEAST_CORRELATION_WITH_TIME = 0.9


@dataclass(frozen=True)
class _Span:
    """Where a column's dates lie, fillers aside, in days since 1970."""

    first: float
    median: float
    last: float

    @classmethod
    def of(cls, seconds: Floats) -> "_Span | None":
        """Find the span of a column. It has none if all its dates are missing."""
        days = np.floor(seconds[np.isfinite(seconds)] / SECONDS_PER_DAY)
        if len(days) == 0:
            return None
        some_days = np.sort(days[:: len(days) // _ROWS_LOOKED_AT + 1])
        runs = np.split(some_days, np.flatnonzero(np.diff(some_days) > _DAYS_TO_FILLER) + 1)
        # A filler may have most of the rows, but it is only one day.
        run = max(runs, key=lambda days_of_run: len(np.unique(days_of_run)))
        days = days[(days >= run[0] - _DAYS_TO_FILLER) & (days <= run[-1] + _DAYS_TO_FILLER)]
        return cls(float(days.min()), float(np.median(run)), float(days.max()))

    @property
    def days(self) -> float:
        return self.last - self.first + 1


def with_coarse_dates(schema: Schema, X: Any, exact: Collection[str] = ()) -> Schema:
    """Return the schema with steps for each date but the `exact` ones. No label is read.

    A date that has steps already keeps them.
    """
    if not any(feature.kind == "datetime" for feature in schema.features):
        return schema
    spans = {}
    for feature, column in zip(schema.features, schema.columns(X), strict=True):
        span = _Span.of(column.seconds()) if feature.kind == "datetime" else None
        if span is not None:
            spans[feature.name] = span
    own_dates = _likely_own_dates(spans)

    def coarsened(feature: Feature) -> Feature:
        span = spans.get(feature.name)
        if span is None or feature.name in exact or feature.date_steps is not None:
            return feature
        return replace(feature, date_steps=_steps(span, feature.name in own_dates))

    return replace(schema, features=tuple(map(coarsened, schema.features)))


def _likely_own_dates(spans: dict[str, _Span]) -> list[str]:
    """Return the columns that seem to date the row itself, over too short a time for a trend."""
    medians = {
        name: span.median for name, span in spans.items() if span.days < _LEAST_DAYS_FOR_TREND
    }
    latest = max(medians.values(), default=0.0)
    return [name for name, median in medians.items() if median >= latest - _MOST_DAYS_BEHIND]


def _steps(span: _Span, is_own_date: bool) -> DateSteps:
    end = (span.last + 1) * SECONDS_PER_DAY
    reads_weekday = span.days >= _LEAST_DAYS_FOR_WEEKDAY
    if not is_own_date:
        return DateSteps(end, _DAYS_PER_QUARTER * SECONDS_PER_DAY, None, reads_weekday)
    unit = 7 if reads_weekday else 1
    days = unit * max(1, round(span.days / _STEPS_OF_OWN_DATE / unit))
    # The border between two steps is a value that no date has. In the middle of the span, it is
    # also where a trend has its average.
    steps_to_median = round((span.last + 1 - span.median) / days)
    later = end - steps_to_median * days * SECONDS_PER_DAY
    return DateSteps(end, days * SECONDS_PER_DAY, later, reads_weekday)


def with_some_dates_later(matrix: Any, schema: Schema) -> Any:
    """Give a random part of these training rows the value of later dates, in place.

    Trees then learn for that value what the rows of all dates have in common.
    """
    for position, (feature, part) in enumerate(schema.matrix_columns):
        steps = feature.date_steps
        if part == 0 and steps is not None and steps.later is not None:
            # The same rows in each column, since a later row has all its own dates later.
            is_drawn = generator(0, "later dates").random(len(matrix)) < _SHARE_SHOWN_AS_LATER
            # Missing dates and fillers stay what they are.
            values = matrix[:, position]
            is_in_span = (values < steps.end) & (values > _before_span(steps))
            matrix[is_drawn & is_in_span, position] = steps.later
    return matrix


def without_own_dates(schema: Schema, names: Collection[str] | None = None) -> Schema:
    """Have all of a row's own dates count as later ones, so that only hour and weekday are left.

    With `names`, only those columns are changed.
    """

    def without_steps(feature: Feature) -> Feature:
        steps = feature.date_steps
        is_chosen = names is None or feature.name in names
        if steps is None or steps.later is None or not is_chosen:
            return feature
        return replace(feature, date_steps=replace(steps, end=_before_span(steps)))

    return replace(schema, features=tuple(map(without_steps, schema.features)))


def without_passing_dates(schema: Schema, X: Any, time: Floats | None) -> Schema:
    """Leave out the steps of the dates that pass with the fit's time, if it has one.

    Every row that such a model is meant for is later than they are.
    """
    if time is None or not any(feature.date_steps for feature in schema.features):
        return schema
    passing = [
        feature.name
        for feature, column in zip(schema.features, schema.columns(X), strict=True)
        if feature.date_steps is not None and _passes_with(column.seconds(), time)
    ]
    return without_own_dates(schema, passing)


def _passes_with(seconds: Floats, time: Floats) -> bool:
    is_known = ~np.isnan(seconds)
    if not is_known.any() or np.ptp(seconds[is_known]) == 0 or np.ptp(time[is_known]) == 0:
        return False
    return bool(np.corrcoef(seconds[is_known], time[is_known])[0, 1] > _LEAST_CORRELATION_WITH_TIME)


def _before_span(steps: DateSteps) -> float:
    """Return a moment before all of a row's own dates, and after any filler such as 1900-01-01."""
    assert steps.later is not None
    return steps.later - _DAYS_TO_FILLER * SECONDS_PER_DAY


def findings_about_dates(schema: Schema) -> list[Finding]:
    """Say how each date is read that is not read exactly."""
    findings = []
    for feature in schema.features:
        steps = feature.date_steps
        if steps is None:
            continue
        if steps.later is None:
            entry = DATE_IN_QUARTERS
        else:
            entry = DATE_IS_TIME if steps.end == _before_span(steps) else OWN_DATE_IN_STEPS
        days = round(steps.length / SECONDS_PER_DAY)
        parts = "its hour and its weekday" if steps.reads_weekday else "its hour"
        findings.append(entry.finding(column=feature.name, days=days, parts=parts))
    return findings
