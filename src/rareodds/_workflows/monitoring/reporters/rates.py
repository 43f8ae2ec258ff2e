"""What monitoring reports of a count model."""

from dataclasses import replace

import numpy as np

from rareodds._core.families.family import POISSON
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.metrics.rate_metrics import ActualEvents
from rareodds._core.rows import Rows
from rareodds._models.recalibrating.exposure_unit import (
    counts_show_new_unit,
    factor_text,
    is_factor_of_unit,
)
from rareodds._support.findings import monitoring as entries
from rareodds._support.findings.finding import Finding
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.counts.result import CountEvaluation, measure_counts
from rareodds._workflows.monitoring.baseline import dispersion_of
from rareodds._workflows.monitoring.counts.result import (
    CountColumnDrift,
    CountMonitoring,
    CountOutcomes,
    CountPeriod,
    ExpectedCount,
)
from rareodds._workflows.monitoring.effects import DriftEffect
from rareodds._workflows.monitoring.expected import interval_of_count
from rareodds._workflows.monitoring.labels import EVENT
from rareodds._workflows.monitoring.outcomes import (
    EXPOSURE,
    LEAST_ROWS_FOR_SLOPE,
    Evidence,
    LabelledChange,
    change_shown,
    lump_of,
)
from rareodds._workflows.monitoring.reporters.reporter import PeriodFacts, Reporter, RunFacts
from rareodds._workflows.monitoring.result import ColumnDrift
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.steps import Alerts
from rareodds._workflows.monitoring.totals import ALL_STATES, LABELLED, PeriodTotals, Sum

# Rates become prices and forecasts, which bear less error than a list of alerts does.
_TOLERATED_FACTOR = 1.1
# Among rows that expect less than this count, over a third are zeros.
_COUNT_WITH_MANY_ZEROS = 1.0
# The mean exposure of fewer rows may be far off by chance.
_LEAST_ROWS_FOR_EXPOSURE = 30
# The latest rows have not yet earned their exposure, so it dwindles from one period to the next. A
# new unit comes at once, after a period that had at least this share of the usual exposure.
_LEAST_SHARE_BEFORE_NEW_UNIT = 1 / 3


