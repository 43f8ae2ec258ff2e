"""What `backtest` returns. It is apart from the fitting, so showing it needs no scikit-learn."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from rareodds._core.metrics.intervals import Interval
from rareodds._core.pending import PendingCounts
from rareodds._core.periods import UNITS
from rareodds._support.errors import counted
from rareodds._support.findings.finding import Finding
from rareodds._support.results import Result, hidden_field, text_table
from rareodds._support.types import Floats
from rareodds._workflows.evaluation.comparison import Difference
from rareodds._workflows.evaluation.counts.result import CountEvaluation
from rareodds._workflows.evaluation.measuring import AnyEvaluation
from rareodds._workflows.evaluation.result import Evaluation
from rareodds._workflows.evaluation.subgroups.text import subgroups_text
from rareodds._workflows.evaluation.top import describe_top
from rareodds._workflows.page import HasPage

#: The version of the layout of a backtest's ``summary.json``.
FORMAT_VERSION = 1

REFIT = "refit"
RECALIBRATE = "recalibrate"
FROZEN = "frozen"
#: The policies, from the most work to the least.
POLICIES = (REFIT, RECALIBRATE, FROZEN)

#: With fewer events, their rate is not known to within a factor of two. No model is fitted or
#: recalibrated on so few, and a period's own figures mean little.
LEAST_EVENTS = 10
#: With fewer periods than this, no model is seen at an age of more than two.
ENOUGH_PERIODS = 4

# The terminal lists up to a month of days. The page and the JSON have all periods.
_MOST_PERIODS_IN_TEXT = 31
# The conclusion is about as wide as the tables that stand above it.
_PARAGRAPH_WIDTH = 88


@dataclass(frozen=True, kw_only=True)
class BacktestPeriod(Result):
    """One period of a backtest.

    Attributes
    ----------
    name : str
        The period's name, such as "2025-03".
    rows, pending_rows : int
        The number of its rows, and of those among them whose labels are pending.
    fitted_for : str or None
        The period whose model scored the rows. It is this one, unless no model could be fitted
        for it. None if the period is empty, or if there was no model yet.
    train_rows, train_events : int
        The rows from which that model's sample was drawn, and the events among them. For counts,
        the events are their sum.
    events : int or None
        The number of events among the rows with known labels. None if no such row was scored.
    expected_events : dict
        The events that each policy expected of those rows, weighted to the population.
    evaluation : Evaluation, CountEvaluation or None
        How that model did. None unless the rows with known labels hold both classes, or for
        counts some event.
    policies : dict
        Each policy's evaluation, by its name. It is empty where `evaluation` is None.
    alerts : dict
        How many of the rows with known labels each policy flagged, weighted to the population. It
        is empty for counts.
    budget : float or None
        How many of them the rule allows to be flagged, if it is a budget.
    """

    name: str
    rows: int
    pending_rows: int
    fitted_for: str | None
    train_rows: int
    train_events: int
    events: int | None
    expected_events: dict[str, float]
    evaluation: AnyEvaluation | None
    policies: dict[str, AnyEvaluation]
    alerts: dict[str, float]
    budget: float | None

    @property
    def has_enough_events(self) -> bool:
        """Whether the period has figures of its own that mean something."""
        return self.evaluation is not None and self.evaluation.counts.positives >= LEAST_EVENTS


@dataclass(frozen=True)
class Ageing(Result):
    """How a model did that was left alone for some periods, against one that was just fitted.

    Attributes
    ----------
    age : int
        The periods that had passed since its fit.
    periods : int
        The number of periods in which a model of that age was scored.
    extra_log_loss : float
        How much higher its log loss was, as a share of the new model's.
    interval : tuple of float
        That share's 95% interval.
    """

    age: int
    periods: int
    extra_log_loss: float
    interval: Interval

    @property
    def extra_loss(self) -> float:
        """The extra log loss, under a name that `CountAgeing` has too."""
        return self.extra_log_loss


@dataclass(frozen=True)
class CountAgeing(Result):
    """The same as `Ageing`, for a count model.

    Attributes
    ----------
    age, periods : int
        The periods that had passed since its fit, and the number in which it was scored.
    extra_deviance : float
        How much higher its deviance was, as a share of the new model's.
    interval : tuple of float
        That share's 95% interval.
    """

    age: int
    periods: int
    extra_deviance: float
    interval: Interval

    @property
    def extra_loss(self) -> float:
        """The extra deviance, under a name that `Ageing` has too."""
        return self.extra_deviance


AnyAgeing: TypeAlias = Ageing | CountAgeing


@dataclass(frozen=True, repr=False, kw_only=True)
class Backtest(HasPage):
    """How models would have done, period by period. `backtest` returns it.

    Attributes
    ----------
    format_version : int
        The version of the layout of ``to_dict``.
    pos_label : label
        The event's label. It is None for counts.
    settings : dict
        The learner, the periods, the window, the gap, the rule and the seed.
    rows : dict
        The numbers of rows that were "scored", and of those among them that were "judged".
    pending : PendingCounts or None
        The rows whose labels were pending at the end. They are scored, but not judged. It is None
        without a gap.
    recommended : {"refit", "recalibrate", "frozen"}
        The simplest policy, unless another answers a change that was found, and has a materially
        lower log loss or deviance. Too little evidence also gives "frozen", and `conclusion` then
        says so.
    refit_every : int or None
        After how many periods to refit, if "refit" is recommended.
    conclusion : str
        The recommendation and its reasons, in words.
    changes : dict
        Whether the "base_rate" moved, and whether the "relation" between the features and the
        event changed. The latter is None if it was not tested, because refitting gained nothing or
        the events were too few.
    periods : tuple of BacktestPeriod
        Each period's `name`, `train_rows`, `evaluation` and more, in order.
    evaluation : Evaluation or CountEvaluation
        How refitting did in all the periods together.
    policies : dict
        The same for each of "refit", "recalibrate" and "frozen". A row is flagged by its own
        period's threshold, so a decision's `threshold` is None unless all periods had the same.
        With `by`, each has its `subgroups`.
    differences : tuple of Difference
        Paired differences between the policies, in log loss, average precision and any cost. For
        counts they are in the deviance and the Gini index.
    ageing : tuple of Ageing or of CountAgeing
        How much worse a model was after 1, 2, 4 and more periods.
    findings : tuple of Finding
        What you should know about this result.
    probabilities : array
        The event's probability for each row of X, in its order, under the policy "refit". It is
        NaN before the start. A backtest of counts has none.
    rates : array
        For counts, each row's rate for one unit of exposure, likewise. It is also NaN for a row
        that was set aside for having no exposure.
    predictions : dict
        The same for each policy, by its name.

    Examples
    --------
    >>> import numpy as np
    >>> import rareodds as ro
    >>> rng = np.random.default_rng(0)
    >>> X, week = rng.standard_normal((8000, 1)), np.arange(8000) / 2000
    >>> y = X[:, 0] + rng.logistic(size=8000) > 3
    >>> result = ro.backtest(X, y, ro.Logistic(), time=week, per=1)
    >>> [(period.name, period.train_rows) for period in result.periods]
    [('from 1', 2000), ('from 2', 4000), ('from 3', 6000)]
    >>> int(np.isnan(result.probabilities).sum())
    2000
    """

    format_version: int
    pos_label: Any
    settings: dict[str, Any]
    rows: dict[str, int]
    pending: PendingCounts | None
    recommended: str
    refit_every: int | None
    conclusion: str
    changes: dict[str, bool | None]
    periods: tuple[BacktestPeriod, ...]
    evaluation: AnyEvaluation
    policies: dict[str, AnyEvaluation]
    differences: tuple[Difference, ...]
    ageing: tuple[AnyAgeing, ...]
    findings: tuple[Finding, ...]
    predictions: dict[str, Floats] = hidden_field()

    @property
    def probabilities(self) -> Floats:
        """The event's probability for each row of X, under the policy "refit"."""
        if has_counts(self):
            raise AttributeError(
                "A backtest of counts has no probabilities. Its `rates` has each row's rate."
            )
        return self.predictions[REFIT]

    @property
    def rates(self) -> Floats:
        """Each row's rate for one unit of exposure, under the policy "refit"."""
        if not has_counts(self):
            raise AttributeError(
                "A backtest of labels has no rates. Its `probabilities` has one for each row."
            )
        return self.predictions[REFIT]

    @property
    def period_word(self) -> str:
        """What one period is called: "month", for one, or just "period" if it has a length."""
        return str(self.settings["per"]) if self.settings["per"] in UNITS else "period"

    def _text(self) -> str:
        title = (
            f"Backtest of {self.rows['scored']:,} rows in {counted(len(self.periods), 'period')}."
        )
        layout = _TEXT_OF_COUNTS if has_counts(self) else _TEXT_OF_LABELS
        parts = [f"{title} {layout.outcome.format(event=self.pos_label)}"]
        if len(self.periods) <= _MOST_PERIODS_IN_TEXT:
            parts += [_periods_table(self.periods, layout), ""]
        parts += [_policies_table(self.policies, layout), ""]
        if subgroups := self.policies[self.recommended].subgroups:
            parts += [f'Subgroups under "{self.recommended}":', subgroups_text(subgroups), ""]
        parts.append(textwrap.fill(self.conclusion, _PARAGRAPH_WIDTH))
        return "\n".join(parts)


