"""Measuring how far a column's drift moves the score.

A few rows are scored again after one column has been given back the distribution that it had in
training. This needs nothing of the learner but its scores, so it works for every learner.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rareodds._core.families.family import BINOMIAL
from rareodds._core.metrics.estimates import logits
from rareodds._features.bins import HOURS, MISSING, NEW, OTHER
from rareodds._features.profile import ColumnProfile, values_read
from rareodds._models.fitted import FittedModel
from rareodds._support.types import Array, Bools, Floats, Ints
from rareodds._workflows.explanation.drivers import WeightedRows
from rareodds._workflows.monitoring.columns import DriftTest, MonitoredColumn

_SECONDS_PER_HOUR = 3600


@dataclass(frozen=True)
class DriftEffect:
    """What a column's drift does to the scores, which are log odds or the logs of rates."""

    #: The mean change in a row's score, and the mean size of that change.
    shift: float
    size: float
    #: The factor by which it multiplies the mean prediction.
    factor: float


class EffectMeter:
    """Holds the rows on which effects are measured, and their scores as they came."""

    def __init__(self, model: FittedModel, rows: WeightedRows) -> None:
        scoring, population = model.scoring, model.training.population
        assert scoring.schema is not None and population is not None
        self._scoring = scoring
        self._rows = rows
        # A probability may be 0 or 1, which only `logits` keeps finite.
        self._link = logits if scoring.family is BINOMIAL else scoring.family.link
        self._predictions = scoring.predictions(rows.X)
        self._scores = self._link(self._predictions)
        # The next four have an entry for each feature.
        self._names = scoring.schema.names
        self._profiles = population.get().columns
        self._columns = scoring.schema.columns(rows.X)
        self._values = values_read(scoring.schema, rows.X)

    def measure(self, column: MonitoredColumn, test: DriftTest) -> DriftEffect:
        """Compare the rows' scores with those that they would have without the column's drift."""
        restored, weight = self.restored_predictions(column, test), self._rows.weight
        change = self._scores - self._link(restored)
        return DriftEffect(
            shift=float(np.average(change, weights=weight)),
            size=float(np.average(np.abs(change), weights=weight)),
            factor=float(self._predictions @ weight) / (float(restored @ weight) or np.nan),
        )

    def restored_predictions(self, column: MonitoredColumn, test: DriftTest) -> Floats:
        """Give the predictions that the rows would have if the column had not drifted."""
        index = self._names.index(column.name)
        X_restored = self._rows_with(index, self._undo_drift(index, column, test))
        return self._scoring.predictions(X_restored)

    def _undo_drift(self, index: int, column: MonitoredColumn, test: DriftTest) -> Array:
        """Give the column's values, with rows moved between bins to match training's shares."""
        assert test.training_shares is not None
        rng = np.random.default_rng(0)
        values, profile = self._values[index], self._profiles[index]
        has_taken_over = _rows_taken_over(values, test, rng)
        bins = column.bins.codes(column.feature, self._columns[index]).astype(np.intp)
        if column.feature.kind == "number":
            new_bins, new_values = _training_numbers(values, bins, test, profile, rng)
        else:
            new_bins = _move_between_bins(bins, test.shares, test.training_shares, rng)
            if column.feature.kind == "datetime":
                # Such a row's own day is lost, so it gets one of training's.
                days = np.where(has_taken_over, _training_dates(profile, len(values), rng), values)
                new_values = _dates_at_hours(days, new_bins, profile)
            else:
                new_values = _categories_of_bins(column, new_bins, rng)
        # A row that stays in its bin keeps its own value, unless that has taken the column over.
        return np.where((new_bins == bins) & ~has_taken_over, values, new_values)

    def _rows_with(self, index: int, values: Array) -> Any:
        """Give the rows with other values in one column, in a form that the learner can read."""
        if not self._scoring.learner.reads_through_schema:
            return self._scoring.input_columns.with_values(self._rows.X, self._names[index], values)
        columns = list(self._values)
        columns[index] = values
        return pa.table(columns, self._names)


def _rows_taken_over(values: Array, test: DriftTest, rng: np.random.Generator) -> Bools:
    """Mark the rows that hold a value which took over, but for as many as training had."""
    takeover = test.takeover
    if takeover is None:
        return np.zeros(len(values), bool)
    comparable = values.astype(float) if values.dtype.kind == "M" else values
    is_excess = rng.random(len(values)) * takeover.share >= takeover.training_share
    return np.asarray((comparable == takeover.value) & is_excess)