class RateReporter(Reporter):
    """Reports the exposure, the mean rate, and the expected and the actual count."""

    pending_entry = entries.COUNTS_PENDING

    def __init__(self, run: MonitoringRun, labelled: RankedRows | None, period: Floats) -> None:
        """`period` holds the number of each labelled row's period."""
        super().__init__(run, labelled)
        #: The dispersion within a period, as all the periods together show it.
        self._pooled_dispersion = 1.0
        if labelled is not None:
            rows = _with_groups_by_period(labelled.rows, period)
            self._pooled_dispersion = dispersion_of(rows, labelled.p)

    def has_only_events(self, totals: PeriodTotals) -> bool:
        # Where the expected counts are high, no zero need be among them.
        most_with_zeros = _COUNT_WITH_MANY_ZEROS * totals.total(Sum.WEIGHT, LABELLED)
        expects_zeros = totals.total(Sum.EXPECTED, LABELLED) < most_with_zeros
        return expects_zeros and super().has_only_events(totals)

    def period(
        self,
        facts: PeriodFacts,
        totals: PeriodTotals,
        labelled: RankedRows | None,
        where: str,
        previous: CountPeriod | None,
    ) -> tuple[CountPeriod, LabelledChange | None]:
        run, columns_drifted = self.run, bool(facts["drifted"])
        dispersion = self._dispersion(totals, labelled, is_whole_run=not where)

        outcomes, change = None, None
        if totals.total(Sum.WEIGHT, LABELLED) > 0:
            evidence = _evidence(labelled, lump_of(totals, dispersion, LABELLED))
            expected = self._expected(totals, dispersion, columns_drifted, LABELLED)
            outcomes = _outcomes(totals, evidence, expected, dispersion)
            if not self.has_only_events(totals):
                change = change_shown(totals, evidence, run.baseline, columns_drifted, where)

        figures = CountPeriod(**facts, mean_rate=totals.mean_prediction, outcomes=outcomes)
        if not run.lacks_exposure:
            figures = replace(
                figures,
                exposure=totals.total(Sum.EXPOSURE),
                expected=self._expected(totals, dispersion, columns_drifted, ALL_STATES),
            )
        # With the exposure in another unit, the counts can tell nothing else.
        return figures, self._new_unit(figures, totals, where, previous) or change

    def scores_moved(self, totals: PeriodTotals, where: str) -> Finding:
        held_out_mean = self.run.baseline.mean_prediction
        return entries.RATES_MOVED.finding(
            where=where, mean=totals.mean_prediction, held_out_mean=held_out_mean
        )

    def column(self, drift: ColumnDrift, effect: DriftEffect | None) -> ColumnDrift:
        described = CountColumnDrift(**vars(drift))
        if effect is None:
            return described
        return replace(
            described,
            score_shift=effect.shift,
            score_effect=effect.size,
            mean_rate_factor=effect.factor,
        )

    def result(
        self, facts: RunFacts, overall: CountPeriod, totals: PeriodTotals, alerts: Alerts | None
    ) -> CountMonitoring:
        findings = list(facts["findings"])
        if self.run.lacks_exposure:
            findings.append(entries.EXPOSURE_ABSENT.finding())
        result = CountMonitoring(
            **facts,
            exposure=overall.exposure,
            training_mean_exposure=self.run.baseline.mean_exposure,
            mean_rate=overall.mean_rate,
            training_mean_rate=self.run.baseline.mean_prediction,
            expected=overall.expected,
            outcomes=overall.outcomes,
            observed=None if self.labelled is None else self._evaluate(self.labelled, totals),
        )
        return replace(result, findings=tuple(findings))

    def _dispersion(
        self, totals: PeriodTotals, labelled: RankedRows | None, is_whole_run: bool
    ) -> float:
        """Give the highest estimate. Rows that lack large counts by luck understate their own."""
        baseline = self.run.baseline
        estimates = [baseline.dispersion, self._pooled_dispersion]
        if labelled is not None:
            estimates.append(dispersion_of(labelled.rows, labelled.p))
        # Training's groups may span many periods, so a period asks them only for lack of counts.
        if totals.has_groups and (is_whole_run or self.labelled is None):
            estimates.append(baseline.dispersion_of_groups)
        return max(estimates)

    def _expected(
        self,
        totals: PeriodTotals,
        dispersion: float,
        columns_drifted: bool,
        states: tuple[int, ...],
    ) -> ExpectedCount:
        events = totals.total(Sum.EXPECTED, states)
        mean_rate = events / totals.total(Sum.EXPOSURE, states)
        lump = lump_of(totals, dispersion, states)
        interval = interval_of_count(events, lump, mean_rate, self.run.baseline, columns_drifted)
        return ExpectedCount(events, {"events": interval})

    def _new_unit(
        self, period: CountPeriod, totals: PeriodTotals, where: str, previous: CountPeriod | None
    ) -> LabelledChange | None:
        """Tell whether the period's exposure looks to be in another unit than in training."""
        usual, outcomes = self.run.baseline.mean_exposure, period.outcomes
        if usual is None or period.exposure is None:
            return None
        if outcomes is not None:
            factor = outcomes.exposure / outcomes.population / usual
            lump = lump_of(totals, outcomes.dispersion, LABELLED)
            actual, expected = outcomes.events, outcomes.expected.events
            has_new_unit = counts_show_new_unit(factor, actual / lump, expected / lump)
            if has_new_unit:
                finding = entries.EXPOSURE_CHANGED_UNIT.finding(
                    where=where, factor=factor_text(factor), events=actual, expected=expected
                )
                return LabelledChange(EXPOSURE, finding)
            # Counts that follow such an exposure clear it. Those of other rows can't.
            if has_new_unit is not None and (is_factor_of_unit(factor) or not period.pending_rows):
                return None

        factor = period.exposure / period.population / usual
        if not is_factor_of_unit(factor) or period.rows < _LEAST_ROWS_FOR_EXPOSURE:
            return None
        if factor < 1 and previous is not None and previous.change != EXPOSURE:
            assert previous.exposure is not None
            if previous.exposure / previous.population < _LEAST_SHARE_BEFORE_NEW_UNIT * usual:
                return None
        entry = entries.EXPOSURE_MAY_HAVE_CHANGED_UNIT
        return LabelledChange(EXPOSURE, entry.finding(where=where, factor=factor_text(factor)))

    def _evaluate(self, labelled: RankedRows, totals: PeriodTotals) -> CountEvaluation:
        evaluation = measure_counts(labelled.rows, labelled.p, with_intervals=True)
        population = totals.total(Sum.WEIGHT, LABELLED)
        counts = self._before_thinning(evaluation.counts, totals, population)
        return replace(evaluation, name="the rows with counts", counts=counts)


def _with_groups_by_period(rows: Rows, period: Floats) -> Rows:
    """Make a group of its own of each group's rows in each period."""
    if rows.groups is None:
        return rows
    periods, place = np.unique(period, return_inverse=True)
    _, groups = np.unique(rows.groups * len(periods) + place, return_inverse=True)
    return replace(rows, groups=groups)


def _evidence(labelled: RankedRows | None, lump: float) -> Evidence:
    slope, slope_error = np.nan, np.nan
    if labelled is not None and labelled.rows.positives >= LEAST_ROWS_FOR_SLOPE:
        slope, slope_error = POISSON.calibration_slope(labelled.rows, labelled.p)
    return Evidence(
        slope=slope,
        slope_error=slope_error,
        lump=lump,
        tolerated_factor=_TOLERATED_FACTOR,
        rose=entries.RATE_ROSE,
        fell=entries.RATE_FELL,
    )


def _outcomes(
    totals: PeriodTotals, evidence: Evidence, expected: ExpectedCount, dispersion: float
) -> CountOutcomes:
    events = totals.total(Sum.EVENTS, (EVENT,))
    low, high = ActualEvents(events, evidence.lump).interval()
    due = expected.events or np.nan
    return CountOutcomes(
        rows=round(totals.total(Sum.ROWS, LABELLED)),
        population=totals.total(Sum.WEIGHT, LABELLED),
        exposure=totals.total(Sum.EXPOSURE, LABELLED),
        events=events,
        actual_over_expected=events / due,
        calibration_slope=evidence.slope,
        dispersion=dispersion,
        expected=expected,
        intervals={"actual_over_expected": (low / due, high / due)},
    )
