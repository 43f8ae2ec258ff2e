"""What the analysis of a run asks of the reporter of its kind of outcome."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, TypedDict

from rareodds._core.metrics.ranked_rows import RankedRows
from rareodds._core.pending import PendingCounts
from rareodds._support.findings.finding import Entry, Finding
from rareodds._workflows.evaluation.result import Counts
from rareodds._workflows.evaluation.subgroups.result import Subgroups
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.monitoring.counts.result import CountMonitoring, CountPeriod
from rareodds._workflows.monitoring.effects import DriftEffect
from rareodds._workflows.monitoring.labels import EVENT, NEGATIVE
from rareodds._workflows.monitoring.outcomes import LabelledChange
from rareodds._workflows.monitoring.result import ColumnDrift, Monitoring, Period
from rareodds._workflows.monitoring.run import MonitoringRun
from rareodds._workflows.monitoring.steps import Alerts, Step
from rareodds._workflows.monitoring.tallies.subgroups import ScoresBySubgroup
from rareodds._workflows.monitoring.totals import LABELLED, PeriodTotals, Sum

AnyPeriod = Period | CountPeriod
AnyMonitoring = Monitoring | CountMonitoring


class PeriodFacts(TypedDict):
    """The fields that both kinds of period have. `change` tells only of the inputs so far."""

    name: str
    rows: int
    population: float
    score_psi: float | None
    change: str | None
    psi: dict[str, float | None]
    drifted: tuple[str, ...]
    pending_rows: int


class RunFacts(TypedDict):
    """The fields that both kinds of result have."""

    rows: int
    population: float
    score_psi: float | None
    change: str | None
    #: The reporter has made these two, so they are of its kind.
    features: dict[str, Any]
    periods: tuple[Any, ...]
    per: str | None
    steps: tuple[Step, ...]
    findings: tuple[Finding, ...]
    pending: PendingCounts | None
    subgroups: Subgroups
    subgroup_scores: ScoresBySubgroup
    titles: Titles


class Reporter(ABC):
    """Turns a finished run's totals into figures and words.

    `labelled` holds all the run's labelled rows, if they can be ranked.
    """

    #: The finding about the rows whose labels are empty.
    pending_entry: ClassVar[Entry]

    def __init__(self, run: MonitoringRun, labelled: RankedRows | None) -> None:
        self.run = run
        self.labelled = labelled

    def has_only_events(self, totals: PeriodTotals) -> bool:
        """Whether only events have labels so far, so that nothing can be compared."""
        return bool(totals.total(Sum.ROWS, (EVENT,)) and not totals.total(Sum.ROWS, (NEGATIVE,)))

    @abstractmethod
    def period(
        self,
        facts: PeriodFacts,
        totals: PeriodTotals,
        labelled: RankedRows | None,
        where: str,
        previous: Any,
    ) -> tuple[AnyPeriod, LabelledChange | None]:
        """Give a period's figures, and any change that is graver than drift.

        `where` names the period in a message. `previous` is what this gave for the one before.
        """

    @abstractmethod
    def scores_moved(self, totals: PeriodTotals, where: str) -> Finding:
        """Say that the scores have moved, and no column shows why."""

    @abstractmethod
    def column(self, drift: ColumnDrift, effect: DriftEffect | None) -> ColumnDrift:
        """Complete a column's entry by its effect, if that was measured."""

    @abstractmethod
    def result(
        self, facts: RunFacts, overall: Any, totals: PeriodTotals, alerts: Alerts | None
    ) -> AnyMonitoring:
        """Give the run's result. `overall` is what `period` gave for all the rows together."""

    def _before_thinning(self, thinned: Counts, totals: PeriodTotals, population: float) -> Counts:
        """Describe the labelled rows as they came, given what an evaluation saw of them."""
        keep_rate = 1.0
        if self.run.is_sample and thinned.rows > thinned.positives:
            share_left = (thinned.rows - thinned.positives) / totals.total(Sum.ROWS, (NEGATIVE,))
            keep_rate = min(1.0, thinned.keep_rate / share_left)
        rows = round(totals.total(Sum.ROWS, LABELLED))
        return replace(thinned, rows=rows, population=population, keep_rate=keep_rate)
