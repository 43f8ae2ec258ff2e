"""Counting a column's values in its bins, and testing whether it has drifted."""

from collections import Counter
from dataclasses import dataclass, field, replace

import numpy as np

from rareodds._core.metrics.drift import BinShares, is_unstable, jumps, psi
from rareodds._features.bins import HOURS, MISSING, NEW, OTHER, ColumnBins, hours_of
from rareodds._features.columns import Column
from rareodds._features.feature import Feature
from rareodds._features.history.ageing import ageing_columns
from rareodds._features.profile import is_id_feature
from rareodds._models.fitted import FittedModel
from rareodds._support.disclosure import holds_ids
from rareodds._support.types import Array, Floats, Ints
from rareodds._workflows.monitoring.faults.diagnosis import Fault, diagnose
from rareodds._workflows.monitoring.faults.takeover import CommonValue, TrainingColumn
from rareodds._workflows.monitoring.faults.values import ValueSums, sum_values
from rareodds._workflows.monitoring.totals import PeriodTotals, Sum

# At most so many new categories are remembered, so that a column of ids can't fill the memory.
_MOST_NEW_CATEGORIES = 10_000
# A column without a profile is not judged on fewer rows than this.
_LEAST_ROWS_WITHOUT_PROFILE = 100
# It has drifted if new categories hold this share of the rows, beyond what chance explains.
_NEW_SHARE_WITHOUT_PROFILE = 0.05
_SECONDS_PER_HOUR = 3600
# Dates that span less than half a day say nothing of how the hours are distributed.
_LEAST_DATE_SPAN = 12 * _SECONDS_PER_HOUR


@dataclass(frozen=True)
class ColumnCounts:
    """What one column holds in a batch. Each array has an entry for each period."""

    #: The weight in each bin.
    bin_weights: Floats
    value_sums: list[ValueSums]
    #: The earliest and the latest date in seconds, or NaN if there is no date.
    earliest: Floats
    latest: Floats


@dataclass(frozen=True)
class DriftTest:
    """The outcome of comparing a column with what it was in training."""

    #: Each bin's share of the monitored rows.
    shares: Floats
    #: Each bin's share in training. This and `psi` are None if the model has no profile.
    training_shares: Floats | None
    psi: float | None
    drifted: bool
    #: The single value that has taken the column over, if one has.
    takeover: CommonValue | None = None
    #: How the column is broken. None if it has not drifted, or if its drift may well be real.
    fault: Fault | None = None


