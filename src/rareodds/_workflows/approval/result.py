"""What `model_report` returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from rareodds._core.metrics.gains import Band
from rareodds._core.pending import PendingCounts
from rareodds._core.thresholds.decision import Decision
from rareodds._models.record import Recalibration
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result
from rareodds._workflows.approval.drift import Drift, drifted_columns, has_profiles
from rareodds._workflows.evaluation.result import METRICS, QUALITY, Evaluation, evaluation_text
from rareodds._workflows.evaluation.subgroups.text import with_subgroups
from rareodds._workflows.explanation.drivers import Driver
from rareodds._workflows.explanation.odds_ratios import OddsRatios
from rareodds._workflows.explanation.titles import Titles
from rareodds._workflows.page import HasPage

#: The values of `judged_on`. `TABLE` is a value of `drivers_from` too.
TABLE = "table"
HELD_OUT = "held-out rows"
#: The value of `drivers_from` for rows that were drawn from the columns' profiles.
DISTRIBUTIONS = "distributions"
#: The stage of a check that ran in training. That of any other is `TABLE`.
FIT = "fit"
#: The values of a check's `status`.
PASSED = "passed"
WARNED = "warned"
NOT_RUN = "not run"


@dataclass(frozen=True)
class Check(Result):
    """One question that rareodds asks of a model or a table, and what came of it.

    Attributes
    ----------
    name : str
        A name that never changes, for programs to test.
    stage : {"fit", "table"}
        Whether it is asked in training, or of the report's table.
    question : str
        What it asks. Yes is the good answer.
    status : {"passed", "warned", "not run"}
        It has passed only if it is known to have run, on this model or these rows.
    codes : tuple of str
        The codes of the warnings that it raised.
    reason : str or None
        Why it was not run.
    """

    name: str
    stage: str
    question: str
    status: str
    codes: tuple[str, ...] = ()
    reason: str | None = None


@dataclass(frozen=True)
class ColumnRead(Result):
    """How the model reads a column, and what the population holds there, if that is known.

    Attributes
    ----------
    name : str
        The column's name.
    kind : str
        Whether it is read as numbers, dates or categories.
    values : int
        The number of categories that the model tells apart.
    target_encoded : bool
        Whether it reads them by their event rates.
    constraint : int or None
        1 if the prediction may only rise with the column, -1 if it may only fall, and else 0. It is
        None for a learner that is not built in, whose constraints are its own.
    missing : float or None
        The share of the population in which the value is missing.
    quantiles : tuple of float
        The 5%, 50% and 95% points of a number, or of a date in seconds. They are rounded.
    commonest : tuple of str
        The commonest categories, as far as ten rows share them. Ids are left out.
    holds : {"ids", "rare categories", None}
        What the model itself holds of this column that no page shows. It needs them to score.
    """

    name: str
    kind: str
    values: int
    target_encoded: bool
    constraint: int | None
    missing: float | None = None
    quantiles: tuple[float, ...] = ()
    commonest: tuple[str, ...] = ()
    holds: str | None = None


@dataclass(frozen=True, repr=False, kw_only=True)
class ReportOfModel(HasPage):
    """The fields that a report has for labels and for counts. `ModelReport` describes them."""

    purpose: str | None
    pos_label: Any
    learner: str
    judged_on: str | None
    training: dict[str, Any]
    columns: tuple[ColumnRead, ...]
    drivers_from: str | None
    drivers: tuple[Driver, ...]
    versions: dict[str, str]
    seed: int | None
    recalibrations: tuple[Recalibration, ...]
    findings: tuple[Finding, ...]
    pending: PendingCounts | None = None
    # A report that an earlier release pickled has none of these.
    date: str | None = None
    model_file: dict[str, str] | None = None
    table: dict[str, Any] | None = None
    drift: Drift | None = None
    checks: tuple[Check, ...] = ()
    limits: tuple[str, ...] = ()
    titles: Titles = None

    def _closing_lines(self) -> list[str]:
        """Tell of the drivers, the drift and the checks. The date would spoil comparing outputs."""
        lines = self._lines_on_drivers()
        if self.drift is not None and has_profiles(self.drift):
            drifted, columns = len(drifted_columns(self.drift)), len(self.drift.features)
            lines.append(f"Columns that have drifted since training: {drifted:,} of {columns:,}.")
        if self.checks:
            lines.append(describe_checks(self.checks))
        return lines

    def _lines_on_drivers(self) -> list[str]:
        if not self.drivers:
            return []
        main_drivers = [driver for driver in self.drivers if driver.effects]
        listed = ", ".join(f"{each.title} {each.importance:.0%}" for each in main_drivers)
        return [f"The most important columns are {listed}."]


@dataclass(frozen=True, repr=False, kw_only=True)
class ModelReport(ReportOfModel):
    """A model's purpose, quality, training, columns and threshold. `model_report` returns it.

    Attributes
    ----------
    purpose : str or None
        What the model is for, in your words.
    pos_label : label
        The event's label.
    learner : str
        The name of the learner's class.
    judged_on : {"table", "held-out rows", None}
        The rows on which the next four were measured. It is None if there were neither.
    evaluation : Evaluation or None
        The model's metrics, and its decision at its own threshold.
    ks : float or None
        The Kolmogorov-Smirnov statistic: the largest distance between the distributions of the
        events' scores and the negatives'.
    gini : float or None
        The Gini coefficient, which is twice the ROC AUC less 1.
    gains : tuple of Band
        The events in each band of the scores, from the highest band down.
    threshold : float or None
        The model's threshold. It is None where each row has its own.
    held_out_decision : Decision or None
        What the threshold did on the held-out rows that chose it.
    training : dict
        How the model was trained. Every model has the same keys, with None for what it doesn't
        know.
    columns : tuple of ColumnRead
        How the model reads each column, and what the population holds there.
    drivers_from : {"table", "distributions", None}
        The rows on which the drivers were measured: the table's, or rows that were drawn column by
        column from the model's profiles. It is None where there are no drivers.
    drivers : tuple of Driver
        Each column's importance, with the most important first. It is empty for a learner that
        can't be explained.
    odds_ratios : OddsRatios or None
        The odds ratios, if the model is a logistic regression that has any.
    versions : dict
        The versions of the libraries that fitted the model.
    seed : int or None
        The seed of its fit.
    recalibrations : tuple of Recalibration
        Each time that it has been recalibrated since.
    findings : tuple of Finding
        What you should know about the model, with the warnings first.
    pending : PendingCounts or None
        With a gap, the table's ``rows`` that were set aside, and the ``events`` among them.
    date : str
        The day on which the report was made, such as "2025-01-31".
    model_file : dict or None
        The ``name`` and the ``sha256`` of the model's file, if the command made the report.
    table : dict or None
        The table that was given: its file (``data``), ``rows``, ``positives`` and ``period``.
    drift : Drift or None
        How that table differs from the training table: the ``change``, ``score_psi`` and
        ``features`` that `monitor` gives.
    checks : tuple of Check
        Each check that applies to the model, and whether it passed, warned or was not run.
    limits : tuple of str
        What the model can't do, and what this report can't show.
    titles : dict or None
        What the page calls the columns, if you gave them titles.

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((8000, 1))
    >>> y = X[:, 0] + rng.logistic(size=8000) > 3.5
    >>> model = ro.DownsampledClassifier(ro.Logistic(), random_state=0).fit(X, y)
    >>> report = ro.model_report(model)
    >>> report.judged_on, report.training["rows"]
    ('held-out rows', 8000)
    """

    evaluation: Evaluation | None
    ks: float | None
    gini: float | None
    gains: tuple[Band, ...]
    threshold: float | None
    held_out_decision: Decision | None
    odds_ratios: OddsRatios | None

    def _text(self) -> str:
        lines = [f"Report on a {self.learner} model. The event is {self.pos_label!r}."]
        if self.evaluation is not None:
            # The curve was fitted on the held-out rows, so their calibration would flatter it.
            metrics = METRICS if self.judged_on == TABLE else QUALITY
            lines.append(evaluation_text(self.evaluation, metrics))
            lines.append(
                f"The KS statistic is {self.ks:.3f}, and the Gini coefficient is {self.gini:.3f}."
            )
        text = "\n".join([*lines, *self._closing_lines()])
        return text if self.evaluation is None else with_subgroups(text, self.evaluation.subgroups)


def describe_checks(checks: tuple[Check, ...]) -> str:
    """Count the checks by their status, in a sentence."""
    passed, warned, not_run = (
        sum(check.status == status for check in checks) for status in (PASSED, WARNED, NOT_RUN)
    )
    return f"Of {len(checks)} checks, {passed} passed, {warned} warned and {not_run} did not run."


def warnings_first(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """List each finding once, with the warnings first, as a report does."""
    return tuple(sorted(dict.fromkeys(findings), key=lambda each: each.severity != "warning"))