def has_counts(result: Backtest) -> bool:
    """Whether a backtest is one of counts, and not of labels."""
    return isinstance(result.evaluation, CountEvaluation)


@dataclass(frozen=True, kw_only=True)
class _TextLayout:
    """What the terminal shows of one kind of outcome."""

    #: A sentence that says what the outcome is.
    outcome: str
    #: The keys of a period's two figures, and the titles of their columns.
    level: str
    ranking: str
    titles: tuple[str, str]
    #: The level of a period without events, from those that were expected.
    level_without_events: str
    #: Writes a policy's figures in all the periods together, by their titles.
    figures: Callable[[Any], dict[str, str]]


def _periods_table(periods: tuple[BacktestPeriod, ...], layout: _TextLayout) -> str:
    """Write a line for each period, with the figures of its own model."""
    header = ["refitted for", "train rows", "rows", "events", *layout.titles]
    lines = []
    for period in periods:
        events = "" if period.events is None else f"{period.events:,}"
        level = ranking = ""
        if period.evaluation is not None:
            level = f"{getattr(period.evaluation, layout.level):.2f}"
            ranking = f"{getattr(period.evaluation, layout.ranking):.3f}"
        elif period.events == 0:
            level = layout.level_without_events.format(expected=period.expected_events[REFIT])
        sizes = [f"{period.train_rows:,}", f"{period.rows:,}", events]
        lines.append([period.name, *sizes, level, ranking])
    return "\n".join(line.rstrip() for line in text_table(header, lines).splitlines())