@dataclass(frozen=True)
class MonitoredColumn:
    """One of the model's features, with the bins in which its values are counted."""

    feature: Feature
    bins: ColumnBins
    #: The number of rows from which its categories were learnt, or 0 if that is not known.
    train_rows: int
    #: None if the model has no profile.
    training: TrainingColumn | None
    #: Whether the model knows it for ids, by its roles or by the values of training.
    is_id: bool = False
    #: Whether it is a history's column that drifts by itself, as the table grows older.
    is_ageing: bool = False
    #: How many rows so far have held each category that the model doesn't know.
    new_categories: Counter[str] = field(default_factory=Counter)

    @property
    def name(self) -> str:
        """The column's name."""
        return self.feature.name

    @property
    def has_profile(self) -> bool:
        """Whether the model knows how the column was distributed in training."""
        return bool(self.bins.shares)

    @property
    def holds_ids(self) -> bool:
        """Whether its categories, the known ones and the new, are taken for ids."""
        value_count = len(self.feature.values) + len(self.new_categories)
        return self.is_id or holds_ids(self.name, value_count)

    @property
    def commonest_new_categories(self) -> list[str]:
        """The categories that the model doesn't know, with the commonest first."""
        return sorted(self.new_categories, key=lambda text: (-self.new_categories[text], text))

    def count(
        self, values: Column, weight: Floats | None, period: Ints, period_count: int
    ) -> ColumnCounts:
        """Count a batch's values in the bins, for each period."""
        earliest = np.full(period_count, np.nan)
        latest = np.full(period_count, np.nan)
        if self.feature.kind == "datetime":
            seconds = values.seconds()
            bin_of_row = hours_of(seconds)
            np.fmin.at(earliest, period, seconds)
            np.fmax.at(latest, period, seconds)
            value_sums = sum_values(seconds, weight, period, period_count)
        elif self.feature.kind == "category":
            # A code is a position in `categories`, or -1 for a missing value.
            codes, categories = values.categories(self.feature.category_index.verbatim)
            bin_of_row = self._bin_categories(codes, categories)
            category_of = [*categories, None].__getitem__
            value_sums = sum_values(codes, weight, period, period_count, category_of)
        else:
            numbers = values.numbers()
            bin_of_row = self.bins.of_numbers(numbers)
            value_sums = sum_values(numbers, weight, period, period_count)
        bin_count = self.bins.count(self.feature)
        cell = bin_of_row if period_count == 1 else period * bin_count + bin_of_row
        bin_weights = np.bincount(cell, weight, period_count * bin_count)
        by_period = bin_weights.reshape(-1, bin_count).astype(float)
        return ColumnCounts(by_period, value_sums, earliest, latest)

    def _bin_categories(self, codes: Ints, categories: list[str]) -> Array:
        """Give each row's bin, and remember the categories that are new."""
        bin_of_code = self.bins.of_categories(self.feature, categories)
        new_codes = np.flatnonzero(bin_of_code == self.bins.count(self.feature) + NEW)
        if len(new_codes):
            rows_by_code = np.bincount(codes + 1, minlength=len(categories) + 1)[1:]
            for code in new_codes[rows_by_code[new_codes] > 0].tolist():
                has_room = len(self.new_categories) < _MOST_NEW_CATEGORIES
                if has_room or categories[code] in self.new_categories:
                    self.new_categories[categories[code]] += int(rows_by_code[code])
        return bin_of_code[codes]

    def test_drift(
        self, now: BinShares, earliest: float, latest: float, false_alarm_rate: float
    ) -> DriftTest:
        """Compare the column's shares now, and the span of any dates, with those of training."""
        if not self.has_profile:
            if not self._is_plainly_broken(now):
                return DriftTest(now.of_bins, None, None, drifted=False)
            fault = Fault("emptied" if now.of_bins[MISSING] == 1 else "recoded")
            return DriftTest(now.of_bins, None, None, drifted=True, fault=fault)
        training_shares = np.array(self.bins.shares)
        if self.feature.kind == "category":
            training_shares = _allow_fewer_new_categories(training_shares, now.of_bins)
        elif self.feature.kind == "datetime" and np.isfinite([earliest, latest]).all():
            training_shares = _limit_to_date_span(training_shares, now.of_bins, earliest, latest)
        tail_size = self.bins.tail_size if self.bins.edges else None
        training = BinShares(training_shares, self.bins.size, tail_size)
        drifted = _differ(training, now, false_alarm_rate)
        if drifted and self.is_ageing:
            drifted = _has_emptied(training_shares, now.of_bins)
        if drifted and self.feature.kind == "datetime":
            nearest = _allow_summer_time(training_shares, now.of_bins)
            drifted = _differ(replace(training, of_bins=nearest), now, false_alarm_rate)
        return DriftTest(now.of_bins, training_shares, psi(training, now), drifted)

    def test_values(
        self, test: DriftTest, sums: ValueSums, totals: PeriodTotals, false_alarm_rate: float
    ) -> DriftTest:
        """Add to the test of the bins what the single values show: a takeover, and a fault."""
        if self.is_ageing and test.drifted:
            return replace(test, fault=Fault("emptied"))
        if self.training is None or self.is_ageing:
            return test
        common = self.training.common_values(sums, totals.total(Sum.WEIGHT))
        takeover = self.training.takeover(common, totals.effective_rows, false_alarm_rate)
        if takeover is not None:
            larger_psi = max(test.psi or 0.0, takeover.psi)
            test = replace(test, psi=larger_psi, drifted=True, takeover=takeover)
        if not test.drifted:
            return test
        fault = diagnose(self.training, test.shares, common, takeover, sums)
        return replace(test, fault=fault)

    def _is_plainly_broken(self, now: BinShares) -> bool:
        """Tell whether the column is empty or recoded, which takes no profile to see."""
        if now.size < _LEAST_ROWS_WITHOUT_PROFILE:
            return False
        if now.of_bins[MISSING] == 1:
            return True
        if self.feature.kind != "category" or not self.feature.complete:
            return False
        # By chance, a category is new about as often as a training row held one that no other did.
        # There can't have been more such rows than there are categories.
        by_chance = len(self.feature.values) / max(self.train_rows, _LEAST_ROWS_WITHOUT_PROFILE)
        return bool(now.of_bins[NEW] > _NEW_SHARE_WITHOUT_PROFILE + by_chance)


