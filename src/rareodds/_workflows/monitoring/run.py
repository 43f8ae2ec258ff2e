"""Going through the rows once. Of most of them, only sums are kept."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from rareodds._core.metrics.drift import SCORE_KNOTS, score_weights
from rareodds._core.pending import Maturity, PendingCounts
from rareodds._core.periods import UNITS, calendar
from rareodds._core.rows import Rows
from rareodds._features import frames
from rareodds._models.fitted import FittedModel
from rareodds._models.recalibrating.agreement import Agreement
from rareodds._models.recalibrating.old_scores import refuse_if_extract
from rareodds._sampling.thinning import ScoredRows, ScoreThinner, Thinner
from rareodds._support.errors import InputError, require_one_of
from rareodds._support.threads import count_threads, in_parallel
from rareodds._support.types import Array, Floats, Ints
from rareodds._workflows.explanation.drivers import WeightedRows
from rareodds._workflows.monitoring.baseline import Baseline, rate_weights
from rareodds._workflows.monitoring.columns import ColumnCounts, MonitoredColumn, columns_of
from rareodds._workflows.monitoring.labels import EVENT, PENDING
from rareodds._workflows.monitoring.tallies.budget import BudgetCounter
from rareodds._workflows.monitoring.tallies.subgroups import SubgroupRows
from rareodds._workflows.monitoring.totals import (
    MonitoredBatch,
    PeriodTotals,
    Sum,
    group_sketches,
    sums_by_period,
)

# This is six weeks of hours, or nearly three years of days. No page can show more.
_MOST_PERIODS = 1000
# So many rows are scored again to measure each column's effect, to within a few percent.
_EFFECT_ROWS = 2000
# Thinning needs a base rate to tell hard negatives from easy ones. Some models don't know theirs.
_ASSUMED_BASE_RATE = 0.01


class MonitoringRun:
    """Takes in batches of scored rows, and keeps what `conclude` needs of them.

    That is three things: the totals of each period, the scores of the labelled rows, and a few
    whole rows on which to measure the columns' effects. A budget and subgroups have their own.
    """

    def __init__(
        self,
        model: FittedModel,
        per: str | None,
        has_labels: bool,
        maturity: Maturity | None = None,
        lacks_exposure: bool = False,
    ) -> None:
        if per is not None:
            require_one_of(per, UNITS, "per")
        self.model = model
        self.baseline = Baseline.of(model, lacks_exposure)
        self.columns = columns_of(model)
        #: The unit of the periods. It is None if the rows have no time, or their time is no date.
        self.per = per
        self.has_labels = has_labels
        #: Which rows are old enough for their labels to count, and those that were not so far.
        self.maturity = maturity
        self.pending = None if maturity is None else PendingCounts()
        #: Whether any batch so far came with a time.
        self.has_time = False
        #: Whether any batch so far came with a keep rate below 1.
        self.is_sample = False
        #: Whether a count model's rows came without their exposure, so that each was given 1.
        self.lacks_exposure = lacks_exposure
        #: The rows that were set aside, because they had neither exposure nor events.
        self.unexposed_rows = 0
        #: Whether the batches say which rows the model flags.
        self.has_alerts = model.policy.flags_rows
        self.budget = BudgetCounter(model)

        #: The totals by the period's number. Rows without a time are all in period 0.
        self.period_totals: dict[float, PeriodTotals] = {}
        #: The labelled rows, each with two values: its prediction and its period's number.
        self.labelled_rows = ScoreThinner(self.baseline.base_rate or _ASSUMED_BASE_RATE)
        self.subgroup_rows = SubgroupRows(self.baseline.base_rate or _ASSUMED_BASE_RATE)
        self._effect_rows: Thinner[WeightedRows] = Thinner(_EFFECT_ROWS, WeightedRows.take)

    def add(self, batch: MonitoredBatch, X: Any, stand_in: Any) -> None:
        """Take in a batch, whose features are X.

        `stand_in` is what to keep of the rows that are drawn for `some_rows`. It is X itself if
        the rows can't be read again, and their positions if they can.
        """
        exposure = batch.rows.exposure
        if exposure is not None and not exposure.all():
            exposed = np.flatnonzero(exposure)
            self.unexposed_rows += len(exposure) - len(exposed)
            if not len(exposed):
                return
            batch = batch.take(exposed)
            X, stand_in = frames.take(X, exposed), frames.take(stand_in, exposed)

        weight = batch.rows.population_weight()
        period_numbers, period = self._assign_periods(batch.rows)
        self.is_sample |= batch.rows.sampled
        self.budget.add(batch.rows, weight, batch.flagged)
        self.subgroup_rows.add(batch)

        batch_totals = self._totals_by_period(batch, X, weight, period, len(period_numbers))
        for number, totals in zip(period_numbers.tolist(), batch_totals, strict=True):
            earlier = self.period_totals.get(number)
            self.period_totals[number] = totals if earlier is None else earlier + totals

        # An effect on the mean rate counts each row by its exposure.
        size = batch.rows.times_exposure(weight)
        self._effect_rows.add(WeightedRows(stand_in, size), batch.positions, size)

        labelled = np.flatnonzero(batch.states != PENDING)
        if len(labelled):
            values = batch.p, period_numbers[period].astype(float)
            scored = ScoredRows(replace(batch.rows, time=None), values)
            self.labelled_rows.add(scored.take(labelled), batch.positions[labelled])

    def mature_states(self, states: Ints, rows: Rows) -> Ints:
        """Make the label of each row that is younger than the gap pending, and count those rows.

        Call it once the rows' keep rates are read, since a young event still has the rate 1.
        """
        time = rows.time
        if self.maturity is None or self.pending is None or time is None:
            return states
        if rows.exposure is not None:
            # A row of no exposure is set aside for that, and must not be counted twice.
            time = np.where(rows.exposure > 0, time, np.nan)
        self.pending += self.maturity.count(time, states == EVENT, states == PENDING)
        return np.where(self.maturity.is_pending(time), PENDING, states)

    def add_columns(self, positions: Ints, rows: Rows, p: Floats, X: Any, stand_in: Any) -> None:
        """Take in a batch only to test its columns for drift, with no labels, flags or time."""
        self.has_alerts = False
        batch = MonitoredBatch(
            positions,
            replace(rows, time=None),
            states=np.full(len(rows), PENDING),
            p=p,
            flagged=np.zeros(len(rows), bool),
        )
        self.add(batch, X, stand_in)

    def overall_totals(self) -> PeriodTotals:
        """Add up the totals of all the periods."""
        return reduce(add, self.period_totals.values())

    def refuse_unstated_extract(self) -> None:
        """Refuse rows that were taken for the population, if their labels show an extract."""
        labelled = self.labelled_rows.kept()
        if labelled is None or not 0 < labelled.rows.positives < len(labelled.rows):
            return
        totals = self.overall_totals()
        # Where most labels are pending, events may simply have got theirs first.
        if totals.total(Sum.ROWS, (PENDING,)) < totals.total(Sum.ROWS) / 2:
            refuse_if_extract(self.model, Agreement.of(labelled.rows, labelled.values[0]))

    def some_rows(self, join: Callable[[list[Any]], Any]) -> WeightedRows:
        """Give a few rows, weighted to stand for all, on which to measure the columns' effects.

        `join` is given what was kept of each batch's `stand_in`, and makes one X of those pieces.
        """
        pieces, chance_of_being_kept = self._effect_rows.kept()
        weight = np.concatenate([piece.weight for piece in pieces]) / chance_of_being_kept
        return WeightedRows(join([piece.X for piece in pieces]), weight)

    def _assign_periods(self, rows: Rows) -> tuple[Array, Ints]:
        """Give the numbers of the batch's periods, and each row's position among those numbers."""
        if rows.time is None:
            if self.per is not None:
                raise InputError(
                    f"Figures for each {self.per} need a time for each row, and none was given.",
                    "Pass time=.",
                    cli="Add --time COL.",
                )
            return np.zeros(1), np.zeros(len(rows), np.intp)
        if self.per is not None and not rows.dated:
            raise InputError(
                f"The time holds numbers, which can't be grouped into {self.per}s.",
                "Give dates, or leave per out: each number is then a period.",
                cli="Give dates, or leave --per out: each number is then a period.",
            )
        self.has_time = True
        if self.per is None and rows.dated:
            self.per = "week"

        number_of_row: Array = rows.time
        if self.per is not None:
            number_of_row = calendar(rows.time, self.per, rows.time_zone)
        numbers = np.sort(np.unique_values(number_of_row))
        if len(self.period_totals.keys() | set(numbers.tolist())) > _MOST_PERIODS:
            raise InputError(
                f"The rows lie in over {_MOST_PERIODS:,} periods, which is too many to show.",
                "Give a longer period, fewer rows, or a time whose numbers name the periods.",
            )
        return numbers, np.searchsorted(numbers, number_of_row)

    def _totals_by_period(
        self, batch: MonitoredBatch, X: Any, weight: Floats, period: Ints, period_count: int
    ) -> list[PeriodTotals]:
        """Sum up one batch, for each of its periods."""
        sums = sums_by_period(batch, weight, period, period_count)
        weight_sketches, residual_sketches = group_sketches(batch, weight, period, period_count)

        base_rate = self.baseline.base_rate
        if self.baseline.score_shares is not None and base_rate is not None:
            weights_at_knots = score_weights if batch.rows.count is None else rate_weights
            at_knots = weights_at_knots(batch.p, weight, base_rate, period, period_count)
        else:
            at_knots = np.zeros((period_count, len(SCORE_KNOTS)))

        # Counting is quicker without weights.
        is_weighted = batch.rows.weight is not None or batch.rows.sampled
        columns = self._count_columns(X, weight if is_weighted else None, period, period_count)
        return [
            PeriodTotals(
                sums=sums[index],
                bin_weights=[counts.bin_weights[index] for counts in columns],
                value_sums=[counts.value_sums[index] for counts in columns],
                earliest=np.array([counts.earliest[index] for counts in columns]),
                latest=np.array([counts.latest[index] for counts in columns]),
                score_weights=at_knots[index],
                weight_sketch=weight_sketches[index],
                residual_sketch=residual_sketches[index],
            )
            for index in range(period_count)
        ]

    def _count_columns(
        self, X: Any, weight: Floats | None, period: Ints, period_count: int
    ) -> list[ColumnCounts]:
        scoring = self.model.scoring
        if scoring.schema is None:
            return []
        values_by_name = {values.name: values for values in scoring.schema.columns(X)}

        def count(column: MonitoredColumn) -> ColumnCounts:
            return column.count(values_by_name[column.name], weight, period, period_count)

        return in_parallel(count, self.columns, count_threads(scoring.n_jobs))