def _policies_table(policies: dict[str, AnyEvaluation], layout: _TextLayout) -> str:
    """Write a column for each policy, with its figures in all the periods together."""
    columns = [layout.figures(evaluation) for evaluation in policies.values()]
    lines = [[title, *(column[title] for column in columns)] for title in columns[0]]
    return text_table(["all periods", *policies], lines)


def _figures_of_counts(evaluation: CountEvaluation) -> dict[str, str]:
    return {
        "deviance": f"{evaluation.deviance:#.4g}",
        "deviance explained": f"{evaluation.deviance_explained:z.1%}",
        "actual/expected": f"{evaluation.actual_over_expected:.2f}",
        "Gini index": f"{evaluation.gini:.3f}",
    }


def _figures_of_labels(evaluation: Evaluation) -> dict[str, str]:
    decision = evaluation.decision
    figures = {
        "log loss": f"{evaluation.log_loss:#.4g}",
        "predicted/observed": f"{evaluation.predicted_over_observed:.2f}",
        "average precision": f"{evaluation.average_precision:.3f}",
        "precision": f"{decision.precision:.3f}",
        "recall": f"{decision.recall:.3f}",
    }
    if decision.alerts_per_period is not None:
        figures[f"alerts per {decision.period}"] = f"{decision.alerts_per_period['mean']:,.1f}"
    if decision.cost is not None:
        figures["cost of mistakes"] = f"{decision.cost:,.0f}"
    if evaluation.top is not None:
        figures[f"precision in the {describe_top(evaluation.top)}"] = (
            f"{evaluation.top.precision:.3f}"
        )
    return figures


_TEXT_OF_LABELS = _TextLayout(
    outcome="The event is {event!r}.",
    level="predicted_over_observed",
    ranking="average_precision",
    titles=("predicted/observed", "avg precision"),
    level_without_events="{expected:,.1f} / 0",
    figures=_figures_of_labels,
)
_TEXT_OF_COUNTS = _TextLayout(
    outcome="The outcome is a count.",
    level="actual_over_expected",
    ranking="gini",
    titles=("actual/expected", "Gini index"),
    level_without_events="0 / {expected:,.1f}",
    figures=_figures_of_counts,
)