def columns_of(model: FittedModel) -> list[MonitoredColumn]:
    """List the columns to monitor, which are the features that the learner reads."""
    schema, training = model.scoring.saved_schema, model.training
    features = schema.features if schema else ()
    summary = training.population.get() if training.population else None
    train_rows = len(training.sample_indices)
    population = train_rows / training.keep_rate
    if training.facts is not None:
        population = training.facts.rows / training.facts.table_keep_rate

    ageing = ageing_columns(feature.name for feature in features)
    columns = []
    for position, feature in enumerate(features):
        if not feature.width:
            continue
        bins, in_training = ColumnBins(), None
        if summary is not None and summary.bins and summary.bins[position].shares:
            bins = summary.bins[position]
            in_training = TrainingColumn(feature, bins, summary.columns[position], population)
        is_id = is_id_feature(feature, model.roles.id_columns)
        is_ageing = feature.name in ageing
        columns.append(MonitoredColumn(feature, bins, train_rows, in_training, is_id, is_ageing))
    return columns


def run_drift_tests(
    columns: list[MonitoredColumn], totals: PeriodTotals, false_alarm_rate: float
) -> dict[str, DriftTest]:
    """Test every column for drift in the rows with these totals. The result is by name."""
    effective_rows = totals.effective_rows
    tests = {}
    for position, column in enumerate(columns):
        weights = totals.bin_weights[position]
        now = BinShares(weights / weights.sum(), effective_rows)
        earliest, latest = totals.earliest[position], totals.latest[position]
        test = column.test_drift(now, earliest, latest, false_alarm_rate)
        sums = totals.value_sums[position]
        tests[column.name] = column.test_values(test, sums, totals, false_alarm_rate)
    return tests


def _differ(training: BinShares, now: BinShares, false_alarm_rate: float) -> bool:
    return is_unstable(training, now, false_alarm_rate) or bool(
        jumps(training, now, false_alarm_rate).any()
    )


def _has_emptied(training_shares: Floats, shares: Floats) -> bool:
    """Tell whether a column that most rows had is now missing in over half of those.

    That happens to a history which is computed without the past rows, or without their labels.
    """
    present_in_training, present = 1 - training_shares[MISSING], 1 - shares[MISSING]
    return bool(present_in_training > 0.5 and present < present_in_training / 2)


def _allow_summer_time(training_shares: Floats, shares: Floats) -> Floats:
    """Bring each hour's share as near to its share now as that of a neighbouring hour is.

    In UTC, a day's business moves by an hour twice a year, and that is no drift.
    """
    hours = training_shares[:HOURS]
    neighbours = np.array([np.roll(hours, shift) for shift in (-1, 0, 1)])
    nearest = shares[:HOURS].clip(neighbours.min(axis=0), neighbours.max(axis=0))
    adjusted = training_shares.copy()
    if nearest.any():
        adjusted[:HOURS] = nearest * (hours.sum() / nearest.sum())
    return adjusted


def _allow_fewer_new_categories(training_shares: Floats, shares: Floats) -> Floats:
    """Training's share of new categories is an upper bound, so fewer of them are no drift."""
    unused_share = max(training_shares[NEW] - shares[NEW], 0)
    adjusted = training_shares.copy()
    adjusted[NEW] -= unused_share
    adjusted[OTHER] += unused_share
    return adjusted


def _limit_to_date_span(
    training_shares: Floats, shares: Floats, earliest: float, latest: float
) -> Floats:
    """Weight each hour of the day by how much of it lies between the first date and the last.

    A morning's rows hold no evening, and that is no drift.
    """
    if latest - earliest < _LEAST_DATE_SPAN:
        hour_weights = shares[:HOURS]
    else:
        hours_in_span = _hours_before(latest + 1) - _hours_before(earliest)
        hour_weights = training_shares[:HOURS] * hours_in_span
    adjusted = training_shares.copy()
    if hour_weights.any():
        adjusted[:HOURS] = hour_weights * (training_shares[:HOURS].sum() / hour_weights.sum())
    return adjusted


def _hours_before(moment: float) -> Floats:
    """Count how many times each hour of the day has passed between 1970 and this moment."""
    days, hour = divmod(moment / _SECONDS_PER_HOUR, HOURS)
    return np.asarray(days + np.clip(hour - np.arange(HOURS), 0, 1))
