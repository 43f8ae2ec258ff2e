"""Analysing the totals of one period, or of all the rows together."""

from dataclasses import dataclass, replace

import numpy as np

from rareodds._core.metrics.drift import BinShares, is_unstable, psi
from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._support.findings.finding import Finding
from rareodds._workflows.monitoring.baseline import Baseline
from rareodds._workflows.monitoring.columns import DriftTest, run_drift_tests
from rareodds._workflows.monitoring.labels import PENDING
from rareodds._workflows.monitoring.outcomes import (
    CLEAR_STANDARD_ERRORS,
    INPUTS,
    LabelledChange,
)
from rareodds._workflows.monitoring.reporters.reporter import AnyPeriod, PeriodFacts, Reporter
from rareodds._workflows.monitoring.totals import PeriodTotals, Sum

# A mean prediction within this factor of the held-out one is as near as a fit's own check asks.
_TOLERATED_MEAN_FACTOR = 1.3
# A last period with less than this share of the usual population is a stub. One day's weather
# differs from training's far more than a week's does.
_LEAST_SHARE_BEYOND_STUB = 0.5


@dataclass(frozen=True)
class PeriodAnalysis:
    """What one period shows, or all the rows together."""

    figures: AnyPeriod
    #: The words that place a message in the period, such as " in period 3". Empty for all rows.
    where: str
    #: Each column's test, by its name.
    drift_tests: dict[str, DriftTest]
    #: The finding that the scores have moved, if they have.
    score_finding: Finding | None
    labelled_change: LabelledChange | None
    totals: PeriodTotals


@dataclass(frozen=True)
class RunAnalysis:
    """The analyses of a whole run."""

    overall: PeriodAnalysis
    #: Every period, from the earliest on. There are none if the rows have no time.
    periods: list[PeriodAnalysis]
    #: The same, without a last period that has hardly begun and so must not raise a warning.
    full_periods: list[PeriodAnalysis]

    @property
    def overall_and_latest(self) -> list[PeriodAnalysis]:
        """The analyses that say how things stand: of all the rows, and of any latest period."""
        return [self.overall, *self.full_periods[-1:]]

    def periods_to_judge(self, column: str) -> list[PeriodAnalysis]:
        """Give the full periods, without a last stub unless it shows the column plainly broken."""
        if len(self.full_periods) < 2:
            return self.full_periods
        *earlier, last = self.full_periods
        usual_population = np.median([period.figures.population for period in earlier])
        is_stub = last.figures.population < _LEAST_SHARE_BEYOND_STUB * usual_population
        fault = last.drift_tests[column].fault
        return earlier if is_stub and not (fault and fault.is_plain) else self.full_periods


def analyse_period(
    reporter: Reporter,
    name: str,
    totals: PeriodTotals,
    labelled: RankedRows | None,
    false_alarm_rate: float,
    previous: PeriodAnalysis | None = None,
) -> PeriodAnalysis:
    """Test a period's columns, its scores and its labels, and work out its figures.

    `name` is empty for all the rows together. `labelled` holds the period's labelled rows, if they
    can be ranked. `false_alarm_rate` is that of each single test for drift.
    """
    run = reporter.run
    where = _where(name, run.per)
    drift_tests = run_drift_tests(run.columns, totals, false_alarm_rate)
    drifted = tuple(column for column, test in drift_tests.items() if test.drifted)
    score_psi, scores_moved = _test_scores(totals, run.baseline, false_alarm_rate)
    score_finding = reporter.scores_moved(totals, where) if scores_moved else None

    facts = PeriodFacts(
        name=name,
        rows=round(totals.total(Sum.ROWS)),
        population=totals.total(Sum.WEIGHT),
        score_psi=score_psi,
        change=INPUTS if drifted or scores_moved else None,
        psi={column: test.psi for column, test in drift_tests.items()},
        drifted=drifted,
        pending_rows=round(totals.total(Sum.ROWS, (PENDING,))) if run.has_labels else 0,
    )
    earlier = None if previous is None else previous.figures
    figures, labelled_change = reporter.period(facts, totals, labelled, where, earlier)
    if labelled_change is not None:
        figures = replace(figures, change=labelled_change.kind)
    return PeriodAnalysis(figures, where, drift_tests, score_finding, labelled_change, totals)


def _where(period_name: str, per: str | None) -> str:
    if not period_name:
        return ""
    if per is None:
        return f" in period {period_name}"
    if per == "week":
        # Its name is "week of" and a date.
        return f" in the {period_name}"
    return f" in {period_name}"


def _test_scores(
    totals: PeriodTotals, baseline: Baseline, false_alarm_rate: float
) -> tuple[float | None, bool]:
    """Give the scores' PSI if the model has held-out scores, and tell whether they have moved."""
    mean_moved = _mean_prediction_has_moved(totals, baseline)
    if baseline.score_shares is None:
        return None, mean_moved
    shares = BinShares(totals.score_weights / totals.total(Sum.WEIGHT), totals.effective_rows)
    shape_moved = baseline.has_enough_events and is_unstable(
        baseline.score_shares, shares, false_alarm_rate
    )
    return psi(baseline.score_shares, shares), mean_moved or shape_moved


def _mean_prediction_has_moved(totals: PeriodTotals, baseline: Baseline) -> bool:
    """Tell whether the mean prediction has moved by enough to matter, and by more than chance."""
    expected_events = totals.total(Sum.EXPECTED)
    if not baseline.mean_prediction or not expected_events:
        return False
    mean = expected_events / totals.total(Sum.WEIGHT)
    log_ratio = np.log(totals.mean_prediction / baseline.mean_prediction)

    # A few rows hold most of the sum, and a short period may have none of them. Its own spread is
    # then too low, so that of the held-out rows is the least that is used.
    mean_square = totals.total(Sum.SQUARED_EXPECTED) / totals.total(Sum.SQUARED_WEIGHT)
    spread = max(mean_square / mean**2, baseline.score_spread)
    error = np.hypot(np.sqrt(spread / totals.effective_rows), baseline.intercept_error)
    return bool(abs(log_ratio) > max(np.log(_TOLERATED_MEAN_FACTOR), CLEAR_STANDARD_ERRORS * error))