def _training_dates(profile: ColumnProfile, count: int, rng: np.random.Generator) -> Array:
    """Draw so many dates from training's."""
    return np.array(profile.quantiles(rng.random(count).tolist()) or [np.nan]).astype("M8[s]")


def _move_between_bins(
    bins: Ints, shares: Floats, training_shares: Floats, rng: np.random.Generator
) -> Ints:
    """Move just enough random rows from the bins that have grown to those that have shrunk."""
    growth = shares - training_shares
    shortfall = np.maximum(-growth, 0)
    if not shortfall.any():
        return bins
    must_move = rng.random(len(bins)) * shares[bins] < growth[bins]
    destination = rng.choice(len(shortfall), len(bins), p=shortfall / shortfall.sum())
    return np.where(must_move, destination, bins)


def _training_numbers(
    values: Floats, bins: Ints, test: DriftTest, profile: ColumnProfile, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Give each row the bin and the number that had the same rank in training.

    The rows keep their order, so this undoes a change of unit.
    """
    shares, training_shares = test.shares, test.training_shares
    assert training_shares is not None
    missing_bin = len(shares) + MISSING
    if not profile.points or training_shares[MISSING] == 1:
        return np.full(len(values), missing_bin), np.full(len(values), np.nan)

    rank = _ranks(values, bins, _shares_of_numbers(shares), rng)
    upper_ranks_of_bins = np.cumsum(_shares_of_numbers(training_shares))[:-1]
    new_bins = np.searchsorted(upper_ranks_of_bins, rank)
    new_values = profile.quantiles(rank.tolist())

    # Whether a value is missing is restored like a column of two bins: present (0) and missing (1).
    is_missing = _move_between_bins(
        np.isnan(values).astype(np.intp),
        np.array([1 - shares[MISSING], shares[MISSING]]),
        np.array([1 - training_shares[MISSING], training_shares[MISSING]]),
        rng,
    ).astype(bool)
    return np.where(is_missing, missing_bin, new_bins), np.where(is_missing, np.nan, new_values)


def _shares_of_numbers(shares: Floats) -> Floats:
    """Give each bin's share of the values that are not missing."""
    present = shares[:MISSING]
    return np.asarray(present / (present.sum() or 1))


def _ranks(values: Floats, bins: Ints, bin_shares: Floats, rng: np.random.Generator) -> Floats:
    """Estimate each value's rank among all the monitored rows, from 0 to 1.

    The bins' shares are known from all the rows, so these few rows only tell the order within a
    bin. Ties are broken at random, and a missing value gets a random rank.
    """
    rank = rng.random(len(values))
    present = np.flatnonzero(~np.isnan(values))
    order = present[np.lexsort((rank[present], values[present]))]
    sorted_bins = bins[order]

    rows_in_bin = np.bincount(bins, minlength=len(bin_shares) + 1)
    rows_before_bin = np.cumsum(rows_in_bin) - rows_in_bin
    position_in_bin = np.arange(len(order)) - rows_before_bin[sorted_bins]
    rank_in_bin = (position_in_bin + 0.5) / rows_in_bin[sorted_bins]

    top_of_bin = np.cumsum(bin_shares)[sorted_bins]
    rank[order] = (top_of_bin - (1 - rank_in_bin) * bin_shares[sorted_bins]).clip(0, 1)
    return rank


def _dates_at_hours(dates: Array, hours: Ints, profile: ColumnProfile) -> Array:
    """Move each date to this hour of its day. A missing date takes the median day of training."""
    median = np.array(profile.quantiles([0.5]) or [np.nan]).astype("M8[s]")
    midnight = np.where(np.isnan(dates), median, dates).astype("M8[D]").astype("M8[s]")
    # The bin after the last hour is that of the missing values.
    is_missing = hours == HOURS
    return np.where(is_missing, np.datetime64("NaT", "s"), midnight + hours * _SECONDS_PER_HOUR)


def _categories_of_bins(column: MonitoredColumn, bins: Ints, rng: np.random.Generator) -> Array:
    """Give a category from each of these bins, or None for a missing value.

    The bins of the other known categories and of the new ones get a random rare category.
    """
    common = column.bins.categories
    # The last three bins are `OTHER`, `NEW` and `MISSING`.
    values = np.array([*common, None, None, None], object)[bins]
    rare = sorted(set(column.feature.values) - set(common))
    if rare:
        bin_count = column.bins.count(column.feature)
        is_rare = np.isin(bins, (bin_count + OTHER, bin_count + NEW))
        values[is_rare] = np.array(rare, object)[rng.integers(len(rare), size=is_rare.sum())]
    return values
